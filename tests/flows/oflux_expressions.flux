// Keys and tests that mean something else in Rust, or nothing.
exclusive values (int id) => int *;
exclusive pairs (int id) => std::pair<int, int> *;
exclusive seen (unsigned id) => int *;

node Not (int a, guard seen(!a) if !a == 1 || a > 1 && a) => ();
node Star (int a, guard values(a) as x, guard seen(*x) if *x) => ();
node Member (int a, guard pairs(1L) as x, guard seen(-1) if x->1) => ();
node Start () => (int a);

door Start -> Not & Star & Member;
handle error Star, Member -> drop;
