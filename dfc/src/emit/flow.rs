//! `Flow`: the sequential executor's public methods, and how it lends its parts to the routines.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{NONE, Names, OK, OPTION, RESULT, SOME};
use super::{Emitter, docs};
use crate::ir::{Field, VertexId};
use crate::plan::{RoutineId, Store};
use crate::resolve::names;
use crate::rust::identifier;
use crate::syntax::ast::EntryKind;
use crate::types::lifetimes;

impl<'a> Emitter<'a> {
    pub fn flow(self) -> TokenStream {
        let (app, memory) = (&self.names.app, &self.names.memory);
        let [option, some, none, stop, progress, count] =
            [OPTION, SOME, NONE, "dfc_runtime::Stop", "dfc_runtime::internal::Progress", "dfc_runtime::Count"]
                .map(|path| self.names.item(path));
        let (running, split, counts) = (self.running(), self.split(), self.counts());
        let (length, windows) =
            (proc_macro2::Literal::usize_unsuffixed(counts.len()), self.windows_type().into_iter().collect::<Vec<_>>());
        let doorway: Vec<TokenStream> = self.doorway().into_iter().collect();
        let (tables, methods) =
            (self.tables().next().map(|_| &self.names.tables).into_iter().collect::<Vec<_>>(), self.table_methods());
        let (journal, set_job) = (self.journal().into_iter().collect::<Vec<_>>(), self.set_job());
        let (slot, first_slot): (Vec<_>, Vec<_>) = self.instrument_slot().into_iter().unzip();
        let instruments = self.instruments_method();
        let names: BTreeSet<&str> = self.graph.net.node_weights().map(|vertex| &*vertex.name.text).collect();
        let (names, listener) = (Vec::from_iter(names).join(","), self.names.numbered("listener", 1));
        let doors = self.graph.entries_of(EntryKind::Door).filter_map(|door| self.door(door));
        quote! {
            /// The flow, with its nodes and its state.
            pub struct Flow<#app> {
                nodes: #app,
                state: State,
                memory: #memory,
                #(windows: #windows,)*
                #(tables: #tables,)*
                #(doorway: #doorway,)*
                #(journal: #journal,)*
                #(instruments: #slot,)*
                progress: #progress,
                stop: #option<#stop>,
            }

            impl<#app: Nodes> Flow<#app> {
                /// The size of the flow in bytes, with its nodes, its state and all its queues.
                pub const MEMORY: usize = ::core::mem::size_of::<Self>();

                /// A flow in which nothing has fired yet.
                pub const fn new(nodes: #app, state: State) -> Self {
                    Self {
                        nodes,
                        state,
                        memory: #memory::new(),
                        #(windows: #windows::new(),)*
                        #(tables: #tables::new(),)*
                        #(doorway: #doorway::new(),)*
                        #(journal: #journal::new(),)*
                        #(instruments: #first_slot,)*
                        progress: #progress::new(#names),
                        stop: #none
                    }
                }

                #running
                #(#doors)*
                #methods
                #set_job
                #instruments

                /// Lets `stop` end the run.
                pub fn set_stop(&mut self, stop: #stop) {
                    self.stop = #some(stop);
                }

                ::dfc_runtime::on_failure_method!(#listener);

                /// Whether the flow takes no more events: it has finished, or a failure, a panic or an abort has ended its run.
                pub fn has_ended(&self) -> bool {
                    self.progress.is_finished() || self.stop.as_ref().is_some_and(#stop::is_aborted)
                }

                /// Every count of the `Report` so far, zeros included.
                pub fn counts(&self) -> [#count; #length] {
                    [#(#counts),*]
                }

                /// The value that implements the nodes.
                pub fn nodes(&self) -> &#app {
                    &self.nodes
                }

                /// The state, between steps or after the run.
                pub fn state(&self) -> &State {
                    &self.state
                }

                /// The state, to change between steps.
                pub fn state_mut(&mut self) -> &mut State {
                    &mut self.state
                }

                /// Drops the flow and keeps its state.
                pub fn into_state(self) -> State {
                    self.state
                }

                #split
            }
        }
    }

