//! Cuts a flow for threads: into feeders, which fire its sources, and a line of parallel and ordered stages.
//!
//! Only what sources and doors reach has a place. The start and the end of a run are sequential.

use super::{
    Depths, Lendings, Place, StageKind, Stages, colocations, detached, groups, hops, line, pieces, sinks, steady,
    take_back_cuts,
};
use crate::analysis::{Checked, Needs, Schedule};
use crate::ir::{EntryKind, Graph, Ty};
use crate::prelude::*;

/// `None` if the flow is refused. `cloned` has the types that `run()` clones, so that threads ask for no new `Clone`.
pub fn on_threads(
    checked: &Checked,
    schedule: &Schedule,
    cloned: &HashSet<&str>,
    problems: &mut Problems,
) -> Option<(Stages, Lendings)> {
    let (graph, needs) = (&checked.graph, Needs::new(checked));
    let steady = steady(graph, None);
    problems.ok(check_size(graph))?;
    let mut colocations = colocations::of_flow(graph, schedule, &steady);
    detached::check(graph, &steady, &colocations, problems);
    let depths = Depths::new(graph);
    colocations.extend(depths.gather_ties(graph));
    let hops = hops(graph, graph.vertices().filter(|vertex| steady[vertex.index()]));
    let precedences = sinks::precedences(graph, &hops);
    let is_entry = |vertex| graph.function(vertex).is_some_and(|function| function.entry().is_some());
    let can_clone = |ty: &Ty| ty.always_clones(&|key| cloned.contains(key));
    // In pieces, a field that borrows from the input cannot leave the first stage. If one has to, the source is better off
    // in a feeder, whose batch keeps a copy for all stages to borrow from.
    if let Some(pieces) = pieces::find(graph, schedule, &steady).filter(|_| !problems.has_errors()) {
        let kept = colocations.iter().filter(|it| !pieces.frees(it)).cloned().collect_vec();
        let groups = groups::find(graph, &steady, &hops, &kept, &precedences, |_| false);
        let stages = line::arrange(graph, &groups, &kept, &depths, Some(&pieces));
        let mut refusals = Problems::default();
        let lendings = Lendings::new(&needs, &stages, &can_clone, &mut refusals);
        let is_parallel =
            |vertex: &VertexId| stages.of(*vertex).is_some_and(|it| stages.kind(it) == StageKind::Parallel);
        let fits = stages.of(pieces.source) == Some(Place::Stage(0))
            && pieces.tables.keys().chain([&pieces.source]).all(is_parallel);
        if fits && !refusals.has_errors() && take_back_cuts(graph, &stages, &lendings.obstacles).is_empty() {
            return Some((stages, lendings));
        }
    }
    // Whether a borrow lasts depends on where its lender runs. So the cuts are checked again after some are taken back.
    // That joins two groups each time, and most flows need no second round.
    while !problems.has_errors() {
        let groups = groups::find(graph, &steady, &hops, &colocations, &precedences, is_entry);
        let stages = line::arrange(graph, &groups, &colocations, &depths, None);
        detached::check_successors(graph, &stages, problems);
        let mut refusals = Problems::default();
        let lendings = Lendings::new(&needs, &stages, &can_clone, &mut refusals);
        let more = take_back_cuts(graph, &stages, &lendings.obstacles);
        if more.is_empty() {
            problems.append(refusals);
            return (!problems.has_errors()).then_some((stages, lendings));
        }
        colocations.extend(more);
    }
    None
}

fn check_size(graph: &Graph) -> Fallible<()> {
    let detached = graph.vertices().filter(|&vertex| graph.is_marked_detached(vertex));
    let Some(vertex) = graph.entries_of(EntryKind::Source).chain(detached).nth(limits::BLOCKING_NODES) else {
        return Ok(());
    };
    Err(error!("with threads, the limit is {} sources and detached nodes", limits::BLOCKING_NODES)
        .label(graph[vertex].name.span, "this is one more"))
}
