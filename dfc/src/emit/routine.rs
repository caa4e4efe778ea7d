//! The struct that events pass through, and its routines.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::block::Context;
use crate::parse::ast::EntryKind;
use crate::plan::{Arm, Operand, Routine, Step, Store};
use crate::resolve::lifetimes;

impl Emitter<'_> {
    pub(super) fn events(self) -> TokenStream {
        let super::Names { app, events, lent, memory, .. } = self.names;
        let [flag, progress] =
            ["dfc_runtime::internal::StopFlag", "dfc_runtime::internal::Progress"].map(|path| self.names.item(path));
        let field = |&store: &Store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &'flow mut #ty)
        };
        let (states, apart) = if self.plan.lent.is_empty() {
            (vec![quote!(state: &'flow mut State)], None)
        } else {
            let apart = self.plan.lent.iter().map(field);
            let apart = quote! {
                /// What stays borrowed while other routines run.
                struct #lent<'flow> { #(#apart),* }
            };
            (self.names.stores.keys().filter(|store| !self.plan.lent.contains(store)).map(field).collect(), Some(apart))
        };
        let mut order: Vec<usize> = (0..self.plan.routines.len()).collect();
        order.sort_by_key(|&id| self.graph.position(self.plan.routines[id].vertex));
        let routines = order.into_iter().map(|id| self.routine(&self.names.routines[id], &self.plan.routines[id]));
        let period = self.period();
        quote! {
            /// The flow while events pass through it.
            struct #events<'flow, #app> {
                nodes: &'flow #app,
                stop: #flag<'flow>,
                progress: &'flow mut #progress,
                memory: &'flow mut #memory,
                #(#states),*
            }

            #apart

            impl<#app: Nodes> #events<'_, #app> {
                #period
                #(#routines)*
            }
        }
    }

    fn period(self) -> TokenStream {
        let sources = || self.entry_routines(EntryKind::Source);
        let stores: BTreeSet<Store> = sources().flat_map(|(_, routine)| routine.stores.iter().copied()).collect();
        let parameters = self.store_parameters(&stores);
        let memories: Vec<Ident> = sources().map(|(_, routine)| self.names.of(routine.vertex, "source")).collect();
        let turns = sources().zip(&memories).map(|((id, routine), source)| {
            let (callee, stores) =
                (&self.names.routines[id], routine.stores.iter().map(|store| &self.names.stores[store]));
            quote! {
                if self.stop.is_set() {
                    return false;
                }
                if self.memory.#source.is_live() {
                    self.#callee(#(#stores),*);
                }
            }
        });
        let any_live = match memories.as_slice() {
            [] => quote!(false),
            [only] => quote!(self.memory.#only.is_live()),
            all => quote!([#(self.memory.#all.is_live()),*].contains(&true)),
        };
        quote! {
            /// Gives each source a turn, and says whether any is left.
            #[inline]
            fn period(&mut self #(, #parameters)*) -> bool {
                #(#turns)*
                #any_live
            }
        }
    }

    fn routine(self, name: &Ident, routine: &Routine) -> TokenStream {
        let fields = routine.parameters.iter().map(|&id| {
            let variable = &self.plan.variables[id];
            let (binding, ty) = (self.binding(id), lifetimes::erase(&variable.ty.syntax));
            if variable.is_indirect { quote!(#binding: &#ty) } else { quote!(#binding: #ty) }
        });
        let parameters = fields.chain(self.store_parameters(&routine.stores));
        let body = self.block(&routine.body, Context::TOP);
        let inline = (!routine.is_continuation).then(|| quote!(#[inline]));
        let nodes =
            calls_nodes(&routine.body).then(|| self.names.own("nodes")).map(|nodes| quote!(let #nodes = self.nodes;));
        quote!(#inline fn #name(&mut self #(, #parameters)*) { #nodes #body })
    }

    fn store_parameters(self, stores: &BTreeSet<Store>) -> Vec<TokenStream> {
        let parameter = |&store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &mut #ty)
        };
        stores.iter().map(parameter).collect()
    }

    fn store_type(self, store: Store) -> TokenStream {
        let Store::State(state) = store;
        let ty = &self.graph.program.states[state].ty.syntax;
        quote!(#ty)
    }

    /// A `&mut` to a store.
    pub(super) fn store(self, store: Store) -> TokenStream {
        let name = &self.names.stores[&store];
        let Store::State(state) = store;
        if self.plan.lent.contains(&store) {
            quote!(#name)
        } else if self.plan.lent.is_empty() {
            let field = crate::rust::identifier(&self.graph.program.states[state].name.text);
            quote!(&mut self.state.#field)
        } else {
            quote!(self.#name)
        }
    }
}

fn calls_nodes(steps: &[Step]) -> bool {
    let asks = |arm: &Arm| arm.tests.iter().flatten().any(|operand| matches!(operand, Operand::Condition(..)));
    steps.iter().any(|step| match step {
        Step::Fire(_) => true,
        Step::Choose { arms, .. } => arms.iter().any(|arm| asks(arm) || calls_nodes(&arm.body)),
        Step::Branch(body) | Step::Merge { body, .. } => calls_nodes(body),
        _ => false,
    })
}
