//! Which stores are used downstream of a vertex.

use std::collections::HashMap;

use petgraph::Direction::Incoming;

use super::Store;
use crate::graph::{Graph, VertexId};

pub struct Users<'g> {
    graph: &'g Graph,
    direct: HashMap<Store, Vec<VertexId>>,
    /// Filled on demand, since few stores are ever asked about.
    downstream: HashMap<Store, HashMap<VertexId, VertexId>>,
}

impl<'g> Users<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut direct: HashMap<Store, Vec<VertexId>> = HashMap::new();
        for &vertex in graph.live() {
            for (state, _) in graph.function(vertex).into_iter().flat_map(crate::resolve::Function::states) {
                direct.entry(Store::State(state)).or_default().push(vertex);
            }
        }
        Self { graph, direct, downstream: HashMap::new() }
    }

    /// A node that uses `store` and is `start` or comes after it.
    pub fn from(&mut self, start: VertexId, store: Store) -> Option<VertexId> {
        let (graph, direct) = (self.graph, self.direct.get(&store)?);
        if direct.iter().all(|&user| graph.position(user) < graph.position(start)) {
            return None;
        }
        let users = self.downstream.entry(store).or_insert_with(|| {
            let mut users: HashMap<VertexId, VertexId> = direct.iter().map(|&user| (user, user)).collect();
            let mut pending = direct.clone();
            while let Some(vertex) = pending.pop() {
                let user = users[&vertex];
                for before in graph.net.neighbors_directed(vertex, Incoming) {
                    users.entry(before).or_insert_with(|| {
                        pending.push(before);
                        user
                    });
                }
            }
            users
        });
        users.get(&start).copied()
    }
}
