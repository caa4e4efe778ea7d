//! Keeps a sink from overtaking a stateless sink that is written ahead of it for the same event.
//!
//! The stateless sinks all run in one stage. Without this, a sink that commits an event could be in an earlier stage than
//! the one that reports it, and a crash between the two would lose the report.

use super::{Hop, Unit};
use crate::ir::{Graph, Shared};
use crate::prelude::*;

/// Pairs of a stateless sink and a sink that must not be in an earlier stage. `hops` are those within the line of stages.
pub fn precedences(graph: &Graph, hops: &[Hop]) -> Vec<[Unit; 2]> {
    let (mut successors, mut predecessors) = (graph.per_vertex(Vec::new()), graph.per_vertex(Vec::new()));
    for &hop in hops {
        let Hop::Edge(edge) = hop else { continue };
        successors[graph.source(edge).index()].push(graph.target(edge));
        predecessors[graph.target(edge).index()].push(graph.source(edge));
    }
    let is_linked = |vertex: &VertexId| !predecessors[vertex.index()].is_empty();
    let linked = || graph.vertices().filter(is_linked);
    let stateless = linked().filter(|&vertex| graph.shared(vertex).any(|it| it == Shared::World)).collect_vec();
    let Some(&first) = stateless.first() else { return Vec::new() };

    let leads_to_stateless = graph.flood(stateless, |vertex| predecessors[vertex.index()].iter().copied());
    let mut later = Vec::new();
    for vertex in graph.vertices().filter(|&vertex| !graph.is_detached(vertex)) {
        let edges: Vec<_> = graph.outgoing(vertex).collect();
        // The exits of a splay are taken one after another. Those of any other vertex exclude one another.
        let runs = edges.chunk_by(|&one, &next| graph[one].exit == graph[next].exit || graph.is_splay(vertex));
        for targets in runs.map(|run| run.iter().map(|&edge| graph.target(edge))) {
            later.extend(targets.skip_while(|target| !leads_to_stateless[target.index()]).skip(1).filter(is_linked));
        }
    }
    let is_later = graph.flood(later, |vertex| successors[vertex.index()].iter().copied());
    let sinks = linked().filter(|&vertex| is_later[vertex.index()] && graph.is_sink(vertex));
    sinks.map(|sink| [first, sink].map(Unit::Vertex)).collect()
}
