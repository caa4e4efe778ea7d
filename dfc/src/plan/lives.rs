//! Follows whether what each variable borrows lasts as long as its batch, and anchors the values that have to.

use std::collections::BTreeSet;

use super::ir::{Argument, Block, Life, Step};
use super::planner::{Bindings, Planner};
use crate::analysis::Need;
use crate::ids::{VariableId, VertexId};
use crate::ir::{Function, Lending};
use crate::place::Place;
use crate::types::{Access, lifetimes};

/// The life of something that borrows from all of `parts`.
pub fn shortest(parts: impl IntoIterator<Item = Life>) -> Life {
    parts.into_iter().try_fold(BTreeSet::new(), |mut all, part| {
        all.extend(part?);
        Some(all)
    })
}

impl Planner<'_> {
    pub fn place(&self) -> Option<Place> {
        self.plan.routines[self.calls.current].place
    }

    /// The life of what `variable` points to, or of what it borrows.
    pub fn life(&self, variable: VariableId) -> Life {
        self.plan.variables[variable].life.clone()
    }

    /// The life of a `&` to the value of `variable`.
    pub fn life_when_lent(&self, variable: VariableId) -> Life {
        let found = &self.plan.variables[variable];
        if found.is_indirect || found.ty.is_reference() {
            return self.life(variable);
        }
        found.anchor_point.clone().map(|point| [point].into())
    }

    /// The life of `result`, an output or the error of `function`.
    pub fn life_of_result(&self, function: &Function, arguments: &[Argument], result: &syn::Type) -> Life {
        let signature = &function.signature;
        let is_for_one_push = signature.per_push.is_some() && lifetimes::of(result).contains(&signature.per_push);
        let borrows_state = signature.borrows_state(result) && function.states().next().is_some();
        let is_exclusive = matches!(result, syn::Type::Reference(reference) if reference.mutability.is_some());
        if !matches!(self.place(), Some(Place::Stage(_))) || is_for_one_push || borrows_state || is_exclusive {
            return None;
        }
        shortest(arguments.iter().enumerate().filter_map(|(index, argument)| match signature.lending(index, result) {
            Lending::Nothing => None,
            _ if argument.access == Access::Mutable => Some(None),
            Lending::Contents => Some(self.life(argument.variable)),
            Lending::Itself => Some(self.life_when_lent(argument.variable)),
        }))
    }

    /// Moves into the batch's keeping those of the values that are only read from here on that a later stage borrows.
    pub fn anchor(&mut self, vertex: VertexId, event: &mut Bindings, block: &mut Block) {
        let (Some(cuts), Some(place @ Place::Stage(_))) = (self.cuts, self.place()) else {
            return;
        };
        // On the way to a merge or a join, a field has to keep its type.
        if self.layout.is_pinned(vertex) || self.graph[vertex].in_loop.is_some() {
            return;
        }
        // An anchor is emptied only between items, and one item can make a splay give any number of values.
        if cuts.stages.follows_splay(vertex) {
            return;
        }
        for (name, _) in self.needs.arriving(vertex).iter().filter(|(_, need)| **need == Need::Read) {
            let (from, live): (VariableId, Vec<VariableId>) = (event[name], event.values().copied().collect());
            let (ty, point) = (self.plan.variables[from].ty.clone(), (vertex, name.clone()));
            if ty.borrows || ty.is_scalar() || cuts.unanchored.contains(name) || self.must_keep(from, &live).is_some() {
                continue;
            }
            if !cuts.anchors.contains(&point) {
                self.plan.variables[from].anchor_point = Some(point);
                continue;
            }
            self.give(from, (vertex, self.graph[vertex].name.span), None, &live, block);
            let to = self.variable(name, &ty, BTreeSet::new());
            self.make_indirect(to, None, Some(BTreeSet::new()));
            event.insert(name.clone(), to);
            block.push(Step::Anchor { anchor: self.plan.anchors.len(), from, to });
            self.plan.anchors.push((place, to));
        }
    }
}
