//! [`Plan`] to Rust source. Nothing here can fail: every fault has been found by now.

mod block;
mod choice;
mod docs;
mod fire;
mod flow;
mod format;
mod gather;
mod interface;
mod join;
mod looping;
mod memory;
mod names;
mod period;
mod queue;
mod routine;
mod stores;
mod stubs;

pub use format::HEADER;
use quote::quote;
pub use stubs::stubs;

use self::names::Names;
use crate::check::Checked;
use crate::graph::Graph;
use crate::plan::Plan;
use crate::schedule::Schedule;

pub fn emit(file_name: &str, checked: &Checked, schedule: &Schedule, plan: &Plan) -> String {
    let names = Names::new(checked, plan);
    let emitter = Emitter { checked, graph: &checked.graph, schedule, plan, names: &names };
    let (interface, flow, memory, events) = (emitter.interface(), emitter.flow(), emitter.memory(), emitter.events());
    // Last, since it imports what the rest has used.
    let preamble = emitter.preamble();
    format::file(file_name, quote!(#preamble #interface #flow #memory #events))
}

#[derive(Clone, Copy)]
struct Emitter<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    schedule: &'a Schedule,
    plan: &'a Plan,
    names: &'a Names,
}
