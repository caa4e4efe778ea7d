//! The `Shape` that tells the runtime about the flow, and the numbers by which workers report to it.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use crate::emit::memory::{Keeping, Member};
use crate::emit::worker::{PlaceParts, Workers};
use crate::ir::{Builtin, Field, Function, NEXT, StateId, VertexId};
use crate::place::{Order, Place};
use crate::syntax::ast::EntryKind;
use crate::types::{Shape, Ty, lifetimes};

/// Fields of one type that are on a stack at once are seldom more, however many nodes give that type.
const MOST_FIELDS_OF_A_TYPE: usize = 8;

/// An input of a keyed join that one feeder could fill before another has caught up.
pub struct JoinInput {
    pub place: Place,
    pub table: StateId,
    pub number: Literal,
    feeders: BTreeSet<usize>,
    rivals: BTreeSet<usize>,
    follows_splay: bool,
}

/// The count of failures in a row of a node that several workers fire.
pub struct SharedStreak {
    pub place: Place,
    pub member: Ident,
    vertex: VertexId,
}

/// What workers report to the runtime, each under its index here.
pub struct Reported {
    pub join_inputs: Vec<JoinInput>,
    pub streaks: Vec<SharedStreak>,
}

fn numbers(all: impl IntoIterator<Item = usize>) -> TokenStream {
    let all = all.into_iter().map(Literal::usize_unsuffixed);
    quote!(&[#(#all),*])
}

impl Workers<'_> {
    pub fn reported(self, all: &[PlaceParts]) -> Reported {
        let own = all.iter().flat_map(|parts| parts.own.iter().map(|member| (parts.place, member)));
        let streaks = own.filter(|(_, member)| matches!(member.keeping, Keeping::Streak)).map(
            |(place, Member { name, unit, .. })| SharedStreak { place, member: name.clone(), vertex: unit.vertex() },
        );
        Reported { join_inputs: self.join_inputs(), streaks: streaks.collect() }
    }

    pub fn shape(self, all: &[PlaceParts], reported: &Reported) -> TokenStream {
        let (main, names) = (self.main, self.main.names);
        let [feeders, depth] = [self.stages.feeders, self.stages.detached_depth].map(Literal::usize_unsuffixed);
        let stages = self.stages.orders.iter().map(|&order| self.order(order));
        let hoarding = numbers(all.iter().filter_map(|parts| match parts.place {
            Place::Stage(stage) if self.hoards(stage, parts) => Some(stage),
            _ => None,
        }));
        let has_guarded_jobs =
            self.cut.plan.crossings.iter().any(|it| it.to == Place::Detached && self.cut.led_to(it).is_some());
        let orders_jobs = has_guarded_jobs || main.graph.has_stop() && self.stages.detached_depth > 0;
        let join_inputs = reported.join_inputs.iter().map(|JoinInput { feeders, rivals, follows_splay, .. }| {
            let [feeders, rivals] = [feeders, rivals].map(|all| numbers(all.iter().copied()));
            let name = names.item("dfc_runtime::internal::JoinInput");
            quote!(#name { feeders: #feeders, rivals: #rivals, follows_splay: #follows_splay })
        });
        let unhandled = reported.streaks.iter().map(|streak| &*main.graph[streak.vertex].name.text);
        let (is_concurrent, doors) = self.concurrency();
        let (shape, field_bytes) = (names.item("dfc_runtime::internal::Shape"), self.field_bytes());
        quote!(#shape {
            feeders: #feeders,
            stages: &[#(#stages),*],
            hoarding: #hoarding,
            detached_depth: #depth,
            orders_jobs: #orders_jobs,
            join_inputs: &[#(#join_inputs),*],
            unhandled: &[#(#unhandled),*],
            field_bytes: #field_bytes,
            is_concurrent: #is_concurrent,
            doors: #doors
        })
    }

    fn order(self, order: Order) -> TokenStream {
        let name = self.main.names.item("dfc_runtime::internal::Order");
        match order {
            Order::Free => quote!(#name::Free),
            Order::Guarded(_) => quote!(#name::Guarded),
            Order::Total => quote!(#name::Total),
            Order::Keyed(vertex) => {
                let lanes = self.main.lanes(vertex).map(|lanes| Literal::u64_unsuffixed(lanes.count));
                let all = || self.main.names.item("dfc_runtime::internal::PARTITIONS");
                let count = lanes.map_or_else(all, |lanes| quote!(#lanes));
                quote!(#name::Keyed(#count))
            }
        }
    }

    /// Whether anything has to go on while a source is blocked, and the `DoorUse`.
    fn concurrency(self) -> (TokenStream, TokenStream) {
        let (graph, door_use) = (self.main.graph, self.main.names.item("dfc_runtime::internal::DoorUse"));
        let written = |kind| graph.entries_of(kind).filter(|&entry| graph.builtin(entry).is_none());
        let places = |kind| -> BTreeSet<_> { written(kind).map(|entry| self.stages.of(entry)).collect() };
        let (sources, doors) = (places(EntryKind::Source), places(EntryKind::Door));
        let is_concurrent = self.stages.detached_depth > 0 || sources.len() > 1;
        if doors.is_empty() {
            return (quote!(#is_concurrent), quote!(#door_use::Closed));
        }
        let is_open = quote!(self.doorway.is_open());
        let when_open = |kind| quote!(if #is_open { #door_use::#kind } else { #door_use::Closed });
        // A source that reads a file, a socket or a channel may block at any time, and a push must not wait for that.
        let has_input_at_hand = |source: &Function| {
            let mut states = source.states().map(|(state, _)| graph.program.states[state].ty()).peekable();
            states.peek().is_some() && states.all(|ty| ty.is_some_and(Ty::is_plain_data))
        };
        let may_block = !written(EntryKind::Source).filter_map(|it| graph.function(it)).all(has_input_at_hand);
        match (doors.is_subset(&sources), may_block && !is_concurrent) {
            (true, _) => (quote!(#is_concurrent), when_open(quote!(WithSources))),
            (false, true) => (is_open.clone(), when_open(quote!(BesideSources))),
            (false, false) => (quote!(#is_concurrent), when_open(quote!(BesideSources))),
        }
    }

    /// Whether the stage keeps values that may be far larger than the items that it gets.
    pub fn hoards(self, stage: usize, parts: &PlaceParts) -> bool {
        let (Order::Keyed(vertex) | Order::Guarded(vertex)) = self.stages.orders[stage] else {
            return !parts.anchors.is_empty();
        };
        let graph = self.cut.graph;
        let makes_data = |function: &Function| {
            // An aggregate only hands its key back.
            let is_given =
                |output: &Field| function.builtin.is_some() && function.fields().any(|it| it.name == output.name);
            let is_small = |output: &Field| matches!(output.ty.shape, Shape::Primitive) || is_given(output);
            function.splay.is_some() || !function.outputs.iter().all(is_small)
        };
        !graph[vertex].exits[NEXT].edges.is_empty() && graph.function(vertex).is_some_and(makes_data)
    }

    fn join_inputs(self) -> Vec<JoinInput> {
        let graph = self.cut.graph;
        let offers = graph.live().iter().filter_map(|&vertex| match graph.builtin(vertex)? {
            Builtin::Offer(id, number) => Some((vertex, id, number, self.stages.of(vertex)?)),
            _ => None,
        });
        let feeders_of = |offer: VertexId| -> BTreeSet<usize> {
            let leads_there = graph.leading_to([offer]);
            let entries = graph.entries.iter().filter(|entry| leads_there[entry.1.index()]);
            entries
                .filter_map(|entry| if let Some(Place::Feeder(it)) = self.stages.of(entry.1) { Some(it) } else { None })
                .collect()
        };
        // A filter is a splay too, but gives no outputs of its own.
        let multiplies = |function: &Function| {
            function.builtin.is_none() && function.splay.is_some() && !function.outputs.is_empty()
        };
        let splays = graph.live().iter().copied().filter(|&vertex| graph.function(vertex).is_some_and(multiplies));
        let follows_splay = graph.reached_from(splays, None);
        let offers: Vec<_> = offers.map(|offer| (offer, feeders_of(offer.0))).collect();
        let inputs = offers.iter().map(|&((vertex, id, number, place), ref feeders)| {
            let others = offers.iter().filter(|(other, _)| other.1 == id && other.0 != vertex);
            JoinInput {
                place,
                table: graph.program.matchers[id].state,
                number: Literal::usize_unsuffixed(number),
                feeders: feeders.clone(),
                follows_splay: follows_splay[vertex.index()],
                rivals: others.flat_map(|(_, feeders)| feeders).copied().collect(),
            }
        });
        inputs.filter(|input| input.feeders.iter().any(|own| input.rivals.iter().any(|rival| rival != own))).collect()
    }

    /// The sizes of what nodes give, and of the items that each stage moves.
    fn field_bytes(self) -> TokenStream {
        let graph = self.cut.graph;
        let placed = graph.live().iter().filter(|&&vertex| self.stages.of(vertex).is_some());
        let functions = placed.filter_map(|&vertex| graph.function(vertex));
        let fields = functions.flat_map(|function| function.outputs.iter().chain(function.fields()));
        let mut counts: BTreeMap<&str, (&Field, usize)> = BTreeMap::new();
        for field in fields.filter(|field| !field.ty.is_scalar() && !field.ty.is_reference()) {
            counts.entry(&field.ty.key).or_insert((field, 0)).1 += 1;
        }
        let size_of = self.main.names.item("core::mem::size_of");
        let fields = counts.into_values().map(|(field, count)| {
            let ty = lifetimes::erase(&field.ty.syntax);
            let times = (count > 1).then(|| Literal::usize_unsuffixed(count.min(MOST_FIELDS_OF_A_TYPE))).into_iter();
            quote!(#(#times *)* #size_of::<#ty>())
        });
        let items = (0..=self.stages.orders.len()).map(|number| self.cut.item_type_with(number, &quote!('_)));
        let sizes = fields.chain(items.map(|item| quote!(#size_of::<#item>())));
        quote!([#(#sizes),*].iter().sum())
    }
}
