/** The forms of OFlux programs, as they are written there. */
use dfc_tests::ns;
static
module Store
  begin
    readwrite/gc/unordered g (int id) => int *;
    exclusive State () => ns::Box<unsigned long> *;
    node abstract Out (int id) => ...;
  end

module Outer
  begin
    instance Store b;
    node Done (int) => ();
  end

module User
  begin
    readwrite g (int id) => int *;
    node mutable Peek ( int id
                      , guard g/read(id + self->offset) as seen if self->enabled
                      ) => ( int id );
  end

instance Outer a;
instance Store m;
instance User u where g = a.b.g;

exclusive Names (const char * name, long serial) => std::string *;
free Boxes (int) => ns::Box<int> *;

condition isNull (void * p) => bool;
condition isLarge (int * value) => bool;
condition isZero (int) => bool;

node Start () => (int a, int b, std::string name, ns::Box<int> box);
node Bump ( int a
          , int b
          , std::string name
          , const ns::Box<int> & box
          , m.g/upgradeable(a + 1) as g if b <= 8
          , guard m.State() as state if g != NULL && isLarge(g) || isWanted(a, g)
          , guard Names/write/nullok(name, a) as n if !isNull(boxed) && b
          , guard Boxes(box.0) as boxed
          ) => (int id);
node Chained (int id, guard Boxes(id) as boxed, guard a.b.g/write(boxed->get()) as g) => (int id);
node Ruled (int id) => (int id);
node Unused (const char *, double) => ();
node X (int id) => (int id);

door Start -> Bump -> Ruled;
Ruled: [isZero] = m.Out;
Ruled : [ !isZero ] = Chained -> a.b.Out;
Ruled : [ * ] = drop;
a.b.Out = X -> a.Done;
m.Out = u.Peek;
terminate u.Peek;
