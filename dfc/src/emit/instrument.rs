//! What `--instrument` adds. Without it, none of these gives any code.

use std::collections::HashMap;
use std::hash::Hash;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::Emitter;
use super::queue::number;
use crate::analysis::QueueId;
use crate::ir::{Builtin, EdgeId, Graph, VertexId};
use crate::plan::{Store, VariableId};

/// The nodes and the edges that are measured, each with its number. The vertices that share a name count as one.
pub struct Gauges<'a> {
    flow: &'a str,
    nodes: HashMap<&'a str, usize>,
    edges: HashMap<[&'a str; 2], usize>,
}

impl<'a> Gauges<'a> {
    pub fn new(flow: &'a str, graph: &'a Graph) -> Option<Self> {
        let nodes = graph.live().iter().filter(|&&vertex| graph.function(vertex).is_some());
        graph.is_instrumented.then(|| Self {
            flow,
            nodes: numbered(nodes.map(|&vertex| &*graph[vertex].name.text)),
            edges: numbered(graph.arrows().map(|ends| ends.map(|name| &*name.text))),
        })
    }
}

fn numbered<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> HashMap<K, usize> {
    let mut numbers = HashMap::new();
    for key in keys {
        let next = numbers.len();
        numbers.entry(key).or_insert(next);
    }
    numbers
}

fn in_order<K: Copy>(numbers: &HashMap<K, usize>) -> impl Iterator<Item = K> {
    let mut all: Vec<_> = numbers.iter().collect();
    all.sort_by_key(|&(_, number)| number);
    all.into_iter().map(|(&key, _)| key)
}

impl Emitter<'_> {
    /// The type of `Flow`'s field `instruments`, and its first value.
    pub fn instrument_slot(self) -> Option<(TokenStream, TokenStream)> {
        let Gauges { flow, nodes, edges } = self.gauges?;
        let [slot, outline] = ["dfc_runtime::internal::InstrumentSlot", "dfc_runtime::internal::Outline"]
            .map(|path| self.names.item(path));
        let (nodes, edges) = (in_order(nodes), in_order(edges).map(|[from, to]| quote!((#from, #to))));
        let queues = self.checked.queues.all.iter().zip(&self.schedule.capacities).map(|(queue, &capacity)| {
            let (node, field, capacity) = (&*self.graph[queue.vertex].name.text, queue.field(), number(capacity));
            quote!((#node, #field, #capacity))
        });
        let value = quote!(#slot::new(#outline { flow: #flow, nodes: &[#(#nodes),*], edges: &[#(#edges),*], queues: &[#(#queues),*] }));
        Some((slot, value))
    }

    pub fn instruments_method(self) -> Option<TokenStream> {
        let ty = self.instruments_type()?;
        Some(quote! {
            /// A handle to the profile, the trace and the taps.
            pub fn instruments(&self) -> #ty { self.instruments.get().clone() }
        })
    }

    pub fn instruments_type(self) -> Option<TokenStream> {
        self.gauges.map(|_| self.names.item("dfc_runtime::Instruments"))
    }

    /// `code`, in an instrumented build.
    pub fn measured(self, code: TokenStream) -> Option<TokenStream> {
        self.gauges.map(|_| code)
    }

    /// A routine's own reference to the instruments, which a splay's closure does not borrow.
    pub fn bind_meter(self) -> Option<TokenStream> {
        let meter = self.names.own("meter");
        self.measured(quote!(#[allow(unused_variables)] let #meter = self.meter;))
    }

    fn node_number(self, vertex: VertexId) -> Option<Literal> {
        Some(Literal::usize_unsuffixed(self.gauges?.nodes[&*self.graph[vertex].name.text]))
    }

    pub fn timed(self, vertex: VertexId, call: TokenStream) -> TokenStream {
        let Some(node) = self.node_number(vertex) else { return call };
        let is_firing = !self.graph[vertex].is_helper || matches!(self.graph.builtin(vertex), Some(Builtin::Close(_)));
        let (meter, firings) = (self.names.own("meter"), number(is_firing.into()));
        quote!(#meter.time(#node, #firings).during(#call))
    }

    /// The first statement of a splay's closure.
    pub fn pause(self) -> Option<TokenStream> {
        let meter = self.names.own("meter");
        self.measured(quote!(let _pause = #meter.pause();))
    }

    pub fn count_failure(self, vertex: VertexId) -> Option<TokenStream> {
        let (node, meter) = (self.node_number(vertex)?, self.names.own("meter"));
        Some(quote!(#meter.failed(#node);))
    }

    pub fn note_room(self, id: QueueId) -> Option<TokenStream> {
        let (meter, number, queue) =
            (self.names.own("meter"), Literal::usize_unsuffixed(id), self.store(Store::Queue(id)));
        self.measured(quote!(#meter.queued(#number, #queue.room());))
    }

    pub fn tap(self, edge: EdgeId, shown: &[VariableId]) -> Option<TokenStream> {
        let number = Literal::usize_unsuffixed(self.gauges?.edges[&self.graph.arrow(edge)?.map(|name| &*name.text)]);
        let fields = shown.iter().map(|&id| {
            let (name, variable) = (&*self.plan.variables[id].field, &self.names.variables[id]);
            quote!((#name, ::dfc_runtime::internal::Shown(&#variable).text()))
        });
        let meter = self.names.own("meter");
        Some(quote!(if #meter.passes(#number) { #meter.show(#number, &[#(#fields),*]); }))
    }
}
