pinned! {
    missing_field: "
        node A () => (status: u16, size: u64);
        node B (statsu: u16) => ();
        source A -> B;",
    wrong_types: "
        node A () => (size: u64, name: &str, list: &[u8], text: &str);
        node B (size: u32, name: String, list: &mut [u8], text: &'static str) => ();
        source A -> B;",
    field_not_passed_on: "
        node A () => (id: u8); node B () => (); node C (id: u8) => ();
        source A -> B -> C;",
    field_lost_at_a_merge: "
        node A () => (id: u8, size: u8); node B () => (size: u16); node M () => (..); node C (id: u8, size: u8) => ();
        source A -> M -> C;
        source B -> M;",
    swapped_fields_are_not_matched_by_position: "
        Node A () => (int from, int to);
        Node B (int to, int other) => ();
        source A -> B;",
    name_first_fields_are_not_matched_by_position: "
        node A () => (x: i32);
        node B (y: i32) => ();
        source A -> B;",
    unnamed_field_without_one_match: "
        Node A () => (int from, int to);
        Node B (int) => ();
        Node C (double) => ();
        source A -> B & C;",
    handler_with_the_wrong_error: "
        node A () => () ! std::io::Error;
        node H (error: String) => ();
        source A; handle error A -> H;",
    faulty_tests: "
        node A () => (status: u16);
        condition Two (a: u16, b: u16) => bool;
        source A -> X;
        X : [statsu >= 500] = drop;
        X : [status] = drop;
        X : [format!(\"{status:>4}\").is_empty()] = drop;
        X : [Two] = drop;
        X : [Two(status)] = drop;
        X : [Two(status, 1)] = drop;
        X : [status > 1, status < 9] = drop;
        X = drop;",
    inferred_condition: "
        node A () => (name: String, size: u64);
        condition IsLarge (size: u64) => bool;
        source A -> X;
        X : [IsLrage] = drop;
        X = drop;",
}
