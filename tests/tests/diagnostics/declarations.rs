pinned! {
    faulty_type_statements: "
        type A = Vec<B>; type B = Option<A>;
        type Text = &str;
        type Two<T> = (T, T); type Wrong = Two<u8, u8>;
        type Huge = Two<Two<Two<Two<Two<Two<Two<Two<Two<Two<Two<Two<u8>>>>>>>>>>>>;
        type Bounded<T: Copy> = T;
        type u8 = u16;
        type Text: ;
        const RATE: f32 = 1.0; const SIZE = RATE;
        node N (a: A, text: Text) => (); door N;",
    constant_named_like_a_parameter: "const state = 3;\nnode D () => (x: [u8; state]);\ndoor D -> drop;",
    declared_twice: "
        use a::Thing;
        struct Thing { a: u8, a: u8 }
        node A () => ();
        node A () => ();",
    names_that_rust_refuses: "
        node Self (self: u8, _: u8) => ();
        node A (x: &'fn u8) => ();
        node drop () => ();
        struct u8 { a: u16 }",
    names_that_collide_as_methods: "
        node ReadLine () => ();
        condition read_line () => bool;",
    names_that_are_generated: "
        use crate::State;
        struct SplitOut { a: u8 }
        node Split (x: Flow) => (a: u8, b: u8);",
    faulty_constants: "
        const HUGE = 99999999999999999999999;
        const NEGATIVE = 1 - 2;
        const FRACTION = 0.5;
        const WIDTH = 8;
        const TYPO = WIDHT;
        const A = B; const B = A;",
    faulty_types: "
        node A (a: str, b: impl Copy, c: int, d: Self) => ();
        node B (e: [u8; 99999999999]) => ();",
    faulty_structs: "
        struct Borrowed { name: &str }
        struct Tree { left: Option<Tree> }
        struct Failed { error: std::io::Error }",
    faulty_states: "
        node A (state total: u64) => ();
        node B (state total: u32, state lines: &mut Lines) => ();",
    unclear_lifetime: "node A (a: &'a str, b: &'b str) => (c: &str);",
    condition_that_changes: "condition C (x: &mut u8) => bool;",
    faulty_aliases: "
        node Read () => ();
        node Other = Raed;
        node Ruled = Read;
        node Plain = Read;
        Ruled = drop;
        source Read;",
    router_with_a_function_s_parts: "
        node X (state s: u8) => splay () !;
        X = drop;",
    faulty_entries: "
        node A (x: u8) => ();
        node B () => ();
        node D () => splay (x: u8);
        source A -> B;
        initial B; final B;
        door D;",
}
