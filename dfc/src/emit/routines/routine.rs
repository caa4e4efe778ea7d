//! A routine as a method.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::emit::names::BATCH;
use crate::ids::{RoutineId, VariableId};
use crate::ir::Graph;
use crate::plan::{Arm, Role, Step, Tested};

impl Emitter<'_> {
    /// Those of this place, in the graph's order.
    pub fn routines(self) -> TokenStream {
        let all = &self.plan.routines;
        let mut order: Vec<RoutineId> = all.indices().filter(|&id| all[id].place == self.place).collect();
        order.sort_by_key(|&id| self.graph.position(all[id].vertex));
        order.into_iter().map(|id| self.routine(id)).collect()
    }

    /// The type of a parameter. What lasts as long as the batch says so, in case it goes on to a later stage.
    fn parameter_type(self, id: VariableId) -> TokenStream {
        let (variable, lasts) = (&self.plan.variables[id], self.plan.lasts(id));
        let (ty, lifetime) =
            (variable.ty.with_lifetime(if lasts { BATCH } else { "_" }), lasts.then(|| quote!('batch)));
        if variable.is_indirect { quote!(&#lifetime #ty) } else { quote!(#ty) }
    }

    fn routine(self, id: RoutineId) -> TokenStream {
        let (name, routine) = (&self.names.routines[id], &self.plan.routines[id]);
        let (given, steps) = match self.ahead(id) {
            Some(ahead) => (&[ahead.output][..], &routine.body[2..]),
            None => (&routine.parameters[..], &routine.body[..]),
        };
        let fields = given.iter().map(|&id| {
            let (binding, ty) = (self.binding(id), self.parameter_type(id));
            quote!(#binding: #ty)
        });
        let parameters = fields.chain(self.references(routine.stores.clone(), &quote!()));
        let (body, returned) = match &routine.role {
            Role::Fires | Role::Continues | Role::Receives(_) => (self.block(steps, Context::TOP), None),
            Role::Wakes(fire) => (self.wake(routine.vertex, *fire), Some(quote!(-> bool))),
            Role::Round(_, members) => (self.round(members), None),
        };
        let inline = match routine.role {
            _ if self.vectors.wide == Some(id) => Some(quote!(#[inline(always)])),
            Role::Fires | Role::Wakes(_) | Role::Receives(_) => Some(quote!(#[inline])),
            Role::Continues | Role::Round(..) => None,
        };
        let nodes = calls_nodes(self.graph, steps).then(|| quote!(let @nodes = self.nodes;));
        // A splay's closure must not borrow `self` for the instruments.
        let meter = self.measured(quote!(#[allow(unused_variables)] let @meter = self.meter;));
        let check =
            self.ahead(id).filter(|_| self.skips_firing(routine.vertex)).map(|_| self.leave_when_halted(Context::TOP));
        quote!(#inline fn #name(&mut self #(, #parameters)*) #returned { #nodes #meter #check #body })
    }
}

fn calls_nodes(graph: &Graph, steps: &[Step]) -> bool {
    let asks = |arm: &Arm| arm.tests.iter().flatten().any(|operand| matches!(operand, Tested::Condition(..)));
    let calls = |step: &Step| match step {
        Step::Fire(fire) => !graph.is_builtin(fire.vertex),
        Step::Choose { arms, .. } => arms.iter().any(asks),
        _ => false,
    };
    steps.iter().any(|step| calls(step) || step.bodies().into_iter().any(|body| calls_nodes(graph, body)))
}
