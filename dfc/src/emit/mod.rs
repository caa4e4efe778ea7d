//! Plans to Rust source. Nothing here can fail: every fault has been found by now.

mod backend;
mod emitter;
mod format;
mod generics;
mod interface;
mod marks;
mod names;
mod routines;
mod state;

pub use backend::{Backend, Cluster, Relay, Sequential, Target, Threads};
pub use format::{HEADER, file};
pub use interface::{signature, stubs};

use self::emitter::Emitter;
use self::names::Names;
use self::routines::{Gauges, Halts, Path};
use self::state::Portable;
use crate::analysis::Checked;
use crate::ir::{Taking, Uses};
use crate::plan::Slots;
use crate::prelude::*;

/// The items of the generated module, with their marks. `format::file` prints them.
pub fn emit(
    source: &Source,
    checked: &Checked,
    slots: &Slots,
    sequential: &Sequential,
    others: &[&dyn Backend],
) -> TokenStream {
    let (graph, target) = (&checked.graph, &sequential.target);
    let pools = graph.live_functions().flat_map(|(_, it)| it.claimed());
    let pools = pools.filter(|it| it.1 == Taking::Item).map(|it| it.0).collect();
    let mut uses = Uses {
        saved: graph.persistence.saved.iter().map(|it| it.0).chain(sequential.saved.states.clone()).collect(),
        saved_waits: sequential.saved.waits.clone(),
        pools,
        handles: sequential.has_handles,
        claims: graph.waits.is_async,
        ..Uses::default()
    };
    let mut portable = Portable::new(graph);
    portable.add_checkpointed(checked, &target.plan, &sequential.saved);
    others.iter().for_each(|backend| backend.prepare(graph, &mut uses, &mut portable));
    let (Target { schedule, plan }, vectors, uses) = (target, &sequential.vectors, &uses);
    let (halts, gauges, names) =
        (&Halts::new(graph), &Gauges::new(source.file_name(), graph), &Names::new(graph, slots, plan));
    let (host, place) = (sequential, None);
    let main =
        Emitter { source, checked, graph, slots, uses, halts, gauges, schedule, plan, names, vectors, host, place };
    let requirements = others.iter().flat_map(|backend| backend.requirements(main)).chain(main.copies_that_wait());
    let (preamble, confirmations) = (main.preamble(), main.confirmations(requirements, &portable));
    let interface = main.interface(&portable);
    let builtins = graph.code.iter().map(|code| code.items(&graph.program, uses));
    let (flow, structs, events) = (main.flow(), main.structs(), main.events());
    let (handle, sizes) = (main.door_handle(), (uses.sizes || uses.handles).then(|| main.heap_sizes()));
    let lanes = main.paths().map(Path::lanes_struct);
    let (work, persisted) = (main.work_enums(), main.persisted().or_else(|| main.checkpointed()));
    let counted =
        (graph.persists() || graph.has_checkpoints || others.iter().any(|backend| backend.exchanges_counts()))
            .then(|| main.counted());
    let others = others.iter().map(|backend| backend.code(main));
    quote!(#preamble #confirmations #interface #(#builtins)* #flow #handle #sizes #structs #(#lanes)* #events #work #counted #persisted #(#others)*)
}
