//! [`Plan`] to Rust source. Nothing here can fail: every fault has been found by now.

mod aggregate;
mod block;
mod builtin;
mod choice;
mod docs;
mod fire;
mod flow;
mod format;
mod gather;
mod guards;
mod interface;
mod join;
mod looping;
mod matcher;
mod memory;
mod names;
mod period;
mod queue;
mod routine;
mod stores;
mod stubs;
mod threads;

pub use format::HEADER;
use quote::quote;
pub use stubs::stubs;

use self::names::Names;
use crate::check::Checked;
use crate::graph::Graph;
use crate::plan::{Plan, Threaded};
use crate::schedule::Schedule;
use crate::stage::{Place, Stages};

pub fn emit(
    file_name: &str,
    checked: &Checked,
    schedule: &Schedule,
    plan: &Plan,
    threaded: Option<&Threaded>,
) -> String {
    let names = Names::new(checked, plan, plan);
    let stages = threaded.map(|threaded| &threaded.stages);
    let emitter = Emitter { checked, graph: &checked.graph, schedule, plan, names: &names, stages, place: None };
    let (interface, flow, memory, events) = (emitter.interface(), emitter.flow(), emitter.memory(), emitter.events());
    let threads = threaded.map(|threaded @ Threaded { stages, plan: cut }| {
        let names = Names::new(checked, cut, plan).importing_with(&names);
        threads::Threads { main: emitter, cut: Emitter { plan: cut, names: &names, ..emitter }, stages }
            .code(threaded.added_clones(plan))
    });
    let builtins = emitter.builtins();
    // Last, since it imports what the rest has used.
    let preamble = emitter.preamble();
    format::file(file_name, quote!(#preamble #interface #builtins #flow #memory #events #threads))
}

#[derive(Clone, Copy)]
struct Emitter<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    schedule: &'a Schedule,
    plan: &'a Plan,
    names: &'a Names,
    /// Set if the flow is built for threads.
    stages: Option<&'a Stages>,
    /// Set for the code of a worker.
    place: Option<Place>,
}
