pinned! {
    recursive_instance: "module A begin instance B b; end
        module B begin instance A a; end
        instance A a;",
    recursive_module_without_an_instance: "module A begin instance A again; end",
    instances_that_multiply: (0..30).map(|level| format!("module M{level} begin instance M{0} a; instance M{0} b; end\n", level + 1)).collect::<Vec<_>>().concat()
        + "module M30 begin end\ninstance M0 top;",
    unknown_module: "module Filter begin end
        instance Filtre f;",
    blocks_that_do_not_end: "end
        module A begin
        node a.B () => ();",
    instance_twice: "module A begin end
        instance A a;
        instance A a;",
    faulty_shares: "module M begin exclusive g (id: u8) => u8; end
        readwrite kind (id: u8) => u8; exclusive key (id: u16) => u8;
        instance M a where g = kind;
        instance M b where g = key;
        instance M c where h = key;
        instance M d where g = nothing;
        instance M e where g = f.g;
        instance M f where g = e.g;",
    instances_that_disagree: "module M begin node Make () => (); node Use (state n: u8) => (); end
        instance M a; instance M b;
        node Other (state a_n: u8) => ();
        source a.Make -> b.Make;",
    externals_that_do_not_match: "node A (x: u8) => (y: u8); exclusive g () => u8; condition C (x: u8) => bool;
        module M begin end instance M m;
        plugin P begin
            external node A (x: u16) => (y: u8);
            external node abstract A (x: u8) => ...;
            external readwrite g () => u8;
            external condition C () => bool;
            external instance N m;
            external node B () => ();
        end",
    externals_for_other_fields: "node S () => (int x, int y); node abstract R (int x, int y) => ...;
        source S -> R; R = Bare; Bare = drop;
        plugin P begin
            external node abstract R (int y, int x) => ...;
            external node abstract Bare (double q) => ...;
        end",
    plugin_line_on_a_function: "node S () => (x: u8); node Z (x: u8) => (); source S -> Z;
        plugin P begin external node Z (x: u8) => (); Z : [x > 1] = drop; end",
    plugins_out_of_order: "node A () => (); door A; depends P;
        plugin P begin depends Q, Absent; end
        plugin Q begin P.x &= drop; end",
    include_from_text: "include other.flux",
}
