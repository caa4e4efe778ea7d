//! A shuffle: the function that gives an event's partition, and how a firing gets that partition of its state.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::memory::{Keeping, Member};
use super::queue::number;
use super::{Emitter, docs};
use crate::ir::{Field, VertexId};
use crate::place::Unit;
use crate::plan::{Argument, Fire};
use crate::resolve::{Bound, Partitioner, Shuffle};

/// On threads, a batch takes a turn at each lane of a shuffled node, so there are no more than this.
const MOST_LANES: u64 = 16;

/// Runs of neighbouring partitions, each of which one worker has at a time.
#[derive(Clone, Copy)]
pub struct PartitionGroups {
    pub count: u64,
    pub width: u64,
}

impl<'a> Emitter<'a> {
    pub fn shuffles(self) -> impl Iterator<Item = TokenStream> {
        self.names.shuffles.iter().filter_map(move |(&vertex, name)| {
            let docs = docs::line(&format!("The shuffle of `{}`.", self.graph[vertex].name));
            let (partition, spool) =
                (self.partition_function(self.graph.shuffle(vertex)?), self.spool_functions(vertex));
            Some(quote!(#docs struct #name; impl #name { #partition #spool }))
        })
    }

    /// The node's inputs that its key names, each with its number.
    pub fn key_fields(self, shuffle: &'a Shuffle) -> impl Iterator<Item = (usize, &'a Field)> {
        self.graph.program.functions[shuffle.function]
            .fields()
            .enumerate()
            .filter(|(_, field)| shuffle.reads(&field.name))
    }

    fn partition_function(self, shuffle: &'a Shuffle) -> TokenStream {
        let parameters = self.parameters(self.key_fields(shuffle).map(|(_, field)| field));
        let body = match &shuffle.partitioner {
            Partitioner::Hash(key) => {
                let (parts, count): (Vec<_>, _) =
                    (key.iter().map(|part| parameters.fill(part)).collect(), number(shuffle.partitions));
                let key = if let [only] = &parts[..] { only.clone() } else { quote!((#(&#parts),*)) };
                quote!(::dfc_runtime::partition_of(&#key, #count))
            }
            Partitioner::Range(key, bounds) => {
                let (key, literals) = (parameters.fill(key), bounds.iter().map(literal));
                if let Bound::Text(_) = bounds[0] {
                    quote!(::dfc_runtime::internal::partition_in(::core::convert::AsRef::<str>::as_ref(&#key), &[#(#literals),*]))
                } else {
                    quote!(::dfc_runtime::internal::partition_in(&#key, &[#(&#literals),*]))
                }
            }
        };
        let (locals, types): (Vec<_>, Vec<_>) =
            parameters.0.iter().map(|(field, local)| (local, field.shared().ty.syntax.clone())).unzip();
        quote!(#[inline] fn partition(#(#locals: #types),*) -> usize { #body })
    }

    /// `arguments` has one for each input field of `vertex`, which is shuffled.
    pub fn call_partition(self, vertex: VertexId, arguments: &[Argument]) -> TokenStream {
        let fields = self.graph.shuffle(vertex).into_iter().flat_map(|shuffle| self.key_fields(shuffle));
        let (owner, arguments) =
            (&self.names.shuffles[&vertex], fields.map(|(index, field)| self.shared_argument(arguments[index], field)));
        self.blamed(&self.graph[vertex].name.text, quote!(#owner::partition(#(#arguments),*)))
    }

    /// The index of the partition that a firing gets, if its node has partitioned state.
    pub fn partition_at(self, Fire { vertex, arguments, .. }: &Fire) -> Option<TokenStream> {
        self.graph.partitions(*vertex)?;
        let member = self.names.of(*vertex, "partition");
        Some(match self.lanes(*vertex).filter(|_| self.on_thread().is_some() && self.is_keyed_shuffle(*vertex)) {
            Some(PartitionGroups { width: 1, .. }) => quote!(0),
            Some(PartitionGroups { width, .. }) => {
                let width = number(width);
                quote!(self.memory.#member % #width)
            }
            None if self.graph.shuffle(*vertex).is_none() => quote!(self.memory.#member),
            None => self.call_partition(*vertex, arguments),
        })
    }

    /// Whether `vertex` is shuffled, and has a stage of its own on threads.
    pub fn is_keyed_shuffle(self, vertex: VertexId) -> bool {
        let keyed = self.stages.and_then(|stages| stages.keyed(stages.of(vertex)?));
        self.graph.shuffle(vertex).is_some() && keyed == Some(vertex)
    }

    pub fn lanes(self, vertex: VertexId) -> Option<PartitionGroups> {
        let partitions = self.graph.shuffle(vertex)?.partitions;
        let width = partitions.div_ceil(MOST_LANES);
        Some(PartitionGroups { count: partitions.div_ceil(width), width })
    }

    /// How often an `initial` or a `final` node fires, if that is once for each partition.
    pub fn partitions_of_entry(self, vertex: VertexId) -> Option<Literal> {
        self.graph.partitions(vertex).filter(|_| self.graph.shuffle(vertex).is_none()).map(number)
    }

    /// Where the caller leaves the partition that `vertex` fires for.
    pub fn partition_member(self, vertex: VertexId) -> Member {
        let (name, unit) = (self.names.of(vertex, "partition"), Unit::Vertex(vertex));
        Member { name, ty: quote!(usize), initial: quote!(0), unit, keeping: Keeping::WithinEvent }
    }

    /// What a sharded source gets.
    pub fn shard(self) -> TokenStream {
        if self.sites.is_some() {
            return quote!(self.out.shard());
        }
        let shard = self.names.item("dfc_runtime::Shard");
        quote!(#shard::WHOLE)
    }
}

fn literal(bound: &Bound) -> TokenStream {
    match bound {
        Bound::Integer(number) => Literal::i128_unsuffixed(*number),
        Bound::Float(number) => Literal::f64_unsuffixed(*number),
        Bound::Character(character) => Literal::character(*character),
        Bound::Text(text) => Literal::string(text),
    }
    .into_token_stream()
}
