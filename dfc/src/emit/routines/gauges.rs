//! Numbers what an instrumented build measures.

use std::hash::Hash;

use crate::ir::Graph;
use crate::prelude::*;

/// The nodes and the edges that are measured, each with its number. The vertices that share a name count as one.
pub struct Gauges<'a> {
    pub flow: &'a str,
    pub nodes: HashMap<&'a str, usize>,
    pub edges: HashMap<[&'a str; 2], usize>,
}

impl<'a> Gauges<'a> {
    pub fn new(flow: &'a str, graph: &'a Graph) -> Option<Self> {
        let nodes = graph.live().iter().filter(|&&vertex| graph.function(vertex).is_some());
        graph.is_instrumented.then(|| Self {
            flow,
            nodes: numbered(nodes.map(|&vertex| &*graph[vertex].name.text)),
            edges: numbered(graph.arrows().map(|ends| ends.map(|name| &*name.text))),
        })
    }
}

fn numbered<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> HashMap<K, usize> {
    keys.unique().zip(0..).collect()
}
