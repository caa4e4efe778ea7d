plugin Q
  begin
    depends P;
    external node abstract P.next (int id) => ...;
    external readwrite g (int id) => int *;
    external condition isOdd (int id) => bool;

    node Count (int id, guard g/write(id)) => ();

    P.next : [isOdd] = Count;
    P.next : [*] = drop;
  end
