pinned! {
    faulty_shuffles: "node S () => (x: u8, y: f64, word: String); aggregate G (x: u8) by x => (n = count());
        node A (x: u8, y: f64, word: &str) => ();
        node B = A; node C = A; node D = A; node E = A; node F = A; node H = A; node I = A; node J = A;
        node sharded K () => ();
        source S -> R; R = A;
        shuffle S by hash(x);
        shuffle R by hash(x);
        shuffle G by hash(x);
        shuffle Z by hash(x);
        shuffle A by hash(wrod);
        shuffle B by hash(y);
        shuffle C by hash(1);
        shuffle D by hash(x) into 0;
        shuffle E by range(x, [2, 1]);
        shuffle F by range(x, [1, 256]);
        shuffle H by range(word, [\"a\"]) into 3;
        shuffle I by rnage(x);
        shuffle J by hash(x) into 4 persist twice;",
    users_of_partitioned_state: "node S () => (x: u8);
        node A (x: u8, state n: u8) => (); node B = A;
        node C (state n: u8) => ();
        source S -> A & B & C;
        shuffle A by hash(x) into 4;
        shuffle B by hash(x) into 5;",
    shuffles_that_cannot_persist: "node S () => (x: u8, name: &'static str);
        node A (stream x: u8) => (); node B (name: &'static str) => (); node C (x: u8) => ();
        node D (x: u8) => (y: u8); node join J (x: u8, y: u8) => (); node F () => (x: u8);
        source S -> A & B & C & (D -> J) & J;
        final F -> C;
        shuffle A by hash(x) persist;
        shuffle B by hash(name) persist;
        shuffle C by hash(x) persist;
        shuffle D by hash(x) persist;",
    field_that_is_not_persisted: "node S () => (x: u8, y: u8); node A (x: u8) => (..); node B (y: u8) => ();
        source S -> A -> B; shuffle A by hash(x) persist;",
    persisted_with_a_door: "node D () => (x: u8); node A (x: u8) => ();
        door D -> A; shuffle A by hash(x) persist;",
    state_that_a_rerun_would_cut_off: "use std::sync::{Arc, Mutex}; use crate::Stats;
        node S () => (x: u8); node A (x: u8) => ();
        node Log (state logs: Vec<Arc<Mutex<String>>>, state stats: Arc<Stats>, state names: Vec<Arc<str>>) => ();
        source S -> Log & A;
        shuffle A by hash(x) persist;",
    state_that_a_rerun_would_lose: "node S () => (x: u8); node A (x: u8) => (x: u8);
        node Log (state file: std::fs::File) => (); node W (stream x: &[u8; 2]) => ();
        source S -> Log & (A -> W) & W;
        shuffle A by hash(x) persist;",
}

#[test]
fn what_a_cluster_cannot_run_is_refused() {
    let nodes = "node sharded S (state s: u8) => (x: u8);\n";
    for (name, rest) in [
        ("cluster_with_a_door", "node D () => ();\ndoor D; source S -> drop;"),
        ("stream_over_shards", "node W (stream x: &[u8; 4]) => ();\nsource S -> W;"),
        (
            "rate_join_over_shards",
            "node U () => (y: u8); node join J (x: u8, y: u8) => ();\nsource S -> J; source U -> J;",
        ),
        ("shard_with_plain_state", "node A (state s: u8, state other: u8) => ();\nsource S -> A;"),
        (
            "shuffle_between_users_of_a_state",
            "node T (state t: u8) => (x: u8); node A (x: u8) => (..); node B (state t: u8) => ();\nsource S -> drop; source T -> A -> B; shuffle A by hash(x);",
        ),
        (
            "field_that_cannot_be_sent",
            "node P (x: u8) => () ! std::num::ParseIntError; node H (error: std::num::ParseIntError) => ();\nsource S -> P; handle error P -> H; shuffle P by hash(x);",
        ),
    ] {
        crate::pin_refusal(name, &format!("{nodes}{rest}"), dfc::Compiler::cluster);
    }
}
