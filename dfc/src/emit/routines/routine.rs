//! A routine as a method.

use super::context::Context;
use crate::analysis::{Holder, lifetime_of};
use crate::emit::emitter::Emitter;
use crate::emit::names::BATCH;
use crate::ir::Graph;
use crate::place::Place;
use crate::plan::{Arm, Role, Routine, SlotId, Step, Tested, Variable};
use crate::prelude::*;
use crate::types::lifetimes;

impl Emitter<'_> {
    /// The routines of the stage that is being written, in the graph's order.
    pub fn routines(self) -> TokenStream {
        let all = &self.plan.routines;
        let own = all.indices().filter(|&id| all[id].place == self.place);
        own.sorted_by_key(|&id| self.graph.position(all[id].vertex)).map(|id| self.routine(id)).collect()
    }

    /// The type of a parameter. It names its lifetime if it goes on to a later stage, or if one of `holders` keeps it.
    fn parameter_type(self, id: VariableId, holders: &[Holder]) -> TokenStream {
        let Variable { ty, is_indirect, lasts, .. } = &self.plan.variables[id];
        let name = if *lasts { BATCH.to_owned() } else { lifetime_of(holders) };
        let outer = (!ty.borrows && name != "_").then(|| lifetimes::lifetime(&name));
        let ty = ty.with_lifetime(&name);
        if *is_indirect { quote!(&#outer #ty) } else { quote!(#ty) }
    }

    /// The lifetimes of a routine, and its `where` clause. `held` has the holders of each field that it is given.
    fn generics(self, routine: &Routine, held: &[Vec<Holder>]) -> Option<(TokenStream, TokenStream)> {
        let of_stores = routine.stores.iter().filter_map(|store| match *store {
            SlotId::Work(id) => Some(Holder::Loop(id)),
            SlotId::Collection(id, _) => Some(Holder::Gather(id)),
            _ => None,
        });
        let holders = of_stores.filter(|it| self.checked.holds.holders.contains_key(it)).chain(held.concat());
        let sets: BTreeSet<Vec<Holder>> =
            holders.map(|it| vec![it]).chain(held.iter().filter(|it| it.len() > 1).cloned()).collect();
        let names: Vec<_> = sets.iter().map(|set| lifetimes::lifetime(&lifetime_of(set))).collect();
        let bounds = sets.iter().map(|set| {
            let each = set.iter().map(|it| lifetimes::lifetime(&it.lifetime()));
            (set.len() > 1).then(|| quote!(: #(#each)+*))
        });
        (!sets.is_empty()).then(|| (quote!(<#(#names #bounds),*>), quote!(where Self: #(#names)+*)))
    }

    /// Copies the references to the nodes and to the params that `steps` use, since a splay's closure borrows `self`.
    pub fn bind_shared(self, steps: &[Step]) -> TokenStream {
        let nodes = calls_nodes(self.graph, steps).then(|| quote!(let @nodes = self.nodes;));
        let mut params = BTreeSet::new();
        note_params(self.graph, steps, &mut params);
        let names = params.into_iter().map(|id| &self.slots[SlotId::State(id)].name);
        quote!(#nodes #(let #names = self.#names;)*)
    }

    fn routine(self, id: RoutineId) -> TokenStream {
        let (name, routine) = (&self.names.routines[id], &self.plan.routines[id]);
        let (given, steps) = match self.ahead(id) {
            Some(ahead) => (&[ahead.output][..], &routine.body[2..]),
            None => (&routine.parameters[..], &routine.body[..]),
        };
        let holders =
            |&id: &VariableId| self.checked.holds.of(routine.vertex, &self.plan.variables[id].field).collect();
        let of_operands = routine.stores.iter().flat_map(|&store| self.holders_of_operand(store));
        let held: Vec<Vec<Holder>> = given.iter().map(holders).chain(of_operands).collect();
        let (generics, bounds) = self.generics(routine, &held).unzip();
        let fields = given.iter().zip(&held).map(|(&id, holders)| {
            let (binding, ty) = (self.binding(id), self.parameter_type(id, holders));
            quote!(#binding: #ty)
        });
        let takes_block = self.takes_block(routine);
        // What a piece lends lasts as long as its batch.
        let piece =
            self.graph.function(routine.vertex).filter(|_| takes_block && matches!(self.place, Some(Place::Stage(_))));
        let piece = piece.and_then(|it| it.state_ids().next()).map(SlotId::State);
        let store = |&id| self.references([id], &if piece == Some(id) { quote!('batch) } else { quote!() });
        let most = takes_block.then(|| quote!(@most: u64));
        let (fields, lend) =
            if let Role::Resumes(wait) = routine.role { self.resumption(wait) } else { (fields.collect(), quote!()) };
        let parameters = most.into_iter().chain(fields).chain(routine.stores.iter().flat_map(store));
        let (body, returned) = match &routine.role {
            _ if takes_block => (self.block_loop_of_source(routine), Some(quote!(-> u64))),
            Role::Fires | Role::Continues | Role::Receives(_) | Role::Leaves(_) | Role::Resumes(_) => {
                (self.block(steps, Context::TOP), None)
            }
            Role::Wakes(fire) => (self.wake(routine.vertex, *fire), Some(quote!(-> bool))),
            Role::Round(_, members) => (self.round(members), None),
        };
        let inline = match routine.role {
            _ if self.vectors.wide == Some(id) => Some(quote!(#[inline(always)])),
            Role::Fires | Role::Wakes(_) | Role::Receives(_) | Role::Leaves(_) | Role::Resumes(_) => {
                Some(quote!(#[inline]))
            }
            Role::Continues | Role::Round(..) => None,
        };
        let nodes = self.bind_shared(steps);
        // A splay's closure must not borrow `self` for the instruments.
        let meter = self.measured(quote!(#[allow(unused_variables)] let @meter = self.meter;));
        let check =
            self.ahead(id).filter(|_| self.skips_firing(routine.vertex)).map(|_| self.leave_when_halted(Context::TOP));
        quote!(#inline fn #name #generics(&mut self #(, #parameters)*) #returned #bounds { #nodes #meter #lend #check #body })
    }
}

fn calls_nodes(graph: &Graph, steps: &[Step]) -> bool {
    let asks = |arm: &Arm| arm.tests.iter().flatten().any(|operand| matches!(operand, Tested::Condition(..)));
    let calls = |step: &Step| match step {
        Step::Fire(fire) if !graph.awaits(fire.vertex) => {
            graph[fire.vertex].retry.as_ref().is_some_and(|retry| retry.test.is_some())
                || graph.function(fire.vertex).is_some_and(|it| it.has_method() || it.descriptor.claims.is_some())
        }
        Step::Choose { arms, .. } => arms.iter().any(asks),
        _ => false,
    };
    steps.iter().any(|step| calls(step) || step.bodies().into_iter().any(|body| calls_nodes(graph, body)))
}

fn note_params(graph: &Graph, steps: &[Step], params: &mut BTreeSet<StateId>) {
    for step in steps {
        if let Step::Fire(fire) = step
            && !graph.awaits(fire.vertex)
        {
            params.extend(graph.params(fire.vertex));
        }
        step.bodies().into_iter().for_each(|body| note_params(graph, body, params));
    }
}
