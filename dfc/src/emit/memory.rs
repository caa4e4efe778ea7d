//! The private struct that holds a flow's counters and buffers.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Emitter, interface};
use crate::graph::{FAILURE, VertexId};
use crate::parse::ast::EntryKind;
use crate::rust::identifier;

/// One field of the struct.
struct Slot {
    name: Ident,
    ty: TokenStream,
    initial: TokenStream,
}

impl Emitter<'_> {
    pub(super) fn memory(self) -> TokenStream {
        let built = |name, path, arguments: Option<TokenStream>| {
            let ty = self.names.item(path);
            Slot { name, ty: quote!(#ty #arguments), initial: quote!(#ty::new()) }
        };
        let sources = self.graph.entries_of(EntryKind::Source);
        let sources =
            sources.map(|source| built(self.names.of(source, "source"), "dfc_runtime::internal::Source", None));
        let buffers = self.plan.buffers.iter().filter_map(|&splay| {
            let item = interface::output_type(self.graph.function(splay)?, &str::to_owned);
            Some(built(self.names.of(splay, "outputs"), "dfc_runtime::internal::Buffer", Some(quote!(<#item>))))
        });
        let counters = self.counters().map(|(_, name, _)| Slot { name, ty: quote!(u64), initial: quote!(0) });
        let slots: Vec<Slot> = sources.chain(buffers).chain(counters).collect();
        let fields = slots.iter().map(|Slot { name, ty, .. }| quote!(#name: #ty));
        let initial = slots.iter().map(|Slot { name, initial, .. }| quote!(#name: #initial));

        let (count, kinds) = (self.names.item("dfc_runtime::Count"), self.names.item("dfc_runtime::CountKind"));
        let counts = self.counters().map(|(vertex, name, kind)| {
            let (node, kind) = (&*self.graph[vertex].name.text, identifier(kind));
            quote!(#count::new(#node, #kinds::#kind, self.#name))
        });
        let (memory, length) = (&self.names.memory, self.count_of_counts());
        quote! {
            struct #memory { #(#fields),* }

            impl #memory {
                const fn new() -> Self {
                    Self { #(#initial),* }
                }

                fn counts(&self) -> [#count; #length] {
                    [#(#counts),*]
                }
            }
        }
    }

    pub(super) fn count_of_counts(self) -> proc_macro2::Literal {
        proc_macro2::Literal::usize_unsuffixed(self.counters().count())
    }

    /// Each counter's vertex, field and `CountKind`.
    fn counters(self) -> impl Iterator<Item = (VertexId, Ident, &'static str)> {
        let graph = self.graph;
        graph.live().iter().filter_map(move |&vertex| {
            let exits = &graph[vertex].exits;
            if graph.function(vertex).is_some_and(|function| function.error.is_some()) {
                let kind = if exits[FAILURE].written.is_some() { "Handled" } else { "Unhandled" };
                return Some((vertex, self.names.of(vertex, "failures"), kind));
            }
            (0..exits.len())
                .any(|exit| graph.drops(vertex, exit))
                .then(|| (vertex, self.names.of(vertex, "dropped"), "Dropped"))
        })
    }
}
