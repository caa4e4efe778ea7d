//! Plans loops: what goes round is put aside by value, and what never changes stays where the loop was entered.

use super::{Bindings, Block, Planner, SlotId, Step, Waiting};
use crate::analysis::Holder;
use crate::ir::NEXT;
use crate::prelude::*;

impl Planner<'_> {
    pub fn enter(&mut self, id: LoopId, vertex: VertexId, event: &Bindings, block: &mut Block) {
        self.calls.declared.insert((self.calls.current, SlotId::Work(id)));
        let outside: Bindings = self.needs.stays_outside[id].iter().map(|name| (name.clone(), event[name])).collect();
        let loans = self.hold(Holder::Loop(id), vertex, event, BTreeSet::new());
        let first = self.nested(true, |planner, first| {
            planner.ledger.pending.extend(outside.values());
            planner.exit(vertex, NEXT, event, first);
        });
        let resumed = self.graph.loops[id].resumes.iter().map(|&resume| {
            let mut variables = Vec::new();
            let body = self.nested(true, |planner, body| {
                planner.ledger.pending.extend(outside.values());
                planner.ledger.repeats += 1;
                let mut event = outside.clone();
                for Waiting { field, ty, .. } in planner.kept_by(id, resume) {
                    let variable =
                        planner.variable(&field, &ty, if ty.borrows { loans.clone() } else { BTreeSet::new() });
                    variables.push(variable);
                    event.insert(field, variable);
                }
                planner.exit(resume, NEXT, &event, body);
                planner.ledger.repeats -= 1;
            });
            (resume, variables, body)
        });
        let resumed = resumed.collect();
        block.push(Step::Loop { id, first, resumed });
    }

    pub fn put_aside(&mut self, id: LoopId, resume: VertexId, event: &Bindings, block: &mut Block) {
        let mut values = Vec::new();
        let span = self.graph[self.graph.incoming(resume)[0]].span;
        for Waiting { field, .. } in self.kept_by(id, resume) {
            values.push(self.give(event[&field], (resume, span), &[], block));
        }
        self.stores().insert(SlotId::Work(id));
        block.push(Step::PutAside { resume, values });
    }

    fn kept_by(&mut self, id: LoopId, resume: VertexId) -> Vec<Waiting> {
        let names = self.needs.arriving(resume).keys().filter(|name| !self.needs.stays_outside[id].contains(*name));
        let kept =
            names.map(|name| Waiting { field: name.clone(), ty: self.needs.type_at(resume, name), is_indirect: false });
        self.plan.put_aside.entry(resume).or_insert_with(|| kept.collect()).clone()
    }
}
