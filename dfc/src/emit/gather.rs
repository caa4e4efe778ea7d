//! Gathers, and the splay of a V array.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::memory::{Keeping, Member};
use super::queue::number;
use super::steps::Context;
use crate::ir::Function;
use crate::place::Unit;
use crate::plan::{Argument, Step, VariableId, fixed_size};
use crate::types::{Access, Ty};

/// Where one input of a gather is collected.
struct Collection<'a> {
    name: Ident,
    item: &'a Ty,
    /// Set if it is a V array.
    size: Option<u64>,
}

impl<'a> Emitter<'a> {
    fn collections(self, id: usize) -> impl Iterator<Item = Collection<'a>> {
        let gather = &self.graph.gathers[id];
        let inputs = self.graph.function(gather.node).into_iter().flat_map(Function::gathers).zip(1..);
        inputs.map(move |((input, item), number)| Collection {
            name: self.names.of(gather.node, &format!("gathered_{number}")),
            item,
            size: fixed_size(gather, input),
        })
    }

    pub fn gather_members(self, id: usize) -> impl Iterator<Item = Member> {
        self.collections(id).map(move |Collection { name, item, size }| {
            let path = if size.is_some() { "dfc_runtime::VArray" } else { "dfc_runtime::internal::Buffer" };
            let (item, size) = (&item.syntax, size.map(number).into_iter());
            Member::new(
                name,
                &self.names.item(path),
                Some(quote!(#item #(, #size)*)),
                Unit::Vertex(self.graph.gathers[id].collect),
                Keeping::BetweenItems,
            )
        })
    }

    pub fn unpack(self, array: Argument, item: VariableId, body: &[Step], context: Context<'_>) -> TokenStream {
        let (name, label) = (&self.names.variables[array.variable], context.label("items", true));
        let items = match array.access {
            Access::Value => quote!(#name),
            _ if self.plan.variables[item].is_indirect => quote!(#name.iter()),
            _ => quote!(#name.iter().copied()),
        };
        let (item, check, body) =
            (self.binding(item), self.break_if_halted(body), self.block(body, context.under(&label)));
        let label = label.declaration();
        quote!(#label for #item in #items { #check #body })
    }

    pub fn clear(self, id: usize) -> TokenStream {
        let names = self.collections(id).map(|collection| collection.name);
        quote!(#(self.memory.#names.clear();)*)
    }

    pub fn collect(self, id: usize, values: &[Argument]) -> TokenStream {
        let pushes = self.collections(id).zip(values).map(|(Collection { name, item, size }, &value)| {
            let (method, value) =
                (if size.is_some() { quote!(push_within_bound) } else { quote!(collect) }, self.argument(value, item));
            quote!(self.memory.#name.#method(#value);)
        });
        pushes.collect()
    }

    pub fn gathered(
        self,
        id: usize,
        fields: &[(VariableId, Option<VariableId>)],
        body: &[Step],
        context: Context<'_>,
    ) -> TokenStream {
        let (mut takes, mut keeps) = (TokenStream::new(), TokenStream::new());
        for (Collection { name, size, .. }, &(whole, slice)) in self.collections(id).zip(fields) {
            let (binding, local) = (self.binding(whole), &self.names.variables[whole]);
            takes.extend(match (size, slice) {
                (None, None) => quote!(let #binding = self.memory.#name.take().into_vec();),
                _ => quote!(let #binding = self.memory.#name.take();),
            });
            takes.extend(slice.map(|slice| self.binding(slice)).map(|slice| quote!(let #slice = #local.as_slice();)));
            keeps.extend((size.is_none() && slice.is_some()).then(|| quote!(self.memory.#name.keep(#local);)));
        }
        let label = context.label("gathered", false);
        let body = self.block(body, context.under(&label));
        let code = match label.declaration() {
            None if keeps.is_empty() => quote!(#takes #body),
            label => quote!(#takes #label { #body } #keeps),
        };
        let splay = self.graph.gathers[id].splay;
        if !self.graph.function(splay).is_some_and(Function::is_source) {
            return quote!({ #code });
        }
        // A source that says that it has ended has not fired, unless it pushed something first.
        let (source, first) =
            (self.names.of(splay, "source"), self.collections(id).next().map(|collection| collection.name));
        quote!(if self.memory.#source.is_live() || !self.memory.#first.as_slice().is_empty() { #code })
    }
}
