//! [`Plan`] to Rust source. Nothing here can fail: every fault has been found by now.

mod aggregate;
mod ahead;
mod blocks;
mod builtin;
mod choice;
mod cluster;
mod docs;
mod fire;
mod flow;
mod format;
mod gather;
mod guards;
mod halting;
mod instrument;
mod interface;
mod join;
mod looping;
mod matcher;
mod memory;
mod names;
mod period;
mod persist;
mod queue;
mod routine;
mod shuffle;
mod steps;
mod stores;
mod stubs;
mod threads;
mod wire;
mod worker;

pub use format::{HEADER, file};
#[cfg(feature = "cli")]
pub use stubs::signature;
pub use stubs::stubs;

use proc_macro2::TokenStream;
use quote::quote;
use xxhash_rust::xxh3::xxh3_128;

use self::names::Names;
use self::worker::Workers;
use crate::analysis::{Checked, Schedule};
use crate::diagnostic::Source;
use crate::ir::Graph;
use crate::place::{Place, Sites, Stages};
use crate::plan::{Analysis, Clustered, Plan, Threaded, Vectors};
use crate::syntax::parse;

/// The items of the generated module. [`file()`] prints them.
pub fn emit(
    source: &Source,
    analysis @ Analysis { checked, schedule, plan, vectors, threaded, clustered }: &Analysis,
) -> TokenStream {
    let (names, portable) = (Names::new(checked, plan, plan), wire::Portable::new(analysis));
    let stages = threaded.as_ref().map(|threaded| &threaded.stages);
    let (graph, names, portable) = (&checked.graph, &names, &portable);
    let gauges = instrument::Gauges::new(source.file_name(), graph);
    let main = Emitter {
        checked,
        graph,
        schedule,
        plan,
        names,
        portable,
        halts: &halting::Halts::new(graph),
        vectors,
        gauges: gauges.as_ref(),
        stages,
        sites: None,
        place: None,
    };
    let (interface, flow, memory, events) = (main.interface(), main.flow(), main.memory(), main.events());
    let threads = threaded.as_ref().map(|threaded @ Threaded { stages, plan: cut }| {
        let names = &Names::new(checked, cut, plan).importing_with(names);
        Workers { main, cut: Emitter { plan: cut, names, ..main }, stages }.threads(threaded.added_clones(plan))
    });
    let fingerprint = if clustered.is_some() || graph.persists() { fingerprint(source, graph) } else { 0 };
    let cluster = clustered.as_ref().map(|Clustered { sites, plan: cut }| {
        let names = &Names::new(checked, cut, plan).importing_with(names);
        let cut = Emitter { plan: cut, names, sites: Some(sites), ..main };
        cluster::Cluster { workers: Workers { main, cut, stages: &sites.stages }, sites }.code(fingerprint)
    });
    let (builtins, persisted) = (main.builtins(), main.persisted(fingerprint));
    let counted = (cluster.is_some() || persisted.is_some()).then(|| main.counted());
    // Last, since it imports what the rest has used.
    let preamble = main.preamble();
    quote!(#preamble #interface #builtins #flow #memory #events #counted #persisted #threads #cluster)
}

/// Stored blocks are known by it, so how it is made must not change.
fn fingerprint(source: &Source, graph: &Graph) -> u128 {
    let mut constants: Vec<String> =
        graph.program.scope.constants.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    constants.sort();
    xxh3_128(parse::tokens(source).chain(constants.iter().map(String::as_str)).collect::<Vec<_>>().join(" ").as_bytes())
}

#[derive(Clone, Copy)]
struct Emitter<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    schedule: &'a Schedule,
    plan: &'a Plan,
    names: &'a Names,
    portable: &'a wire::Portable<'a>,
    halts: &'a halting::Halts,
    /// They are about the routines that have no place.
    vectors: &'a Vectors,
    /// Set in an instrumented build.
    gauges: Option<&'a instrument::Gauges<'a>>,
    /// Set if the flow is built for threads.
    stages: Option<&'a Stages>,
    /// Set for the code of a cluster.
    sites: Option<&'a Sites>,
    /// Set for the code of a worker.
    place: Option<Place>,
}

impl<'a> Emitter<'a> {
    /// Set for the code of a worker on threads.
    fn on_thread(self) -> Option<(Place, &'a Stages)> {
        self.place.zip(self.stages).filter(|_| self.sites.is_none())
    }
}
