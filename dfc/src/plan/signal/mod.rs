//! Finds the signal paths: the parts of a flow that can take a whole block of samples through one node before the next.
//!
//! A path starts at a source that has a block at hand, or at a node that gives a chunk. Its members fire at fixed rates on `Copy` values and share
//! nothing, so no node can see the new order. Events that leave it go on one at a time, through the ordinary routines.

mod ir;
mod members;
mod passes;
mod roots;

pub use ir::{Firing, Intake, Lane, Load, Operand, Pass, Signal, Value, Work};
pub use members::is_sample;

use crate::analysis::{Checked, Needs, Schedule, Strategy};
use crate::ir::{NEXT, Yield};
use crate::prelude::*;
use crate::syntax::ast::EntryKind;

/// Each path repeats the calls of its members, and each root takes a search of the graph.
const MOST_PATHS: usize = 8;
const MOST_ROOTS: usize = 64;

#[derive(Default)]
pub struct Signals {
    pub paths: Vec<Signal>,
    /// Why a vertex that a block comes to, or that has a block form, is on no path.
    pub obstacles: HashMap<VertexId, String>,
}

impl Signals {
    /// The path of the flow's only source, which can then run in a loop of its own.
    pub fn of_lone_source(&self) -> Option<&Signal> {
        self.paths.iter().find(|path| path.is_of_lone_source)
    }

    /// Whether `run_threads` should carry blocks, rather than cut the flow into stages. Stages would move each sample and copy
    /// each window, but they let sources, doors and detached nodes go on while another is blocked.
    pub fn suit_a_relay(&self, Checked { graph, queues, .. }: &Checked, schedule: &Schedule) -> bool {
        let members = || self.paths.iter().flat_map(|path| &path.members);
        let has_block_form = members().filter_map(|&it| graph.function(it)).any(|it| it.yields == Yield::Slices);
        let slides =
            members().flat_map(|&it| queues.of(it)).any(|id| queues[id].stream.step < queues[id].stream.window);
        let is_one_stream = match schedule.periods.len() {
            0 => true,
            1 => self.paths.iter().any(|path| graph.is_source(path.root)),
            _ => false,
        };
        let is_simple = || {
            graph.entries_of(EntryKind::Door).next().is_none()
                && self.of_lone_source().is_some_and(|it| it.can_relay(graph))
        };
        is_one_stream
            && graph.timing.ring.is_none()
            && !graph.vertices().any(|vertex| graph.is_detached(vertex))
            && (has_block_form || slides && is_simple())
    }
}

/// The vertices that may start a path. With none, the flow needs no other schedule than its own.
pub fn roots(checked: &Checked, strategy: Strategy) -> Vec<(VertexId, Intake)> {
    let graph = &checked.graph;
    let has_block_node = graph.live_functions().any(|(_, function)| function.yields == Yield::Slices);
    if strategy == Strategy::Small
        || graph.is_instrumented
        || graph.persists()
        || checked.queues.all.is_empty() && !has_block_node
    {
        return Vec::new();
    }
    let needs = Needs::new(checked);
    let intake =
        |root| Some((root, roots::intake(checked, &needs.leaving(root, NEXT), root, strategy, has_block_node)?));
    let inner = graph.vertices().filter(|&it| {
        has_block_node && graph[it].in_loop.is_none() && graph.function(it).is_some_and(|it| it.entry().is_none())
    });
    graph.sources_and_doors().chain(inner).filter_map(intake).take(MOST_ROOTS).collect()
}

/// `schedule` must fire each node as soon as it can. Then each queue has room for whatever a block leaves in it.
pub fn find(checked: &Checked, schedule: &Schedule, roots: &[(VertexId, Intake)]) -> Signals {
    let (needs, mut signals) = (Needs::new(checked), Signals::default());
    for &(root, intake) in roots {
        if signals.paths.len() == MOST_PATHS || signals.paths.iter().any(|path| path.members.contains(&root)) {
            continue;
        }
        let members = members::find(checked, schedule, root);
        match members.and_then(|members| Ok((passes::lay_out(checked, &needs, &members, intake)?, members))) {
            Ok((path, members)) => {
                signals.paths.push(path);
                signals.obstacles.extend(members.obstacles);
            }
            Err(why) => {
                let is_reached = checked.graph.reached_from([root], None);
                let reached = checked.graph.vertices().filter(|vertex| is_reached[vertex.index()]);
                reached.for_each(|vertex| _ = signals.obstacles.entry(vertex).or_insert_with(|| why.clone()));
            }
        }
    }
    signals
}
