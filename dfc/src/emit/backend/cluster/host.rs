//! How routines differ on a cluster. An event travels as the number of its crossing, and then its fields.

use proc_macro2::Literal;

use crate::emit::backend::executor::Target;
use crate::emit::emitter::{Emitter, Host};
use crate::emit::names::numbered_local;
use crate::ir::{Access, Body, Function, Graph, NEXT};
use crate::place::{Place, Site, Sites, stays_shared};
use crate::plan::{Argument, Crossing, Plan, SlotId};
use crate::prelude::*;
use crate::types::{Ty, wire};

pub struct Cluster {
    pub target: Target,
    pub sites: Sites,
}

/// What tells the receiver which crossing an event is on, or that it is an entry of that crossing's combiner.
pub fn tag(plan: &Plan, crossing: CrossingId, is_combined: bool) -> Literal {
    Literal::u32_suffixed(if is_combined { plan.crossings.next_idx() + crossing } else { crossing }.raw())
}

/// The index of the stage that `crossing` leads to, among those that are not feeders.
pub fn receiver(crossing: &Crossing) -> Literal {
    let Place::Stage(stage) = crossing.to else { unreachable!("nothing comes before a feeder") };
    number(stage)
}

pub fn combiner(crossing: CrossingId) -> TokenStream {
    numbered_local("combiner", crossing.index())
}

impl Cluster {
    /// The table that `crossing` leads to, if its events can be combined before they are sent and nothing could tell.
    pub fn combined(&self, graph: &Graph, crossing: &Crossing) -> Option<StateId> {
        let vertex = crossing.hop.ends(graph)[1].vertex();
        let (table, _) = graph.function(vertex).filter(|_| self.sites.partitions(graph, vertex))?.states().next()?;
        let is_unseen = graph[vertex].exits[NEXT].edges.is_empty() && !graph.has_handler(vertex);
        (is_unseen && graph.program.states[table].merge.is_some()).then_some(table)
    }

    /// Whether a field of this type crosses as it is, beside the bytes of its block.
    pub fn is_pointer(&self, crossing: &Crossing, ty: &Ty) -> bool {
        self.sites.stages.is_tail(crossing.to) && stays_shared(ty)
    }

    /// How many partitions the states of the stage at `place` have, if it keeps nothing else, so that lanes can share it out.
    pub fn divided(&self, graph: &Graph, place: Place) -> Option<u64> {
        if self.sites.of(place) != Site::Partition {
            return None;
        }
        let nodes = || graph.live_functions().filter(|&(vertex, _)| self.sites.stages.of(vertex) == Some(place));
        let states = nodes().flat_map(|(_, it)| it.states()).map(|(id, _)| graph.program.states[id].partitions());
        let routes = nodes().filter_map(|(vertex, _)| graph.fixed_partitions(vertex)).map(|(count, _)| Some(count));
        states.chain(routes).all_equal_value().ok()?
    }

    /// The table that `vertex` reads as a whole, if that is spread over the processes.
    pub fn collected(&self, graph: &Graph, vertex: VertexId) -> Option<StateId> {
        let (table, _) = graph.function(vertex).filter(|it| it.entry().is_some())?.states().next()?;
        (graph.program.states[table].split().is_some() && self.sites.partitions(graph, vertex)).then_some(table)
    }
}

impl Host for Cluster {
    fn prefix(&self) -> &'static str {
        "cluster"
    }

    fn blames(&self) -> bool {
        true
    }

    fn polls_sources(&self) -> bool {
        true
    }

    fn shard(&self) -> TokenStream {
        quote!(self.out.shard())
    }

    fn send(&self, emitter: Emitter<'_>, id: CrossingId, values: &[Argument]) -> TokenStream {
        let (graph, crossing) = (emitter.graph, &emitter.plan.crossings[id]);
        let (taker, arguments) = (crossing.hop.ends(graph)[1].vertex(), emitter.arguments_of_taker(crossing, values));
        let partition = match self.sites.of(crossing.to) {
            Site::Home => Some(quote!(0)),
            Site::Each => Some(quote!(self.out.shard().index)),
            Site::Partition if graph.fixed_partitions(taker).is_some() => emitter.call_partition(taker, &arguments),
            Site::Partition => owner_of_key(emitter, taker, &arguments),
        };
        let puts = crossing.fields.iter().zip(values);
        let puts = puts.map(|(field, &value)| {
            let value = Argument { access: Access::Shared, ..value };
            let value = emitter.argument(value, &field.ty);
            if self.is_pointer(crossing, &field.ty) {
                return quote!(@block.put(&@pointers.add(#value)););
            }
            if field.ty.is_word() {
                let ty = field.ty.referent();
                return quote!(@block.put_word::<#ty>(#value););
            }
            wire::put(&quote!(@block), &value, field.ty.referent().adapter())
        });
        let (stage, [tag, combined_tag]) = (receiver(crossing), [false, true].map(|it| tag(emitter.plan, id, it)));
        let pointers = self.sites.stages.is_tail(crossing.to).then(|| quote!(, @pointers));
        let event = quote!(#stage, #partition, |@block #pointers| { @block.put(&#tag); #(#puts)* });
        if self.sites.stages.is_tail(crossing.to) {
            let routine = &emitter.names.routines[crossing.routine];
            let values = crossing.fields.iter().zip(values).map(|(field, &value)| emitter.argument(value, &field.ty));
            return quote!(if self.out.is_inline(#stage) { self.@tail.#routine(#(#values),*); } else { self.out.send_with_pointers(#event); });
        }
        let parts = (self.combined(graph, crossing), graph.function(taker));
        let (Some(_), Some(Function { body: Body::Builtin(update), name, .. })) = parts else {
            return quote!(self.out.send(#event););
        };
        let combiner = combiner(id);
        let arguments = emitter.shared_arguments(taker, &arguments, &(0..arguments.len()).collect_vec());
        let update = emitter.timed(taker, emitter.blamed(&name.text, quote!(#update(#(#arguments,)* self.#combiner))));
        quote! {
            _ = #update;
            if self.#combiner.is_due() && self.#combiner.settle(self.out, #stage, #combined_tag) { self.out.send_uncombined(#event); }
        }
    }

    fn is_keyed(&self, emitter: Emitter<'_>) -> bool {
        emitter.place.is_some_and(|place| self.divided(emitter.graph, place).is_some())
    }

    fn first_partition(&self, emitter: Emitter<'_>) -> Option<TokenStream> {
        self.is_keyed(emitter).then(|| quote!(self.@first_partition))
    }

    fn choose_state(&self, emitter: Emitter<'_>, vertex: VertexId) -> Option<TokenStream> {
        let entries = self.collected(emitter.graph, vertex).map(|_| emitter.slot(SlotId::Entries(vertex)))?;
        Some(quote!(&mut ::core::mem::take(&mut #entries)))
    }
}

/// A table with a key has one partition in each process.
fn owner_of_key(emitter: Emitter<'_>, vertex: VertexId, arguments: &[Argument]) -> Option<TokenStream> {
    let function = emitter.graph.function(vertex)?;
    let (inputs, positions) = (function.fields().collect_vec(), &function.descriptor.key.as_ref()?.inputs);
    // What feeds an input may hash in another way than the input's own type does.
    let parts = positions.iter().map(|&index| inputs[index].shared().ty);
    let parts = parts.zip(emitter.shared_arguments(vertex, arguments, positions));
    let key = or_unit(parts.map(|(ty, argument)| quote!(::core::convert::identity::<#ty>(#argument))));
    Some(quote!(::dfc_runtime::partition_of(&#key, self.out.shard().count)))
}
