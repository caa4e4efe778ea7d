//! Queues: their types, and the code that fills them and takes from them.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::Emitter;
use super::memory::{Keeping, Member};
use crate::analysis::QueueId;
use crate::ir::Stream;
use crate::place::Unit;
use crate::plan::{Enqueue, Push, Store, VariableId};
use crate::types::Formula;

pub fn number(value: u64) -> Literal {
    Literal::u64_unsuffixed(value)
}

impl Emitter<'_> {
    pub fn queue_member(self, id: QueueId) -> Member {
        let queue = &self.checked.queues[id];
        let element = queue.holds.as_ref().map(|(_, element)| &element.syntax).map_or(quote!(()), |ty| quote!(#ty));
        let [capacity, window, step] =
            [self.schedule.capacities[id], queue.stream.window, queue.stream.step].map(number);
        let (path, arguments) = if queue.is_window() {
            ("dfc_runtime::internal::Window", quote!(#element, #capacity, #window, #step))
        } else {
            ("dfc_runtime::internal::Fifo", quote!(#element, #capacity, #window))
        };
        Member::new(
            self.names.stores[&Store::Queue(id)].clone(),
            &self.names.item(path),
            Some(arguments),
            Unit::Operands(queue.vertex),
            Keeping::Queue(id),
        )
    }

    pub fn queue_type(self, id: QueueId) -> TokenStream {
        self.queue_member(id).ty
    }

    pub fn stamp_members(self, id: QueueId) -> impl Iterator<Item = Member> {
        let queue = &self.checked.queues[id];
        // The oldest event may be partly consumed, and a delay has an entry of its own.
        let smallest = queue.supplies.iter().map(|supply| supply.count).min().unwrap_or(1);
        let capacity = self.schedule.capacities[id].div_ceil(smallest) + 2;
        queue.stamps.iter().zip(self.stamp_names(id)).map(move |(stamp, name)| {
            let (ty, capacity) = (&stamp.ty.syntax, number(capacity));
            Member::new(
                name,
                &self.names.item("dfc_runtime::internal::Stamps"),
                Some(quote!(#ty, #capacity)),
                Unit::Operands(queue.vertex),
                Keeping::Always,
            )
        })
    }

    pub fn stamp_names(self, id: QueueId) -> impl Iterator<Item = Ident> {
        let queue = &self.names.stores[&Store::Queue(id)];
        (1..=self.checked.queues[id].stamps.len()).map(move |number| format_ident!("{queue}_stamps_{number}"))
    }

    /// For a method of `Flow`.
    pub fn fill_delays(self) -> TokenStream {
        let default = quote!(::core::default::Default::default());
        let delayed = self.checked.queues.all.iter().enumerate().filter(|(_, queue)| queue.stream.delay > 0);
        let fills = delayed.map(|(id, queue)| {
            let (place, delay, stamps) =
                (self.place_in_flow(Store::Queue(id)), number(queue.stream.delay), self.stamp_names(id));
            let is_primitive = queue.holds.as_ref().is_some_and(|(_, element)| element.is_scalar());
            let value = match &queue.stream.initial {
                Some(initial) => Formula::constant(&initial.syntax, is_primitive, &self.graph.program.scope),
                None => default.clone(),
            };
            quote! {
                for _ in 0..#delay { #place.push(#value); }
                #(self.memory.#stamps.push(#default, #delay);)*
            }
        });
        fills.collect()
    }

    pub fn enqueue(self, enqueue: &Enqueue) -> TokenStream {
        let wake = enqueue.wake.map(|routine| self.call(routine, Vec::new())).map(|call| quote!(#call;));
        let (element, mut code) = (self.names.own("element"), TokenStream::new());
        for push in &enqueue.pushes {
            let (name, count) =
                (push.value.map(|value| &self.names.variables[value.variable]), number(push.supply.count));
            let count = match push.supply.count {
                1 if push.supply.is_per_item => quote!(#name.len()),
                _ if push.supply.is_per_item => quote!(#name.len() * #count),
                _ => quote!(#count),
            };
            let (stamps, values) = (self.stamp_names(push.queue), push.stamps.iter().map(|&stamp| self.value(stamp)));
            code.extend(quote!(#(self.memory.#stamps.push(#values, #count);)*));
            let value = push.value.map_or(quote!(()), |value| self.value(value));
            let note = self.note_room(push.queue);
            if push.supply.is_per_item {
                let each = self.push(push, Some(&element), &quote!(#element));
                return quote!(#code for #element in #value { #each #note #wake });
            }
            code.extend([self.push(push, name, &value)].into_iter().chain(note));
        }
        quote!(#code #wake)
    }

    /// Pushes the elements of the variable `name`, which `value` gives by value.
    fn push(self, push: &Push, name: Option<&Ident>, value: &TokenStream) -> TokenStream {
        let queue = self.store(Store::Queue(push.queue));
        let is_copy = self.checked.queues[push.queue].holds.as_ref().is_some_and(|(_, element)| element.is_copy);
        let deeper = |method: TokenStream| {
            std::iter::repeat_n(method, push.supply.depth.saturating_sub(1)).collect::<TokenStream>()
        };
        let (flattened, flatten, element) =
            (deeper(quote!(.as_flattened())), deeper(quote!(.flatten())), self.names.own("element"));
        match push.supply.depth {
            0 => quote!(#queue.push(#value);),
            1 if is_copy => quote!(#queue.copy_from(#name.as_slice());),
            _ if is_copy => quote!(#queue.copy_from(#name #flattened);),
            _ => quote!(for #element in #value.into_iter() #flatten { #queue.push(#element); }),
        }
    }

    /// Gives `elements` the shape that the node takes.
    pub fn bind_window(self, id: QueueId, variable: VariableId, elements: TokenStream) -> TokenStream {
        let (binding, ty) = (self.binding(variable), &self.plan.variables[variable].ty);
        let Stream { lengths, window, .. } = &self.checked.queues[id].stream;
        let mut rows = *window;
        let view = lengths[1..].iter().rev().fold(elements, |inner, &columns| {
            rows /= columns;
            let (view, rows, columns) = (self.names.item("dfc_runtime::internal::rows"), number(rows), number(columns));
            quote!(#view::<_, #rows, #columns>(#inner))
        });
        match (ty.is_reference(), ty.is_copy) {
            (true, _) => quote!(let #binding = #view;),
            (false, true) => quote!(let #binding = *#view;),
            (false, false) => quote!(let #binding = #view.clone();),
        }
    }

    pub fn dequeue(self, id: QueueId, value: Option<VariableId>, stamps: &[VariableId]) -> TokenStream {
        let (queue, place) = (&self.checked.queues[id], self.store(Store::Queue(id)));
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
        let (bindings, names) = (stamps.iter().map(|&stamp| self.binding(stamp)), self.stamp_names(id));
        quote!(#taken #(let #bindings = self.memory.#names.#method(#step);)*)
    }
}
