//! The private structs that hold a flow's queues, buffers and counters.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Emitter, interface};
use crate::analysis::QueueId;
use crate::ir::{Builtin, FAILURE, VertexId};
use crate::place::Unit;
use crate::plan::Store;
use crate::rust::identifier;
use crate::syntax::ast::EntryKind;

/// One field of such a struct.
pub struct Member {
    pub name: Ident,
    pub ty: TokenStream,
    pub initial: TokenStream,
    /// What uses it.
    pub unit: Unit,
    pub keeping: Keeping,
}

/// For how long a member's contents matter, which decides whether each worker can have its own.
#[derive(Clone, Copy)]
pub enum Keeping {
    Always,
    Queue(QueueId),
    /// From one output of a splay to the next.
    BetweenItems,
    WithinEvent,
    /// It is a local of one task of a cluster.
    ForTask,
    /// A node's failures in a row. A worker that does not see all of them in order has its own, and reports it.
    Streak,
    Count {
        is_join: bool,
    },
}

impl Member {
    /// A field of type `base` or `base<arguments>`, which has a `const fn new`.
    pub fn new(name: Ident, base: &TokenStream, arguments: Option<TokenStream>, unit: Unit, keeping: Keeping) -> Self {
        let arguments = arguments.map(|arguments| quote!(<#arguments>));
        Self { name, ty: quote!(#base #arguments), initial: quote!(#base::new()), unit, keeping }
    }
}

impl Emitter<'_> {
    pub fn memory(self) -> TokenStream {
        let lent = (0..self.checked.queues.all.len()).filter(|&id| self.plan.lent.contains(&Store::Queue(id)));
        let lent: Vec<Member> = lent.map(|id| self.queue_member(id)).collect();
        let parts = |members: Vec<Member>| {
            members.into_iter().map(|Member { name, ty, initial, .. }| (name, (ty, initial))).collect()
        };
        let tables: Vec<_> =
            self.tables().map(|id| (self.names.stores[&Store::State(id)].clone(), self.table(id))).collect();
        let memory = definition(&self.names.memory, parts(self.members()));
        let windows = self.windows_type().map(|name| definition(name, parts(lent)));
        let tables = (!tables.is_empty()).then(|| definition(&self.names.tables, tables));
        quote!(#memory #windows #tables)
    }

    /// All but the queues that are lent.
    pub fn members(self) -> Vec<Member> {
        let (graph, names) = (self.graph, self.names);
        let member = |vertex, what, path, arguments, keeping| {
            Member::new(names.of(vertex, what), &names.item(path), arguments, Unit::Vertex(vertex), keeping)
        };
        let sources = graph
            .entries_of(EntryKind::Source)
            .map(|source| member(source, "source", "dfc_runtime::internal::Source", None, Keeping::Always));
        let queues = (0..self.checked.queues.all.len()).filter(|&id| !self.plan.lent.contains(&Store::Queue(id)));
        let stamps = (0..self.checked.queues.all.len()).flat_map(|id| self.stamp_members(id));
        let buffers = self.plan.buffers.iter().filter_map(|&splay| {
            let item = interface::output_type(graph.function(splay)?, &str::to_owned);
            Some(member(splay, "outputs", "dfc_runtime::internal::Buffer", Some(item), Keeping::WithinEvent))
        });
        let gathers = (0..graph.gathers.len()).flat_map(|id| self.gather_members(id));
        let worklists =
            (0..graph.loops.len()).filter(|&id| graph.loops[id].has_worklist).map(|id| self.worklist_member(id));
        let joins = graph.joins.keys().filter(|&&join| self.can_skip(join)).map(|&join| Member {
            unit: Unit::Operands(join),
            ..member(join, "join", "dfc_runtime::internal::Join", None, Keeping::Count { is_join: true })
        });
        let counters = graph.live().iter().flat_map(|&vertex| {
            let (unit, keeping) = (Unit::Vertex(vertex), Keeping::Count { is_join: false });
            self.counters(vertex).map(move |(name, _)| Member {
                name,
                ty: quote!(u64),
                initial: quote!(0),
                unit,
                keeping,
            })
        });
        let streaks = (graph.live().iter().filter(|&&vertex| graph.is_unhandled(vertex)))
            .map(|&vertex| member(vertex, "streak", "dfc_runtime::internal::Streak", None, Keeping::Streak));
        let entries = graph
            .entries
            .iter()
            .filter(|entry| graph.partitions(entry.1).is_some())
            .map(|entry| self.partition_member(entry.1));
        let lasting = sources.chain(queues.map(|id| self.queue_member(id))).chain(stamps);
        lasting
            .chain(buffers)
            .chain(gathers)
            .chain(worklists)
            .chain(entries)
            .chain(joins)
            .chain(counters)
            .chain(streaks)
            .collect()
    }

    /// Each line of the `Report`, as a method of `Flow` makes it.
    pub fn counts(self) -> Vec<TokenStream> {
        let (count, kinds) = (self.names.item("dfc_runtime::Count"), self.names.item("dfc_runtime::CountKind"));
        // The vertices of a keyed join share its name, and its lines.
        let (mut lines, mut line_of): (Vec<(_, Vec<TokenStream>)>, _) = (Vec::new(), HashMap::new());
        for &vertex in self.graph.live() {
            let counters = self.counters(vertex).map(|(name, kind)| (kind, quote!(self.memory.#name)));
            let skipped = self
                .can_skip(vertex)
                .then(|| self.names.of(vertex, "join"))
                .map(|name| ("Dropped", quote!(self.memory.#name.dropped())));
            let queues = self.checked.queues.of(vertex).map(|id| self.place_in_flow(Store::Queue(id)));
            let left = self.graph[vertex].is_queued.then(|| ("Left", quote!(#(#queues.left())+*)));
            let unmatched = self.graph.builtin(vertex).and_then(|builtin| {
                let Builtin::Offer(id, 0) = builtin else { return None };
                let table = self.place_in_flow(Store::State(self.graph.program.matchers[id].state));
                Some(("Left", quote!(#table.left())))
            });
            for (kind, value) in counters.chain([skipped, left, unmatched].into_iter().flatten()) {
                let line = *line_of.entry((&*self.graph[vertex].name.text, kind)).or_insert_with_key(|&key| {
                    lines.push((key, Vec::new()));
                    lines.len() - 1
                });
                lines[line].1.push(value);
            }
        }
        let line = |((node, kind), values): ((&str, &str), Vec<TokenStream>)| {
            let kind = identifier(kind);
            quote!(#count::new(#node, #kinds::#kind, #(#values)+*))
        };
        lines.into_iter().map(line).collect()
    }

    /// The fields that count a vertex's failures and drops, each with its `CountKind`.
    fn counters(self, vertex: VertexId) -> impl Iterator<Item = (Ident, &'static str)> {
        self.counter(vertex).into_iter().chain(self.cut_counter(vertex).map(|name| (name, "Dropped")))
    }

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

/// Each field has a name, a type and a first value.
fn definition(name: &Ident, fields: Vec<(Ident, (TokenStream, TokenStream))>) -> TokenStream {
    let (fields, initial): (Vec<_>, Vec<_>) =
        fields.into_iter().map(|(name, (ty, initial))| (quote!(#name: #ty), quote!(#name: #initial))).unzip();
    quote! {
        struct #name { #(#fields),* }

        impl #name {
            const fn new() -> Self {
                Self { #(#initial),* }
            }
        }
    }
}
