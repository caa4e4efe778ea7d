//! Queues: their types, and the code that fills them and takes from them.

use crate::emit::emitter::Emitter;
use crate::ir::Stream;
use crate::plan::{Enqueue, Push, SlotId};
use crate::prelude::*;
use crate::rust::embedded;
use crate::types::Formula;

impl Emitter<'_> {
    pub fn stamps(self, id: QueueId) -> impl Iterator<Item = TokenStream> {
        (0..self.checked.queues[id].stamps.len()).map(move |index| self.slot(SlotId::Stamps(id, index)))
    }

    /// The statements, for a method of `Flow`, that put the delayed elements into their queues.
    pub fn fill_delays(self) -> TokenStream {
        let default = quote!(::core::default::Default::default());
        let delayed = self.checked.queues.all.iter_enumerated().filter(|(_, queue)| queue.stream.delay > 0);
        let fills = delayed.map(|(id, queue)| {
            let place = self.place_in_flow(SlotId::Queue(id));
            let (delay, stamps) = (number(queue.stream.delay), self.stamps(id));
            let is_primitive = queue.holds.as_ref().is_some_and(|(_, element)| element.is_scalar());
            let value = match &queue.stream.initial {
                Some(initial) => {
                    let (field, node) = (queue.field(), &self.graph[queue.vertex].name);
                    let what = format!("the `delay` of `{field}` in `{node}`: `use` each name in it");
                    let code = Formula::constant(&initial.syntax, is_primitive, &self.graph.program.scope);
                    embedded(initial.span.start, &what, code)
                }
                None => default.clone(),
            };
            quote! {
                for _ in 0..#delay { #place.push(#value); }
                #(#stamps.push(#default, #delay);)*
            }
        });
        fills.collect()
    }

    pub fn enqueue(self, enqueue: &Enqueue) -> TokenStream {
        let wake = enqueue.wake.map(|routine| self.call(routine, Vec::new())).map(|call| quote!(#call;));
        let mut code = TokenStream::new();
        for push in &enqueue.pushes {
            let name = push.value.map(|value| self.names.variables[value.variable].to_token_stream());
            let count = number(push.supply.count);
            let count = match push.supply.count {
                1 if push.supply.is_per_item => quote!(#name.len()),
                _ if push.supply.is_per_item => quote!(#name.len() * #count),
                _ => quote!(#count),
            };
            let (stamps, values) = (self.stamps(push.queue), push.stamps.iter().map(|&stamp| self.value(stamp)));
            code.extend(quote!(#(#stamps.push(#values, #count);)*));
            let value = push.value.map_or(quote!(()), |value| self.value(value));
            let note = self.note_room(push.queue);
            if push.supply.is_per_item {
                let each = self.push(push, Some(&quote!(@element)), &quote!(@element));
                return quote!(#code for @element in #value { #each #note #wake });
            }
            code.extend([self.push(push, name.as_ref(), &value)].into_iter().chain(note));
        }
        quote!(#code #wake)
    }

    /// Pushes the elements of the variable `name`, which `value` gives by value.
    fn push(self, push: &Push, name: Option<&TokenStream>, value: &TokenStream) -> TokenStream {
        let queue = self.slot(SlotId::Queue(push.queue));
        let is_copy = self.checked.queues[push.queue].holds.as_ref().is_some_and(|(_, element)| element.is_copy);
        let deeper = |method: TokenStream| {
            std::iter::repeat_n(method, push.supply.depth.saturating_sub(1)).collect::<TokenStream>()
        };
        let (flattened, flatten) = (deeper(quote!(.as_flattened())), deeper(quote!(.flatten())));
        match push.supply.depth {
            0 => quote!(#queue.push(#value);),
            1 if is_copy => quote!(#queue.copy_from(#name.as_slice());),
            _ if is_copy => quote!(#queue.copy_from(#name #flattened);),
            _ => quote!(for @element in #value.into_iter() #flatten { #queue.push(@element); }),
        }
    }

    /// Gives `elements` the shape that the node takes.
    pub fn bind_window(self, id: QueueId, variable: VariableId, elements: TokenStream) -> TokenStream {
        let (binding, ty) = (self.binding(variable), &self.plan.variables[variable].ty);
        let Stream { lengths, window, .. } = &self.checked.queues[id].stream;
        let mut rows = *window;
        let view = lengths[1..].iter().rev().fold(elements, |inner, &columns| {
            rows /= columns;
            let (rows, columns) = (number(rows), number(columns));
            quote!(::dfc_runtime::internal::rows::<_, #rows, #columns>(#inner))
        });
        match (ty.is_reference(), ty.is_copy) {
            (true, _) => quote!(let #binding = #view;),
            (false, true) => quote!(let #binding = *#view;),
            (false, false) => quote!(let #binding = #view.clone();),
        }
    }

    pub fn dequeue(self, id: QueueId, value: Option<VariableId>, stamps: &[VariableId]) -> TokenStream {
        let (queue, place) = (&self.checked.queues[id], self.slot(SlotId::Queue(id)));
        let Some(variable) = value else { return quote!(#place.pop();) };
        let (binding, ty) = (self.binding(variable), &self.plan.variables[variable].ty);
        let Stream { lengths, step, .. } = &queue.stream;
        let taken = if queue.is_window() {
            self.bind_window(id, variable, quote!(#place.window()))
        } else {
            let built =
                lengths.iter().fold(quote!(#place.pop()), |inner, _| quote!(::core::array::from_fn(|_| #inner)));
            let annotation = lengths.first().map(|_| &ty.syntax).map(|ty| quote!(: #ty));
            quote!(let #binding #annotation = #built;)
        };
        let (method, step) = (if queue.shares_stamps() { quote!(share) } else { quote!(take) }, number(*step));
        let (bindings, names) = (stamps.iter().map(|&stamp| self.binding(stamp)), self.stamps(id));
        quote!(#taken #(let #bindings = #names.#method(#step);)*)
    }
}
