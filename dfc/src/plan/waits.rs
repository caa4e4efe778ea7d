//! Plans how an event of an async flow waits. It takes its fields along as owned values, and goes on in another routine.

use super::{Argument, Bindings, Block, Planner, Role, Step, Waiter};
use crate::analysis::{Need, cannot_wait};
use crate::ir::{Access, Point, Ty};
use crate::place::{Hop, passengers};
use crate::prelude::*;

impl Planner<'_> {
    /// Leaves the event at wait number `step` of `point`, and says whether there is one.
    pub fn await_at(&mut self, point: Point, step: usize, event: &Bindings, block: &mut Block) -> bool {
        let Some(&wait) = self.graph.waits.at.get(&point).and_then(|all| all.get(step)) else { return false };
        let (goal, needed) = (
            self.graph.goal(point),
            match point {
                Point::Node(vertex) => passengers(self.checked, self.needs, Hop::Operands(vertex)),
                Point::Edge(edge) => passengers(self.checked, self.needs, Hop::Edge(edge)),
                Point::Fork(_) => Vec::new(),
            },
        );
        let live: Vec<VariableId> = needed.iter().map(|(name, ..)| event[name]).collect();
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for ((field, need, ty), &variable) in needed.into_iter().zip(&live) {
            let ty = if ty.is_reference() && need == Need::Read { ty.shared() } else { ty.clone() };
            if step == 0 {
                self.check_passenger(point, &field, &ty);
            }
            values.push(if ty.borrows || ty.is_scalar() {
                self.touch(variable, &live, goal, block);
                Argument { variable, access: ty.access(), is_kept: true }
            } else {
                self.give(variable, (goal, self.graph[goal].name.span), &live, block)
            });
            fields.push((field, ty));
        }
        block.push(Step::Await { wait, values });
        let is_kept = |(name, _): &(Rc<str>, Ty)| match point {
            Point::Node(vertex) => {
                (0..self.graph[vertex].exits.len()).any(|exit| self.needs.passed(vertex, exit).contains_key(name))
            }
            _ => true,
        };
        let (is_kept, routine) =
            (fields.iter().map(is_kept).collect(), self.add_routine(goal, Role::Resumes(wait), &[]));
        // It has to be planned before the routines that it calls.
        let first = if let Point::Edge(edge) = point { self.graph.source(edge) } else { goal };
        self.calls.unplanned.insert((self.graph.position(first), routine));
        self.plan.waiters.insert(wait, Waiter { routine, fields, is_kept });
        true
    }

    fn check_passenger(&mut self, point: Point, field: &str, ty: &Ty) {
        let why = match ty.access() {
            _ if !ty.borrows => return,
            Access::Mutable => "a change would reach only a copy",
            Access::Shared if ty.referent().never_clones() => "what it points to cannot be cloned",
            Access::Shared if !ty.referent().borrows => return,
            _ => "a copy of it would still borrow",
        };
        let (goal, fields) = (self.graph.goal(point), &self.checked.fields);
        let (name, span) = (&self.graph[goal].name, fields.arriving(goal).get(field).map(|it| it.field.span));
        let place =
            if let Point::Node(_) = point { format!("for `{name}`") } else { format!("for its turn at `{name}`") };
        self.problems.push(cannot_wait(field, span.unwrap_or(name.span), &place, why));
    }

    /// The parameters and the steps of the routine that takes an event up after `wait`.
    pub fn resume(&mut self, wait: WaitId, block: &mut Block) -> Bindings {
        let fields = self.plan.waiters[&wait].fields.clone().into_iter();
        let event: Bindings =
            fields.map(|(field, ty)| (field.clone(), self.variable(&field, &ty, BTreeSet::new()))).collect();
        let point = self.graph.waits.all[wait].point;
        let step = self.graph.waits.at[&point].iter().take_while(|&&other| other != wait).count();
        if !self.await_at(point, step + 1, &event, block) {
            match point {
                Point::Node(vertex) => self.vertex_here(vertex, event.clone(), block),
                Point::Edge(edge) => self.arrive(edge, &event, block),
                Point::Fork(join) => block.push(Step::Fork(join)),
            }
        }
        event
    }

    /// The states that a firing of `vertex` uses within a routine. A future has its own way to them.
    pub fn states_of(&self, vertex: VertexId) -> Vec<StateId> {
        let function = self.graph.function(vertex).filter(|_| !self.graph.awaits(vertex));
        function.into_iter().flat_map(crate::ir::Function::state_ids).collect()
    }
}
