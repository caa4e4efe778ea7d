//! The *lead* of an item: what the runtime has to know before its node fires, worked out where the item is made.
//!
//! It is the number of a partition for an aggregate or a shuffled node, and the keys for a node that takes guards.

use proc_macro2::TokenStream;
use quote::quote;

use crate::emit::Emitter;
use crate::emit::memory::{Keeping, Member};
use crate::emit::names::{NONE, OPTION, SOME};
use crate::ir::VertexId;
use crate::place::{Hop, Place, Unit};
use crate::plan::{Argument, Crossing};

impl Emitter<'_> {
    /// The node that `crossing` leads to, if its items have a lead as their first field.
    pub fn led_to(self, crossing: &Crossing) -> Option<VertexId> {
        let (stages, [_, Unit::Vertex(vertex)]) = (self.stages?, crossing.hop.ends(self.graph)) else { return None };
        (stages.keyed(crossing.to) == Some(vertex) || stages.claims_ahead(self.graph, vertex)).then_some(vertex)
    }

    pub fn lead_type(self, crossing: &Crossing) -> Option<TokenStream> {
        let vertex = self.led_to(crossing)?;
        Some(if self.aggregate_at(vertex).is_some() || self.is_keyed_shuffle(vertex) {
            quote!(usize)
        } else {
            self.keys_type(self.graph.function(vertex)?)
        })
    }

    /// `values` are the fields of the item.
    pub fn lead(self, crossing: &Crossing, values: &[Argument]) -> Option<TokenStream> {
        let (vertex, arguments) = (self.led_to(crossing)?, self.arguments_of_taker(crossing, values));
        if self.is_keyed_shuffle(vertex) {
            return Some(self.call_partition(vertex, &arguments));
        }
        let Some(id) = self.aggregate_at(vertex) else {
            return Some(
                self.blamed(&self.graph[vertex].name.text, self.call_keys(vertex, &quote!(self.nodes), &arguments)),
            );
        };
        let key = self.graph.program.aggregates[id].key.iter().filter_map(|part| {
            let (input, &argument) = self
                .graph
                .function(vertex)?
                .fields()
                .zip(&arguments)
                .find(|(input, _)| input.name == part.field.name)?;
            Some(self.shared_argument(argument, input))
        });
        let queue = self.queue_name(id);
        Some(quote!(#queue::partition(#(#key),*)))
    }

    /// Of `values`, which are the fields of an item, those that feed the node that it goes to.
    pub fn arguments_of_taker(self, crossing: &Crossing, values: &[Argument]) -> Vec<Argument> {
        let (fields, [_, taker]) = (&self.checked.fields, crossing.hop.ends(self.graph));
        let value_of = |name| {
            let name = if let Hop::Edge(edge) = crossing.hop { fields.name_before(edge, name) } else { name };
            crossing.fields.iter().position(|field| field.field == *name).map(|index| values[index])
        };
        fields.taken(taker.vertex()).iter().filter_map(value_of).collect()
    }

    /// Where a worker keeps the keys that have been claimed for `vertex`, until that fires.
    pub fn keys_member(self, vertex: VertexId) -> Member {
        let (option, keys) =
            (self.names.item(OPTION), self.graph.function(vertex).map(|function| self.keys_type(function)));
        let (name, initial) = (self.names.of(vertex, "keys"), self.names.item(NONE));
        Member { name, ty: quote!(#option<#keys>), initial, unit: Unit::Vertex(vertex), keeping: Keeping::WithinEvent }
    }

    /// `call` takes up an item of `crossing`, whose lead is bound.
    pub fn take_lead(self, crossing: &Crossing, call: TokenStream) -> TokenStream {
        let Some(vertex) = self.led_to(crossing).filter(|&vertex| self.aggregate_at(vertex).is_none()) else {
            return call;
        };
        if self.is_keyed_shuffle(vertex) {
            let partition = self.names.of(vertex, "partition");
            return quote!({ worker.memory.#partition = lead; #call });
        }
        let (keys, some) = (self.names.of(vertex, "keys"), self.names.item(SOME));
        quote!({ worker.memory.#keys = #some(lead); #call })
    }

    /// A closure that gives the partition of each item of a keyed stage. Those that only pass through may go anywhere.
    pub fn partitioner(self, number: usize) -> TokenStream {
        let arms = self.arms_for_leads(number, |vertex| match self.lanes(vertex).filter(|lanes| lanes.width > 1) {
            Some(lanes) => {
                let width = proc_macro2::Literal::u64_unsuffixed(lanes.width);
                quote!(*lead / #width)
            }
            None => quote!(*lead),
        });
        quote!(|item| match item { #arms _ => 0 })
    }

    /// A closure that gives the claims of each item of a guarded stage, or of each job.
    pub fn claimer(self, number: usize) -> TokenStream {
        let none = self.names.item(NONE);
        let arms = self.arms_for_leads(number, |vertex| {
            let (some, owner) = (self.names.item(SOME), self.guarded_name(vertex));
            quote!(#some(#owner::claims(lead)))
        });
        if arms.is_empty() { quote!(|_| #none) } else { quote!(|item| match item { #arms _ => #none }) }
    }

    fn arms_for_leads(self, number: usize, value: impl Fn(VertexId) -> TokenStream) -> TokenStream {
        let (name, place) =
            (self.item_name(number), if number == self.stage_count() { Place::Detached } else { Place::Stage(number) });
        let arms =
            self.crossings_in(number).filter(|(_, crossing)| crossing.to == place).filter_map(|(id, crossing)| {
                let (variant, value) = (&self.names.crossings[id], value(self.led_to(crossing)?));
                Some(quote!(#name::#variant(lead, ..) => #value,))
            });
        arms.collect()
    }
}
