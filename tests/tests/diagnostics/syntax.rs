pinned! {
    empty_file: "// Nothing yet.",
    missing_semicolons: "
        node A () => (x: u8) // a comment
        node B (x: u8) => () !
        source A -> B
        handle error B -> drop",
    missing_tokens: "
        node A (x: u8 y: u8) => ();
        node B (x: ) => ();
        node C (x: u8) -> ();
        node D (x: u8 => ();
        node E (x: Vec<u8) => ();
        node F (line &str, n u32) => ();
        A -> ;
        A => B;
        X : [x > 1 = A;
        X : [] = A;
        handle A -> B;
        struct S { a: u8; }
        condition Q (x: u8) => u8;",
    misspelt_words: "
        nod A () => ();
        node abstrct B () => ();
        node C (stat x: u8) => eager ();
        42;",
    invisible_and_lookalike_characters: "node A\u{200b} () => ();\nA \u{2192} B;",
    tabs_and_wide_characters: "\tnode 読む\t(état: u8) => (値: u8);\tsource 読 -> drop;",
    unclosed_comment: "node A () => (); /* to do\nsource A;",
    unclosed_string: "X : [name == \"a] = drop;",
    zero_bytes: "n\0o\0d\0e\0",
    typos_in_rust: "
        use crate::{A B};
        node C (x: Vec<u8 u8>, long double y) => ();
        X : [x >] = drop;
        Y : [return true] = drop;
        #[repr(C)] struct S { a: u8 }",
    misplaced_words: "node A (..) => (state x: u8);",
    handler_with_two_arrows: "
        node A () => (); node B () => (); node H () => ();
        handle error A -> B -> H;",
    every_pass_reports_in_one_run: "
        node Broken (x: u8 => ();
        node A () => (x: u8);
        node B (y: u8, state s: &str) => ();
        source A -> B & Broken & Absent;",
}
