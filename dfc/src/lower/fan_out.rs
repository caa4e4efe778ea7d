//! Gives each fan-out a vertex of its own, so that it can be in a later stage than the node before it.

use crate::ir::{Graph, Kind, order};

pub fn insert(graph: &mut Graph) {
    for vertex in graph.live().to_vec() {
        for exit in 0..graph[vertex].exits.len() {
            if graph[vertex].exits[exit].edges.len() > 1 && !matches!(graph[vertex].kind, Kind::Route) {
                graph.split_exit(vertex, exit, 0);
            }
        }
    }
    order::sort(graph);
}
