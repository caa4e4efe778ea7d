//! What an aggregate's queue implements so that the runtime can hold it by key, let its entries wait, and merge it.

use super::{Aggregate, Part, PartKind};
use crate::ops::parameters::{Parameters, key_form};
use crate::prelude::*;

impl Aggregate {
    /// The functions that have an argument.
    fn fed_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| !matches!(part.kind, PartKind::Count))
    }

    /// The arguments of all its functions for one event.
    pub(super) fn entry(&self, seen: &Parameters<'_>) -> TokenStream {
        let inputs = self.fed_parts().map(|part| part.input(seen));
        quote!((#(#inputs,)*))
    }

    /// The statements that give each function its `input`. Every sum is checked before anything changes, so that a failed
    /// event leaves no trace.
    pub(super) fn additions(&self, input: &dyn Fn(&Part) -> TokenStream) -> TokenStream {
        let (sums, others): (Vec<&Part>, Vec<&Part>) = self.parts.iter().partition(|part| part.can_overflow());
        let (names, inputs): (Vec<_>, Vec<_>) = sums.iter().map(|part| (identifier(&part.name), input(part))).unzip();
        let addends: Vec<Ident> = (1..=sums.len()).map(|number| format_ident!("addend_{number}")).collect();
        let others = others.into_iter().map(|part| {
            let (name, input) = (identifier(&part.name), input(part));
            if let PartKind::Count = part.kind { quote!(self.#name.add();) } else { quote!(self.#name.add(&#input);) }
        });
        quote! {
            #(let @#addends = #inputs; self.#names.check(@#addends)?;)*
            #(self.#names.add(&@#addends);)*
            #(#others)*
        }
    }

    pub(super) fn by_key(&self) -> TokenStream {
        let (queue, form) = (self.queue_type(), key_form(&self.key));
        let types = self.fed_parts().filter(|_| self.defers()).map(|part| self.part_type(part));
        let defer = self.defers().then(|| self.defer());
        quote! {
            impl @ByKey for #queue {
                type Form = #form;
                type Entry = (#(<#types as ::dfc_runtime::Aggregate>::Input,)*);
            }

            #defer
        }
    }

    fn defer(&self) -> TokenStream {
        let input = |part: &Part| {
            let index = self.fed_parts().position(|it| it.name == part.name).map(syn::Index::from);
            quote!(@entry.#index)
        };
        let sums = || self.parts.iter().filter(|part| part.can_overflow());
        let (types, names): (Vec<_>, Vec<_>) = sums().map(|it| (self.part_type(it), identifier(&it.name))).unzip();
        // A constant bound costs nothing for each entry.
        let addends = sums().map(|part| match (&part.kind, self.part_type(part), input(part)) {
            (PartKind::Sum { is_narrow: true, .. }, ..) => quote!(1 << 32),
            (_, ty, input) => quote!(<#ty>::magnitude(#input)),
        });
        let (queue, additions) = (self.queue_type(), self.additions(&input));
        quote! {
            #[allow(unused_variables)]
            impl @Defer for #queue {
                #[inline]
                fn largest_addend(@entry: &Self::Entry) -> u64 { 0_u64 #(.max(#addends))* }

                #[inline]
                fn largest_sum(&self) -> u64 { 0_u64 #(.max(<#types>::magnitude(self.#names.value())))* }

                #[inline]
                fn enter(&mut self, @entry: Self::Entry) -> @Result<(), @Overflow> { #additions @Ok(()) }
            }
        }
    }

    pub(super) fn combine(&self) -> TokenStream {
        let sums = self.parts.iter().filter(|part| part.can_overflow()).map(|part| identifier(&part.name));
        let (queue, parts) = (self.queue_type(), self.parts.iter().map(|part| identifier(&part.name)));
        quote! {
            #[allow(unused_variables)]
            impl @Combine for #queue {
                fn has_room_for(&self, @later: &Self) -> bool { true #(&& self.#sums.check(@later.#sums.value()).is_ok())* }

                #[inline]
                fn absorb(&mut self, @later: &Self) { #(self.#parts.merge(&@later.#parts);)* }
            }
        }
    }
}

impl Part {
    /// Its argument, or a tuple of several.
    pub fn input(&self, seen: &Parameters<'_>) -> TokenStream {
        or_unit(self.arguments.iter().map(|argument| seen.fill(argument)))
    }
}
