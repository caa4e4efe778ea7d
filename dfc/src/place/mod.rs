//! [`Graph`] to [`Stages`]: cuts a flow into feeders, which fire its sources, and a line of parallel and ordered stages.
//!
//! On threads, only what sources and doors reach has a place, and the start and the end of a run are sequential. For a
//! cluster, `cluster` makes the cuts.

mod cluster;
mod colocations;
mod depth;
mod detached;
mod groups;
mod line;
mod placement;
mod sinks;

pub use cluster::{Site, Sites, spread};
pub use colocations::{Bond, Colocation};
pub use placement::{Hop, Order, Place, StageKind, Stages, Unit, hops, stage_after};

use self::placement::steady;
use crate::analysis::Schedule;
use crate::diagnostic::{Diagnostic, Problems};
use crate::ir::Graph;
use crate::limits;
use crate::syntax::ast::EntryKind;

/// `None` if the flow is refused. Each of `extra` is kept in one place.
pub fn cut(graph: &Graph, schedule: &Schedule, extra: &[Colocation], problems: &mut Problems) -> Option<Stages> {
    let steady = steady(graph, None);
    problems.ok(check_size(graph))?;
    let mut colocations = colocations::of_flow(graph, schedule, &steady);
    detached::check(graph, &steady, &colocations, problems);
    let depths = depth::Depths::new(graph);
    colocations.extend(depths.gather_ties(graph).chain(extra.iter().cloned()));
    let hops = hops(graph, graph.live().iter().copied().filter(|vertex| steady[vertex.index()]));
    let is_entry = |vertex| graph.function(vertex).is_some_and(|function| function.entry().is_some());
    let groups =
        groups::find_in_order(graph, &steady, &hops, &colocations, &sinks::precedences(graph, &hops), is_entry);
    let stages = line::arrange(graph, &groups, &colocations, &depths);
    detached::check_successors(graph, &stages, problems);
    (!problems.has_errors()).then_some(stages)
}

fn check_size(graph: &Graph) -> Result<(), Diagnostic> {
    let detached = graph.live().iter().copied().filter(|&vertex| graph.is_marked_detached(vertex));
    let Some(vertex) = graph.entries_of(EntryKind::Source).chain(detached).nth(limits::BLOCKING_NODES) else {
        return Ok(());
    };
    let message = format!("with threads, the limit is {} sources and detached nodes", limits::BLOCKING_NODES);
    Err(Diagnostic::error(message).label(graph[vertex].name.span, "this is one more"))
}
