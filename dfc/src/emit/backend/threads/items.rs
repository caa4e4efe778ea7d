//! The enum of the items that go into each stage, and the code that makes them and takes them apart.
//!
//! The enums are counted along the line of stages, from 0. The one after the last holds the jobs of detached nodes.

use super::{Line, Threads};
use crate::emit::emitter::Emitter;
use crate::emit::names::BATCH;
use crate::ir::Graph;
use crate::place::{Passage, Place, Unit, stage_after};
use crate::plan::{Argument, Crossing, Passenger};
use crate::prelude::*;
use crate::rust::field_value;

/// `value`, with the heap data that it may own counted towards the batch.
fn weighed(field: &Passenger, value: TokenStream) -> TokenStream {
    let owns_nothing = field.ty.is_copy || field.ty.is_reference();
    if field.passage == Passage::Boxed || field.passage == Passage::Value && !owns_nothing {
        quote!(::dfc_runtime::weighed!(@batch, #value))
    } else {
        value
    }
}

impl Threads {
    pub fn item_name(&self, emitter: Emitter<'_>, index: usize) -> Ident {
        let is_job = index == self.stages.orders.len();
        let name =
            if is_job { "ForDetached".to_owned() } else { format!("ForStage{}", self.stages.feeders + index + 1) };
        emitter.graph.program.words.own_type(&name)
    }

    /// The node that `crossing` leads to, if its items carry a routing key: a partition, or the keys that the node claims.
    pub fn routed_to(&self, graph: &Graph, crossing: &Crossing) -> Option<VertexId> {
        let [_, Unit::Vertex(vertex)] = crossing.hop.ends(graph) else { return None };
        (self.stages.keyed(crossing.to) == Some(vertex) || self.stages.claims_ahead(graph, vertex)).then_some(vertex)
    }

    pub fn send_item(&self, emitter: Emitter<'_>, id: CrossingId, values: &[Argument]) -> TokenStream {
        let (graph, crossing) = (emitter.graph, &emitter.plan.crossings[id]);
        let fields = crossing.fields.iter().zip(values).map(|(field, &value)| {
            let value = emitter.argument(value, &field.ty);
            weighed(
                field,
                match field.passage {
                    Passage::Text => quote!(@batch.add_text(#value)),
                    Passage::Bytes => quote!(@batch.add_bytes(#value)),
                    Passage::Boxed => quote!(@Copies::boxed(#value)),
                    Passage::Value | Passage::Lent | Passage::Written => value,
                },
            )
        });
        let key = self.routed_to(graph, crossing).and_then(|vertex| {
            let arguments = emitter.arguments_of_taker(crossing, values);
            let claims = graph.descriptor(vertex)?.claims.as_ref().filter(|_| self.stages.claims_ahead(graph, vertex));
            let Some(claims) = claims else { return emitter.call_partition(vertex, &arguments) };
            let keys = emitter.call_keys(vertex, claims, &quote!(self.nodes), &arguments);
            Some(emitter.blamed(&graph[vertex].name.text, keys))
        });
        let (item, key) = (self.item(emitter, stage_after(crossing.from), id, fields.collect()), key.into_iter());
        let is_plain = |it: &Passenger| it.passage == Passage::Value && it.ty.is_copy;
        let send = if crossing.fields.iter().all(is_plain) && crossing.to != Place::Detached {
            quote!(send_plain(#item))
        } else {
            quote!(send(|@batch| #item))
        };
        quote!(#(let @key = #key;)* self.out.#send;)
    }

    /// An item of a crossing with these `values`, or a pattern for one. Its routing key is `@key`.
    pub fn item(&self, emitter: Emitter<'_>, index: usize, id: CrossingId, values: Vec<TokenStream>) -> TokenStream {
        let (name, variant) = (self.item_name(emitter, index), &emitter.names.crossings[id]);
        let crossing = &emitter.plan.crossings[id];
        let key = self.routed_to(emitter.graph, crossing).map(|_| quote!(@key,));
        let fields = emitter.passenger_names(crossing).zip(values).map(|(name, value)| field_value(name, value));
        quote!(#name::#variant { #key #(#fields),* })
    }
}

impl<'a> Line<'a> {
    /// The kinds of item in an enum.
    pub fn crossings_in(&self, index: usize) -> impl Iterator<Item = (CrossingId, &'a Crossing)> + use<'a> {
        let is_before = move |to| !matches!(to, Place::Stage(stage) if stage < index);
        let all = self.emitter.plan.crossings.iter_enumerated();
        all.filter(move |(_, it)| stage_after(it.from) <= index && is_before(it.to))
    }

    /// An enum, with `lifetime` for what its items borrow, if they do.
    pub fn item_type(&self, index: usize, lifetime: &TokenStream) -> TokenStream {
        let borrows = |crossing: &Crossing, field: &Passenger| match field.passage {
            Passage::Value => field.ty.borrows,
            Passage::Lent => true,
            Passage::Text | Passage::Bytes => index > stage_after(crossing.from),
            Passage::Boxed | Passage::Written => false,
        };
        let has_lifetime =
            self.crossings_in(index).any(|(_, crossing)| crossing.fields.iter().any(|field| borrows(crossing, field)));
        let (name, lifetime) = (self.threads.item_name(self.emitter, index), has_lifetime.then(|| quote!(<#lifetime>)));
        quote!(#name #lifetime)
    }

    pub fn item_enums(&self) -> TokenStream {
        let (emitter, graph) = (self.emitter, self.emitter.graph);
        let enums = (0..=self.threads.stages.orders.len()).map(|index| {
            let variants = self.crossings_in(index).map(|(id, crossing)| {
                let key = self.threads.routed_to(graph, crossing).map(|vertex| {
                    match graph.descriptor(vertex).and_then(|it| it.claims.as_ref()) {
                        Some(claims) if self.threads.stages.claims_ahead(graph, vertex) => claims.keys_type.clone(),
                        _ => quote!(usize),
                    }
                });
                let types = crossing.fields.iter().map(|field| {
                    match (field.passage, field.ty.with_lifetime(BATCH), field.ty.referent()) {
                        (Passage::Text | Passage::Bytes, ..) if index == stage_after(crossing.from) => quote!(@Copied),
                        (Passage::Lent, ty, _) => quote!(&'batch #ty),
                        (Passage::Boxed, _, referent) => quote!(@Box<#referent>),
                        (_, ty, _) => quote!(#ty),
                    }
                });
                let (variant, key) = (&emitter.names.crossings[id], key.into_iter());
                let names = emitter.passenger_names(crossing);
                quote!(#variant { #(@key: #key,)* #(#names: #types),* })
            });
            let piece = self.piece_variant(index);
            let [head, family] = [quote!('batch), quote!('static)].map(|lifetime| self.item_type(index, &lifetime));
            quote! {
                enum #head { #piece #(#variants),* }

                impl @Cargo for #family { type Item<'batch> = #head; }
            }
        });
        self.covariance_checks().chain(enums).collect()
    }

    /// A later stage sees an item for a shorter time than the stage that made it.
    fn covariance_checks(&self) -> impl Iterator<Item = TokenStream> {
        let graph = self.emitter.graph;
        let fields = self.emitter.plan.crossings.iter().flat_map(|it| it.fields.iter().map(move |field| (it, field)));
        fields.filter(|(_, it)| it.ty.referent().borrows).unique_by(|(_, it)| &it.ty.key).map(|(crossing, it)| {
            let taker = &graph[crossing.hop.ends(graph)[1].vertex()].name;
            let what =
                format!("`{}` reaches `{taker}` on another thread: give it a covariant or an owned type", it.field);
            let (long, short) = (it.ty.with_lifetime("static"), it.ty.with_lifetime(BATCH));
            let field = rust::embedded(taker.span.start, &what, quote!(@element));
            quote!(const _: () = { fn _shorten<'batch>(_: &'batch (), @element: #long) -> #short { #field } };)
        })
    }

    /// The pattern for an item of a crossing in an enum, and its fields. What was copied is read from `@copies`.
    pub fn unpack(&self, index: usize, id: CrossingId) -> (TokenStream, Vec<TokenStream>) {
        let crossing = &self.emitter.plan.crossings[id];
        let (names, is_first) = (self.emitter.passenger_names(crossing), index == stage_after(crossing.from));
        let values = crossing.fields.iter().zip(names.clone()).map(|(field, name)| match field.passage {
            Passage::Text if is_first => quote!(@copies.text(#name)),
            Passage::Bytes if is_first => quote!(@copies.bytes(#name)),
            _ => quote!(#name),
        });
        (self.threads.item(self.emitter, index, id, names.map(ToTokens::to_token_stream).collect()), values.collect())
    }

    /// The arm that sends an item on through `@out`, since it is for a later stage.
    pub fn pass_on(&self, index: usize, id: CrossingId) -> TokenStream {
        let (pattern, values) = self.unpack(index, id);
        let values =
            self.emitter.plan.crossings[id].fields.iter().zip(values).map(|(field, value)| weighed(field, value));
        let item = self.threads.item(self.emitter, index + 1, id, values.collect());
        quote!(#pattern => @out.send(|@batch| #item),)
    }
}

impl Emitter<'_> {
    /// Lets the flow's structs count towards the size of a batch.
    pub fn heap_sizes(self) -> TokenStream {
        let impls = self.graph.program.records.iter().map(|record| {
            let fields = record.fields.iter().filter(|(_, field)| !field.ty.is_copy).map(|(_, field)| identifier(&field.name));
            let name = identifier(&record.name.text);
            quote!(impl ::dfc_runtime::HeapSize for #name { fn heap_size(&self) -> usize { 0 #(+ ::dfc_runtime::heap_size!(&self.#fields))* } })
        });
        impls.collect()
    }
}
