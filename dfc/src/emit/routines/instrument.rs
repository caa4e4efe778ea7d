//! What `--instrument` adds. Without it, none of these gives any code.

use proc_macro2::Literal;

use super::gauges::Gauges;
use crate::emit::emitter::Emitter;
use crate::ir::{Arrivals, Caption, Function};
use crate::plan::SlotId;
use crate::prelude::*;

fn in_order<K: Copy>(numbers: &HashMap<K, usize>) -> impl Iterator<Item = K> {
    numbers.iter().sorted_by_key(|&(_, number)| number).map(|(&key, _)| key)
}

impl Emitter<'_> {
    /// The first value of `Flow`'s field `instruments`.
    pub fn first_instruments(self) -> Option<TokenStream> {
        let Gauges { flow, nodes, edges } = self.gauges.as_ref()?;
        let (nodes, edges) = (in_order(nodes), in_order(edges).map(|[from, to]| quote!((#from, #to))));
        let queues = self.checked.queues.all.iter_enumerated().map(|(id, queue)| {
            let node = &*self.graph[queue.vertex].name.text;
            let (field, capacity) = (queue.field(), self.slots.capacity(id, queue));
            quote!((#node, #field, #capacity))
        });
        Some(
            quote!(@InstrumentSlot::new(@Outline { flow: #flow, nodes: &[#(#nodes),*], edges: &[#(#edges),*], queues: &[#(#queues),*] })),
        )
    }

    pub fn instruments_method(self) -> Option<TokenStream> {
        self.measured(quote! {
            /// Returns a handle to the flow's profile, trace and taps.
            pub fn instruments(&self) -> @Instruments { self.instruments.get().clone() }
        })
    }

    /// `code`, in an instrumented build.
    pub fn measured(self, code: TokenStream) -> Option<TokenStream> {
        self.gauges.as_ref().map(|_| code)
    }

    fn node_number(self, vertex: VertexId) -> Option<Literal> {
        Some(number(self.gauges.as_ref()?.nodes[&*self.graph[vertex].name.text]))
    }

    pub fn timed(self, vertex: VertexId, call: TokenStream) -> TokenStream {
        let is_firing =
            !self.graph[vertex].is_helper || self.graph.descriptor(vertex).is_some_and(|it| it.label == Caption::Node);
        self.timed_as(vertex, is_firing, call)
    }

    /// The same for a call that counts as a firing only if it `is_firing`.
    pub fn timed_as(self, vertex: VertexId, is_firing: bool, call: TokenStream) -> TokenStream {
        let (Some(node), firings) = (self.node_number(vertex), number(is_firing)) else { return call };
        quote!(@meter.time(#node, #firings).during(#call))
    }

    /// The block `work` of an async firing, with its waiting and its working timed apart.
    pub fn watched(self, vertex: VertexId, work: TokenStream) -> TokenStream {
        let Some(node) = self.node_number(vertex) else { return work };
        quote!(@meter.watch(#node, async #work).await)
    }

    /// `call`, after which the watermarks of its table are noted if `function` can move them.
    pub fn noting_watermarks(self, function: &Function, call: TokenStream) -> TokenStream {
        let table = function.state_ids().next().filter(|_| function.descriptor.arrivals == Arrivals::ByTime);
        let note = |table| self.measured(quote!(({ let @outcome = #call; @meter.note_watermarks(#table); @outcome })));
        table.and_then(|table| note(self.slot(SlotId::State(table)))).unwrap_or(call)
    }

    /// The first statement of a splay's closure.
    pub fn pause(self) -> Option<TokenStream> {
        self.measured(quote!(let _pause = @meter.pause();))
    }

    pub fn count_failure(self, vertex: VertexId) -> Option<TokenStream> {
        let node = self.node_number(vertex)?;
        Some(quote!(@meter.failed(#node);))
    }

    pub fn note_room(self, id: QueueId) -> Option<TokenStream> {
        let (number, queue) = (number(id.index()), self.slot(SlotId::Queue(id)));
        self.measured(quote!(@meter.queued(#number, #queue.room());))
    }

    pub fn tap(self, edge: EdgeId, shown: &[VariableId]) -> Option<TokenStream> {
        let number = number(self.gauges.as_ref()?.edges[&self.graph.arrow(edge)?.map(|name| &*name.text)]);
        let fields = shown.iter().map(|&id| {
            let (name, variable) = (&*self.plan.variables[id].field, &self.names.variables[id]);
            quote!((#name, ::dfc_runtime::internal::Shown(&#variable).text()))
        });

        Some(quote!(if @meter.passes(#number) { @meter.show(#number, &[#(#fields),*]); }))
    }
}
