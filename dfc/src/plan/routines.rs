//! Starts routines, and settles what each is given by its callers.

use super::planner::variables_of;
use super::{
    Bindings, Block, Cloned, Handover, Lender, Loan, Plan, Planner, Role, Routine, Site, SlotId, Step, Variable,
};
use crate::analysis::{Need, Wake};
use crate::ir::{Access, Kind, NEXT};
use crate::place::{Hop, Lendings, Place, Unit};
use crate::prelude::*;

impl Planner<'_> {
    /// Earliest first, so that outside loops each routine is planned with all its calls known.
    pub fn all_routines(&mut self) {
        for vertex in self.with_code(self.graph.entries.iter().map(|&(_, vertex)| vertex)) {
            let routine = self.routine_at(vertex);
            self.plan.entries.insert(vertex, routine);
        }
        self.add_wakes();
        self.add_paths();
        while let Some((_, routine)) = self.calls.unplanned.pop_first() {
            self.routine(routine);
        }
        self.plan.routines.indices().for_each(|routine| self.note_clones_of_callers(routine));
        self.hand_stores_down();
    }

    /// A plan for threads leaves out what fires only at the start or the end.
    fn with_code(&self, vertices: impl Iterator<Item = VertexId>) -> Vec<VertexId> {
        vertices.filter(|&vertex| self.cuts.as_ref().is_none_or(|cuts| cuts.stages.of(vertex).is_some())).collect()
    }

    fn add_wakes(&mut self) {
        for vertex in self.with_code(self.graph.vertices().filter(|&vertex| self.graph[vertex].is_queued)) {
            let fire = self.routine_at(vertex);
            let wake = self.add_routine(vertex, Role::Wakes(fire), &[fire]);
            self.plan.wakes.insert(Wake::Node(vertex), wake);
        }
        for (id, round) in self.schedule.rounds.iter().enumerate() {
            let members = round.iter().map(|&vertex| self.plan.wakes.get(&Wake::Node(vertex)).copied());
            let Some(members) = members.collect::<Option<Vec<RoutineId>>>() else { continue };
            let routine = self.add_routine(round[0], Role::Round(id, members.clone()), &members);
            self.plan.wakes.insert(Wake::Round(id), routine);
        }
    }

    pub fn add_routine(&mut self, vertex: VertexId, role: Role, callees: &[RoutineId]) -> RoutineId {
        let (id, (parameters, stores, body)) = (self.plan.routines.next_idx(), Default::default());
        let place = self.cuts.as_ref().and_then(|cuts| cuts.stages.place(Unit::before(self.graph, vertex)));
        self.plan.routines.push(Routine { vertex, role, place, parameters, stores, body });
        self.calls.sites.push(Vec::new());
        for &callee in callees {
            self.calls.sites[callee].push(Site { caller: id, span: Span::default(), arguments: Vec::new() });
        }
        id
    }

    /// Gives each routine the stores that its callees need and that are not in the struct of the flow's parts.
    fn hand_stores_down(&mut self) {
        let (Plan { routines, lent, .. }, declared) = (&mut self.plan, &self.calls.declared);
        // A queue and its stamps have one home.
        for (id, queue) in self.checked.queues.all.iter_enumerated() {
            if lent.contains(&SlotId::Queue(id)) {
                lent.extend(SlotId::of_queue(id, queue));
            }
        }
        let mut pending: Vec<(RoutineId, SlotId)> = Vec::new();
        for (id, routine) in routines.iter_mut_enumerated() {
            let used = std::mem::take(&mut routine.stores);
            let passed = used.into_iter().filter(|store| store.is_local(self.graph) || lent.contains(store));
            pending.extend(passed.map(|store| (id, store)));
        }
        while let Some((routine, store)) = pending.pop() {
            if !declared.contains(&(routine, store)) && routines[routine].stores.insert(store) {
                pending.extend(self.calls.sites[routine].iter().map(|site| (site.caller, store)));
            }
        }
    }

    /// Checks that what is borrowed now does not stand in the way of running `vertex` in another routine.
    fn prepare_call(&mut self, vertex: VertexId, live: &[VariableId], block: &mut Block) {
        if let Some((user, borrower, loan)) = self.clash(vertex, live) {
            self.refuse_call(vertex, user, borrower, loan);
        }
        for store in self.ledger.stores_in_use(live) {
            if self.users.from(vertex, store).is_some() {
                self.release(Lender::Slot(store), live, false, block);
            }
        }
        self.plan.lent.extend(self.ledger.stores_in_use(live));
    }

    /// The routine to call once an event on `edge` is in its queues.
    pub fn wake(&mut self, edge: EdgeId, live: &[VariableId], block: &mut Block) -> Option<RoutineId> {
        let routine = self.plan.wakes[self.schedule.wakes.get(&edge)?];
        self.prepare_call(self.graph.target(edge), live, block);
        let site = Site { caller: self.calls.current, span: Span::default(), arguments: Vec::new() };
        self.calls.sites[routine].push(site);
        Some(routine)
    }

    pub fn call(&mut self, vertex: VertexId, event: &Bindings, span: Span, block: &mut Block) {
        let live = variables_of(event);
        self.prepare_call(vertex, &live, block);
        let mut arguments = Vec::new();
        for (name, &variable) in event {
            let wanted = self.needs.type_at(vertex, name);
            self.touch(variable, &live, vertex, block);
            let reason = self.must_keep(variable, &live);
            let is_owned = !self.plan.variables[variable].ty.is_reference();
            if wanted.access() == Access::Mutable {
                let changed = self.changeable(variable, (vertex, span), &live, block);
                arguments.push((changed, None));
                continue;
            }
            if reason.is_none() && is_owned && !wanted.is_reference() && self.takes_over(vertex, name) {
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

    /// Whether a routine at `vertex` has a use for the value of a field, and not only for a reference to it.
    fn takes_over(&self, vertex: VertexId, name: &str) -> bool {
        let is_movable = |lendings: &Lendings| lendings.is_movable(vertex, name, &self.needs.type_at(vertex, name));
        self.needs.arriving(vertex)[name] == Need::Own || self.lendings().is_some_and(is_movable)
    }

    /// Whether a routine can start at `vertex` at no cost. A call keeps its arguments borrowed until it returns.
    pub fn can_continue_elsewhere(&mut self, vertex: VertexId, event: &Bindings) -> bool {
        let live = variables_of(event);
        let is_free = |(name, &variable): (&Rc<str>, &VariableId)| {
            let needs_more = self.takes_over(vertex, name);
            self.ledger.borrower(Lender::Variable(variable), &live, !needs_more).is_none()
        };
        event.iter().all(is_free) && self.clash(vertex, &live).is_none()
    }

    /// A node from `vertex` on that uses a store, and a variable in use that borrows from that store.
    fn clash(&mut self, vertex: VertexId, live: &[VariableId]) -> Option<(VertexId, VariableId, Loan)> {
        self.ledger.stores_in_use(live).into_iter().find_map(|store| {
            let (borrower, loan) = self.ledger.borrower(Lender::Slot(store), live, false)?;
            Some((self.users.from(vertex, store)?, borrower, loan))
        })
    }

    fn routine_at(&mut self, vertex: VertexId) -> RoutineId {
        self.calls.by_vertex.get(&vertex).copied().unwrap_or_else(|| {
            let role = if self.layout.is_routine(vertex) { Role::Fires } else { Role::Continues };
            let id = self.add_routine(vertex, role, &[]);
            self.calls.by_vertex.insert(vertex, id);
            self.calls.unplanned.insert((self.graph.position(vertex), id));
            id
        })
    }

    /// The routine for the next crossing. It is planned before any that it calls.
    pub fn receiver(&mut self, hop: Hop, place: Place) -> RoutineId {
        let [from, to] = hop.ends(self.graph).map(Unit::vertex);
        let id = self.add_routine(to, Role::Receives(self.plan.crossings.next_idx()), &[]);
        self.plan.routines[id].place = Some(place);
        self.calls.unplanned.insert((self.graph.position(from), id));
        id
    }

    fn routine(&mut self, routine: RoutineId) {
        let (vertex, mark) = (self.plan.routines[routine].vertex, self.ledger.mark());
        (self.calls.current, self.size) = (routine, 0);
        let (mut event, mut body) = (Bindings::new(), Block::new());
        if let Role::Receives(crossing) = self.plan.routines[routine].role {
            event = self.receive(crossing, &mut body);
        } else if let Role::Resumes(wait) = self.plan.routines[routine].role {
            event = self.resume(wait, &mut body);
        } else if let Role::Leaves(edge) = self.plan.routines[routine].role {
            event = self.leave_path(edge, &mut body);
        } else if let Some(door) = self.graph.function(vertex).filter(|function| function.is_bare_door()) {
            let needed = self.needs.leaving(vertex, NEXT);
            for output in door.outputs.iter().filter(|output| needed.contains_key(&output.name)) {
                event.insert(output.name.clone(), self.variable(&output.name, &output.ty, BTreeSet::new()));
            }
            self.exit(vertex, NEXT, &event, &mut body);
        } else if self.graph[vertex].is_queued {
            let operands = self.dequeue(vertex, &mut body);
            self.vertex(vertex, operands, &mut body);
        } else {
            for (index, name) in self.needs.arriving(vertex).keys().enumerate() {
                event.insert(name.clone(), self.parameter(routine, index, name));
            }
            self.vertex(vertex, event.clone(), &mut body);
        }
        self.plan.routines[routine].parameters = event.into_values().collect();
        self.plan.routines[routine].body = body;
        self.ledger.restore(&mark, false);
    }

    /// A parameter is owned if that is of use and some caller can give it away. The others then clone.
    fn parameter(&mut self, routine: RoutineId, index: usize, name: &Rc<str>) -> VariableId {
        let vertex = self.plan.routines[routine].vertex;
        let ty = self.needs.type_at(vertex, name);
        let variable = self.variable(name, &ty, BTreeSet::new());
        let sites = &self.calls.sites[routine];
        self.plan.variables[variable].lasts = self.lendings().is_some_and(|it| it.input_lasts(vertex, name));

        if ty.is_scalar() || ty.is_reference() || sites.is_empty() {
            return variable;
        }
        let mut kept = sites.iter().map(|site| site.arguments[index].1);
        // A loop gives away what it has put aside, and its calls may not have been planned yet.
        let is_resumed = |&edge: &EdgeId| match self.graph[self.graph.source(edge)].kind {
            Kind::Resume(id) => !self.needs.stays_outside[id].contains(name),
            _ => false,
        };
        if !self.takes_over(vertex, name)
            || kept.clone().all(|reason| reason.is_some()) && !self.graph.incoming(vertex).iter().any(is_resumed)
        {
            let reason = kept.find_map(|reason| reason);
            self.make_indirect(variable, reason);
        }
        variable
    }

    fn note_clones_of_callers(&mut self, routine: RoutineId) {
        let Routine { vertex, parameters, .. } = &self.plan.routines[routine];
        for site in &self.calls.sites[routine] {
            for (&parameter, &(_, reason)) in parameters.iter().zip(&site.arguments) {
                let Variable { field, ty, is_indirect, .. } = &self.plan.variables[parameter];
                if let Some(reason) = reason.filter(|_| !is_indirect && !ty.is_copy && !ty.is_reference()) {
                    let (field, ty) = (field.clone(), ty.clone());
                    self.plan.clones.push(Cloned { field, ty, vertex: *vertex, reason, span: site.span });
                }
            }
        }
    }
}
