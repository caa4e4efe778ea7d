//! Puts the vertices in order.

use petgraph::Direction::Incoming;

use super::graph::{Graph, postorder};
use crate::prelude::*;
use crate::syntax::ast::EntryKind;

pub fn sort(graph: &mut Graph) {
    let mut seen = graph.per_vertex(false);
    let kinds =
        [EntryKind::Initial, EntryKind::Source, EntryKind::Door, EntryKind::Alarm, EntryKind::Ending, EntryKind::Final];
    let entries: Vec<VertexId> = kinds.iter().flat_map(|&kind| graph.entries_of(kind)).collect();
    let mut order = reverse_postorder(graph, entries.into_iter().rev(), &mut seen);
    graph.reached = order.len();

    let all = (0..graph.net.node_count()).map(VertexId::new);
    let roots = all.clone().filter(|&vertex| graph.net.neighbors_directed(vertex, Incoming).next().is_none());
    order.extend(reverse_postorder(graph, roots.rev().chain(all), &mut seen));

    graph.position = graph.per_vertex(0);
    for (position, vertex) in order.iter().enumerate() {
        graph.position[vertex.index()] = position;
    }
    graph.order = order;
}

/// Visits the last branch first, so that the first comes first in the result. petgraph's own walks take edges in the
/// order that it stores them.
fn reverse_postorder(graph: &Graph, roots: impl Iterator<Item = VertexId>, seen: &mut [bool]) -> Vec<VertexId> {
    let mut order = postorder(graph, roots, seen, |vertex| graph.outgoing(vertex).rev());
    order.reverse();
    order
}
