//! Cuts a flow for threads: into feeders, which fire its sources, and a line of parallel and ordered stages.
//!
//! Only what sources and doors reach has a place. The start and the end of a run are sequential.

use super::freedoms::Freedoms;
use super::{
    Depths, Lendings, Place, Stages, colocations, detached, groups, hops, line, sinks, steady, take_back_cuts,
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
    // Whether a borrow lasts depends on where its lender runs. So the cuts are checked again after some are taken back.
    // That joins two groups each time, and most flows need no second round.
    let settle = |mut freedoms: Freedoms| {
        let mut colocations = colocations.clone();
        loop {
            let kept = colocations.iter().filter(|it| !freedoms.frees(it)).cloned().collect_vec();
            let is_fed = |vertex| freedoms.pieces.is_none() && is_entry(vertex);
            let groups = groups::find(graph, &steady, &hops, &kept, &precedences, is_fed);
            let stages = line::arrange(graph, &groups, &kept, &depths, &freedoms);
            if !freedoms.tables.keys().all(|&vertex| stages.is_parallel(vertex)) {
                freedoms.tables.retain(|&vertex, _| stages.is_parallel(vertex));
                continue;
            }
            let mut refusals = Problems::default();
            detached::check_successors(graph, &stages, &mut refusals);
            let is_refused = refusals.has_errors();
            let lendings = Lendings::new(&needs, &stages, &can_clone, &mut refusals);
            let more = take_back_cuts(graph, &stages, &lendings.obstacles);
            if more.is_empty() || is_refused {
                return (stages, lendings, refusals);
            }
            colocations.extend(more);
        }
    };
    let freedoms = Some(Freedoms::find(graph, schedule, &steady)).filter(|_| !problems.has_errors())?;
    let divided = freedoms.pieces.map(|it| (it.source, settle(freedoms.clone())));
    let (mut stages, lendings, refusals) = settle(Freedoms { pieces: None, ..freedoms });
    if let Some((source, (divided, lendings, refusals))) = divided {
        // The nodes after a piece keep no value for later stages to borrow, so more of them may have to stay together.
        let is_lost = |vertex| !divided.is_parallel(vertex) && (vertex == source || stages.is_parallel(vertex));
        let lost = graph.live_functions().find(|&(vertex, it)| it.is_written() && is_lost(vertex));
        if lost.is_none() && !refusals.has_errors() && divided.of(source) == Some(Place::Stage(0)) {
            return Some((divided, lendings));
        }
        let node = lost.map_or(&graph[source].name, |(_, function)| &function.name);
        stages.note_whole(source, &format!("`{node}` would then have to run in order"));
    }
    problems.append(refusals);
    (!problems.has_errors()).then_some((stages, lendings))
}

fn check_size(graph: &Graph) -> Fallible<()> {
    let detached = graph.vertices().filter(|&vertex| graph.is_marked_detached(vertex));
    let Some(vertex) = graph.entries_of(EntryKind::Source).chain(detached).nth(limits::BLOCKING_NODES) else {
        return Ok(());
    };
    Err(error!("with threads, the limit is {} sources and detached nodes", limits::BLOCKING_NODES)
        .label(graph[vertex].name.span, "this is one more"))
}