    fn running(self) -> TokenStream {
        let [result, ok, report, error] =
            [RESULT, OK, "dfc_runtime::Report", "dfc_runtime::RunError"].map(|path| self.names.item(path));
        let start = self.start();
        let starter = start.as_ref().map(|_| self.starter());
        let finish = self.last_firings();
        let stores = self.stores_of_periods(self.periods());
        let (split, lent) = (self.bind_split(!stores.is_empty()), self.lent_arguments(&stores));
        let all_periods = self.run_lone_source().unwrap_or_else(|| quote!(#split while events.period(#(#lent),*) {}));
        let (waiting, period) = (self.fire_waiting(&quote!(close)), quote!(events.period(#(#lent),*)));
        let next_phase = self.next_phase().into_iter();
        let conclude = self.measured(quote!(self.instruments.conclude(0);));
        let at_end = if self.graph.entries_of(EntryKind::Door).next().is_some() {
            quote! {
                if self.has_ended() || self.progress.is_incomplete() {
                    self.finish()?;
                }
            }
        } else {
            quote!(self.finish()?;)
        };
        quote! {
            /// Runs until every source has ended, then [finishes](Self::finish).
            ///
            /// # Errors
            ///
            /// If a failure had no handler, or the run did not get through its input.
            pub fn run(&mut self) -> #result<#report, #error> {
                #start
                if self.progress.enter() {
                    self.run_sources();
                    self.progress.leave();
                }
                self.finish()
            }

            /// Kept apart from all that takes the flow's address, so that its parts can stay in registers.
            #[inline(never)]
            fn run_sources(&mut self) {
                #all_periods
            }

            /// Runs one period, or gives `false` once every source has ended. A flow with no doors has then finished.
            ///
            /// # Errors
            ///
            /// At the end, as [`run`](Self::run).
            pub fn step(&mut self) -> #result<bool, #error> {
                #start
                if self.progress.enter() {
                    #split
                    let goes_on = #period #(|| #next_phase)*;
                    self.progress.leave();
                    if goes_on {
                        return #ok(true);
                    }
                }
                #at_end
                #ok(false)
            }

            /// Ends the input and fires the `final` nodes, unless that has been done.
            ///
            /// # Errors
            ///
            /// As [`run`](Self::run).
            pub fn finish(&mut self) -> #result<#report, #error> {
                #start
                #waiting
                #finish
                #conclude
                self.progress.outcome(&self.counts())
            }

            #starter
        }
    }

    /// What `finish` does once: it empties the queues, runs the later phases of a persisted job, and fires the `final` nodes.
    fn last_firings(self) -> TokenStream {
        let drain = Some(self.drain()).filter(|drain| !drain.is_empty()).into_iter();
        let finals = match self.fire_all(EntryKind::Final) {
            Some(finals) => {
                quote!(if self.progress.end_input(&mut self.stop) { #finals self.progress.end_final_nodes(self.stop.as_ref()); })
            }
            None => quote!(self.progress.end_input(&mut self.stop);),
        };
        let work = if self.graph.persists() {
            quote!(::dfc_runtime::internal::complete(self, Self::run_sources); #finals ::dfc_runtime::internal::close(self);)
        } else {
            quote!(#(if !self.progress.is_halted() { #drain })* #finals)
        };
        quote!(if self.progress.begin_to_finish() { #work self.progress.finish(); })
    }

    /// The loop for a flow whose period is one firing. It tests the source once a round, where `period` does twice.
    fn run_lone_source(self) -> Option<TokenStream> {
        let source = self.schedule.lone_source()?;
        let routine = self.plan.entries[&source];
        let stores = &self.plan.routines[routine].stores;
        let (fire, lent) = (&self.names.routines[routine], self.lent_arguments(stores));
        let all = if self.vectors.blocks.is_some() {
            quote!(events.blocks(#(#lent),*);)
        } else {
            let goes_on = self.source_goes_on(source, &quote!(events));
            quote!(while #goes_on { events.#fire(#(#lent),*); })
        };
        if self.vectors.wide.is_none() {
            let split = self.bind_split(!stores.is_empty());
            return Some(quote!(#split #all));
        }
        let flow = self.names.numbered("flow", 1);
        let split = self.bind_split_of(&quote!(#flow), !stores.is_empty());
        let body = match &self.vectors.local_states {
            None => all,
            // The rest of the state, and the value that implements the nodes, stay where the user has put them.
            Some(states) => {
                let states: Vec<&Ident> = states.iter().map(|&id| &self.names.stores[&Store::State(id)]).collect();
                let locals: Vec<Ident> =
                    (1..=states.len()).map(|number| self.names.numbered("local", number)).collect();
                let [progress, memory] = ["progress", "memory"].map(|name| self.names.numbered(name, 1));
                let events = &self.names.events;
                // rustc 1.95 crashes if a closure takes a field through `..events` whose type has a named constant.
                let others: Vec<&Ident> = self.states_by_name().filter(|name| !states.contains(name)).collect();
                quote! {
                    #(let mut #locals = ::dfc_runtime::local!(events.#states);)*
                    ::dfc_runtime::internal::on_stack(events.progress, events.memory, #[inline(always)] |#progress, #memory| {
                        let mut events = #events {
                            progress: #progress,
                            memory: #memory,
                            #(#states: &mut *#locals,)*
                            #(#others: events.#others,)*
                            ..events
                        };
                        #all
                    });
                }
            }
        };
        Some(quote! {
            #[allow(unused_mut)]
            ::dfc_runtime::internal::at_full_width(self, #[inline(always)] |#flow| { #split #body });
        })
    }

    pub fn source_goes_on(self, source: VertexId, events: &TokenStream) -> TokenStream {
        let source = self.names.of(source, "source");
        quote!(#events.memory.#source.is_live() && !#events.stop.is_set())
    }

    /// What the caller of a door gives.
    pub fn door_fields(self, door: VertexId) -> Vec<&'a Field> {
        match self.graph.function(door) {
            Some(function) if function.has_method() => function.fields().collect(),
            function => function.into_iter().flat_map(|function| &function.outputs).collect(),
        }
    }

    fn door(self, door: VertexId) -> Option<TokenStream> {
        let function = self.graph.function(door)?;
        let id = self.plan.entries[&door];
        let routine = &self.plan.routines[id];
        let given = self.door_fields(door);
        let locals = Names::door_parameters(&given);
        let parameters = given.iter().zip(&locals).map(|(field, local)| {
            let ty = lifetimes::erase(&field.ty.syntax);
            quote!(#local: #ty)
        });
        let local_of = |&id: &usize| given.iter().position(|field| field.name == self.plan.variables[id].field);
        let used: Vec<&Ident> = routine.parameters.iter().filter_map(local_of).map(|index| &locals[index]).collect();
        let unused = locals.iter().filter(|local| !used.contains(local));
        let name = &*self.graph[door].name.text;
        let written = if function.has_method() { &[] } else { function.docs.as_slice() };
        let docs = docs::attributes(
            written,
            &format!("Sends one event through `{name}`, and returns when nothing more can fire."),
        );
        let split = self.bind_split(!routine.stores.is_empty());
        let arguments = used.iter().map(|local| quote!(#local)).chain(self.lent_arguments(&routine.stores));
        let (method, callee, start) = (identifier(&names::door(name)), &self.names.routines[id], self.start());
        Some(quote! {
            #docs
            ///
            /// # Panics
            ///
            /// If the flow has finished, or a node has panicked.
            #[track_caller]
            pub fn #method(&mut self #(, #parameters)*) {
                #start
                #(let _ = #unused;)*
                if self.progress.admit(#name) {
                    #split
                    events.#callee(#(#arguments),*);
                    self.progress.leave();
                }
            }
        })
    }

    pub fn start(self) -> Option<TokenStream> {
        let has_delay = self.checked.queues.all.iter().any(|queue| queue.stream.delay > 0);
        (has_delay
            || self.graph.persists()
            || !self.pools().is_empty()
            || self.graph.entries_of(EntryKind::Initial).next().is_some())
        .then(|| quote!(self.start();))
    }

    /// Delays are filled here rather than in `new`, because `Default` is not `const`.
    fn starter(self) -> TokenStream {
        let (delays, calls, pools) = (self.fill_delays(), self.call_all(&self.first_routines()), self.check_pools());
        let [open, resume] = ["open", "resume"].map(|function| self.with_journal(function).map(|call| quote!(#call;)));
        let once = (!delays.is_empty() || calls.is_some() || open.is_some())
            .then(|| quote!(if self.progress.start() && self.progress.enter() { #open #delays #calls #resume self.progress.leave(); }));
        quote!(fn start(&mut self) { #pools #once })
    }

    /// What fires at the start.
    pub fn first_routines(self) -> Vec<RoutineId> {
        let [early, late] =
            self.schedule.first_wakes.each_ref().map(|wakes| wakes.iter().map(|wake| self.plan.wakes[wake]));
        early.chain(self.entry_routines(EntryKind::Initial)).chain(late).collect()
    }

    pub fn check_pools(self) -> TokenStream {
        let pools = self.pools().into_iter().map(|pool| {
            let (name, place) = (&*pool.name.text, self.place_in_flow(Store::State(pool.state)));
            quote!(if #place.is_empty() { return self.progress.empty_pool(#name); })
        });
        pools.collect()
    }

    fn fire_all(self, kind: EntryKind) -> Option<TokenStream> {
        self.call_all(&self.entry_routines(kind).collect::<Vec<_>>())
    }

    /// Calls routines that take no fields from a method of `Flow`, if there are any.
    pub fn call_all(self, routines: &[RoutineId]) -> Option<TokenStream> {
        let split = self.bind_split(routines.iter().any(|&id| !self.plan.routines[id].stores.is_empty()));
        let calls = routines.iter().map(|&id| {
            let (callee, lent) = (&self.names.routines[id], self.lent_arguments(&self.plan.routines[id].stores));
            let (vertex, call) = (self.plan.routines[id].vertex, quote!(events.#callee(#(#lent),*);));
            let call = if self.halts.anywhere() { quote!(if !events.progress.is_halted() { #call }) } else { call };
            let Some(count) = self.partitions_of_entry(vertex) else { return call };
            let member = self.names.of(vertex, "partition");
            quote!(for partition in 0..#count { events.memory.#member = partition; #call })
        });
        (!routines.is_empty()).then(|| quote!(#split #(#calls)*))
    }

    pub fn entry_routines(self, kind: EntryKind) -> impl Iterator<Item = RoutineId> {
        self.graph.entries_of(kind).map(move |entry| self.plan.entries[&entry])
    }

    pub fn lent_arguments<'s>(self, stores: impl IntoIterator<Item = &'s Store>) -> Vec<TokenStream> {
        stores.into_iter().map(|store| &self.names.stores[store]).map(|name| quote!(lent.#name)).collect()
    }

    pub fn bind_split(self, uses_lent: bool) -> TokenStream {
        self.bind_split_of(&quote!(self), uses_lent)
    }

    fn bind_split_of(self, flow: &TokenStream, uses_lent: bool) -> TokenStream {
        match uses_lent {
            _ if self.plan.lent.is_empty() => quote!(let mut events = #flow.split();),
            true => quote!(let (mut events, lent) = #flow.split();),
            false => quote!(let (mut events, _) = #flow.split();),
        }
    }
}
