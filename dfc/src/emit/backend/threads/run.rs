//! `run_threads`, and the method that links the stages and starts the workers.

use super::stage::claimed_states;
use super::{Line, partition_groups};
use crate::emit::backend::station::{MoreFields, Station, shared_struct};
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::place::Order;
use crate::plan::SlotId;
use crate::prelude::*;
use crate::syntax::ast::GuardKind;

impl Line<'_> {
    /// `alone` writes the code for the calling thread.
    pub fn run(&self, alone: Emitter<'_>) -> TokenStream {
        let (app, shape, start, finish) = (alone.app(), self.shape(), alone.start(), alone.method("finish"));
        let with_doors = |code: TokenStream| alone.door_enum().map(|_| code);
        let fire_pushed = alone.fire_events(&quote!(@waiting));
        let was_pushed_to = with_doors(quote! {
            fn was_pushed_to(&self) -> bool { self.doorway.was_pushed_to() }
            fn has_pushed_events(&self) -> bool { self.doorway.has_events() }
            fn overfull_flag(&self) -> @OverfullFlag { self.doorway.overfull_flag() }
            fn fire_pushed(&mut self, @stopping: &@Stop, @most: u64) -> @Option<(u64, @Instant)> {
                let @waiting = self.doorway.gather(@stopping, @most)?;
                let @fired = (@waiting.len() as u64, @Instant::now());
                #fire_pushed
                (!self.has_ended()).then_some(@fired)
            }
        });
        let begin = with_doors(quote!(self.doorway.begin(self.stop.is_some());));
        let close = with_doors(quote!(self.doorway.discard();));
        let bell = with_doors(quote!(if self.has_ended() { return false; } let doorway = self.doorway.bell();));
        let listen = with_doors(quote! { if doorway.has_rung() { break; } });
        let waiting = alone.fire_waiting(&quote!(take));
        let ((split, period), [shared, run_stages]) = (alone.call_period(), self.run_stages());
        let due = alone.with_checkpoints(quote!(let @due = self.checkpoints.due().clone();));
        let pause = alone.with_checkpoints(quote!(if @due.is_due() { break; }));
        let checkpoints = alone.checkpoint_if_due().map(|take| {
            quote!(fn due(&self) -> @Due { self.checkpoints.due().clone() } fn take_checkpoint(&mut self) { #take })
        });
        let periods = match alone.call_block().filter(|_| listen.is_none()) {
            Some(block) => quote! {
                let mut @most = count;
                while @most > 0 { let @Some(@fired) = #block else { return false }; @most -= @fired; #pause }
            },
            None => quote!(for _ in 0..count { if !#period { return false; } #listen #pause }),
        };
        let method =
            alone.run_threads(&quote!(let shape = #shape;), &quote!(run_threads(self, shape, stop, threads.into())));
        let set_deferring = alone.set_deferring();
        let next_phase = alone.with_journal("next_phase").into_iter();
        quote! {
            #method

            #[allow(unused)]
            impl<#app: Nodes + ::core::marker::Sync> @Threaded for Flow<#app> {
                fn begin(&mut self) { #begin #start }

                fn run_periods(&mut self, count: u64) -> bool {
                    #waiting
                    #bell
                    #due
                    #split
                    #periods
                    true
                }

                #set_deferring

                fn run_stages(&mut self, run: &@Run) -> bool { #run_stages }

                #(fn next_phase(&mut self) -> bool { #next_phase })*
                #was_pushed_to
                #checkpoints

                fn end(&mut self) -> @Result<@Report, @RunError> { #close self.#finish() }

                fn progress(&mut self) -> &mut @Progress { &mut self.progress }
            }

            #shared
        }
    }

    /// The struct of what the stages share, and the body of `run_stages`.
    fn run_stages(&self) -> [TokenStream; 2] {
        let (emitter, stages, none) = (self.emitter, &self.threads.stages, &MoreFields::default());
        let (feeders, rest) = self.stations.split_at(stages.feeders);
        let (line, detached) = rest.split_at(stages.orders.len());
        let [first, job] = [0, line.len()].map(|index| self.threads.item_name(emitter, index));
        let mut more = MoreFields::default();
        more.add(&quote!(@pipeline), &quote!(&'flow @Pipeline<'flow, #first, #job>), &quote!(@pipeline));
        if let Some(event) = emitter.door_enum() {
            more.add(&quote!(@doorway), &quote!(&'flow @Doorway<#event>), &quote!(&self.doorway));
        }
        let ((pools, moves), [combine, merge]) = (self.share_claimed(&mut more), self.combine_tables(&mut more));
        let [shared, bind_shared] = shared_struct(emitter, &self.stations, &quote!(@Some(run.stop())), more);
        let leads = self.join_inputs.iter().map(|input| {
            let (table, operand) = (emitter.place_in_flow(SlotId::State(input.table)), number(input.operand));
            quote!(#table.lead(#operand))
        });
        let (starts, restarts): (Vec<_>, Vec<_>) =
            feeders.iter().enumerate().filter(|_| !self.join_inputs.is_empty()).map(head_start).unzip();
        let paces = self.join_inputs.iter().enumerate().map(|(index, input)| {
            let (table, [index, operand]) =
                (emitter.place_in_flow(SlotId::State(input.table)), [index, input.operand].map(number));
            quote!(#table.pace(#operand, @pipeline.pacing(#index));)
        });
        let streaks: Vec<TokenStream> = self.streaks.iter().map(|&(_, id)| emitter.place_in_flow(id)).collect();
        let (streak_numbers, feeder_numbers) = ((0..streaks.len()).map(number), (0..feeders.len()).map(number));
        let (feeder_values, feeders): (Vec<_>, Vec<_>) = feeders.iter().map(|it| (it.value(none), it.local())).unzip();
        let (claims, fire) = detached.first().map_or((quote!(|_| @None), quote!(|_, _| {})), |station| {
            let (name, app, value) = (station.name(), emitter.app(), station.value(none));
            (quote!(#name::<'_, #app>::claims), quote!(|item, out| #value.fire(item, out)))
        });
        // Each stage hands its batch to the next, so they are made from the last to the first.
        let (mut next, mut links) = (quote!(stage_end), TokenStream::new());
        for (index, station) in line.iter().enumerate().rev() {
            let (local, link) = (station.local(), self.link(index, station, &next));
            links.extend(quote!(let #local = #link;));
            next = quote!(#local);
        }
        let call = quote! {
            @pipeline.work(
                &|feeder, periods, out| match feeder { #(#feeder_numbers => #feeders.get().feed(periods, out),)* _ => @None },
                &|ticket, batch| #next.carry(ticket, batch),
                &#fire,
            )
        };
        let start = quote! {
            #bind_shared
            let stage_end = @pipeline.end_of_line(#claims);
            #links
            #(let #feeders = @Exclusive::new(#feeder_values);)*
            let outcome = #call;
        };
        // The stages borrow the workers' tables and those of joins until they are dropped.
        let work = if merge.is_empty() && self.join_inputs.is_empty() {
            start
        } else {
            quote!(let outcome = { #start outcome };)
        };
        let body = quote! {
            let @pipeline = &@Pipeline::new(run, &[#(#pools),*], &[#(#leads),*], &[#(#starts),*], &[#(#streaks),*]);
            #moves
            #combine
            #work
            #merge
            #(#paces)*
            #(#restarts)*
            #(#streaks = @pipeline.streak(#streak_numbers);)*
            outcome
        };
        [shared, body]
    }

    /// The stage with this index in the line, linked to `next`.
    fn link(&self, index: usize, station: &Station<'_>, next: &TokenStream) -> TokenStream {
        let (emitter, value, position) = (station.emitter, station.value(&MoreFields::default()), number(index));
        match self.threads.stages.orders[index] {
            Order::Guarded(_) => quote!(@pipeline.guarded(#position, || #value, #next)),
            Order::Keyed(vertex) => {
                let (count, split) =
                    match partition_groups(emitter.graph, vertex).map(|it| (number(it.0), number(it.1))) {
                        Some((count, width)) => (quote!(#count), quote!(chunks_mut(#width))),
                        None => (quote!(@PARTITIONS), quote!(partitions().into_iter())),
                    };
                let (name, places) = (station.name(), station.borrowed.iter().map(|&id| emitter.place_apart(id)));
                let fields = station.borrowed.iter().map(|&id| &emitter.slots[id].name);
                let parts = (0..station.borrowed.len()).map(|index| numbered_local("parts", index)).collect_vec();
                quote!({
                    #(let mut #parts = #places.#split;)*
                    let stages = [(); #count].map(|()| #name { @shared, #(#fields: #parts.next().expect("each has a part"),)* });
                    @pipeline.keyed(#position, stages, #next)
                })
            }
            _ if station.borrowed.is_empty() => quote!(@pipeline.stateless(#position, || #value, #next)),
            Order::Free => unreachable!("a stage with a state or a queue keeps an order"),
            Order::Total => quote!(@pipeline.stateful(#position, #value, #next)),
        }
    }

    /// Adds the claimed states to `shared`. Gives the size of each as a pool, by its id, and the statements that move them
    /// to where all workers reach them.
    fn share_claimed(&self, shared: &mut MoreFields) -> (Vec<TokenStream>, TokenStream) {
        let (mut pools, mut moves) = (Vec::new(), TokenStream::new());
        let vertices: Vec<VertexId> = self.stations.iter().flat_map(|it| it.vertices.clone()).collect();
        for (state, ty, kind) in claimed_states(self.emitter.graph, &vertices) {
            let (id, local) = (SlotId::State(state), format_ident!("guard_{}", state.index() + 1));
            let place = self.emitter.place_apart(id);
            let value = if kind == GuardKind::Free { quote!(&#place) } else { quote!(#local.shared()) };
            shared.add(&self.emitter.slots[id].name, &quote!(&'flow #ty), &value);
            moves.extend((kind != GuardKind::Free).then(|| quote!(let #local = @Moved::new(&mut #place);)));
            if kind == GuardKind::Pool {
                pools.resize(state.index(), quote!(0));
                pools.push(quote!(#place.len()));
            }
        }
        (pools, moves)
    }
}

/// The head start that the feeder with this `index` takes from its sources, and the statements that give it back.
fn head_start((index, feeder): (usize, &Station<'_>)) -> (TokenStream, TokenStream) {
    let (emitter, index) = (feeder.emitter, number(index));
    let paced = emitter.paced_sources();
    let sources = emitter.periods().map(|it| it.sources[0].0).filter(|it| paced.contains(it));
    let sources = sources.map(|it| emitter.place_in_flow(SlotId::Source(it))).collect_vec();
    let taken = quote!(::dfc_runtime::internal::HeadStart::take([#(&mut #sources.head_start),*]));
    (taken, quote!(#(#sources.head_start = @pipeline.head_start(#index);)*))
}
