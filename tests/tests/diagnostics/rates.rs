pinned! {
    faulty_streams: "
        node A (stream a: &[u8; 0], stream b: &[u8; 4] step 0, stream c: u8 step 2, stream d: &mut [u8; 2]) => ();
        node B (stream e: &[u8; other::N], stream f: &[u8; 99999999], stream g: u8 delay 1 << 40) => ();
        node C (h: u8 delay 1) => ();
        node join(key) D () => ();
        node join E (stream x: u8) => (); door E;",
    faulty_supplies: "
        struct Bare { a: u8 }
        node A () => (line: &str, list: Vec<u8>, none: [u8; 0], x: f32, bare: Bare, big: [[u8; 65536]; 65536], row: [u8; 4]);
        node B (stream line: &str, stream list: &[u8; 2], stream none: u8, stream big: u8) => ();
        node C (stream x: f32 delay 1 = 0, stream bare: Bare delay 1) => ();
        node D (row: &[u8; 2]) => ();
        source A -> B & C & D;",
    rest_does_not_cross_a_stream: "
        node A () => (x: u8, tag: u8);
        node B (stream x: &[u8; 2]) => (..);
        node C (x: u8, tag: u8) => ();
        source A -> B -> C;",
    unbalanced_rates: "
        node A () => (x: [u8; 2]);
        node B (stream x: &[u8; 3]) => (b: u8);
        node C (stream x: &[u8; 2]) => (c: u8);
        node join J (b: u8, c: u8) => ();
        source A -> B & C -> J;",
    unbalanced_cycle: "
        node A () => (x: u8);
        node join J (x: u8, stream y: u8 delay 1) => (y: [u8; 2]);
        source A -> J -> J;",
    starved_cycle: "
        node A () => (x: u8);
        node join J (x: u8, stream back: u8 delay 2) => (y: u8);
        node Block (stream y: &[u8; 5]) => (back: [u8; 5]);
        source A -> J -> Block -> J;",
    starved_cycles_with_no_delay: "
        node A () => (x: u8);
        node join J (x: u8, y: u8) => (z: u8);
        node Y (z: u8) => (y: u8);
        node Z () => ();
        source A -> J -> Y & Z -> J;",
    feedback_with_no_fixed_rate: "
        node A () => (x: u8);
        node join J (x: u8, stream y: u8 delay 1) => (y: u8);
        source A -> J -> X;
        X : [y > 1] = J;
        X = drop;
        node B () => (x: u8);
        node M (stream x: &[u8; 2]) => (x: u8);
        source B -> M -> M;",
    repetitions_overflow: "
        node A () => (x: [u8; 160]);
        node B (stream x: &[u8; 147]) => (x: [u8; 160]);
        node C = B; node D = B; node E = B; node F = B;
        source A -> B -> C -> D -> E -> F -> drop;",
    proof_too_long: "
        node A () => (x: [u8; 9973]);
        node B (stream x: &[u8; 9967]) => (z: [u8; 9949]);
        node join J (stream z: u8, stream back: u8 delay 1) => (back: u8);
        source A -> B -> J -> J;",
    queue_too_large: "
        node A () => (x: [u8; 16000001]);
        node B (stream x: &[u8; 16000000]) => ();
        source A -> B;",
    join_after_a_splay: "
        node A () => (); node Each () => splay (a: u8); node One () => (b: u8);
        node join J (a: u8, b: u8) => ();
        source A -> Each & One -> J;",
    joins_after_a_failure_and_a_choice: "
        node A () => (a: u8) ! u8; node B () => (b: u8);
        node join J (a: u8, b: u8) => ();
        source A -> J; handle error A -> drop;
        source B -> X; X : [b > 1] = J; X = drop;",
    join_of_a_door_and_a_source: "
        node A () => (a: u8); node B () => (b: u8);
        node join J (a: u8, b: u8) => ();
        source A -> J; door B -> J;",
    join_of_a_v_array_s_items: "
        node A () => (a: VArray<u8, 4>); node B () => (b: u8);
        node join J (stream a: u8, b: u8) => ();
        source A -> J; source B -> J;",
    join_with_the_wrong_fields: "
        node A () => (); node B () => (x: u8, y: u8); node C () => (x: u8, y: u8);
        node join J (x: u8, z: u8) => (..);
        node D (y: u8) => ();
        source A -> B & C -> J -> D;",
    join_of_lines_that_differ: "
        node A () => (n: u8); node B () => (x: u8); node C () => (y: u8); node D () => (z: u8);
        node join J (x: u8, y: u8, z: u8) => ();
        source A -> X & D -> J;
        X : [n > 1] = B;
        X = C;",
    borrowed_at_a_join: "
        node A () => (); node Own () => (text: String); node Trim (text: &str) => (part: &str); node C () => ();
        node join J (part: &str) => ();
        source A -> (Own -> Trim) & C -> J;",
    faulty_gathers: "
        node A (gather a: u8) => ();
        node join B (gather c: Vec<u8>) => ();
        node D () => (v: VArray<u8>);
        node S () => (x: u8); node G (gather x: Vec<u8>) => ();
        source S -> G;",
    gathers_that_may_not_fit: "
        node S () => splay (x: u8); node G (gather x: VArray<u8, 4>) => (v: VArray<u8, 4>);
        node Each (stream v: u8) => (x: u8);
        node Both (x: u8) => (..);
        node H (gather x: VArray<u8, 7>) => ();
        source S -> G -> Each -> Both & Both; Both -> H;",
    gather_from_a_tree_walk: "
        node A () => (x: u8); node Walk (x: u8) => splay (x: u8); node G (gather x: Vec<u8>) => ();
        source A -> Walk -> Walk & G;",
    gather_across_queues: "
        node S () => splay (); node A () => (); node B () => ();
        node join J () => (x: u8); node G (gather x: Vec<u8>) => ();
        source S -> A & A & B & B; A & B -> J -> G;",
    gather_after_going_round: "
        node A () => (); node S () => splay (x: u8); node G (gather x: Vec<u8>) => (n: u8); node H (gather x: Vec<u8>) => ();
        source A -> S -> G & H; G -> X; X : [n > 0] = S; X = drop;",
    borrowed_round_a_loop: "
        node A () => (text: &str); node Own (text: &str) => (own: String); node Trim (own: &str) => (text: &str);
        door A -> X; X : [text.is_empty()] = drop; X = Own -> Trim -> X;
        node B () => (line: &str); node Next (state lines: Lines) => (line: &str);
        door B -> Y; Y : [line.is_empty()] = drop; Y = Next -> Y;",
    borrowed_in_a_gather: "
        node A () => splay (own: String); node Trim (own: &str) => (text: &str);
        node G (gather text: &[&str]) => (); node H (gather own: Vec<&str>) => ();
        source A -> (Trim -> G) & H;",
    state_used_while_a_gather_borrows_it: "
        node Read (state lines: Lines) => (line: &str); node Cells (line: &str) => splay (cell: &str);
        node Row (gather cell: &[&str], state lines: Lines) => ();
        source Read -> Cells -> Row;",
    join_across_rounds: "
        node A () => (n: u8); node B (n: u8) => (..) !; node C () => (); node join J (n: u8) => (..);
        source A -> X; X : [n == 0] = drop; X = B & C -> J -> X; handle error B -> B;",
    feedback_without_a_delay: "node S () => (x: u8); node join J (x: u8, l: u8) => (l: u8);\nsource S -> J -> J;",
    feedback_without_a_join: "node S () => (x: u8); node J (x: u8, stream l: u8 delay 1) => (l: u8);\nsource S -> J -> J;",
    join_after_a_merge_across_a_queue: "
        node S () => (x: u8); node D (stream x: u8 delay 1) => (x: u8); node M (x: u8) => (b: u8);
        node join J (x: u8, stream b: &[u8; 2]) => ();
        source S -> M & (D -> M) & J; M -> J;",
    join_too_wide: format!("node A () => (); node join J () => (); source A -> {} J;", "J &\n".repeat(256)),
}

#[test]
fn without_a_heap_each_use_of_one_is_refused() {
    let flow = "node A (state seen: Vec<u8>) => splay (x: u8) !;
node G (gather x: &[u8]) => (n: u8, list: Region<u8>, fixed: Region<u8, 4>);
node Walk (n: u8) => splay (n: u8);
source A -> G -> Walk -> Walk;
handle error A -> drop;";
    let error = dfc::Compiler::new().no_alloc().check(&dfc::Source::new("flow.df", flow)).unwrap_err();
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("no_alloc", format!("{flow}\n\n----------------\n\n{error}"));
    });
}
