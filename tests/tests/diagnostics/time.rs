//! Windows, joins that expire, timers and batches.

use dfc::Compiler;

use crate::pin_refusal;

pinned! {
    time_durations: "use std::time::Duration;
const SOON: Duration = crate::soon();
aggregate Zero (ts: u64) at ts in ms every 0s => (n = count());
aggregate Finer (ts: u64) at ts in s every 1500ms => (n = count());
aggregate Long (ts: u64) at ts in s idle 99999d => (n = count());
aggregate Unit (ts: u64) at ts in sec every 1s => (n = count());
aggregate Bare (ts: u64) at ts in s every 10 => (n = count());
aggregate Unknown () every SOON => (n = count());
aggregate Many (ts: u64) at ts in ms last 1d every 1ms => (n = count());
aggregate Ahead (ts: u64) at ts in s late 5s ahead 5s every 1min => (n = count());
",
    time_syntax: "aggregate Spaced () every 5 s => (n = count());
aggregate Order (ts: u64) every 5s at ts in s => (n = count());
aggregate NoUnit (ts: u64) at ts every 5s => (n = count());
node Plain (x: u32 upto 3) => ();
",
    time_clauses: "aggregate Float (ts: f64) at ts in s every 1s => (n = count());
aggregate Both () every 1s idle 1s => (n = count());
aggregate Entries () last 10 every 1s => (n = count());
aggregate Deadline (x: u64) until at due => (due = max(x));
aggregate Clash (x: u64) every 1s => (end = max(x));
final Clash -> drop;
aggregate Top (x: u64) by x => (n = count()) top 0 by n;
aggregate Rank (x: u64) by x => (n = count()) top 3 by m;
",
    time_exits: "node In () => (x: u64);
aggregate Sliding (x: u64) last 2s every 1s => (n = count());
aggregate Top (x: u64) by x => (n = count()) top 3 by n;
node Out (n: u64) => ();
door In -> Sliding & Top;
Sliding -> Out;
",
    time_on_nodes: "node Plain (keep x: u32) => ();
node Waits (x: u32) => () within 1s;
node join(id) KeptKey (keep id: u32, x: u32) => ();
node join(id) NoField (id: u32, x: u32) => () at ts in s;
node Mixed (batch x: Vec<u32>, y: u32) => ();
node Twice (batch x: Vec<u32> upto 2, batch y: Vec<u32> upto 3) => ();
node Scalar (batch x: u32) => ();
node Borrowed (batch x: Vec<&str>) => ();
",
    a_loop_through_a_window: "node In () => (n: u64);
aggregate Again (n: u64) every 1s => (total = sum(n));
node Back (total: u64) => (n: u64);
door In -> Again;
final Again -> Back -> Again;
",
    gathers_across_time: "node In () => (n: u64);
node Split (n: u64) => splay (m: u64);
aggregate Recent (m: u64) last 1h => (c = count());
node Pairs (batch m: Vec<u64> upto 2) => (c: u64);
node One (gather c: &[u64]) => ();
node Other (gather c: &[u64]) => ();
door In -> Split -> Recent & Pairs;
Recent -> One;
Pairs -> Other;
",
    events_in_no_fixed_order: "node In () => (ts: u64);
node Also () => (ts: u64);
node detached Slow (ts: u64) => (..);
node Pairs (batch ts: Vec<u64> upto 2) => splay (ts: u64);
aggregate One (ts: u64) at ts in s idle 1s => (n = count());
aggregate Other (ts: u64) at ts in s idle 1s => (n = count());
aggregate Patient (ts: u64) at ts in s late 5s idle 1s => (n = count());
door In -> Slow & Pairs;
door Also -> Pairs;
Slow -> One & Patient;
Pairs -> Other;
handle error One, Other, Patient -> drop;
",
    names_in_time: "module Seconds begin
    aggregate In () every 1s => (n = count());
    node abstract Out (start: std::time::SystemTime) => ...;
    final In -> Out;
end
node Second = Seconds where start = from;
aggregate AB () idle 1s => (n = count());
node Ab (batch x: Vec<u8>) => ();
",
    a_source_that_would_hold_up_a_timer: "node Read (state inbox: std::sync::mpsc::Receiver<u32>) => (x: u32);
node Show (x: u32) => ();
node Tick () => ();
source Read -> Show;
every 1s Tick;
",
}

#[test]
fn event_time_after_a_shuffle_on_a_cluster() {
    let flow = "node Read () => (key: u32, ts: u64);
node Seen (key: u32, state n: u64) => (..);
shuffle Seen by hash(key) into 4;
aggregate Count (ts: u64) at ts in s every 1s => (n = count());
node Show (n: u64) => ();
source Read -> Seen -> Count;
final Count -> Show;
handle error Count -> drop;
";
    pin_refusal("event_time_after_a_shuffle_on_a_cluster", flow, Compiler::cluster);
}
