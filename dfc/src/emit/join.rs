//! Joins whose operands all come from one event.

use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use super::names::{NONE, OPTION, SOME};
use super::steps::{Context, End, or_unit};
use crate::ir::VertexId;
use crate::plan::{Argument, Step, Store, VariableId};
use crate::types::lifetimes;

impl Emitter<'_> {
    pub fn can_skip(self, join: VertexId) -> bool {
        self.graph.forked_join(join).is_some_and(|(_, fork)| fork.can_skip)
    }

    pub fn slot_type(self, slot: Store) -> TokenStream {
        let types = self.plan.slots[&slot].iter().map(|waiting| {
            let ty = lifetimes::erase(&waiting.ty.syntax);
            if waiting.is_indirect { quote!(&#ty) } else { quote!(#ty) }
        });
        let (option, types) = (self.names.item(OPTION), or_unit(types));
        quote!(#option<#types>)
    }

    pub fn fork(self, join: VertexId) -> TokenStream {
        let slots = self.plan.slots_of(join).map(|(&slot, _)| {
            let (name, ty, none) = (self.store(slot), self.slot_type(slot), self.names.item(NONE));
            quote!(let #name: &mut #ty = &mut #none;)
        });
        slots.chain(self.count(join, &quote!(open))).collect()
    }

    pub fn wait(self, slot: Store, values: &[Argument]) -> TokenStream {
        let Store::Slot(join, _) = slot else { unreachable!("operands wait in slots") };
        let values = or_unit(
            values.iter().zip(&self.plan.slots[&slot]).map(|(&value, waiting)| self.argument(value, &waiting.ty)),
        );
        let (name, some, count) = (self.store(slot), self.names.item(SOME), self.count(join, &quote!(wait)));
        quote!(*#name = #some(#values); #count)
    }

    pub fn meet(
        self,
        join: VertexId,
        others: &[(Store, Vec<VariableId>)],
        otherwise: &[Step],
        context: Context<'_>,
    ) -> TokenStream {
        let some = self.names.item(SOME);
        let each = |item: &dyn Fn(VariableId) -> TokenStream| -> Vec<TokenStream> {
            others.iter().map(|(_, variables)| or_unit(variables.iter().map(|&variable| item(variable)))).collect()
        };
        let present = |patterns: &[TokenStream]| or_unit(patterns.iter().map(|pattern| quote!(#some(#pattern))));
        let slots = || others.iter().map(|&(slot, _)| self.store(slot));
        let (bindings, taken) =
            (each(&|variable| self.binding(variable)), or_unit(slots().map(|slot| quote!(#slot.take()))));
        let (leave, fire) = (self.block(otherwise, context.with_end(End::Leaves)), self.count(join, &quote!(fire)));
        if otherwise.is_empty() {
            let (pattern, count) = (present(&bindings), self.count(join, &quote!(wait)));
            return quote!(let #pattern = #taken else { #count #leave }; #fire);
        }
        let names = each(&|variable| quote::ToTokens::to_token_stream(&self.names.variables[variable]));
        let (pattern, rest, places) =
            (present(&names), self.names.own("outcome"), or_unit(slots().map(|slot| quote!(*#slot))));
        let (bindings, names) = (or_unit(bindings.into_iter()), or_unit(names.into_iter()));
        quote! {
            let #bindings = match #taken { #pattern => #names, #rest => { #places = #rest; #leave } };
            #fire
        }
    }

    /// Tells the join's counter, if it can drop anything.
    fn count(self, join: VertexId, method: &TokenStream) -> Option<TokenStream> {
        self.can_skip(join).then(|| self.names.of(join, "join")).map(|counter| quote!(self.memory.#counter.#method();))
    }
}
