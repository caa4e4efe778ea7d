pinned! {
    guard_declarations: "exclusive a (x: f64) => u8;
        exclusive b () => &str;
        exclusive c () => u8;
        pool c () => u8;
        free/fast d () => u8;
        exclusive e () => u8;
        node N (state e: u8) => ();",
    guard_uses: "exclusive a (id: u64) => u8; readwrite r () => u8; free f () => u8; pool p () => u8;
        node A (guard b(1)) => ();
        node B (guard a()) => ();
        node C (guard r()) => ();
        node D (guard f/write()) => ();
        node E (guard p() as one, guard p() as other) => ();
        node F (id: u32, guard a(id)) => ();
        node G (guard a(id)) => ();
        node H (id: u64, guard a(id) as id) => ();
        node I (name: &str, guard a(1) if name) => ();
        node J (guard a(1), guard a(2)) => () ! u8;
        node K (guard a: u8) => (guard a(1));",
    forms_of_c_that_are_refused: "exclusive a (int id) => int *;
        node A (guard a(010)) => ();
        node B (Foo * p, guard a(1) if p != NULL) => ();
        node C () => (Foo * p);
        door C -> D -> E; D : [p != NULL] = drop; D = drop; E : [_] = drop;",
    precedence_cycles: "exclusive a (id: u8) => u8; exclusive b (id: u8) => u8; exclusive c (id: u8) => u8;
        precedence a < b;
        node N (guard b(1) as x, guard a(2) if x) => ();
        node Chain (guard c(1) as x, guard c(x->pow(2))) => ();",
    guarded_splay_with_borrowed_outputs: "exclusive a () => u8;
        node Words (line: &str, guard a()) => splay (word: &str);
        door Words -> drop;",
    inferred_in_a_guard: "exclusive a () => u8; exclusive b () => u8;
        node N (size: u64, guard a(), guard b() if isLarge(size, a)) => ();
        node Routes (guard a()) => ();
        door N -> Routes; Routes = drop;",
}
