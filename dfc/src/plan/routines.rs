//! Starts routines, and settles what each is given by its callers.

use std::collections::{BTreeSet, HashMap};

use super::needs::Need;
use super::ownership::{Lender, Loan};
use super::{Bindings, Block, Cloned, Handover, Planner, Reason, Routine, RoutineId, Step, VariableId};
use crate::graph::{NEXT, VertexId};
use crate::load::Span;
use crate::resolve::{Access, Ty};

#[derive(Default)]
pub struct Calls {
    pub current: RoutineId,
    by_vertex: HashMap<VertexId, RoutineId>,
    /// For each routine.
    sites: Vec<Vec<Site>>,
}

struct Site {
    caller: RoutineId,
    span: Span,
    /// Each argument, and why the caller cannot give it away.
    arguments: Vec<(VariableId, Option<Reason>)>,
}

impl Planner<'_> {
    /// Callers come before their callees in the graph's order, so each routine is planned with all its calls known.
    pub(super) fn all_routines(&mut self) {
        for &(_, vertex) in &self.graph.entries {
            self.routine_at(vertex);
        }
        let mut planned = Vec::new();
        for vertex in self.graph.live() {
            if let Some(&routine) = self.calls.by_vertex.get(vertex) {
                self.routine(routine);
                planned.push(routine);
            }
        }
        for routine in planned.into_iter().rev() {
            let routines = &mut self.plan.routines;
            routines[routine].stores.retain(|store| self.plan.lent.contains(store));
            let stores = routines[routine].stores.clone();
            self.calls.sites[routine].iter().for_each(|site| routines[site.caller].stores.extend(&stores));
        }
    }

    pub(super) fn call(&mut self, vertex: VertexId, event: &Bindings, span: Span, block: &mut Block) {
        let live: Vec<VariableId> = event.values().copied().collect();
        if let Some((user, borrower, loan)) = self.clash(vertex, &live) {
            self.refuse_call(vertex, user, borrower, loan);
        }
        for store in self.ledger.stores_in_use(&live) {
            if self.users.from(vertex, store).is_some() {
                self.release(Lender::Store(store), &live, false, block);
            }
        }
        self.plan.lent.extend(self.ledger.stores_in_use(&live));

        let mut arguments = Vec::new();
        for (name, &variable) in event {
            let wanted = self.arriving_type(vertex, name);
            self.touch(variable, &live, vertex, block);
            let reason = self.must_keep(variable, &live);
            let is_owned = !self.plan.variables[variable].ty.is_reference();
            if wanted.access() == Access::Mutable {
                let changed = self.changeable(vertex, span, variable, &live, block);
                arguments.push((changed, None));
                continue;
            }
            if reason.is_none() && is_owned && !wanted.is_reference() && self.needs.arriving(vertex)[name] == Need::Own
            {
                self.release(Lender::Variable(variable), &live, false, block);
                self.ledger.note_move(variable);
            }
            arguments.push((variable, reason));
        }
        arguments.iter().for_each(|&(variable, _)| self.note_use(variable));

        let routine = self.routine_at(vertex);
        let handovers = arguments.iter().map(|&(variable, reason)| Handover { variable, is_kept: reason.is_some() });
        block.push(Step::Call { routine, arguments: handovers.collect() });
        self.calls.sites[routine].push(Site { caller: self.calls.current, span, arguments });
    }

    /// Whether a routine can start at `vertex` at no cost. A call keeps its arguments borrowed until it returns.
    pub(super) fn can_continue_elsewhere(&mut self, vertex: VertexId, event: &Bindings) -> bool {
        let live: Vec<VariableId> = event.values().copied().collect();
        let is_free = |(name, &variable): (_, &VariableId)| {
            let needs_more = self.needs.arriving(vertex)[name] == Need::Own;
            self.ledger.borrower(Lender::Variable(variable), &live, !needs_more).is_none()
        };
        event.iter().all(is_free) && self.clash(vertex, &live).is_none()
    }

    /// A node from `vertex` on that uses a store, and a variable in use that borrows from that store.
    fn clash(&mut self, vertex: VertexId, live: &[VariableId]) -> Option<(VertexId, VariableId, Loan)> {
        self.ledger.stores_in_use(live).into_iter().find_map(|store| {
            let (borrower, loan) = self.ledger.borrower(Lender::Store(store), live, false)?;
            Some((self.users.from(vertex, store)?, borrower, loan))
        })
    }

    fn routine_at(&mut self, vertex: VertexId) -> RoutineId {
        *self.calls.by_vertex.entry(vertex).or_insert_with(|| {
            let is_continuation = !self.layout.is_routine(vertex);
            let (parameters, stores, body) = Default::default();
            self.plan.routines.push(Routine { vertex, is_continuation, parameters, stores, body });
            self.calls.sites.push(Vec::new());
            self.plan.routines.len() - 1
        })
    }

    fn routine(&mut self, routine: RoutineId) {
        let (vertex, mark) = (self.plan.routines[routine].vertex, self.ledger.mark());
        (self.calls.current, self.size) = (routine, 0);
        let (mut event, mut body) = (Bindings::new(), Block::new());
        if let Some(door) = self.graph.function(vertex).filter(|function| !function.has_method()) {
            let needed = self.needs.leaving(vertex, NEXT);
            for output in door.outputs.iter().filter(|output| needed.contains_key(&output.name)) {
                event.insert(output.name.clone(), self.variable(&output.name, &output.ty, BTreeSet::new()));
            }
            self.exit(vertex, NEXT, &event, &mut body);
        } else {
            for (index, (name, &need)) in self.needs.arriving(vertex).iter().enumerate() {
                event.insert(name.clone(), self.parameter(routine, index, name, need));
            }
            self.vertex(vertex, event.clone(), &mut body);
        }
        self.plan.routines[routine].parameters = event.into_values().collect();
        self.plan.routines[routine].body = body;
        self.ledger.restore(&mark, false);
    }

    /// A parameter is owned if that is of use and some caller can give it away. The others then clone.
    fn parameter(&mut self, routine: RoutineId, index: usize, name: &std::rc::Rc<str>, need: Need) -> VariableId {
        let vertex = self.plan.routines[routine].vertex;
        let ty = self.arriving_type(vertex, name);
        let variable = self.variable(name, &ty, BTreeSet::new());
        let sites = &self.calls.sites[routine];
        if ty.is_scalar() || ty.is_reference() || sites.is_empty() {
            return variable;
        }
        let kept: Vec<(Span, Reason)> =
            sites.iter().filter_map(|site| Some((site.span, site.arguments[index].1?))).collect();
        if need == Need::Read || kept.len() == sites.len() {
            self.make_indirect(variable, kept.first().map(|&(_, reason)| reason));
        } else if !ty.is_copy {
            let clone = |(span, reason)| Cloned { field: name.clone(), ty: ty.clone(), vertex, reason, span };
            self.plan.clones.extend(kept.into_iter().map(clone));
        }
        variable
    }

    fn arriving_type(&self, vertex: VertexId, name: &str) -> Ty {
        let carried = self.checked.fields.arriving(vertex).get(name);
        let Some(ty) = carried.map(|carried| &carried.field.ty) else {
            unreachable!("only arriving fields are needed")
        };
        if ty.is_reference() && self.needs.arriving(vertex)[name] == Need::Read { ty.shared() } else { ty.clone() }
    }
}
