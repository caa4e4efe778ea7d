//! Shows the runtime each slot that a checkpoint saves, as a part with a name. One method serves for saving and for restoring.

use crate::analysis::{Queue, StampKind};
use crate::emit::emitter::Emitter;
use crate::ir::{State, Ty};
use crate::plan::SlotId;
use crate::prelude::*;
use crate::types::{Adapter, wire};

/// Checkpoints store the names and the kinds of parts, so how those are made must not change.
#[derive(Default)]
struct Labels(HashMap<String, usize>);

impl Labels {
    fn label(&mut self, name: &str, kind: &str, site: &TokenStream) -> TokenStream {
        let count = self.0.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let name = if *count == 1 { name.to_owned() } else { format!("{name} ({count})") };
        quote!((#name, #kind, ::dfc_runtime::internal::Site::#site))
    }

    /// The statement for a table or a queue of process 0.
    fn table(&mut self, name: &str, kind: &str, place: &TokenStream) -> TokenStream {
        let label = self.label(name, kind, &quote!(Home));
        quote!(@parts.table(#label, &mut #place);)
    }
}

impl Emitter<'_> {
    pub fn checkpointed(self) -> Option<TokenStream> {
        let (app, graph, labels) =
            (self.app(), Some(self.graph).filter(|it| it.has_checkpoints)?, &mut Labels::default());
        let states = self.uses.saved.iter().sorted_by_key(|&&id| &graph.program.states[id].name.text);
        let mut parts: TokenStream = states.map(|&id| self.state_part(id, labels)).collect();
        parts.extend(self.checked.queues.all.iter_enumerated().map(|(id, queue)| self.queue_parts(id, queue, labels)));
        for &wait in &self.uses.saved_waits {
            let (node, field) = (&graph[graph.goal(graph.waits.all[wait].point)].name, self.wait_field(wait));
            let kind = format!("events with [{}]", self.plan.waiters[&wait].fields.iter().map(|it| &it.0).join(", "));
            parts.extend(labels.table(&format!("worklist of {node}"), &kind, &quote!(self.waits.#field.events)));
        }
        // Joined sources stay in step only if one that has ended is not asked again.
        let joined = self.schedule.periods.iter().filter(|it| it.sources.len() > 1).flat_map(|it| &it.sources);
        let joined = joined.map(|&(it, _)| (&graph[it].name, self.place_in_flow(SlotId::Source(it)))).collect_vec();
        parts.extend(
            joined.iter().map(|(name, place)| labels.table(&format!("source {name}"), "a joined source", place)),
        );
        for period in self.schedule.periods.iter().filter(|it| it.sources.len() == 1) {
            let (source, _) = period.sources[0];
            if self.uses_only_values(source) {
                let place = self.place_in_flow(SlotId::Source(source));
                parts.extend(labels.table(&format!("source {}", graph[source].name), "whether it has ended", &place));
            }
        }
        for source in self.paced_sources() {
            let (name, place) = (&graph[source].name, self.place_in_flow(SlotId::Source(source)));
            parts.extend(labels.table(&format!("head start of {name}"), "a head start", &quote!(#place.head_start)));
        }
        let cut_off =
            self.slots.rows.keys().filter(|id| matches!(id, SlotId::CutOff(_))).map(|&id| self.place_in_flow(id));
        let unsaved =
            cut_off.chain(joined.iter().map(|(_, place)| quote!(u64::from(!#place.is_live() && !#place.is_done()))));
        Some(quote! {
            ::dfc_runtime::require_checkpoints!();

            #[allow(unused_variables, unused_imports)]
            impl<#app: Nodes> @Checkpointed for Flow<#app> {
                fn checkpoints(&mut self) -> &mut @Checkpoints { &mut self.checkpoints }
                fn stop(&self) -> @Option<&@Stop> { self.stop.as_ref() }
                fn unsaved_work(&self) -> u64 { 0 #(+ #unsaved)* }
                fn visit(&mut self, @parts: &mut ::dfc_runtime::internal::Parts<'_>) {
                    use ::dfc_runtime::internal::{Replaced as _, WrittenThrough as _};
                    #parts
                }
            }
        })
    }

    /// Whether the checkpoint has all that `source` reads from. Any other is asked again after a restart, and may have more by then.
    fn uses_only_values(self, source: VertexId) -> bool {
        let is_value = |id| self.uses.saved.contains(&id) && self.graph.program.states[id].file_type().is_none();
        let function = self.graph.function(source).filter(|it| !it.is_builtin() && it.sharded().is_none());
        function.is_some_and(|it| it.states().next().is_some() && it.states().all(|(id, _)| is_value(id)))
    }

    fn state_part(self, id: StateId, labels: &mut Labels) -> TokenStream {
        let (state @ State { name, part, .. }, place) =
            (&self.graph.program.states[id], self.place_in_flow(SlotId::State(id)));
        let kind = state.file_type().map_or(part.clone().unwrap_or_default(), |ty| format!("an {}", ty.to_lowercase()));
        let visit = |label: TokenStream, state_ref: TokenStream| match state.file_type() {
            Some(_) => quote!(@parts.position(#label, #state_ref);),
            None if state.is_table() && !state.has_first_value() => quote!(@parts.table(#label, #state_ref);),
            None => {
                let adapter = wire::spell(&state.value.as_ref().map_or(Adapter::Same, Ty::adapter));
                let assign = quote!(|@own, @saved| ::dfc_runtime::internal::Optional::of(@own).assign(@own, @saved));
                quote!(@parts.value::<#adapter, _>(#label, #state_ref, #assign);)
            }
        };
        let Some(count) = state.partitions() else {
            let site = if self.uses.spread.contains(&id) { quote!(Each) } else { quote!(Home) };
            return visit(labels.label(&name.text, &kind, &site), quote!(&mut #place));
        };
        let label = labels.label(&name.text, &format!("{kind} in {count} partitions"), &quote!(Partition(@partition)));
        let each = visit(label, quote!(@item));
        quote!(for (@partition, @item) in #place.iter_mut().enumerate() { #each })
    }

    fn queue_parts(self, id: QueueId, queue: &Queue, labels: &mut Labels) -> TokenStream {
        let (name, stream) = (format!("{} of {}", queue.field(), self.graph[queue.vertex].name), &queue.stream);
        // What waits in one queue of a node is in step with its other queues.
        let (count, added) =
            (self.checked.queues.of(queue.vertex).count(), queue.supplies.iter().map(|it| it.count).join(" or "));
        let riders = queue.stamps.iter().map(|stamp| format!(", with {}", stamp.field.name)).join("");
        let (window, step, delay) = (stream.window, stream.step, stream.delay);
        let kind = format!(
            "a queue among {count}: window {window}, step {step}, delay {delay}, {added} for each event{riders}"
        );
        let mut parts = labels.table(&name, &kind, &self.place_in_flow(SlotId::Queue(id)));
        for (index, stamp) in queue.stamps.iter().enumerate() {
            let kind = match stamp.kind {
                StampKind::First => "a field beside a queue",
                StampKind::Tags => "the tags of a queue",
                StampKind::Index => "the number of a window",
            };
            let place = self.place_in_flow(SlotId::Stamps(id, index));
            parts.extend(labels.table(&format!("{} beside {name}", stamp.field.name), kind, &place));
        }
        parts
    }

    /// The statements that empty the files of the outputs, or cut them back to where a checkpoint has them.
    pub fn begin_outputs(self) -> TokenStream {
        self.tell_outputs(&quote!(begin))
    }

    /// The statements that call a `method` of `Resumable` for each output.
    pub fn tell_outputs(self, method: &TokenStream) -> TokenStream {
        let outputs =
            self.graph.program.used_states().filter(|(_, it)| it.file_type() == Some("Output") && !it.is_param);
        let method = quote!(::dfc_runtime::internal::Resumable::#method);
        let each = outputs.map(|(id, state)| match (self.place_in_flow(SlotId::State(id)), state.partitions()) {
            (place, None) => quote!(#method(&mut #place);),
            (place, Some(_)) => quote!(#place.iter_mut().for_each(#method);),
        });
        each.collect()
    }
}
