//! The `Shape` that tells the runtime about the flow.

use super::{JoinInput, Line, partition_groups};
use crate::emit::backend::station::Station;
use crate::ir::{EntryKind, Field, Function, NEXT};
use crate::place::{Order, Place};
use crate::prelude::*;
use crate::types::lifetimes;

/// Fields of one type that are on a stack at once are seldom more, however many nodes give that type.
const MOST_FIELDS_OF_A_TYPE: usize = 8;

fn numbers(all: impl IntoIterator<Item = usize>) -> TokenStream {
    let all = all.into_iter().map(number);
    quote!(&[#(#all),*])
}

impl Line<'_> {
    pub fn shape(&self) -> TokenStream {
        let (graph, stages) = (self.emitter.graph, &self.threads.stages);
        let [feeders, depth] = [stages.feeders, stages.detached_depth].map(number);
        let orders = stages.orders.iter().map(|&order| match order {
            Order::Free => quote!(@Order::Free),
            Order::Guarded(_) => quote!(@Order::Guarded),
            Order::Total => quote!(@Order::Total),
            Order::Keyed(vertex) => {
                let count = partition_groups(graph, vertex)
                    .map_or(quote!(@PARTITIONS), |(count, _)| number(count).into_token_stream());
                quote!(@Order::Keyed(#count))
            }
        });
        let hoarding = numbers((0..stages.orders.len()).filter(|&stage| self.hoards(stage)));
        let mut jobs = self.emitter.plan.crossings.iter().filter(|it| it.to == Place::Detached);
        let has_guarded_jobs = jobs.any(|it| self.threads.routed_to(graph, it).is_some());
        let orders_jobs = has_guarded_jobs || graph.has_stop() && stages.detached_depth > 0;
        let join_inputs = self.join_inputs.iter().map(|input| {
            let JoinInput { vertex, feeders, all_feeders, follows_splay, follows_job, follows_table, .. } = input;
            let [feeders, all_feeders] = [feeders, all_feeders].map(|all| numbers(all.iter().copied()));
            let node = &*graph[*vertex].name.text;
            quote!(@JoinInput {
                node: #node, feeders: #feeders, all_feeders: #all_feeders,
                follows_splay: #follows_splay, follows_job: #follows_job, follows_table: #follows_table
            })
        });
        let unhandled = self.streaks.iter().filter_map(|&(_, id)| self.emitter.slots[id].owner);
        let unhandled = unhandled.map(|it| &*graph[it.vertex()].name.text);
        let ((is_concurrent, doors), field_bytes) = (self.concurrency(), self.field_bytes());
        let has = |it: &Station<'_>, kind| graph.entries_of(kind).any(|entry| stages.of(entry) == Some(it.place));
        let door_feeder = self.stations.iter().position(|it| has(it, EntryKind::Door) && !has(it, EntryKind::Source));
        let door_feeder = door_feeder.map(number).map_or(quote!(@None), |it| quote!(@Some(#it)));
        let has_pieces = stages.pieces.is_some();
        quote!(@Shape {
            feeders: #feeders, stages: &[#(#orders),*], hoarding: #hoarding, detached_depth: #depth, orders_jobs: #orders_jobs,
            join_inputs: &[#(#join_inputs),*], unhandled: &[#(#unhandled),*], field_bytes: #field_bytes,
            is_concurrent: #is_concurrent, doors: #doors, door_feeder: #door_feeder, has_pieces: #has_pieces
        })
    }

    /// Whether anything has to go on while a source is blocked, and the `DoorUse`.
    fn concurrency(&self) -> (TokenStream, TokenStream) {
        let graph = self.emitter.graph;
        let written = |kind| graph.entries_of(kind).filter(|&entry| !graph.is_builtin(entry));
        let places = |kind| -> BTreeSet<_> { written(kind).map(|entry| self.threads.stages.of(entry)).collect() };
        let (sources, doors) = (places(EntryKind::Source), places(EntryKind::Door));
        let may_block = !written(EntryKind::Source).all(|source| graph.has_input_at_hand(source));
        let holds_alarm_up = graph.timing.ring.is_some() && (may_block || sources.is_empty());
        let is_in_feeder = |vertex| sources.contains(&self.threads.stages.of(vertex));
        let is_prompt = |vertex| graph.is_builtin(vertex) || graph.never_waits(vertex);
        let holds_source_up =
            sources.len() > 1 && graph.live_functions().any(|(vertex, _)| is_in_feeder(vertex) && !is_prompt(vertex));
        let is_concurrent = self.threads.stages.detached_depth > 0 || holds_source_up || holds_alarm_up;
        if doors.is_empty() {
            return (quote!(#is_concurrent), quote!(@DoorUse::Closed));
        }
        let is_open = quote!(self.doorway.is_open());
        let when_open = |kind| quote!(if #is_open { @DoorUse::#kind } else { @DoorUse::Closed });
        // A source that reads a file, a socket or a channel may block at any time, and a push must not wait for that.
        match (doors.is_subset(&sources), may_block && !is_concurrent) {
            _ if sources.is_empty() && !is_concurrent => (quote!(false), when_open(quote!(Only))),
            (true, _) => (quote!(#is_concurrent), when_open(quote!(WithSources))),
            (false, true) => (is_open.clone(), when_open(quote!(BesideSources))),
            (false, false) => (quote!(#is_concurrent), when_open(quote!(BesideSources))),
        }
    }

    /// Whether the stage keeps values that may be far larger than the items that it gets.
    fn hoards(&self, stage: usize) -> bool {
        let (Order::Keyed(vertex) | Order::Guarded(vertex)) = self.threads.stages.orders[stage] else {
            return self.emitter.plan.arenas.iter().any(|arena| arena.0 == Place::Stage(stage));
        };
        let graph = self.emitter.graph;
        let makes_data = |function: &Function| {
            // An aggregate only hands its key back.
            let is_given = |output: &Field| function.is_builtin() && function.fields().any(|it| it.name == output.name);
            let is_small = |output: &Field| output.ty.is_primitive() || is_given(output);
            function.splay.is_some() || !function.outputs.iter().all(is_small)
        };
        !graph[vertex].exits[NEXT].edges.is_empty() && graph.function(vertex).is_some_and(makes_data)
    }

    /// The sizes of what nodes give, and of the items that each stage moves.
    fn field_bytes(&self) -> TokenStream {
        let graph = self.emitter.graph;
        let placed = graph.live().iter().filter(|&&vertex| self.threads.stages.of(vertex).is_some());
        let functions = placed.filter_map(|&vertex| graph.function(vertex));
        let fields = functions.flat_map(|function| function.outputs.iter().chain(function.fields()));
        let mut counts: BTreeMap<&str, (&Field, usize)> = BTreeMap::new();
        for field in fields.filter(|field| !field.ty.is_scalar() && !field.ty.is_reference()) {
            counts.entry(&field.ty.key).or_insert((field, 0)).1 += 1;
        }

        let fields = counts.into_values().map(|(field, count)| {
            let ty = lifetimes::erase(&field.ty.syntax);
            let times = (count > 1).then(|| number(count.min(MOST_FIELDS_OF_A_TYPE))).into_iter();
            quote!(#(#times *)* ::core::mem::size_of::<#ty>())
        });
        let items = (0..=self.threads.stages.orders.len()).map(|number| self.item_type(number, &quote!('_)));
        let sizes = fields.chain(items.map(|item| quote!(::core::mem::size_of::<#item>())));
        quote!([#(#sizes),*].iter().sum())
    }
}
