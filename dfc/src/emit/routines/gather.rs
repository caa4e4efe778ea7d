//! Gathers, and the splay of a V array.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::plan::{Argument, GatheredField, SlotId, Step, fixed_size};
use crate::prelude::*;
use crate::types::{Access, Ty};

/// Where one input of a gather is collected.
struct Collection<'a> {
    place: TokenStream,
    item: &'a Ty,
    /// Whether it is a V array.
    is_fixed: bool,
    /// The slot that has its memory between events. That is `place`, unless the items borrow.
    allocation: Option<TokenStream>,
}

impl<'a> Emitter<'a> {
    fn collections(self, id: GatherId) -> impl Iterator<Item = Collection<'a>> {
        let gather = &self.graph.gathers[id];
        let inputs = self.graph.gathered_inputs(gather.node).enumerate();
        inputs.map(move |(index, (input, item))| {
            let [local, kept] = [SlotId::Collection, SlotId::Gathered]
                .map(|slot| Some(slot(id, index)).filter(|&it| self.slots.has(it)).map(|it| self.slot(it)));
            let place = local.or(kept.clone()).unwrap_or_default();
            Collection { place, item, is_fixed: fixed_size(gather.bound, &input.ty).is_some(), allocation: kept }
        })
    }

    pub fn unpack(self, array: Argument, item: VariableId, body: &[Step], context: Context<'_>) -> TokenStream {
        let (name, label) = (&self.names.variables[array.variable], context.label("items", true));
        let items = match array.access {
            Access::Value => quote!(#name),
            _ if self.plan.variables[item].is_indirect => quote!(#name.iter()),
            _ => quote!(#name.iter().copied()),
        };
        let (item, check) = (self.binding(item), self.break_if_halted(body));
        let body = self.block(body, context.under(&label));
        let label = label.declaration();
        quote!(#label for #item in #items { #check #body })
    }

    pub fn clear(self, id: GatherId) -> TokenStream {
        let clear = |Collection { place, item, allocation, .. }| match allocation {
            _ if !item.borrows => quote!(#place.clear();),
            Some(allocation) => quote!(let #place = &mut #allocation.take().recycle();),
            None => quote!(let #place = &mut @VArray::new();),
        };
        self.collections(id).map(clear).collect()
    }

    pub fn collect(self, id: GatherId, values: &[Argument]) -> TokenStream {
        let pushes =
            self.collections(id).zip(values).map(|(Collection { place: name, item, is_fixed, .. }, &value)| {
                let method = if is_fixed { quote!(push_within_bound) } else { quote!(collect) };
                let value = self.argument(value, item);
                quote!(#name.#method(#value);)
            });
        pushes.collect()
    }

    pub fn gathered(self, id: GatherId, fields: &[GatheredField], body: &[Step], context: Context<'_>) -> TokenStream {
        let (mut takes, mut keeps) = (TokenStream::new(), TokenStream::new());
        let collections = self.collections(id).zip(fields);
        for (Collection { place: name, item, is_fixed, allocation }, &(whole, slice)) in collections {
            let (binding, local) = (self.binding(whole), &self.names.variables[whole]);
            takes.extend(match (is_fixed, slice) {
                (false, None) => quote!(let #binding = #name.take().into_vec();),
                _ => quote!(let #binding = #name.take();),
            });
            takes.extend(slice.map(|slice| self.binding(slice)).map(|slice| quote!(let #slice = #local.as_slice();)));
            let recycle = item.borrows.then(|| quote!(.recycle()));
            keeps.extend((!is_fixed && slice.is_some()).then(|| quote!(#allocation.keep(#local #recycle);)));
        }
        let label = context.label("gathered", false);
        let body = self.block(body, context.under(&label));
        let code = match label.declaration() {
            None if keeps.is_empty() => quote!(#takes #body),
            label => quote!(#takes #label { #body } #keeps),
        };
        let splay = self.graph.gathers[id].splay;
        if !self.graph.is_source(splay) {
            return quote!({ #code });
        }
        // A source that says that it has ended has not fired, unless it pushed something first.
        let (source, first) = (self.slot(SlotId::Source(splay)), self.collections(id).next().map(|it| it.place));
        quote!(if #source.is_live() || !#first.as_slice().is_empty() { #code })
    }
}
