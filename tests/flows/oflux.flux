/** Names to look up. */
Node Ask ( ) => ( char * wanted
                , unsigned long long serial );
Node Lookup (const char * type, uint64_t) => /*splay*/ (int id, double);
Node Miss (const char *) => ();
Node Even (int n, double weight) => ();
Node Heavy (const int & id) => ();
Node Rest (void) => ();
node abstract Sort (int n, double weight) => ...;
condition IsHeavy (double w) => bool;

door Ask -> Lookup -> Sort;
handle error Lookup -> Miss;
Sort: [IsEven, IsHeavy] = Heavy;
Sort : [ IsEven, * ] = Even;
Sort : [*, *] = Rest;
