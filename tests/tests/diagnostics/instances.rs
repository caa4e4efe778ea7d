//! Bodies, params, generics, instances, arrays and exits.

use dfc::{Compiler, Source};

use crate::pin_refusal;

const KEEP: &str = "node Keep<T: Copy, const N> (x: T, param limit: T) => (x: T) { x }\nnode Give () => (x: u8);\n";
const EXIT: &str = "node Next (state n: u8) => (x: u8);\nexit Taken (x: u8);\nsource Next -> Taken;";

fn with_keep(flow: &str) -> String {
    format!("{KEEP}{flow}")
}

pinned! {
    too_few_generic_arguments: with_keep("node A = Keep<u8>;\ndoor Give -> A -> drop;"),
    generic_arguments_for_a_plain_node: with_keep("node A = Give<u8>;\ndoor A -> drop;"),
    a_type_for_a_number: with_keep("node A = Keep<u8, u8>;\ndoor Give -> A -> drop;"),
    a_type_that_misses_a_bound: with_keep("node Text () => (x: String);\nnode A = Keep<String, 1>;\ndoor Text -> A -> drop;
        door Give -> drop;"),
    a_generic_node_in_the_wiring: with_keep("door Give -> Keep -> drop;"),
    an_instance_that_gets_another_type: with_keep("node A = Keep<u16, 1>;\ndoor Give -> A -> drop;"),
    arrays_of_different_lengths: with_keep("node A[2] = Keep<u8, 1>;\nnode B[3] = Keep<u8, 1>;\ndoor Give -> A -> B -> drop;"),
    a_join_of_another_length: with_keep("node A[2] = Keep<u8, 1>;\nnode join J (x: [u8; 3]) => ();\ndoor Give -> A -> J;"),
    an_index_past_the_array: with_keep("node A[2] = Keep<u8, 1>;\ndoor Give -> A[2] -> drop;"),
    an_array_past_the_limit: with_keep("node A[257] = Keep<u8, 1>;\ndoor Give -> A -> drop;"),
    arrays_that_multiply: with_keep("module M begin node A[200] = Keep<u8, 1>; In = A -> Out; end
        node B[200] = M;\ndoor Give -> B -> drop;"),
    a_module_whose_argument_grows_forever: "module M<T> begin node Inner = M<(T, T)>; In = Inner -> Out; end\nnode A = M<u8>;",
    an_unknown_binding: with_keep("node A = Keep<u8, 1> where limt = 3;\ndoor Give -> A -> drop;"),
    a_name_that_is_bound_twice: with_keep("node A = Keep<u8, 1> where x = y, in x = z;\ndoor Give -> A -> drop;"),
    a_module_with_no_out: "module M begin node In (x: u8) => (); end\nnode A = M;\nnode Give () => (x: u8);\nnode B () => ();
        door Give -> A -> B;",
    a_library_that_is_not_imported: "node Read = io::Lines;\nsource Read -> drop;",
    two_first_values: "node A (state n: u8 = 1) => ();\nnode B (state n: u8 = 2) => ();\ninitial A -> B;",
    a_first_value_for_a_field: "node A (n: u8 = 1) => ();\ndoor A;",
    a_body_that_is_not_rust: "node A (n: u8) => () { let = n; }\ndoor A;",
    a_body_past_the_limit: format!("node A () => () {{ {} }}\ninitial A;", "let _ = 1;\n".repeat(1000)),
    an_associated_type_of_a_parameter: "node G<T: std::str::FromStr> (s: &str) => () ! T::Err;\nnode A = G<u32>;\ndoor A;",
    a_where_clause_with_bounds: "node G<T> (x: T) => (x: T) where T: Copy { x }",
    an_input_named_out: "node A (out: u8) => splay (x: u8) { out.push(1) }\ndoor A -> drop;",
    a_shuffled_module: "module M begin node Use (x: u8, state n: u8) => (); In = Use; end\nnode A = M;\nnode Give () => (x: u8);
        door Give -> A;\nshuffle A by hash(x);",
    a_block_source_with_no_body: "node block A (state a: u8) => (x: u8);\nsource A -> drop;",
    a_divisible_source_with_two_states: "node divisible A (state a: u8, state b: u8) => (x: u8);\nsource A -> drop;",
    two_exits: format!("{EXIT}\nexit Other (x: u8);\nnode Give () => (x: u8);\ndoor Give -> Other;"),
    an_exit_that_borrows: "node Next (state n: String) => (x: &str);\nexit Taken (x: &str);\nsource Next -> Taken;",
    an_aggregate_over_a_generic_of_the_flow: "flow<T>;\naggregate A (x: T) => (n = count());\nnode Give () => (x: T);\ndoor Give -> A;",
}

#[test]
fn an_exit_is_refused_where_the_caller_does_not_run_the_flow() {
    pin_refusal("an_exit_on_threads", EXIT, Compiler::threads);
    pin_refusal("an_exit_on_a_cluster", EXIT, Compiler::cluster);
}

#[test]
fn the_deepest_body_within_the_limit_fits_on_the_stack() {
    for prefix in ["!", "&", "||", "-", "return "] {
        let flow = format!("node A () => () {{ _ = {}0; }} initial A;", prefix.repeat(8100 / prefix.len()));
        Compiler::new().to_rust(&Source::new("flow.df", &flow)).unwrap();
    }
}
