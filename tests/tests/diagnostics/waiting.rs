//! Async nodes, their clauses, and retries.

use dfc::Compiler;

use crate::pin_refusal;

pinned! {
    waiting_syntax: "node async Late () => () ! limit 5;
node async Twice () => () limit 1 limit 2;
node async Bare () => () rate 5;
async node Rusty () => ();
",
    waiting_clauses: "node Plain (x: u8) => () timeout 1s;
node Single (x: u8) => () limit 2;
node async Held (x: u8, state n: u8) => () limit 2;
node async Zero (x: u8) => () limit 0 rate 0/s timeout 0s;
node async Small (x: u8) => () timeout 1s ! u8;
",
    what_cannot_wait: "node Read () => (x: String);
node async Lends (x: &str) => (y: &str);
node detached Blocks (x: &str) => ();
source Read -> Lends & Blocks;
",
    a_state_around_an_async_node: "node Read (state n: u8) => (x: u8);
node async Wait (x: u8) => (..);
node Write (x: u8, state n: u8) => ();
source Read -> Wait -> Write;
",
    what_cannot_be_retried: "node Read () => (x: u8);
node Always (x: u8) => (..) !;
node Eager (x: u8) => splay eager (x: u8) !;
node Sound (x: u8) => ();
source Read -> Always -> Eager -> Sound;
handle error Always retry;
handle error Eager retry 1;
handle error Sound retry 1;
",
    a_detached_loop_with_a_splay: "node Seed () => (x: u8);
node detached Fetch (x: u8) => splay (x: u8);
source Seed -> Fetch -> Fetch;
",
}

#[test]
fn an_async_flow_on_threads() {
    pin_refusal("an_async_flow_on_threads", "node async Read () => ();\nsource Read;\n", Compiler::threads);
}
