//! The private structs that hold a flow's queues, buffers and counters.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Emitter, interface};
use crate::graph::{FAILURE, VertexId};
use crate::parse::ast::EntryKind;
use crate::plan::Store;
use crate::rust::identifier;

/// One field of such a struct.
pub struct Member {
    name: Ident,
    ty: TokenStream,
    initial: TokenStream,
}

impl Member {
    /// A field of type `base` or `base<arguments>`, which has a `const fn new`.
    pub fn new(name: Ident, base: &TokenStream, arguments: Option<TokenStream>) -> Self {
        let arguments = arguments.map(|arguments| quote!(<#arguments>));
        Self { name, ty: quote!(#base #arguments), initial: quote!(#base::new()) }
    }

    pub fn ty(self) -> TokenStream {
        self.ty
    }
}

impl Emitter<'_> {
    pub(super) fn memory(self) -> TokenStream {
        let (graph, names) = (self.graph, self.names);
        let member = |vertex, what, path, arguments| Member::new(names.of(vertex, what), &names.item(path), arguments);
        let sources = graph
            .entries_of(EntryKind::Source)
            .map(|source| member(source, "source", "dfc_runtime::internal::Source", None));
        let (lent, queues): (Vec<usize>, Vec<usize>) =
            (0..self.checked.queues.all.len()).partition(|&id| self.plan.lent.contains(&Store::Queue(id)));
        let stamps = (0..self.checked.queues.all.len()).flat_map(|id| self.stamp_members(id));
        let buffers = self.plan.buffers.iter().filter_map(|&splay| {
            let item = interface::output_type(graph.function(splay)?, &str::to_owned);
            Some(member(splay, "outputs", "dfc_runtime::internal::Buffer", Some(item)))
        });
        let gathers = (0..graph.gathers.len()).flat_map(|id| self.gather_members(id));
        let worklists =
            (0..graph.loops.len()).filter(|&id| graph.loops[id].has_worklist).map(|id| self.worklist_member(id));
        let joins = graph
            .joins
            .keys()
            .filter(|&&join| self.can_skip(join))
            .map(|&join| member(join, "join", "dfc_runtime::internal::Join", None));
        let counters = graph.live().iter().filter_map(|&vertex| self.counter(vertex));
        let counters = counters.map(|(name, _)| Member { name, ty: quote!(u64), initial: quote!(0) });

        let queues = queues.into_iter().map(|id| self.queue_member(id));
        let members = sources
            .chain(queues)
            .chain(stamps)
            .chain(buffers)
            .chain(gathers)
            .chain(worklists)
            .chain(joins)
            .chain(counters);
        let memory = definition(&names.memory, &members.collect::<Vec<_>>());
        let windows = self
            .windows_type()
            .map(|name| definition(name, &lent.iter().map(|&id| self.queue_member(id)).collect::<Vec<_>>()));
        quote!(#memory #windows)
    }

    /// Each line of the `Report`, as a method of `Flow` makes it.
    pub(super) fn counts(self) -> Vec<TokenStream> {
        let (count, kinds) = (self.names.item("dfc_runtime::Count"), self.names.item("dfc_runtime::CountKind"));
        let mut counts = Vec::new();
        for &vertex in self.graph.live() {
            let counter = self.counter(vertex).map(|(name, kind)| (kind, quote!(self.memory.#name)));
            let skipped = self
                .can_skip(vertex)
                .then(|| self.names.of(vertex, "join"))
                .map(|name| ("Dropped", quote!(self.memory.#name.dropped())));
            let queues = self.checked.queues.of(vertex).map(|id| self.place_in_flow(Store::Queue(id)));
            let left = self.graph[vertex].is_queued.then(|| ("Left", quote!(#(#queues.left())+*)));
            for (kind, value) in [counter, skipped, left].into_iter().flatten() {
                let (node, kind) = (&*self.graph[vertex].name.text, identifier(kind));
                counts.push(quote!(#count::new(#node, #kinds::#kind, #value)));
            }
        }
        counts
    }

    /// The field that counts a vertex's failures or drops, and its `CountKind`.
    fn counter(self, vertex: VertexId) -> Option<(Ident, &'static str)> {
        let exits = &self.graph[vertex].exits;
        if self.graph.function(vertex).is_some_and(|function| function.error.is_some()) {
            let kind = if exits[FAILURE].written.is_some() { "Handled" } else { "Unhandled" };
            return Some((self.names.of(vertex, "failures"), kind));
        }
        (0..exits.len())
            .any(|exit| self.graph.drops(vertex, exit))
            .then(|| (self.names.of(vertex, "dropped"), "Dropped"))
    }
}

fn definition(name: &Ident, members: &[Member]) -> TokenStream {
    let fields = members.iter().map(|Member { name, ty, .. }| quote!(#name: #ty));
    let initial = members.iter().map(|Member { name, initial, .. }| quote!(#name: #initial));
    quote! {
        struct #name { #(#fields),* }

        impl #name {
            const fn new() -> Self {
                Self { #(#initial),* }
            }
        }
    }
}
