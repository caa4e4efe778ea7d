//! `run_threads`, and the closures through which the runtime drives each place.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::items::anchor_name;
use super::shape::{JoinInput, Reported, SharedStreak};
use crate::emit::names::{NONE, RESULT, SOME};
use crate::emit::worker::{Counts, PlaceParts, Workers, add_counts, take_over};
use crate::place::Order;
use crate::plan::Store;
use crate::syntax::ast::EntryKind;

impl Workers<'_> {
    pub fn run(self, all: &[PlaceParts]) -> TokenStream {
        let (main, names, app) = (self.main, self.main.names, &self.main.names.app);
        let [result, report, error, threads, threaded, run, progress] = [
            RESULT,
            "dfc_runtime::Report",
            "dfc_runtime::RunError",
            "dfc_runtime::Threads",
            "dfc_runtime::internal::Threaded",
            "dfc_runtime::internal::Run",
            "dfc_runtime::internal::Progress",
        ]
        .map(|path| names.item(path));
        let reported = self.reported(all);
        let shape = self.shape(all, &reported);
        let [was_pushed_to, begin, close, bell, listen] = [
            quote!(
                fn was_pushed_to(&self) -> bool {
                    self.doorway.was_pushed_to()
                }
            ),
            quote!(self.doorway.begin(self.stop.is_some());),
            quote!(self.doorway.discard();),
            quote!(if self.has_ended() { return false; } let doorway = self.doorway.bell();),
            quote!(if doorway.has_rung() {
                break;
            }),
        ]
        .map(|code| main.has_door_handle().then_some(code));
        let waiting = main.fire_waiting(&quote!(take));
        let stores = main.stores_of_periods(main.periods());
        let (start, split, lent) = (main.start(), main.bind_split(!stores.is_empty()), main.lent_arguments(&stores));
        let run_stages = self.run_stages(all, &reported);
        let next_phase = main.next_phase().map(|call| quote!(fn next_phase(&mut self) -> bool { #call }));
        quote! {
            impl<#app: Nodes + ::core::marker::Sync> Flow<#app> {
                /// As [`run`](Self::run), on this many threads, or with 0 on one for each core.
                ///
                /// # Errors
                ///
                /// As [`run`](Self::run), or if a node panics.
                pub fn run_threads(&mut self, threads: impl ::core::convert::Into<#threads>) -> #result<#report, #error> {
                    let shape = #shape;
                    let stop = self.stop.clone();
                    ::dfc_runtime::internal::run_threads(self, shape, stop, threads.into())
                }
            }

            #[allow(unused)]
            impl<#app: Nodes + ::core::marker::Sync> #threaded for Flow<#app> {
                fn begin(&mut self) { #begin #start }

                fn run_periods(&mut self, count: u64) -> bool {
                    #waiting
                    #bell
                    #split
                    for _ in 0..count {
                        if !events.period(#(#lent),*) { return false; }
                        #listen
                    }
                    true
                }

                fn run_stages(&mut self, run: &#run) -> bool { #run_stages }

                #next_phase
                #was_pushed_to

                fn end(&mut self) -> #result<#report, #error> { #close self.finish() }

                fn progress(&mut self) -> &mut #progress { &mut self.progress }
            }
        }
    }

    fn run_stages(self, all: &[PlaceParts], reported: &Reported) -> TokenStream {
        let (feeders, rest) = all.split_at(self.stages.feeders);
        let (stages, detached) = rest.split_at(self.stages.orders.len());
        let mut counts = Counts::new();
        let feeds: Vec<TokenStream> = feeders.iter().map(|parts| self.feed(parts, &mut counts)).collect();
        let numbers = (0..feeds.len()).map(Literal::usize_unsuffixed);
        let claims = self.cut.claimer(stages.len());
        let end = quote!(pipeline.end(ticket, batch, #claims););
        let carry =
            stages.iter().enumerate().rev().fold(end, |next, (number, parts)| {
                self.stage(number, parts, &next, &report(parts, reported, &mut counts))
            });
        let detached = detached.first().map(|parts| {
            let ((_, arms), worker) = (self.arms(stages.len(), parts), self.make_worker(parts));
            let add = report(parts, reported, &mut counts);
            quote!(#worker match job { #arms } #add)
        });

        let set_aside = all.iter().filter_map(|parts| self.set_aside(parts));
        let take_over = take_over(&counts);
        let [pipeline, exclusive] = ["dfc_runtime::internal::Pipeline", "dfc_runtime::internal::Exclusive"]
            .map(|path| self.cut.names.item(path));
        let (first, last, length) =
            (self.cut.item_name(0), self.cut.item_name(stages.len()), Literal::usize_unsuffixed(counts.len()));
        let (shared, guards) = (self.bind_shared(), self.set_guards_aside(all));
        let doorway = self.main.has_door_handle().then(|| quote!(let doorway = &self.doorway;));
        let leads = reported.join_inputs.iter().map(|JoinInput { table, number, .. }| {
            let table = self.main.place_in_flow(Store::State(*table));
            quote!(#table.lead(#number))
        });
        let streaks: Vec<&Ident> = reported.streaks.iter().map(|streak| &streak.member).collect();
        let streak_numbers = (0..streaks.len()).map(Literal::usize_unsuffixed);
        quote! {
            #shared
            #doorway
            #guards
            let pipeline = #pipeline::<#first, #last>::new(run, &items, &[#(#leads),*], &[#(self.memory.#streaks),*]);
            #(#set_aside)*
            let counts = #exclusive::new([0_u64; #length]);
            let goes_on = pipeline.work(
                &|feeder, periods, out| match feeder { #(#numbers => { #feeds })* _ => ::core::option::Option::None },
                &|ticket, batch| { #carry },
                &|job, out| { #detached },
            );
            #take_over
            #(self.memory.#streaks = pipeline.streak(#streak_numbers);)*
            goes_on
        }
    }

    fn feed(self, parts: &PlaceParts, counts: &mut Counts) -> TokenStream {
        let emitter = self.at(parts.place);
        let stores = emitter.stores_of_periods(emitter.periods()).into_iter().map(|store| parts.store(store));
        let period = quote!(worker.period(#(#stores),*));
        let doors = emitter.graph.entries_of(EntryKind::Door).filter(|&door| self.stages.of(door) == Some(parts.place));
        let (some, none) = (emitter.names.item(SOME), emitter.names.item(NONE));
        let arms: Vec<TokenStream> = doors
            .map(|door| {
                let (routine, (pattern, values)) = (emitter.plan.entries[&door], emitter.door_event(door));
                let value_of =
                    |&id: &usize| values.iter().find(|(name, _)| **name == *emitter.plan.variables[id].field);
                let arguments = emitter.plan.routines[routine]
                    .parameters
                    .iter()
                    .filter_map(value_of)
                    .map(|(_, value)| value.clone());
                let call = self.call(parts, routine, arguments.collect());
                quote!(#some(#pattern) => { #call; true })
            })
            .collect();
        let turn = if arms.is_empty() {
            quote!((0..periods).all(|_| #period).then_some(periods))
        } else {
            quote!(doorway.feed(run, periods, |event| match event { #none => #period, #(#arms)* }))
        };
        let (worker, add) = (self.make_worker(parts), add_counts(parts, counts));
        if add.is_empty() { quote!(#worker #turn) } else { quote!(#worker let goes_on = #turn; #add goes_on) }
    }

    /// Takes `batch` through one stage. What that lends to the batch stays in scope during `next`.
    fn stage(self, number: usize, parts: &PlaceParts, next: &TokenStream, add: &TokenStream) -> TokenStream {
        let ((boxes, arms), worker) = (self.arms(number, parts), self.make_worker(parts));
        let (lends, pass_through) = (self.hoards(number, parts), self.pass_through(number, parts));
        let anchors = boxes.into_iter().chain(parts.anchors.iter().map(|&anchor| anchor_name(anchor)));
        let anchors = anchors.map(|name| (name, self.cut.names.item("dfc_runtime::internal::Anchor")));
        let anchors = anchors.map(|(name, anchor)| quote!(let #name = #anchor::new();));
        let (home, anchors) = (quote!(let mut home = ::std::vec::Vec::new();), quote!(#(#anchors)*));
        let is_guarded = matches!(self.stages.orders[number], Order::Guarded(_));
        let claims = is_guarded.then(|| self.cut.claimer(number));
        let (partitioner, number) = (self.cut.partitioner(number), Literal::usize_unsuffixed(number));
        if let Some(claims) = claims {
            return quote! {
                #home
                #anchors
                let batch = pipeline.guarded_stage(
                    #number,
                    ticket,
                    batch.open(&mut home),
                    #claims,
                    |item, copies, out| { #worker match item { #arms } #add },
                );
                #next
            };
        }
        if let Some(states) = parts.local().filter(|_| parts.is_keyed) {
            return quote! {
                #home
                #anchors
                let batch = pipeline.keyed_stage(
                    #number,
                    ticket,
                    batch.open(&mut home),
                    &#states,
                    #partitioner,
                    |item, copies, parts, out| { #worker match item { #arms } #add },
                );
                #next
            };
        }
        let call = |pieces: TokenStream| {
            quote! {
                #anchors
                pipeline.stage(
                    #number,
                    ticket,
                    &mut #pieces,
                    |items, copies, mut out| {
                        #pass_through
                        #worker
                        for item in items {
                            if worker.out.is_halted() { break; }
                            match item { #arms }
                        }
                        #add
                    },
                    |ticket, batch| { #next },
                );
            }
        };
        if !lends {
            let call = call(quote!(batch.open(&mut home)));
            return quote!(#home #call);
        }
        let call = call(quote!(batch));
        quote!(#home let mut batch = batch.open(&mut home); loop { #call if batch.is_empty() { break; } })
    }

    /// Lets the results of detached nodes pass an ordered stage while a splay, which is waiting for them, occupies it.
    fn pass_through(self, number: usize, parts: &PlaceParts) -> Option<TokenStream> {
        let (emitter, name) = (self.at(parts.place), self.cut.item_name(number));
        let variants: Vec<&Ident> = emitter.passing(number).map(|(id, _)| &emitter.names.crossings[id]).collect();
        let arms = emitter.passing_arms(number, &quote!(out));
        (self.is_shared_by_lanes(parts) && !variants.is_empty()).then(|| {
            quote! {
                if items.iter().all(|item| ::core::matches!(item, #(#name::#variants(..))|*)) {
                    for item in items { match item { #arms _ => {} } }
                    return;
                }
            }
        })
    }

    fn arms(self, number: usize, parts: &PlaceParts) -> (Vec<Ident>, TokenStream) {
        self.at(parts.place).arms(number, |crossing, values| self.call(parts, crossing.routine, values))
    }
}

/// The statements by which a worker hands in what it has counted.
fn report(parts: &PlaceParts, reported: &Reported, counts: &mut Counts) -> TokenStream {
    let streaks = reported.streaks.iter().enumerate().filter(|(_, streak)| streak.place == parts.place);
    let streaks = streaks.map(|(index, SharedStreak { member, .. })| {
        let index = Literal::usize_unsuffixed(index);
        quote!(worker.out.add_streak(#index, worker.memory.#member);)
    });
    let inputs = reported.join_inputs.iter().enumerate().filter(|(_, input)| input.place == parts.place);
    let leads = inputs.map(|(index, JoinInput { table, number, .. })| {
        let (index, table) = (Literal::usize_unsuffixed(index), parts.store(Store::State(*table)));
        quote!(pipeline.note_lead(#index, #table.lead(#number));)
    });
    [add_counts(parts, counts)].into_iter().chain(streaks).chain(leads).collect()
}
