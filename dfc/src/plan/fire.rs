//! Plans one firing: how each input is passed, and what each output borrows.

use super::planner::variables_of;
use super::{
    Argument, Bindings, Block, Failure, Fire, Lender, Loan, Loans, Planner, Reason, SlotId, Splay, Step, pick,
};
use crate::analysis::Need;
use crate::ir::{AFTER, Access, FAILURE, Field, Function, Lending, NEXT};
use crate::prelude::*;

/// A firing whose arguments are settled.
struct Firing<'a> {
    vertex: VertexId,
    function: &'a Function,
    arguments: Vec<Argument>,
    /// The fields after the call. Where the node changes a copy, that has replaced the original.
    event: Bindings,
}

impl Planner<'_> {
    pub fn fire(&mut self, vertex: VertexId, mut event: Bindings, block: &mut Block) {
        let Some(function) = self.graph.function(vertex) else { return };
        let arguments = self.arguments(vertex, &mut event, block);
        let firing = Firing { vertex, function, arguments, event };
        self.consider_blocks(vertex, function);
        if function.splay.is_some() {
            let loans = function.signature.outputs.iter().flat_map(|ty| self.loans(&firing, ty)).collect();
            self.open_gathers(vertex, &firing.event, &loans, block);
        }
        let failure = function.error.as_ref().map(|error| self.failure(&firing, error));
        if function.splay.is_some() {
            let (outputs, splay) = self.splay(&firing, failure.as_ref().and_then(|failure| failure.error));

            block.push(Step::Fire(Fire { vertex, arguments: firing.arguments, outputs, failure, splay: Some(splay) }));
            self.exit(vertex, AFTER, &firing.event, block);
        } else {
            let (outputs, next) = self.outputs(&firing);
            block.push(Step::Fire(Fire { vertex, arguments: firing.arguments, outputs, failure, splay: None }));
            self.exit(vertex, NEXT, &next, block);
        }
    }

    fn arguments(&mut self, vertex: VertexId, event: &mut Bindings, block: &mut Block) -> Vec<Argument> {
        let (graph, mut arguments) = (self.graph, Vec::new());
        let others = [(FAILURE, Reason::Handler), (NEXT, Reason::Rest), (AFTER, Reason::Gather)];
        let others = others.map(|(exit, reason)| (self.needs.passed(vertex, exit), reason));
        for (input, name) in graph.inputs(vertex).zip(self.checked.fields.taken(vertex)) {
            let live = variables_of(event);
            let (mut variable, access) = (event[name], input.ty.access());
            let is_given = access == Access::Value && !input.ty.is_copy;
            let reason = others.iter().find(|(needed, _)| is_given && needed.contains_key(name)).map(|it| it.1);
            let reason = reason.or((is_given && graph[vertex].retry.is_some()).then_some(Reason::Retry));
            if is_given && reason.is_none() {
                arguments.push(self.give(variable, (vertex, input.span), &live, block));
                continue;
            }
            self.touch(variable, &live, vertex, block);
            self.note_clone((vertex, input.span), variable, reason);
            if access == Access::Mutable {
                variable = self.changeable(variable, (vertex, input.span), &live, block);
                event.insert(name.clone(), variable);
            }
            arguments.push(Argument { variable, access, is_kept: true });
        }
        let live = variables_of(event);
        for state in self.states_of(vertex) {
            self.use_store(SlotId::State(state), vertex, &live, block);
        }
        // A later argument's copy must not shadow an earlier argument.
        arguments.iter().for_each(|argument| self.note_use(argument.variable));
        arguments
    }

    pub fn use_store(&mut self, store: SlotId, user: VertexId, live: &[VariableId], block: &mut Block) {
        if let Some((borrower, loan)) = self.ledger.borrower(Lender::Slot(store), live, false) {
            self.refuse_use(user, borrower, loan);
        }
        self.release(Lender::Slot(store), live, false, block);
        self.stores().insert(store);
    }

    fn failure(&mut self, firing: &Firing<'_>, error: &Field) -> Failure {
        let mut variable = None;
        let body = self.nested(false, |planner, body| {
            let mut event = firing.event.clone();
            if planner.needs.leaving(firing.vertex, FAILURE).contains_key(&error.name) {
                let loans = firing.function.signature.error.iter().flat_map(|ty| planner.loans(firing, ty)).collect();
                let id = planner.variable(&error.name, &error.ty, loans);

                event.insert(error.name.clone(), id);
                variable = Some(id);
            }
            planner.exit(firing.vertex, FAILURE, &event, body);
        });
        Failure { error: variable, body, waits_for_drop: self.handler_uses_lender(firing) }
    }

    /// Whether the handler needs something that the outputs would borrow and, for all rustc knows, use when dropped.
    fn handler_uses_lender(&mut self, firing: &Firing<'_>) -> bool {
        let Firing { vertex, function, .. } = *firing;
        let outputs = function.outputs.iter().zip(&function.signature.outputs);
        let lingering =
            outputs.filter(|(output, _)| output.ty.borrows && !output.ty.is_reference() && function.splay.is_none());
        let loans: Vec<Loan> = lingering.flat_map(|(_, ty)| self.loans(firing, ty)).collect();
        let (graph, needed) = (self.graph, self.needs.passed(vertex, FAILURE));
        loans.into_iter().any(|loan| match loan.lender {
            Lender::Variable(lender) => needed
                .iter()
                .any(|(name, &need)| firing.event[name] == lender && (loan.is_exclusive || need == Need::Own)),
            Lender::Slot(_) => !graph[vertex].exits[FAILURE].edges.is_empty(),
        })
    }

    /// The variables of the outputs that are used, and the event that goes on.
    fn outputs(&mut self, firing: &Firing<'_>) -> (Vec<Option<VariableId>>, Bindings) {
        let needed = self.needs.leaving(firing.vertex, NEXT);
        let mut event = firing.event.clone();
        let outputs = firing.function.outputs.iter().zip(&firing.function.signature.outputs).map(|(output, ty)| {
            needed.contains_key(&output.name).then(|| {
                let loans = if output.ty.borrows { self.loans(firing, ty) } else { BTreeSet::new() };
                let variable = self.variable(&output.name, &output.ty, loans);
                self.plan.variables[variable].lasts =
                    self.lendings().is_some_and(|it| it.output_lasts(firing.vertex, &output.name));
                event.insert(output.name.clone(), variable);
                variable
            })
        });
        (outputs.collect(), event)
    }

    /// The loans of an output or an error whose type in the signature is `result`.
    fn loans(&self, firing: &Firing<'_>, result: &syn::Type) -> Loans {
        let (signature, by) = (&firing.function.signature, firing.vertex);
        let mut loans = BTreeSet::new();
        for (index, &Argument { variable, access, .. }) in firing.arguments.iter().enumerate() {
            let lending = signature.lending(index, result);
            if lending != Lending::Nothing {
                loans.extend(self.ledger.loans(variable));
            }
            let given = &self.plan.variables[variable];
            if lending == Lending::Itself && !given.is_indirect && given.ty.access() != Access::Shared {
                loans.insert(Loan { lender: Lender::Variable(variable), is_exclusive: access == Access::Mutable, by });
            }
        }
        if signature.borrows_state(result) {
            let stores = firing.function.states().map(|(state, _)| Lender::Slot(SlotId::State(state)));
            loans.extend(stores.map(|lender| Loan { lender, is_exclusive: true, by }));
        }
        loans
    }

    fn splay(&mut self, firing: &Firing<'_>, error: Option<VariableId>) -> (Vec<Option<VariableId>>, Splay) {
        let Firing { vertex, function, .. } = *firing;
        let is_buffered = self.must_buffer(firing);
        let is_eager = function.splay.is_some_and(|splay| splay.is_eager);
        let passed = pick(&firing.event, &self.needs.passed(vertex, NEXT));
        let mut outputs = Vec::new();
        let states = self.states_of(vertex);
        let body = self.nested(true, |planner, body| {
            let ledger = &mut planner.ledger;
            ledger.pending.extend(passed);
            ledger.pending.extend(pick(&firing.event, &planner.needs.passed(vertex, AFTER)));
            if is_eager {
                let for_handler = pick(&firing.event, &planner.needs.passed(vertex, FAILURE));
                ledger.pending.extend(for_handler.into_iter().chain(error));
            }
            if !is_buffered {
                ledger.pending.extend(firing.arguments.iter().map(|argument| argument.variable));
                ledger.held.extend(states.into_iter().map(SlotId::State));
            }
            ledger.repeats += 1;
            let next;
            (outputs, next) = planner.outputs(firing);
            planner.exit(vertex, NEXT, &next, body);
            planner.ledger.repeats -= 1;
        });
        (outputs, Splay { is_buffered, body })
    }

    fn must_buffer(&mut self, firing: &Firing<'_>) -> bool {
        let Firing { vertex, function, .. } = *firing;
        let graph = self.graph;
        let successors = || graph.targets(vertex, NEXT);
        let shared = self.states_of(vertex).into_iter().find_map(|state| {
            successors().find_map(|next| self.users.from(next, SlotId::State(state))).map(|user| (state, user))
        });
        let passed = self.needs.passed(vertex, NEXT);
        let changed = firing.arguments.iter().zip(self.checked.fields.taken(vertex)).find_map(|(argument, name)| {
            let is_exclusive = self.plan.variables[argument.variable].ty.access() == Access::Mutable;
            let need = *passed.get(name)?;
            (argument.access == Access::Mutable || is_exclusive && need == Need::Own).then_some(name)
        });
        let name = &graph[vertex].name;
        let why = if let Some((state, user)) = shared {
            let (state, user) = (&graph.program.states[state].name, &graph[user].name);
            format!("`{name}` shares state `{state}` with its successor `{user}`")
        } else if function.descriptor.claims.is_some() {
            format!("`{name}` holds a guard for one firing")
        } else if let Some(field) = changed {
            format!("`{name}` takes `{field}` and passes it on, and one of the two uses is through `&mut`")
        } else if function.error.is_some()
            && function.splay.is_some_and(|splay| !splay.is_eager)
            && successors().next().is_some()
        {
            format!("`{name}` can fail, and a failure takes back what it pushed")
        } else {
            return false;
        };
        for output in function.outputs.iter().filter(|output| output.ty.borrows) {
            let only_fails = shared.is_none() && changed.is_none();
            self.refuse_buffering(output, &why, only_fails && function.descriptor.claims.is_none());
        }
        self.plan.buffers.push(vertex);
        true
    }
}
