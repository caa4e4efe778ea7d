//! Finds where a fault can end the run in the middle of an event.

use crate::ir::{Graph, Outcome, Wait};
use crate::prelude::*;

/// Where the run can end in the middle of an event. Each table is indexed by vertex.
pub struct Halts {
    /// Whether it ends the run itself.
    pub at: Vec<bool>,
    /// Whether it does, or leads to a vertex that does.
    pub after: Vec<bool>,
    /// Whether it leads to a join by rate, whose inputs fall out of step if an event is lost on the way.
    pub before_rate_join: Vec<bool>,
    pub anywhere: bool,
    /// For each wait, whether the run ends if too many events pile up there. The worklist of a loop has no bound.
    pub is_capped: IndexVec<WaitId, bool>,
}

impl Halts {
    pub fn new(graph: &Graph) -> Self {
        let before_rate_join = graph.leading_to(graph.joins.keys().copied().filter(|&join| graph[join].is_queued));
        let mut at = graph.per_vertex(false);
        for &vertex in graph.live() {
            let is_fatal =
                graph.descriptor(vertex).is_some_and(|it| matches!(it.outcome, Outcome::MayEndRun | Outcome::EndsRun));
            let fails = is_fatal || graph.is_unhandled(vertex);
            at[vertex.index()] = fails || graph.is_loop_head(vertex) && before_rate_join[vertex.index()];
        }
        let is_capped = |wait: &Wait| {
            wait.follows_splay && (wait.admits.is_some() || graph.async_loop(graph.goal(wait.point)).is_none())
        };
        graph
            .waits
            .all
            .iter()
            .filter(|wait| is_capped(wait))
            .for_each(|wait| at[graph.goal(wait.point).index()] = true);
        let is_capped = graph.waits.all.iter().map(is_capped).collect();
        let after = graph.leading_to(graph.vertices().filter(|vertex| at[vertex.index()]));
        Self { anywhere: at.contains(&true), at, after, before_rate_join, is_capped }
    }

    pub fn after(&self, vertex: VertexId) -> bool {
        self.after[vertex.index()]
    }
}
