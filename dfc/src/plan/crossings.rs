//! Plans how an event goes from one place to another, as an item in a batch or in a block.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::ir::{Argument, Block, Crossing, Passage, Passenger, Reason, Step};
use super::planner::{Bindings, Planner};
use crate::analysis::{Need, Needed};
use crate::diagnostic::Diagnostic;
use crate::ids::{CrossingId, VariableId};
use crate::place::{Bond, Colocation, Hop, Place};
use crate::types::{Access, Shape};

impl Planner<'_> {
    /// Sends the event on if `hop` leads to another place, and says whether it does.
    pub fn send(&mut self, hop: Hop, event: &Bindings, block: &mut Block) -> bool {
        let Some((from, to)) = self.cuts.as_ref().and_then(|cuts| cuts.stages.crossing(self.graph, hop)) else {
            return false;
        };
        let needed: Needed = match hop {
            Hop::Edge(edge) => self.needs.along(&[edge]),
            Hop::Operands(vertex) => self.needs.arriving(vertex).clone(),
        };
        let live: Vec<VariableId> = needed.keys().map(|name| event[name]).collect();
        let taker = hop.ends(self.graph)[1].vertex();
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for (name, &need) in &needed {
            let variable = event[name];
            let passage = self.passage(variable, need, &live, (from, to));
            if passage.is_none() {
                self.keep_together(hop, name, (variable, need), from == Place::Detached || to == Place::Detached);
            }
            let ty = &self.plan.variables[variable].ty;
            let ty = if ty.is_reference() && need == Need::Read { ty.shared() } else { ty.clone() };
            values.push(if passage == Some(Passage::Value) && !ty.is_scalar() {
                self.give(variable, (taker, self.graph[taker].name.span), None, &live, block)
            } else {
                self.touch(variable, &live, taker, block);
                Argument {
                    variable,
                    access: if passage == Some(Passage::Value) { Access::Value } else { Access::Shared },
                    is_kept: true,
                }
            });
            let lasts = passage.is_some_and(|passage| passage != Passage::Written) && to != Place::Detached;
            fields.push(Passenger { field: name.clone(), ty, passage: passage.unwrap_or(Passage::Value), lasts });
        }
        let (crossing, routine) = (self.plan.crossings.next_idx(), self.receiver(hop, to));
        self.plan.crossings.push(Crossing { hop, from, to, routine, fields });
        block.push(Step::Send { crossing, values });
        true
    }

    /// The parameters and the steps of the routine that takes an item up.
    pub fn receive(&mut self, crossing: CrossingId, block: &mut Block) -> Bindings {
        let (hop, mut event) = (self.plan.crossings[crossing].hop, Bindings::new());
        for Passenger { field, ty, passage, lasts } in self.plan.crossings[crossing].fields.clone() {
            let (variable, life) = (self.variable(&field, &ty, BTreeSet::new()), lasts.then(BTreeSet::new));
            if passage == Passage::Lent {
                self.make_indirect(variable, None, life);
            } else if ty.borrows {
                self.plan.variables[variable].life = life;
            }
            event.insert(field, variable);
        }
        match hop {
            Hop::Edge(edge) => self.arrive(edge, &event, block),
            Hop::Operands(vertex) => self.vertex_here(vertex, event.clone(), block),
        }
        event
    }

    /// `None` if the field cannot cross.
    fn passage(
        &mut self,
        variable: VariableId,
        need: Need,
        live: &[VariableId],
        places: (Place, Place),
    ) -> Option<Passage> {
        if self.cuts?.is_for_cluster {
            return self.obstacle(variable, need).is_none().then_some(Passage::Written);
        }
        let (ty, kept) = (self.plan.variables[variable].ty.clone(), self.must_keep(variable, live));
        let shares_batch = matches!(places, (Place::Stage(_), Place::Stage(_)));
        let (own, lent) = (self.life(variable), self.life_when_lent(variable));
        let cuts = self.cuts?;
        let (can_clone, can_copy) = (cuts.can_clone(&ty), !ty.referent().borrows && cuts.can_clone(ty.referent()));
        let mut lasts = |life: Option<_>| {
            life.filter(|_| shares_batch).map(|anchors| self.findings.anchors.extend::<BTreeSet<_>>(anchors)).is_some()
        };
        if ty.access() == Access::Mutable && need == Need::Own {
            return None;
        }
        if ty.is_reference() && ty.borrows {
            return match &ty.referent().shape {
                _ if lasts(own) => Some(Passage::Value),
                _ if places.1 == Place::Detached => can_copy.then_some(Passage::Boxed),
                _ if ty.referent().key == "str" => Some(Passage::Text),
                Shape::Slice(item) if item.key == "u8" => Some(Passage::Bytes),
                _ => can_copy.then_some(Passage::Boxed),
            };
        }
        if kept.is_some() && need == Need::Read && !ty.is_scalar() && (ty.borrows || !ty.is_copy) && lasts(lent) {
            return Some(Passage::Lent);
        }
        if ty.borrows && !lasts(own) {
            return None;
        }
        // The nodes around a detached one cannot stay with it. If leaving out the anchors does not spare the clone either,
        // rustc decides whether the type has one.
        if kept.is_some_and(|reason| reason != Reason::Borrowed) && [places.0, places.1].contains(&Place::Detached) {
            self.findings
                .cloned
                .extend(cuts.unanchored.contains(&self.plan.variables[variable].field).then(|| ty.key.clone()));
            return Some(Passage::Value);
        }
        (kept.is_none() || can_clone).then_some(Passage::Value)
    }

    /// Why a field cannot go to another process.
    fn obstacle(&self, variable: VariableId, need: Need) -> Option<String> {
        let ty = &self.plan.variables[variable].ty;
        if ty.access() == Access::Mutable && need == Need::Own {
            return Some("would be changed only in a copy".to_owned());
        }
        let part = self.graph.program.without_serde(ty)?;
        let advice = if part.key.ends_with("Error") { " (`dfc_runtime::Error` can, as its text)" } else { "" };
        Some(format!(
            "cannot be sent{}{advice}",
            if part.key == ty.key { String::new() } else { format!(" with its `{part}`") }
        ))
    }

    fn keep_together(&mut self, hop: Hop, name: &Rc<str>, (variable, need): (VariableId, Need), is_detached: bool) {
        let (ends, ty) = (hop.ends(self.graph), &self.plan.variables[variable].ty);
        let [giver, taker] = ends.map(|unit| &self.graph[unit.vertex()].name);
        let obstacle = self.obstacle(variable, need).filter(|_| self.cuts.is_some_and(|cuts| cuts.is_for_cluster));
        let why = if let Some(obstacle) = &obstacle {
            obstacle
        } else if ty.borrows {
            "is borrowed from something that does not last"
        } else {
            "is still needed, and may have no clone"
        };
        if is_detached {
            let message = format!("`{name}` cannot go from `{giver}` to `{taker}`, because one of them is detached");
            let diagnostic = Diagnostic::error(message).at(taker.span).note(format!("`{name}: {ty}` {why}"));
            self.problems.push(diagnostic.help("give the field an owned type"));
        } else {
            let why = format!("stays with its neighbour, since `{name}: {ty}` {why}");
            self.findings.ties.push(Colocation { units: ends.into(), kind: Bond::Together, why });
        }
    }
}
