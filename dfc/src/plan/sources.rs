//! Decides whether the routine of a source goes through a whole block, or fires once.

use super::{Cuts, Planner, SlotId};
use crate::ir::Function;
use crate::prelude::*;

impl Planner<'_> {
    /// The iterator of a block borrows the source's state until the last event, as a splay does.
    pub fn consider_blocks(&mut self, source: VertexId, function: &Function) {
        let Some(state) = function.state_ids().next().filter(|_| function.gives_blocks()) else { return };
        let (graph, state) = (self.graph, SlotId::State(state));
        let is_in_pieces = self.cuts.and_then(|it| it.stages.pieces.as_ref()).is_some_and(|it| it.source == source);
        let is_shared = graph.successors(source).any(|next| self.users.from(next, state).is_some());
        // An instrumented build times each firing, with its wait.
        let is_alone = self.has_every_turn(source) && !graph.waits.is_async && graph[source].retry.is_none();
        if is_in_pieces || is_alone && !is_shared && !graph.is_instrumented {
            self.plan.in_blocks.insert(source);
            // The ledger forgets what is held at the end of a merge, but the loop goes on after that.
            self.plan.lent.extend((is_in_pieces || !self.layout.merges(source).is_empty()).then_some(state));
            self.ledger.held.extend([state]);
        }
    }

    /// Whether nothing else has to happen on its thread between two firings of `source`.
    fn has_every_turn(&self, source: VertexId) -> bool {
        match self.cuts {
            None => self.schedule.lone_source() == Some(source),
            // A process of a cluster serves its stages between two periods.
            Some(Cuts { lendings: None, .. }) => false,
            Some(Cuts { stages, .. }) => {
                let mut here = self.graph.sources_and_doors().filter(|&it| stages.of(it) == stages.of(source));
                let mut periods = self.schedule.periods.iter();
                here.all(|it| it == source) && periods.any(|it| it.sources == [(source, 1)] && it.sweep.is_none())
            }
        }
    }
}
