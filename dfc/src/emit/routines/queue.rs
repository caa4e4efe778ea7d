//! Queues: their types, and the code that fills them and takes from them.

use crate::analysis::StampKind;
use crate::emit::emitter::Emitter;
use crate::plan::{Enqueue, Push, SlotId, fixed_size};
use crate::prelude::*;
use crate::rust::embedded;
use crate::types::{Formula, Ty};

impl Emitter<'_> {
    /// The slots of the stamps that events supply.
    fn stamps(self, id: QueueId) -> impl Iterator<Item = TokenStream> {
        self.checked.queues[id].supplied_stamps().map(move |(index, _)| self.slot(SlotId::Stamps(id, index)))
    }

    /// The statements, for a method of `Flow`, that put the delayed elements into their queues.
    pub fn fill_delays(self) -> TokenStream {
        let default = quote!(::core::default::Default::default());
        let delayed = self.checked.queues.all.iter_enumerated().filter(|(_, queue)| queue.stream.delay > 0);
        let fills = delayed.map(|(id, queue)| {
            let place = self.place_in_flow(SlotId::Queue(id));
            let delay = number(queue.stream.delay);
            let stamps = queue.supplied_stamps().map(|(index, stamp)| {
                let place = self.place_in_flow(SlotId::Stamps(id, index));
                if stamp.kind == StampKind::Tags {
                    quote!(#place.delay(#delay))
                } else {
                    quote!(#place.push(#default, #delay))
                }
            });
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
                #(#stamps;)*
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
                let items = if push.supply.is_copied_out {
                    quote!(&@element in #name.iter())
                } else {
                    quote!(@element in #value)
                };
                return quote!(#code for #items { #each #note #wake });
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
        let lengths = &self.checked.queues[id].stream.lengths;
        let view = shaped(elements, lengths);
        match (ty.is_reference(), ty.is_copy) {
            (true, _) => quote!(let #binding = #view;),
            (false, true) => quote!(let #binding = *#view;),
            (false, false) => quote!(let #binding = ::core::clone::Clone::clone(#view);),
        }
    }

    pub fn dequeue(self, id: QueueId, value: Option<VariableId>, stamps: &[VariableId]) -> TokenStream {
        let (queue, place) = (&self.checked.queues[id], self.slot(SlotId::Queue(id)));
        let Some(variable) = value else { return quote!(#place.pop();) };
        let (binding, ty) = (self.binding(variable), &self.plan.variables[variable].ty);
        let lengths = &queue.stream.lengths;
        let taken = if queue.is_window() {
            self.bind_window(id, variable, quote!(#place.window()))
        } else {
            let built =
                lengths.iter().fold(quote!(#place.pop()), |inner, _| quote!(::core::array::from_fn(|_| #inner)));
            let annotation = lengths.first().map(|_| &ty.syntax).map(|ty| quote!(: #ty));
            quote!(let #binding #annotation = #built;)
        };
        let stamps = stamps.iter().enumerate().map(|(index, &stamp)| {
            let (binding, ty) = (self.binding(stamp), &self.plan.variables[stamp].ty);
            self.bind_stamp((id, index), &self.slot(SlotId::Stamps(id, index)), &binding, ty)
        });
        quote!(#taken #(#stamps)*)
    }

    /// Binds an input of type `ty` to what a stamp of a queue, which is at `place`, says of the next window.
    pub fn bind_stamp(
        self,
        (id, index): (QueueId, usize),
        place: &TokenStream,
        binding: &TokenStream,
        ty: &Ty,
    ) -> TokenStream {
        let queue = &self.checked.queues[id];
        let [step, consumed] = [queue.stream.step, queue.stream.step - queue.stream.gap()].map(number);
        match queue.stamps[index].kind {
            StampKind::Index => quote!(let #binding = #place.take();),
            StampKind::First if queue.shares_stamps() => quote!(let #binding = #place.share(#step);),
            StampKind::First => quote!(let #binding = #place.take(#step);),
            StampKind::Tags => {
                let all = match fixed_size(Some(queue.most_tags()), ty).map(number) {
                    Some(size) => quote!(::dfc_runtime::internal::bounded::<_, #size>(#place.gather(#consumed, #step))),
                    None => quote!(::core::iter::Iterator::collect::<@Vec<_>>(#place.gather(#consumed, #step))),
                };
                let (borrow, ty) = (ty.is_reference().then(|| quote!(&)), ty.erased());
                quote!(let #binding: #ty = #borrow #all;)
            }
        }
    }
}

/// A reference to nested arrays of these `lengths`, made from `elements`, which is a reference to one array of all their elements.
pub fn shaped(elements: TokenStream, lengths: &[u64]) -> TokenStream {
    let Some((_, inner)) = lengths.split_first() else { return quote!(&#elements[0]) };
    let mut rows: u64 = lengths.iter().product();
    inner.iter().rev().fold(elements, |flat, &columns| {
        rows /= columns;
        let (rows, columns) = (number(rows), number(columns));
        quote!(::dfc_runtime::internal::rows::<_, #rows, #columns>(#flat))
    })
}
