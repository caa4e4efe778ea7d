module Generator
  begin
    readwrite g (int id) => int *;
    node Make (guard g/write(1) as g) => (int id, double weight);
    node abstract Out (int id) => ...;
    source Make -> Out;
  end
