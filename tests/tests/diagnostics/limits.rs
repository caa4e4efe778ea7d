fn many(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

pinned! {
    file_too_large: "x".repeat(9 << 20),
    nested_too_deeply: format!("node A (x: {}u8{}) => ();", "Vec<\n".repeat(100_000), ">".repeat(100_000)),
    groups_nested_too_deeply: format!("A -> {}B;", "(\n".repeat(100_000)),
    too_large_for_memory: "A -> B;\n".repeat(700_000),
    type_too_long: format!("node A (x: {}u8) => ();", "&\n".repeat(100_000)),
    array_nested_too_deeply: format!("node A (int x{}) => ();", "[1]\n".repeat(1000)),
    list_too_long: format!("node A ({}) => ();", many(257, |n| format!("x{n}: u8,\n"))),
    event_too_wide: many(257, |n| format!("node N{n} () => (x{n}: u8, ..); N{n} -> N{};\n", n + 1)) + "N257 = drop; source N0;",
    choice_too_long: "node A () => (x: u16); source A -> X;\n".to_owned() + &many(1025, |n| format!("X : [x == {n}] = drop;\n")),
    splays_too_deep: many(33, |n| format!("node N{n} () => splay (); N{n} -> N{};\n", n + 1)) + "N33 = drop; source N0;",
    too_many_edges: many(1100, |n| format!("node A{n} = A; node B{n} = A;\n"))
        + &format!("node A () => (); {} A -> {} drop;", many(1100, |n| format!("A{n} &\n")), many(1100, |n| format!("B{n} &\n"))),
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let syntax = crate::report(&"node;\n".repeat(1000));
    assert!(syntax.contains("error: gave up after 100 syntax errors") && syntax.matches("error:").count() == 101);
    let names = crate::report(&many(1000, |n| format!("source S{n};\n")));
    assert!(names.ends_with("... and 500 more"));
}

#[test]
fn the_deepest_types_and_expressions_within_the_limits_compile() {
    let flows = [
        format!("node A (x: {}u8{}) => ();", "Vec<".repeat(62), ">".repeat(62)),
        format!("node A (x: {}u8) => ();", "&".repeat(4000)),
        format!("node A () => (x: bool); source A -> X; X : [{}x] = drop;", "!".repeat(4000)),
        format!("node A () => (x: u8); source A -> X; X : [{}x > 0] = drop;", "x+".repeat(2000)),
        format!("node A () => (x: u16); source A -> X; {}", many(1024, |n| format!("X : [x == {n}] = drop;"))),
    ];
    for flow in flows {
        assert!(dfc::to_rust(&flow).unwrap().contains("fn a"));
    }
}
