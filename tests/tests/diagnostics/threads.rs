//! What is refused only with threads.

use dfc::{Compiler, Source};

fn pin(name: &str, flow: &str) {
    crate::pin_refusal(name, flow, Compiler::threads);
}

#[test]
fn a_detached_node_is_refused_where_its_order_matters() {
    let nodes = "node S (state s: u8) => (x: u8); node detached D (x: u8) => (y: u8, ..);\n";
    for (name, rest) in [
        ("detached_with_a_state", "node detached K (state k: u8) => ();\nsource S -> D -> K;"),
        ("detached_in_a_loop", "node K (state k: u8) => (..);\nsource S -> D -> C; C : [y > 0] = K -> D; C = drop;"),
        ("detached_in_a_join", "node join J (x: u8, y: u8) => ();\nsource S -> D & J; D -> J;"),
        (
            "detached_before_a_queued_join",
            "node T () => (z: u8); node join J (y: u8, z: u8) => ();\nsource S -> D -> J; source T -> J;",
        ),
        (
            "detached_in_a_gather",
            "node P () => splay (x: u8); node G (gather y: Vec<u8>) => ();\nsource S -> P -> D -> G;",
        ),
        ("detached_before_a_feeder", "node K (state s: u8) => ();\nsource S -> D -> K;"),
        (
            "detached_with_a_borrow",
            "node L (x: &u8) => (view: View<'_>); node detached K (view: View<'_>) => ();\nsource S -> D -> L -> K;",
        ),
    ] {
        pin(name, &format!("{nodes}{rest}"));
    }
}

#[test]
fn generated_names_are_taken() {
    pin("constant_named_like_a_variable", "const batch = 3;\nnode D () => (x: [u8; batch]);\ndoor D -> drop;");
    pin("doors_is_generated", "node D () => (doors: Doors);\ndoor D -> drop;");
}

#[test]
fn each_source_can_take_a_thread_so_their_number_is_limited() {
    let flow: Vec<String> = (0..257).map(|n| format!("node S{n} () => (); source S{n} -> drop;")).collect();
    let check = |count: usize| Compiler::new().threads().check(&Source::new("flow.df", &flow[..count].join("\n")));
    check(256).unwrap();
    assert!(
        check(257)
            .unwrap_err()
            .to_string()
            .starts_with("error: with threads, the limit is 256 sources and detached nodes")
    );
}
