//! Plans the joins whose operands all come from one event. Early operands wait in slots, which the fork makes.

use super::planner::variables_of;
use super::{Argument, Bindings, Block, Layout, Lender, Loan, Loans, OpenJoin, Planner, SlotId, Step, Waiting};
use crate::analysis::{Checked, Need, Needs, cannot_wait};
use crate::ir::Point;
use crate::prelude::*;
use crate::types::Access;

/// What waits in each slot. A slot that borrows can only be filled by the routine that made it, so that is not cut.
pub fn slots(checked: &Checked, needs: &Needs<'_>, layout: &mut Layout) -> BTreeMap<SlotId, Vec<Waiting>> {
    let Checked { graph, fields, .. } = checked;
    let mut slots = BTreeMap::new();
    for (&vertex, join) in &graph.joins {
        let Some(fork) = &join.fork else { continue };
        let is_plain = !graph.waits.spreads(vertex)
            && fork.between.iter().all(|&inner| !layout.is_routine(inner) && !graph.joins.contains_key(&inner));
        for (number, inlet) in fields.inlets(vertex).iter().enumerate().filter(|(_, it)| checked.may_wait(vertex, it)) {
            let needed = needs.arriving(vertex).iter().filter(|(name, _)| inlet.provides.contains(name));
            let waiting: Vec<Waiting> = needed
                .map(|(name, &need)| {
                    let ty = needs.type_at(vertex, name);
                    let outlives = checked.is_older(vertex, fork, name);
                    let is_indirect = need == Need::Read && is_plain && outlives && !ty.is_scalar();
                    Waiting { field: name.clone(), ty, is_indirect }
                })
                .collect();
            if waiting.iter().any(|waiting| waiting.is_indirect || waiting.ty.borrows) {
                fork.between.iter().for_each(|&inner| layout.pin(inner));
            }
            slots.insert(SlotId::Operand(vertex, number), waiting);
        }
    }
    slots
}

