//! Plans how an event goes from one place to another, as an item in a batch or in a block.

use super::planner::variables_of;
use super::{Argument, Bindings, Block, Crossing, Passenger, Planner, Step};
use crate::analysis::Need;
use crate::place::{Hop, Passage, Place, passengers};
use crate::prelude::*;
use crate::types::Access;

impl Planner<'_> {
    pub fn place(&self) -> Option<Place> {
        self.plan.routines[self.calls.current].place
    }

    /// Sends the event on if `hop` leads to another place, and says whether it does.
    pub fn send(&mut self, hop: Hop, event: &Bindings, block: &mut Block) -> bool {
        let Some((from, to)) = self.cuts.and_then(|cuts| cuts.stages.crossing(self.graph, hop)) else { return false };
        let needed = passengers(self.checked, self.needs, hop);
        let live: Vec<VariableId> = needed.iter().map(|(name, ..)| event[name]).collect();
        let taker = hop.ends(self.graph)[1].vertex();
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for ((field, need, ty), &variable) in needed.into_iter().zip(&live) {
            let passage = self.lendings().map_or(Passage::Written, |lendings| lendings.passage(hop, &field));
            let ty = if ty.is_reference() && need == Need::Read { ty.shared() } else { ty.clone() };
            // A feeder may call its tail in place of writing the field.
            let is_moved = !ty.is_reference() && self.cuts.is_some_and(|cuts| cuts.stages.is_tail(to));
            let access = if passage == Passage::Value || is_moved { Access::Value } else { Access::Shared };
            values.push(if access == Access::Value && !ty.is_scalar() {
                self.give(variable, (taker, self.graph[taker].name.span), &live, block)
            } else {
                self.touch(variable, &live, taker, block);
                Argument { variable, access, is_kept: true }
            });

            let lasts = passage == Passage::Lent || ty.borrows && passage != Passage::Written && to != Place::Detached;
            fields.push(Passenger { field, ty, passage, lasts });
        }
        let (crossing, routine) = (self.plan.crossings.next_idx(), self.receiver(hop, to));
        self.plan.crossings.push(Crossing { hop, from, to, routine, fields });
        block.push(Step::Send { crossing, values });
        true
    }

    /// Moves the values that later stages borrow into arenas, where the placement says so.
    pub fn fill_arenas(&mut self, vertex: VertexId, event: &mut Bindings, block: &mut Block) {
        let Some((lendings, place)) = self.lendings().zip(self.place()) else { return };
        for name in self.needs.arriving(vertex).keys().filter(|name| lendings.goes_into_arena(vertex, name)) {
            let live = variables_of(event);
            let value = self.give(event[name], (vertex, self.graph[vertex].name.span), &live, block);
            let to = self.variable(name, &self.needs.type_at(vertex, name), BTreeSet::new());
            self.make_indirect(to, None);
            event.insert(name.clone(), to);
            block.push(Step::Store { arena: self.plan.arenas.len(), value, to });
            self.plan.arenas.push((place, to));
        }
    }

    /// The parameters and the steps of the routine that takes an item up.
    pub fn receive(&mut self, crossing: CrossingId, block: &mut Block) -> Bindings {
        let (hop, mut event) = (self.plan.crossings[crossing].hop, Bindings::new());
        for Passenger { field, ty, passage, lasts } in self.plan.crossings[crossing].fields.clone() {
            let variable = self.variable(&field, &ty, BTreeSet::new());
            self.plan.variables[variable].lasts = lasts;
            if passage == Passage::Lent {
                self.make_indirect(variable, None);
            }
            event.insert(field, variable);
        }
        match hop {
            Hop::Edge(edge) => self.arrive(edge, &event, block),
            Hop::Operands(vertex) => self.vertex_here(vertex, event.clone(), block),
        }
        event
    }
}
