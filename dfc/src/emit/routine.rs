//! The struct that events pass through, and its routines.

use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use super::names::Names;
use super::steps::Context;
use crate::ir::Graph;
use crate::plan::{Arm, Operand, Role, RoutineId, Step};

impl Emitter<'_> {
    pub fn events(self) -> TokenStream {
        let Names { app, events, memory, .. } = self.names;
        let [flag, progress] =
            ["dfc_runtime::internal::StopFlag", "dfc_runtime::internal::Progress"].map(|path| self.names.item(path));
        let (states, apart) = self.borrowed_parts();
        let (routines, meter) = (self.routines(), self.instruments_type().into_iter());
        let (period, work) = (self.period(), self.work_enums());
        let blocks = self.vectors.blocks.as_ref().map(|blocks| self.run_blocks(blocks));
        quote! {
            /// The flow while events pass through it.
            struct #events<'flow, #app> {
                nodes: &'flow #app,
                #(meter: &'flow #meter,)*
                stop: #flag<'flow>,
                progress: &'flow mut #progress,
                memory: &'flow mut #memory,
                #(#states),*
            }

            #apart
            #work

            impl<#app: Nodes> #events<'_, #app> {
                #period
                #blocks
                #routines
            }
        }
    }

    /// Those of this place, in the graph's order.
    pub fn routines(self) -> TokenStream {
        let all = &self.plan.routines;
        let mut order: Vec<usize> = (0..all.len()).filter(|&id| all[id].place == self.place).collect();
        order.sort_by_key(|&id| self.graph.position(all[id].vertex));
        order.into_iter().map(|id| self.routine(id)).collect()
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
        let parameters = fields.chain(self.store_parameters(&routine.stores));
        let (body, returned) = match &routine.role {
            Role::Fires | Role::Continues | Role::Receives(_) => (self.block(steps, Context::TOP), None),
            Role::Wakes(fire) => (self.wake(routine.vertex, *fire), Some(quote!(-> bool))),
            Role::Round(_, members) => (self.round(members), None),
        };
        let inline = match routine.role {
            _ if self.place.is_none() && self.vectors.wide == Some(id) => Some(quote!(#[inline(always)])),
            Role::Fires | Role::Wakes(_) | Role::Receives(_) => Some(quote!(#[inline])),
            Role::Continues | Role::Round(..) => None,
        };
        let nodes = calls_nodes(self.graph, steps)
            .then(|| self.names.own("nodes"))
            .map(|nodes| quote!(let #nodes = self.nodes;));
        let meter = self.bind_meter();
        let check =
            self.ahead(id).filter(|_| self.skips_firing(routine.vertex)).map(|_| self.leave_when_halted(Context::TOP));
        quote!(#inline fn #name(&mut self #(, #parameters)*) #returned { #nodes #meter #check #body })
    }
}

fn calls_nodes(graph: &Graph, steps: &[Step]) -> bool {
    let asks = |arm: &Arm| arm.tests.iter().flatten().any(|operand| matches!(operand, Operand::Condition(..)));
    let calls = |step: &Step| match step {
        Step::Fire(fire) => graph.builtin(fire.vertex).is_none(),
        Step::Choose { arms, .. } => arms.iter().any(asks),
        _ => false,
    };
    steps.iter().any(|step| calls(step) || step.bodies().into_iter().any(|body| calls_nodes(graph, body)))
}