impl Planner<'_> {
    /// Makes the slots of the joins whose paths part at one exit of `vertex` or, with `None`, at several.
    pub fn fork(&mut self, vertex: VertexId, exit: Option<usize>, block: &mut Block) {
        for join in self.forks.get(&(vertex, exit)).cloned().unwrap_or_default() {
            let is_spread = self.await_at(Point::Fork(join), 0, &Bindings::new(), block);
            let slots: Vec<SlotId> = self.plan.slots_of(join).map(|(&slot, _)| slot).filter(|_| !is_spread).collect();
            self.calls.declared.extend(slots.iter().map(|&slot| (self.calls.current, slot)));
            let any = slots.iter().find_map(|slot| self.plan.slots[slot].first()).cloned();
            let borrower = any.map(|any| self.variable(&any.field, &any.ty, BTreeSet::new()));
            self.ledger.pending.extend(borrower);
            let edges_left = self.graph.joins[&join].edges.len();
            self.open_joins
                .insert(join, OpenJoin { first_inner: self.plan.variables.next_idx(), borrower, edges_left });
            block.extend((!is_spread).then_some(Step::Fork(join)));
        }
    }

    pub fn arrive_at_join(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let (graph, join) = (self.graph, self.graph.target(edge));
        let Some((number, inlet)) = self.checked.fields.inlet_of(graph, edge) else { return };
        let own = SlotId::Operand(join, number);
        let provided = self.needs.arriving(join).keys().filter(|name| inlet.provides.contains(name));
        let mut event: Bindings = provided.map(|name| (name.clone(), event[name])).collect();
        self.open_joins.entry(join).and_modify(|open| open.edges_left -= 1);
        if !graph.may_fire(edge) {
            return self.wait(own, edge, &event, block);
        }

        let otherwise = self.nested(false, |planner, block| {
            if !graph.joins[&join].is_always_last(edge) {
                planner.wait(own, edge, &event, block);
            }
        });
        let is_here =
            self.plan.slots_of(join).any(|(&slot, _)| self.calls.declared.contains(&(self.calls.current, slot)));
        let OpenJoin { borrower, edges_left, .. } = self.open_joins[&join];
        let borrower = borrower.filter(|_| is_here);
        let loans = borrower.map(|borrower| self.ledger.loans(borrower).clone()).unwrap_or_default();
        let slots = self.plan.slots_of(join).filter(|(slot, _)| **slot != own);
        let slots: Vec<_> = slots.map(|(&slot, waiting)| (slot, waiting.clone())).collect();
        let mut others = Vec::new();
        for (slot, waiting) in slots {
            self.stores().insert(slot);
            let variables = waiting.iter().map(|Waiting { field, ty, is_indirect }| {
                let variable =
                    self.variable(field, ty, if *is_indirect || ty.borrows { loans.clone() } else { BTreeSet::new() });
                if *is_indirect {
                    self.make_indirect(variable, None);
                }
                event.insert(field.clone(), variable);
                variable
            });
            others.push((slot, variables.collect()));
        }
        if let Some(borrower) = borrower.filter(|_| edges_left == 0) {
            self.ledger.set_loans(borrower, BTreeSet::new());
        }
        event.values().for_each(|&variable| self.note_use(variable));
        block.push(Step::Meet { join, others, otherwise });
        self.reach(edge, event, block);
    }

    /// Has the fork of `join` declare the copies that `loans` are on. Says whether any other lender is made after the fork.
    fn outlive_branch(&mut self, join: VertexId, first_inner: VariableId, loans: &Loans) -> bool {
        let lenders =
            loans.iter().filter_map(|loan| if let Lender::Variable(it) = loan.lender { Some(it) } else { None });
        let mut ends_too_soon = false;
        for id in lenders.filter(|&id| id >= first_inner) {
            let lender = &mut self.plan.variables[id];
            if lender.is_copy_to_change && !lender.ty.borrows {
                // The fork declares the copy, so no variable after the fork may have its name.
                lender.born = 0;
                let outermost = self.plan.declared_at_fork.entry(id).or_insert(join);
                if first_inner < self.open_joins[outermost].first_inner {
                    *outermost = join;
                }
            } else {
                ends_too_soon |= !lender.ty.is_reference() || lender.is_collection;
            }
        }
        ends_too_soon
    }

    fn wait(&mut self, slot: SlotId, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let (join, span) = (self.graph.target(edge), self.graph[edge].span);
        let live = variables_of(event);
        let OpenJoin { first_inner, borrower, .. } = self.open_joins[&join];
        let is_here = self.calls.declared.contains(&(self.calls.current, slot));
        let mut values = Vec::new();
        for Waiting { field, ty, is_indirect } in self.plan.slots[&slot].clone() {
            let (variable, mut loans) = (event[&field], self.ledger.loans(event[&field]).clone());
            let access = if is_indirect { Access::Shared } else { ty.access() };
            if access == Access::Value {
                values.push(self.give(variable, (join, span), &live, block));
                loans.retain(|_| ty.borrows);
            } else {
                self.touch(variable, &live, join, block);
                let is_changed = access == Access::Mutable;
                let variable =
                    if is_changed { self.changeable(variable, (join, span), &live, block) } else { variable };
                let given = &self.plan.variables[variable];
                if !given.is_indirect && given.ty.access() != Access::Shared {
                    let lender = Lender::Variable(variable);
                    loans.insert(Loan { lender, is_exclusive: access == Access::Mutable, by: join });
                }
                values.push(Argument { variable, access, is_kept: true });
            }
            let ends_too_soon = self.outlive_branch(join, first_inner, &loans);
            if ty.borrows && (!is_here || ends_too_soon) {
                let place = format!("for the other operands of `{}`", self.graph[join].name);
                let why =
                    "only what borrows from before the fork can, if no branch has a loop, a merge or an async node";
                let declared = self.checked.fields.arriving(join).get(&field).map_or(span, |it| it.field.span);
                self.problems.push(cannot_wait(&field, declared, &place, why));
            }
            if let Some(borrower) = borrower.filter(|_| is_here) {
                loans.extend(self.ledger.loans(borrower));
                self.ledger.set_loans(borrower, loans);
            }
        }
        values.iter().for_each(|value| self.note_use(value.variable));
        self.stores().insert(slot);
        block.push(Step::Wait { slot, values });
    }
}
