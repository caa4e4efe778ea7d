//! Which stores are used downstream of a vertex.

use petgraph::Direction::Incoming;

use super::SlotId;
use crate::analysis::Checked;
use crate::ir::{Graph, Kind};
use crate::prelude::*;

pub struct Users<'g> {
    graph: &'g Graph,
    is_acyclic: bool,
    direct: HashMap<SlotId, Vec<VertexId>>,
    /// Filled on demand, since few stores are ever asked about.
    downstream: HashMap<SlotId, HashMap<VertexId, VertexId>>,
}

impl<'g> Users<'g> {
    pub fn new(checked: &'g Checked) -> Self {
        let graph = &checked.graph;
        let uses = graph
            .live_functions()
            .filter(|(vertex, _)| !graph.awaits(*vertex))
            .flat_map(|(vertex, it)| it.state_ids().map(move |id| (SlotId::State(id), vertex)));
        let mut direct = uses.into_group_map();
        for (id, queue) in checked.queues.all.iter_enumerated() {
            let producers = queue.supplies.iter().map(|supply| graph.source(supply.edge));
            direct.insert(SlotId::Queue(id), producers.chain([queue.vertex]).collect());
        }
        let is_acyclic = graph.live().iter().all(|&vertex| !graph.outgoing(vertex).any(|edge| graph.goes_back(edge)));
        Self { graph, is_acyclic, direct, downstream: HashMap::new() }
    }

    /// A node that uses `store` and is `start` or comes after it.
    pub fn from(&mut self, start: VertexId, store: SlotId) -> Option<VertexId> {
        let (graph, direct) = (self.graph, self.direct.get(&store)?);
        if self.is_acyclic && direct.iter().all(|&user| graph.position(user) < graph.position(start)) {
            return None;
        }
        let users = self.downstream.entry(store).or_insert_with(|| {
            let mut users: HashMap<VertexId, VertexId> = direct.iter().map(|&user| (user, user)).collect();
            let mut pending = direct.clone();
            while let Some(vertex) = pending.pop() {
                let user = users[&vertex];
                // What is put aside runs when the loop's entry takes it up.
                let callers = match graph[vertex].kind {
                    Kind::Resume(id) if graph.loops[id].asynchronous.is_none() => graph.loops[id].enters.clone(),
                    _ => graph.net.neighbors_directed(vertex, Incoming).collect(),
                };
                // What follows a node that waits runs in a later turn.
                for before in callers.into_iter().filter(|&before| !graph.awaits(before)) {
                    users.entry(before).or_insert_with(|| {
                        pending.push(before);
                        user
                    });
                }
            }
            users
        });
        users
            .get(&start)
            .copied()
            .filter(|_| !matches!(graph[start].kind, Kind::Resume(_)) || graph.async_loop(start).is_some())
    }
}
