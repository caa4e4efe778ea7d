pinned! {
    unknown_node: "
        node Parse () => ();
        source Prase;",
    one_node_in_two_chains: "
        node S () => (); node T () => (); node A () => (); node B () => (); node C () => ();
        source S -> A -> B;
        source T -> A -> C;",
    piece_with_two_continuations: "
        node S () => (); node T () => (); node A () => (); node B () => (); node C () => ();
        X = A;
        source S -> X -> B;
        source T -> X -> C;",
    two_handlers: "
        node A () => (); node G () => (); node H () => ();
        handle error A -> G;
        handle error A -> H;",
    needs_a_function_or_a_rule: "
        node A () => ();
        X = A;
        source X;
        handle error X -> drop;
        A &= drop;
        drop -> A;",
    cycles: "
        node S () => (); node A () => (); node B () => ();
        source S -> A -> B -> A;
        X = X; initial T -> X; node T () => ();",
    warnings: "
        node S () => (x: u8);
        node Unused () => ();
        node Last (x: u8) => (y: u8) !;
        node abstract Hook (x: u8) => ...;
        source S -> Last & Hook & Some & Twice;
        Some : [x > 1] = drop;
        Twice = drop;
        Twice : [x > 1] = drop;",
    stop_without_an_error: "
        node S () => (x: u8);
        node A (x: u8) => (..) !;
        node Log (x: u8) => ();
        source S -> A -> stop;
        handle error A -> Log;
        Log -> stop;",
    stop_is_a_sink: "
        node S () => (x: u8) !;
        node A () => ();
        source S -> A;
        handle error S -> stop;
        stop -> A;
        handle error stop -> A;",
    nothing_starts: "node A () => ();",
}
