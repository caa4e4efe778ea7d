//! Plans gathers, and the splay of a V array.

use super::planner::variables_of;
use super::{Argument, Bindings, Block, Lender, Loan, Loans, Planner, Reason, SlotId, Step, pick};
use crate::analysis::{Holder, Need};
use crate::ir::{AFTER, Access, Field, Gather, Graph, Kind, NEXT};
use crate::prelude::*;

/// The local variables in which a gather collects its borrowed fields.
fn collections(graph: &Graph, id: GatherId) -> impl Iterator<Item = SlotId> {
    let inputs = graph.gathered_inputs(graph.gathers[id].node).enumerate();
    inputs.filter(|(_, (_, item))| item.borrows).map(move |(index, _)| SlotId::Collection(id, index))
}

impl Planner<'_> {
    pub fn unpack(&mut self, vertex: VertexId, event: &Bindings, block: &mut Block) {
        let name = &self.checked.fields.taken(vertex)[0];
        let Some(item) = self.checked.fields.leaving(vertex, NEXT).get(name).map(|it| &it.field.ty) else { return };
        let (array, live): (VariableId, _) = (event[name], variables_of(event));
        let later =
            [pick(event, &self.needs.passed(vertex, NEXT)), pick(event, &self.needs.passed(vertex, AFTER))].concat();
        let kept = later.contains(&array).then_some(Reason::Gather).or(self.must_keep(array, &live));
        let is_moved = kept.is_none() && !item.is_scalar() && self.needs.leaving(vertex, NEXT)[name] == Need::Own;
        let argument = if is_moved {
            self.give(array, (vertex, self.graph[vertex].name.span), &live, block)
        } else {
            self.touch(array, &live, vertex, block);
            Argument { variable: array, access: Access::Shared, is_kept: true }
        };

        self.open_gathers(vertex, event, &BTreeSet::new(), block);
        let mut variable = array;
        let body = self.nested(true, |planner, body| {
            planner.ledger.pending.extend(later.into_iter().chain([array]));
            planner.ledger.repeats += 1;
            variable = planner.variable(name, item, planner.ledger.loans(array).clone());
            if !is_moved && !item.is_scalar() {
                planner.make_indirect(variable, kept);
            }
            let mut next = event.clone();
            next.insert(name.clone(), variable);
            planner.exit(vertex, NEXT, &next, body);
            planner.ledger.repeats -= 1;
        });

        block.push(Step::Unpack { array: argument, item: variable, body });
        self.exit(vertex, AFTER, event, block);
    }

    /// Empties the gathers of `splay` before it fires, since a failure or a panic may have left items behind. `loans` are those
    /// of its outputs.
    pub fn open_gathers(&mut self, splay: VertexId, event: &Bindings, loans: &Loans, block: &mut Block) {
        for next in self.graph.successors(splay) {
            let Kind::Gathered(id) = self.graph[next].kind else { continue };
            let is_here = self.cuts.is_none_or(|cuts| cuts.stages.of(next) == self.place());
            if is_here && !self.graph.waits.spread_gathers.contains(&id) {
                let loans = self.hold(Holder::Gather(id), splay, event, loans.clone());
                self.gathered_loans.insert(id, loans);
                self.calls.declared.extend(collections(self.graph, id).map(|slot| (self.calls.current, slot)));
                block.push(Step::Clear(id));
            }
        }
    }

    pub fn collect(&mut self, id: GatherId, event: &Bindings, block: &mut Block) {
        let Gather { node, collect, .. } = self.graph.gathers[id];
        let live = variables_of(event);
        let fields = self.graph[collect].declared.iter().flatten().zip(self.checked.fields.taken(collect));
        let values = fields.map(|(field, name)| self.give(event[name], (node, field.span), &live, block)).collect();
        self.plan.routines[self.calls.current].stores.extend(collections(self.graph, id));
        block.push(Step::Collect { gather: id, values });
    }

    pub fn gathered(&mut self, id: GatherId, vertex: VertexId, mut event: Bindings, block: &mut Block) {
        let (node, leaving) = (self.graph.gathers[id].node, self.checked.fields.leaving(vertex, NEXT));
        let inputs = self.graph.gathered_inputs(node);
        let mut fields = Vec::new();
        let held = self.gathered_loans.get(&id).cloned().unwrap_or_default();
        self.plan.routines[self.calls.current].stores.extend(collections(self.graph, id));
        let body = self.nested(true, |planner, body| {
            let collected = inputs.filter_map(|(input, _)| leaving.get(&input.name));
            for Field { name, ty, .. } in collected.map(|carried| &carried.field) {
                let whole =
                    planner.variable(name, ty, if ty.referent().borrows { held.clone() } else { BTreeSet::new() });
                planner.plan.variables[whole].is_collection = true;
                let loan = Loan { lender: Lender::Variable(whole), is_exclusive: false, by: node };
                let slice =
                    ty.is_reference().then(|| planner.variable(name, ty, planner.ledger.loans(whole) | &[loan].into()));
                event.insert(name.clone(), slice.unwrap_or(whole));
                fields.push((whole, slice));
            }
            fields.iter().for_each(|&(whole, slice)| planner.note_use(slice.unwrap_or(whole)));
            planner.exit(vertex, NEXT, &event, body);
            fields.iter().filter(|(_, slice)| slice.is_some()).for_each(|&(whole, _)| planner.note_use(whole));
        });
        block.push(Step::Gathered { gather: id, fields, body });
    }
}
