//! Plans how events go into queues and come out of them.

use super::ir::Argument;
use super::{Bindings, Block, Cloned, Enqueue, Lender, Loan, Planner, Push, Reason, SlotId, Step};
use crate::analysis::{Stamp, StampKind};
use crate::ir::{Access, Field};
use crate::prelude::*;

impl Planner<'_> {
    pub fn enqueue(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let (queues, target) = (&self.checked.queues, self.graph.target(edge));
        let (mut pushes, mut borrowed) = (Vec::new(), Vec::new());
        for (id, supply) in queues.supplied_by(self.graph, edge) {
            self.use_store(SlotId::Queue(id), self.graph.source(edge), &[], block);
            self.stores().extend(SlotId::of_queue(id, &queues[id]));
            let value = queues[id].holds.as_ref().map(|(input, _)| {
                let variable = event[&input.name];
                if !supply.is_copied_out {
                    return self.give(variable, (target, input.span), &[], block);
                }
                self.touch(variable, &[], target, block);
                // The node is woken after each item, while the rest are still borrowed.
                borrowed.extend(supply.is_per_item.then_some(variable));
                Argument { variable, access: Access::Shared, is_kept: true }
            });
            let give =
                |(_, Stamp { field, .. }): (_, &Stamp)| self.give(event[&field.name], (target, field.span), &[], block);
            pushes.push(Push { queue: id, supply, value, stamps: queues[id].supplied_stamps().map(give).collect() });
        }
        let wake = self.wake(edge, &borrowed, block);
        block.push(Step::Enqueue(Enqueue { pushes, wake }));
    }

    /// The event that a queued node fires with.
    pub fn dequeue(&mut self, vertex: VertexId, block: &mut Block) -> Bindings {
        let mut event = Bindings::new();
        for id in self.checked.queues.of(vertex) {
            let queue = &self.checked.queues[id];
            self.stores().extend(SlotId::of_queue(id, queue));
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
            let stamp =
                |it: &Stamp| bind(&it.field, it.kind == StampKind::First && queue.shares_stamps(), BTreeSet::new());
            let stamps = queue.stamps.iter().map(stamp).collect();
            block.push(Step::Dequeue { queue: id, value, stamps });
        }
        event.values().for_each(|&variable| self.note_use(variable));
        event
    }
}
