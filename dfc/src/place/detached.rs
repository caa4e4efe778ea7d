//! Refuses a detached node where something relies on the order that it gives up.

use super::colocations::Colocation;
use super::{Hop, Place, Stages, Unit, steady};
use crate::ir::{Graph, NEXT};
use crate::prelude::*;

pub fn check(graph: &Graph, steady: &[bool], colocations: &[Colocation], problems: &mut Problems) {
    for vertex in graph.vertices().filter(|&vertex| steady[vertex.index()] && graph.is_detached(vertex)) {
        if let Some((_, span)) = graph.function(vertex).and_then(|function| function.states().next()) {
            let why = if graph.is_marked_detached(vertex) {
                "uses a state".to_owned()
            } else {
                format!("is in a loop with `{}`, which uses a state", graph[vertex].name)
            };
            let diagnostic = refusal(graph, vertex, &why).label(span, "its firings would have to take turns at this");
            problems.push(diagnostic.help("use the state in a node before or after it"));
        } else if let Some(why) = obstacle(graph, vertex, colocations) {
            let diagnostic = refusal(graph, vertex, &why);
            problems.push(diagnostic.note("after a detached node, events go on in the order that they finish"));
        }
    }
}

fn obstacle(graph: &Graph, vertex: VertexId, colocations: &[Colocation]) -> Option<String> {
    let own_loop = graph.detached_loop(vertex);
    let reaches_out = |colocation: &Colocation| {
        own_loop.is_none() || colocation.units.iter().any(|unit| graph.detached_loop(unit.vertex()) != own_loop)
    };
    let mut own = colocations.iter().filter(|colocation| colocation.units.contains(&Unit::Vertex(vertex)));
    if let Some(colocation) = own.find(|colocation| reaches_out(colocation)) {
        return Some(colocation.why.clone());
    }
    graph.is_marked_detached(vertex).then_some(())?;
    let after = graph.reached_from([vertex], None);
    let gather = graph.gathers.iter().find(|gather| {
        let outputs = graph.targets(gather.splay, NEXT);
        after[gather.collect.index()] && (gather.splay == vertex || graph.reached_from(outputs, None)[vertex.index()])
    });
    if let Some(gather) = gather {
        return Some(format!("is part of the gather at `{}`", graph[gather.node].name));
    }
    let bypassed = steady(graph, Some(vertex));
    let mut joins = graph.joins.keys().filter(|&&join| graph[join].is_queued && after[join.index()]);
    let join = joins.find(|&&join| {
        bypassed[join.index()] && join != vertex || graph.reached_from(graph.successors(join), None)[vertex.index()]
    })?;
    Some(format!("feeds only some inputs of the join at `{}`", graph[*join].name))
}

/// What a detached node gives goes into a batch, and a feeder takes no batches.
pub fn check_successors(graph: &Graph, stages: &Stages, problems: &mut Problems) {
    for vertex in graph.vertices().filter(|&vertex| stages.of(vertex) == Some(Place::Detached)) {
        let is_in_feeder = |&next: &VertexId| matches!(stages.place(Unit::before(graph, next)), Some(Place::Feeder(_)));
        if let Some(next) = graph.successors(vertex).find(is_in_feeder) {
            let reason = stages.reason(next).unwrap_or("feeds a node that does");
            let why = format!("has to run with a source or a door: it {reason}");
            let diagnostic = refusal(graph, vertex, &format!("comes before `{}`", graph[next].name))
                .label(graph[next].name.span, format!("this {why}"));
            problems.push(diagnostic.help("let nothing after a detached node share a state with a source or a door"));
        }
    }
}

fn refusal(graph: &Graph, vertex: VertexId, why: &str) -> Diagnostic {
    let marked = graph.detached_loop(vertex).filter(|_| !graph.is_marked_detached(vertex));
    let marked = marked.and_then(|id| graph.loops[id].detached);
    let vertex = marked.unwrap_or(vertex);
    let name = &graph[vertex].name;
    let span = graph.function(vertex).and_then(|function| function.detached).unwrap_or(name.span);
    error!(span, "`{name}` cannot be detached, because it {why}")
}

/// The nodes around a detached node cannot stay with it, so a field that cannot cross is an error.
pub fn cannot_pass(graph: &Graph, hop: Hop, field: &str, why: &str) -> Diagnostic {
    let [giver, taker] = hop.ends(graph).map(|unit| &graph[unit.vertex()].name);
    error!(taker.span, "`{field}` cannot go from `{giver}` to `{taker}`, because one of them is detached")
        .note(why)
        .help("give the field an owned type")
}
