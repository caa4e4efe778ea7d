//! `run_threads`, and the closures through which the runtime drives each place.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::items::anchor_name;
use crate::emit::names::{NONE, RESULT, SOME};
use crate::emit::worker::{Counts, Parts, Workers, add_counts, take_over};
use crate::parse::ast::EntryKind;
use crate::stage::{Order, Place};

impl Workers<'_> {
    pub(super) fn run(self, all: &[Parts]) -> TokenStream {
        let (main, names, app) = (self.main, self.main.names, &self.main.names.app);
        let [result, report, error, threads, shape, threaded, run, progress] = [
            RESULT,
            "dfc_runtime::Report",
            "dfc_runtime::RunError",
            "dfc_runtime::Threads",
            "dfc_runtime::internal::Shape",
            "dfc_runtime::internal::Threaded",
            "dfc_runtime::internal::Run",
            "dfc_runtime::internal::Progress",
        ]
        .map(|path| names.item(path));
        let (feeders, order) =
            (Literal::usize_unsuffixed(self.stages.feeders), || names.item("dfc_runtime::internal::Order"));
        let stages = self.stages.orders.iter().map(|kind| match (kind, order()) {
            (Order::Free, order) => quote!(#order::Free),
            (Order::Guarded(_), order) => quote!(#order::Guarded),
            (Order::Total, order) => quote!(#order::Total),
            (&Order::Keyed(vertex), order) => {
                let lanes = main.lanes(vertex).map(|lanes| Literal::u64_unsuffixed(lanes.count));
                let parts =
                    lanes.map_or_else(|| names.item("dfc_runtime::internal::PARTITIONS"), |lanes| quote!(#lanes));
                quote!(#order::Keyed(#parts))
            }
        });
        let has_detached = self.stages.all().any(|place| place == Place::Detached);
        let has_guarded_jobs =
            self.cut.plan.crossings.iter().any(|it| it.to == Place::Detached && self.cut.led_to(it).is_some());
        let with_sources: BTreeSet<_> = main
            .graph
            .entries_of(EntryKind::Source)
            .filter(|&source| main.graph.builtin(source).is_none())
            .map(|source| self.stages.of(source))
            .collect();
        let is_concurrent = match has_detached || with_sources.len() > 1 {
            false if main.has_door_handle() => quote!(self.doorway.is_open()),
            is_concurrent => quote!(#is_concurrent),
        };
        let close = main.has_door_handle().then(|| quote!(self.doorway.discard();));
        let stores = main.stores_of_periods(main.periods());
        let (start, split, lent) = (main.start(), main.bind_split(!stores.is_empty()), main.lent_arguments(&stores));
        let run_stages = self.run_stages(all);
        let next_phase = main.next_phase().map(|call| quote!(fn next_phase(&mut self) -> bool { #call }));
        quote! {
            impl<#app: Nodes + ::core::marker::Sync> Flow<#app> {
                /// As [`run`](Self::run), on this many threads, or with 0 on one for each core.
                ///
                /// # Errors
                ///
                /// As [`run`](Self::run), or if a node panics.
                pub fn run_threads(&mut self, threads: impl ::core::convert::Into<#threads>) -> #result<#report, #error> {
                    let shape = #shape { feeders: #feeders, stages: &[#(#stages),*], has_detached: #has_detached, has_guarded_jobs: #has_guarded_jobs, is_concurrent: #is_concurrent };
                    let stop = self.stop.clone();
                    ::dfc_runtime::internal::run_threads(self, shape, stop, threads.into())
                }
            }

            #[allow(unused)]
            impl<#app: Nodes + ::core::marker::Sync> #threaded for Flow<#app> {
                fn begin(&mut self) { #start }

                fn run_periods(&mut self, count: u64) -> bool {
                    #split
                    for _ in 0..count {
                        if !events.period(#(#lent),*) { return false; }
                    }
                    true
                }

                fn run_stages(&mut self, run: &#run) -> bool { #run_stages }

                #next_phase

                fn end(&mut self) -> #result<#report, #error> { #close self.finish() }

                fn progress(&mut self) -> &mut #progress { &mut self.progress }
            }
        }
    }

    fn run_stages(self, all: &[Parts]) -> TokenStream {
        let (feeders, rest) = all.split_at(self.stages.feeders);
        let (stages, detached) = rest.split_at(self.stages.orders.len());
        let mut counts = Counts::new();
        let feeds: Vec<TokenStream> = feeders.iter().map(|parts| self.feed(parts, &mut counts)).collect();
        let numbers = (0..feeds.len()).map(Literal::usize_unsuffixed);
        let claims = self.cut.claimer(stages.len());
        let end = quote!(pipeline.end(ticket, batch, #claims););
        let carry = stages
            .iter()
            .enumerate()
            .rev()
            .fold(end, |next, (number, parts)| self.stage(number, parts, &next, &mut counts));
        let detached = detached.first().map(|parts| {
            let ((_, arms), worker) = (self.arms(stages.len(), parts), self.make_worker(parts));
            let add = add_counts(parts, &mut counts);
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
        quote! {
            #shared
            #doorway
            #guards
            #(#set_aside)*
            let counts = #exclusive::new([0_u64; #length]);
            let pipeline = #pipeline::<#first, #last>::new(run, &items);
            let goes_on = pipeline.work(
                &|feeder, periods, out| match feeder { #(#numbers => { #feeds })* _ => false },
                &|ticket, batch| { #carry },
                &|job, out| { #detached },
            );
            #take_over
            goes_on
        }
    }

    fn feed(self, parts: &Parts, counts: &mut Counts) -> TokenStream {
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
            quote!((0..periods).all(|_| #period))
        } else {
            quote!(doorway.feed(run, periods, |event| match event { #none => #period, #(#arms)* }))
        };
        let (worker, add) = (self.make_worker(parts), add_counts(parts, counts));
        if add.is_empty() { quote!(#worker #turn) } else { quote!(#worker let goes_on = #turn; #add goes_on) }
    }

    /// Takes `batch` through one stage. What that lends to the batch stays in scope during `next`.
    fn stage(self, number: usize, parts: &Parts, next: &TokenStream, counts: &mut Counts) -> TokenStream {
        let ((boxes, arms), worker, add) =
            (self.arms(number, parts), self.make_worker(parts), add_counts(parts, counts));
        let anchors = boxes.into_iter().chain(parts.anchors.iter().map(|&anchor| anchor_name(anchor)));
        let anchors = anchors.map(|name| (name, self.cut.names.item("dfc_runtime::internal::Anchor")));
        let anchors = anchors.map(|(name, anchor)| quote!(let #name = #anchor::new();));
        let home = quote!(let mut home = ::std::vec::Vec::new(); #(#anchors)*);
        let is_guarded = matches!(self.stages.orders[number], Order::Guarded(_));
        let claims = is_guarded.then(|| self.cut.claimer(number));
        let (partitioner, number) = (self.cut.partitioner(number), Literal::usize_unsuffixed(number));
        if let Some(claims) = claims {
            return quote! {
                #home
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
        quote! {
            #home
            pipeline.stage(
                #number,
                ticket,
                batch.open(&mut home),
                |items, copies, out| { #worker for item in items { match item { #arms } } #add },
                |ticket, batch| { #next },
            );
        }
    }

    fn arms(self, number: usize, parts: &Parts) -> (Vec<Ident>, TokenStream) {
        self.at(parts.place).arms(number, |crossing, values| self.call(parts, crossing.routine, values))
    }
}
