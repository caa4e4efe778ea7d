use dfc::Compiler;

use crate::pin_refusal;

pinned! {
    checkpoint_entries: "node Read () => (x: u8);
aggregate Totals (x: u8) => (n = count());
node Flush () => (x: u8);
node Batch (batch x: Vec<u8> upto 9 within 1s) => ();
source Read -> Totals & Batch;
checkpoint Flush -> Batch;
",
}

#[test]
fn what_a_checkpoint_cannot_save() {
    let flow = "use std::cell::Cell;
use std::rc::Rc;
pool connections () => std::net::TcpStream;
node Read (state file: std::fs::File, state transient socket: std::net::TcpStream) => (x: u8);
node Send (x: u8, state shared: Vec<Rc<Cell<u8>>>, guard connections()) => ();
source Read -> Send;";
    pin_refusal("checkpoint_states", flow, Compiler::checkpoints);
    let flow = "node Open (state transient table: Vec<u8>, state left: std::ops::RangeInclusive<u8>) => ();
node Read (state transient table: Vec<u8>, state left: std::ops::RangeInclusive<u8>) => ();
initial Open;
source Read;";
    pin_refusal("checkpoint_restarts", flow, Compiler::checkpoints);
    let flow = "node Read () => (x: u8);
node Add (x: u8, state sum: u64) => ();
source Read -> Add;
shuffle Add by hash(x) persist;";
    pin_refusal("checkpoint_persist", flow, Compiler::checkpoints);
}
