//! Plans how events go into queues and come out of them.

use super::{Bindings, Block, Cloned, Enqueue, Lender, Loan, Planner, Push, Reason, SlotId, Step};
use crate::ir::Field;
use crate::prelude::*;

impl Planner<'_> {
    pub fn enqueue(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let (queues, target) = (&self.checked.queues, self.graph.target(edge));
        let mut pushes = Vec::new();
        for (id, supply) in queues.supplied_by(self.graph, edge) {
            self.use_store(SlotId::Queue(id), self.graph.source(edge), &[], block);
            let mut give = |field: &Field| self.give(event[&field.name], (target, field.span), &[], block);
            let value = queues[id].holds.as_ref().map(|(input, _)| give(input));
            pushes.push(Push { queue: id, supply, value, stamps: queues[id].stamps.iter().map(give).collect() });
        }
        let wake = self.wake(edge, &[], block);
        block.push(Step::Enqueue(Enqueue { pushes, wake }));
    }

    /// The event that a queued node fires with.
    pub fn dequeue(&mut self, vertex: VertexId, block: &mut Block) -> Bindings {
        let mut event = Bindings::new();
        for id in self.checked.queues.of(vertex) {
            let queue = &self.checked.queues[id];
            self.stores().insert(SlotId::Queue(id));
            let mut bind = |field: &Field, is_cloned: bool, loans| -> VariableId {
                let ty = self.needs.type_at(vertex, &field.name);
                if is_cloned && !ty.is_copy {
                    let (name, reason) = (field.name.clone(), Reason::Windows);
                    self.plan.clones.push(Cloned { field: name, ty: ty.clone(), vertex, reason, span: field.span });
                }
                let variable = self.variable(&field.name, &ty, loans);
                event.insert(field.name.clone(), variable);
                variable
            };
            let value = queue.holds.as_ref().map(|(input, _)| {
                let is_borrowed = queue.is_window() && input.ty.is_reference();
                let lender = Lender::Slot(SlotId::Queue(id));
                let loan = is_borrowed.then_some(Loan { lender, is_exclusive: true, by: vertex });
                bind(input, queue.is_window(), loan.into_iter().collect())
            });
            let stamps = queue.stamps.iter().map(|stamp| bind(stamp, queue.shares_stamps(), BTreeSet::new())).collect();
            block.push(Step::Dequeue { queue: id, value, stamps });
        }
        event.values().for_each(|&variable| self.note_use(variable));
        event
    }
}
