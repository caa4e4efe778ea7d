//! The statements of a pass.

use super::Path;
use crate::analysis::StampKind;
use crate::emit::names::numbered_local;
use crate::emit::routines::fire::outputs_pattern;
use crate::emit::routines::queue::shaped;
use crate::ir::{Access, Feed, NEXT, Stream};
use crate::plan::SlotId;
use crate::plan::signal::{Firing, Load, Operand, Value, Work};
use crate::prelude::*;

/// The variable for a value. Within a loop it is always a reference.
pub fn variable(value: ValueId) -> TokenStream {
    numbered_local("value", value.index())
}

/// A slice of nested arrays of these `lengths`, made from the slice `elements`. `method` groups one level.
fn grouped(elements: TokenStream, lengths: &[u64], method: &TokenStream) -> TokenStream {
    lengths
        .iter()
        .rev()
        .map(|&length| number(length))
        .fold(elements, |flat, length| quote!(#flat.#method::<#length>().0))
}

/// The slice of the elements in `value`, which has `depth` arrays or slices around them.
pub fn flattened(value: &TokenStream, depth: usize) -> TokenStream {
    let flatten = std::iter::repeat_n(quote!(.as_flattened()), depth.saturating_sub(1));
    match depth {
        0 => quote!(::core::slice::from_ref(#value)),
        1 => quote!(&#value[..]),
        _ => quote!(#value[..] #(#flatten)*),
    }
}

impl Path<'_> {
    pub(super) fn work(self, work: &Work) -> TokenStream {
        let count = |pace: &usize| {
            let pace = number(*pace);
            quote!(@lanes.counts[#pace])
        };
        match work {
            Work::Count { pace, lane } => {
                let (count, lane) = (count(pace), self.lane_name(*lane));
                quote!(#count = @lanes.#lane.elements().len();)
            }
            Work::Take { pace, queues } => self.take(&count(pace), queues),
            Work::Slices { pace, vertex, inputs, output } => self.slices(&count(pace), *vertex, inputs, *output),
            Work::Loop { pace, loads, firings, keeps } => {
                let ([before, loads, after], count) = (self.loads(loads), count(pace));
                let (firings, [rows, item]) = (firings.iter().map(|it| self.firing(it)), self.written(keeps));
                let item = Some(item).filter(|_| !keeps.is_empty());
                // The closure owns what it reads, so that rustc knows that no write changes it. Riders are needed afterwards.
                quote! {
                    let @count = #count;
                    #before
                    ::dfc_runtime::internal::fire_each(@count, #rows, #[inline(always)] move |@index| { #loads #(#firings)* #item });
                    #after
                }
            }
            Work::Leave { pace, loads, edges } => {
                let ([before, loads, _], count, emitter) = (self.loads(loads), count(pace), self.emitter);
                let check = self.leave_if_halted();
                let calls = edges.iter().map(|(edge, values)| {
                    let values = values.iter().map(|&value| variable(value)).map(|name| quote!(*#name));
                    emitter.call(emitter.plan.leavers[edge], values.collect())
                });
                quote!(let @count = #count; #before for @index in 0..@count { #loads #(#check #calls;)* })
            }
        }
    }

    fn leave_if_halted(self) -> Option<TokenStream> {
        self.emitter.halts.anywhere.then(|| {
            quote!(if self.progress.is_halted() {
                return;
            })
        })
    }

    fn take(self, count: &TokenStream, queues: &[(QueueId, LaneId)]) -> TokenStream {
        let stamped = queues.iter().filter(|it| self.emitter.checked.queues[it.0].supplied_stamps().next().is_some());
        let lacks = stamped.map(|&(id, _)| (numbered_local("lacking", id.index()), self.store_name(SlotId::Queue(id))));
        let lacks = lacks.map(|(local, queue)| quote!(let #local = #queue.lacking();));
        let (queues, lanes): (Vec<_>, Vec<_>) =
            queues.iter().map(|&(id, lane)| (self.store_name(SlotId::Queue(id)), self.lane_name(lane))).unzip();
        let mut firings =
            queues.iter().zip(&lanes).map(|(queue, lane)| quote!(#queue.firings_with(@lanes.#lane.elements().len())));
        let first = firings.next();
        quote! {
            #(#lacks)*
            let @count = #first #(.min(#firings))*;
            #(#queues.exchange(&mut @lanes.#lanes, @count);)*
            #count = @count;
        }
    }

    /// All the elements that the events read of an operand that is in a lane, and how far apart two events' parts begin.
    fn elements(self, Load { value, from }: &Load) -> (TokenStream, u64) {
        let items = |value: ValueId| {
            let lane = self.signal.values[value].lane.map(|lane| self.lane_name(lane));
            (quote!(@lanes.#lane.elements()), self.signal.values[value].width())
        };
        match *from {
            Operand::Window(queue, lane) => {
                let (lane, Stream { window, step, .. }) =
                    (self.lane_name(lane), &self.emitter.checked.queues[queue].stream);
                let [size, stride] = [*window, *step].map(number);
                (quote!(@lanes.#lane.windows(@count, #size, #stride)), *step)
            }
            Operand::Whole(value) | Operand::Stamp(_, _, Some(value)) => {
                (grouped(items(value).0, &self.signal.values[value].lengths, &quote!(as_chunks)), 1)
            }
            _ => items(*value),
        }
    }

    /// The statements before a loop, those that bind the loaded values in it, and those after it.
    fn loads(self, loads: &[Load]) -> [TokenStream; 3] {
        let [mut before, mut within, mut after]: [TokenStream; 3] = Default::default();
        for load in loads {
            let (name, source) = (variable(load.value), numbered_local("source", load.value.index()));
            let Operand::Stamp(id, index, supplied) = load.from else {
                let ((elements, step), value) = (self.elements(load), &self.signal.values[load.value]);
                let (size, start) = (number(value.width()), (step > 1).then(|| number(step)).into_iter());
                let view = shaped(
                    quote!(::dfc_runtime::internal::window_at::<_, #size>(#source, @index #(* #start)*)),
                    &value.lengths,
                );
                before.extend(quote!(let #source = #elements;));
                within.extend(quote!(let #name = #view;));
                continue;
            };
            let (queue, kept) = (&self.emitter.checked.queues[id], self.store_name(SlotId::Stamps(id, index)));
            let mut place = quote!(#kept);
            if supplied.is_some() {
                let (rider, lacking) =
                    (numbered_local("rider", load.value.index()), numbered_local("lacking", id.index()));
                let supply = queue.supplies.iter().find(|it| {
                    self.signal.members.iter().chain([&self.signal.root]).contains(&self.emitter.graph.source(it.edge))
                        && self.emitter.graph[it.edge].exit == NEXT
                });
                let (values, each, step) =
                    (self.elements(load).0, supply.map(|it| number(it.count)), number(queue.stream.step));
                before.extend(
                    quote!(let mut #rider = @Rider::new(#kept, #values, #each, #lacking); let #source = &mut #rider;),
                );
                after.extend(quote!(#rider.finish();));
                place = quote!(#source.window(#step));
            }
            let stamp = &queue.stamps[index];
            let input =
                self.emitter.graph.inputs(queue.vertex).find(|it| it.name == stamp.field.name).unwrap_or(&stamp.field);
            within.extend(self.emitter.bind_stamp((id, index), &place, &name, &input.ty));
            // Tags have the very type of their input, and are used once.
            within.extend((stamp.kind != StampKind::Tags).then(|| quote!(let #name = &#name;)));
        }
        [before, within, after]
    }

    fn firing(self, Firing { vertex, inputs, outputs }: &Firing) -> TokenStream {
        let Some(function) = self.emitter.graph.function(*vertex) else { unreachable!("only nodes fire") };
        let fields = inputs.iter().zip(function.feeds()).map(|(&value, (input, feed))| {
            let name = variable(value);
            if input.ty.access() == Access::Value && !matches!(feed, Feed::Tags(_)) { quote!(*#name) } else { name }
        });
        let (call, names) =
            (self.call(*vertex, fields.collect(), None), outputs.iter().map(|&value| variable(value)).collect_vec());
        match outputs_pattern(function, &names.iter().cloned().map(Some).collect_vec()) {
            Some(pattern) => quote!(let #pattern = &#call;),
            None => quote!(#call;),
        }
    }

    /// A call of the function of `vertex`, with these arguments for its fields.
    pub(super) fn call(self, vertex: VertexId, fields: Vec<TokenStream>, out: Option<TokenStream>) -> TokenStream {
        let graph = self.emitter.graph;
        let call = graph
            .function(vertex)
            .map(|it| it.call(&graph.program, self.emitter.all_arguments(vertex, fields).chain(out)));
        self.emitter.blamed(&graph[vertex].name.text, quote!(#call))
    }

    /// The lanes of `values` as the runtime takes them, and the item that one event gives for those.
    pub(super) fn written(self, values: &[ValueId]) -> [TokenStream; 2] {
        values.iter().rev().fold([quote!(()), quote!(())], |[more_rows, more_items], &id| {
            let (value @ Value { lengths, lane, .. }, name) = (&self.signal.values[id], variable(id));
            let (lane, width, elements) =
                (lane.map(|lane| self.lane_name(lane)), number(value.width()), flattened(&name, lengths.len()));
            let item = match lengths.len() {
                0 => quote!([*#name]),
                1 => quote!(*#name),
                _ => quote!(*::dfc_runtime::internal::window_at::<_, #width>(#elements, 0)),
            };
            [quote!((@Rows::<_, #width>(&mut @lanes.#lane), #more_rows)), quote!((#item, #more_items))]
        })
    }

    fn slices(self, count: &TokenStream, vertex: VertexId, inputs: &[Load], output: Option<ValueId>) -> TokenStream {
        let Some(function) = self.emitter.graph.function(vertex) else { unreachable!("only nodes fire") };
        let slice = |(load, is_window): (&Load, bool)| {
            let lengths = &self.signal.values[load.value].lengths;
            grouped(self.elements(load).0, &lengths[usize::from(is_window)..], &quote!(as_chunks))
        };
        let out = output.map(|id| &self.signal.values[id]).map(|value| {
            let (lane, width) = (
                value.lane.map(|lane| self.lane_name(lane)),
                (value.width() > 1).then(|| number(value.width())).into_iter(),
            );
            let elements = quote!(@lanes.#lane.resize(@count #(* #width)*, ::core::default::Default::default()));
            grouped(elements, &value.lengths, &quote!(as_chunks_mut))
        });
        let (bind, out) = out.map(|out| (quote!(let @out = #out;), quote!(@out))).unzip();
        let call = self.call(vertex, inputs.iter().zip(function.takes_windows()).map(slice).collect(), out);
        let call = match self.emitter.failure_of(vertex) {
            Some((error, code)) => {
                let check = self.leave_if_halted();
                quote!(#check let @outcome = #call; if let @Err(#error) = @outcome { #code })
            }
            None => quote!(#call;),
        };
        quote!(let @count = #count; #bind if @count > 0 { #call })
    }
}
