//! Counts the detached nodes that an event has passed. The results of each go through the stages in a lane of their own.

use super::colocations::{Bond, Colocation};
use crate::ir::Graph;
use crate::prelude::*;

/// For each vertex that a source or a door reaches, the fewest and the most detached nodes on the way to it.
pub struct Depths(Vec<Option<(usize, usize)>>);

impl Depths {
    pub fn new(graph: &Graph) -> Self {
        let mut depths = graph.per_vertex(None);
        for entry in graph.steady_entries() {
            depths[entry.index()] = Some((0, 0));
        }
        // Each pass is in the graph's order, so only a cycle needs another.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (vertex, edge) in graph.live().iter().flat_map(|&it| graph.outgoing(it).map(move |edge| (it, edge))) {
                let (Some((least, most)), next) = (depths[vertex.index()], graph.target(edge)) else { continue };
                let is_same_job =
                    graph.detached_loop(vertex).is_some() && graph.detached_loop(vertex) == graph.detached_loop(next);
                let step = usize::from(graph.is_detached(vertex) && !is_same_job);
                // A cycle of feedback through a detached node would count for ever. It is refused elsewhere.
                let [least, most] = [least, most].map(|depth| (depth + step).min(limits::BLOCKING_NODES));
                let known = depths[next.index()];
                depths[next.index()] =
                    Some(known.map_or((least, most), |known| (known.0.min(least), known.1.max(most))));
                has_changed |= depths[next.index()] != known && graph.goes_back(edge);
            }
        }
        Self(depths)
    }

    pub fn most(&self, vertex: VertexId) -> usize {
        self.0[vertex.index()].map_or(0, |(_, most)| most)
    }

    /// The most detached nodes that one event passes.
    pub fn deepest(&self, graph: &Graph) -> usize {
        let detached = graph.live().iter().filter(|&&vertex| graph.is_detached(vertex));
        detached.filter_map(|vertex| self.0[vertex.index()]).map(|(_, most)| most + 1).max().unwrap_or(0)
    }

    /// The items of two lanes would mix in a gather that is in a later stage than its splay.
    pub fn gather_ties(&self, graph: &Graph) -> impl Iterator<Item = Colocation> {
        let is_mixed = |vertex: VertexId| self.0[vertex.index()].is_some_and(|(least, most)| least != most);
        graph.gathers.iter().filter(move |gather| is_mixed(gather.splay)).map(|gather| {
            let why = format!("is part of the gather at `{}`", graph[gather.node].name);
            Colocation::new([gather.splay, gather.collect], Bond::Together, why)
        })
    }
}
