//! The methods of `Flow` that run routines on the calling thread: the start, the sources, the doors and the end.
//!
//! Those of `run()` are public. An executor that also runs on the calling thread gets private ones of its own.

use crate::emit::routines::Path;
use proc_macro2::Literal;

use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::ir::{EntryKind, Field, names};
use crate::plan::SlotId;
use crate::prelude::*;
use crate::rust::{Namer, local_name};

impl<'a> Emitter<'a> {
    pub fn lifecycle(self) -> TokenStream {
        let (serve, before_finish) = (self.serve_doors(), self.fire_last_events());
        let [run_sources, finish] = ["run_sources", "finish"].map(|name| self.method(name));
        let visibility = self.visibility();
        let (split, period) = self.call_period();
        let all_periods = match self.call_block().filter(|_| self.ring().is_some()) {
            Some(block) => quote!(#split let @most = u64::MAX; while #block.is_some() {}),
            None => self.run_lone_source().unwrap_or_else(|| quote!(#split while #period {})),
        };
        let blocks = self.lone_path().map(|path| {
            let uses_lent = !path.stores().is_empty() || !self.lent_to_alarm().is_empty();
            let (split, next) = (self.bind_events(&quote!(self), uses_lent), self.call_next_block(path));
            quote!(if ::dfc_runtime::internal::HAS_LANES { #split while #next.is_some() {} return; })
        });
        let (start, last_firings) = (self.start(), self.last_firings());
        let attend = self.attend_to_alarm();
        let conclude = self.measured(quote!(self.instruments.conclude(0);));
        let (starter, split) = (start.as_ref().map(|_| self.starter()), self.split_method());
        let checkpoint = self.checkpoint_method();
        let doors = self.graph.entries_of(EntryKind::Door).filter_map(|door| self.door(door));
        quote! {
                    /// Kept apart from all that takes the flow's address, so that its parts can stay in registers.
                    #[inline(never)]
                    fn #run_sources(&mut self) { #blocks #all_periods }

                    /// Ends the input, fires the `final` nodes if they have not fired yet, and returns the report.
                    ///
                    /// # Errors
                    ///
                    /// Fails if a node failed with no handler, or if the run ended before processing all its input.
                    #visibility fn #finish(&mut self) -> @Result<@Report, @RunError> {
                        #serve #start #before_finish #attend
                        #last_firings
                        #conclude
                        let counts = self.counts();
        self.progress.of(Self::NAMES).outcome(&counts)
                    }

                    #starter
            #checkpoint
                    #(#doors)*
                    #split
                }
    }

    /// The method that tells the tables whether updates may wait, if any table can let them.
    ///
    /// A commit would miss the updates that wait.
    pub fn set_deferring(self) -> Option<TokenStream> {
        let tables = self.deferring_tables().map(|id| self.place_in_flow(SlotId::State(id))).collect_vec();
        (!tables.is_empty())
            .then(|| quote!(fn set_deferring(&mut self, is_on: bool) { #(#tables.set_deferring(is_on);)* }))
    }

    pub fn deferring_tables(self) -> impl Iterator<Item = StateId> {
        let states = self.graph.program.states.iter_enumerated().filter(|(_, state)| state.defers);
        states.map(|(id, _)| id).filter(move |&id| self.slots.has(SlotId::State(id)) && !self.graph.persists())
    }

    fn visibility(self) -> Option<TokenStream> {
        self.host.prefix().is_empty().then(|| quote!(pub))
    }

    /// The statement that binds `events`, and the call that gives each source a turn.
    pub fn call_period(self) -> (TokenStream, TokenStream) {
        let lent = self.lent_to_periods();
        let arguments = self.lent_arguments(&lent);
        (self.bind_events(&quote!(self), !lent.is_empty()), quote!(events.period(#(#arguments),*)))
    }

    /// The same for a turn of about a block, which says whether there are more.
    pub fn call_short_turn(self) -> (TokenStream, TokenStream) {
        const MOST_FIRINGS: u64 = 4096;
        let ((split, period), most) = (self.call_period(), number(MOST_FIRINGS));
        match (self.lone_path().map(|path| self.call_next_block(path)), self.call_block()) {
            (Some(next), _) => (split, quote!(#next.is_some())),
            (_, Some(block)) => (split, quote!({ let @most = #most; #block.is_some() })),
            _ => (split, period),
        }
    }

    /// The call that runs the next block of a signal path, after what is due by the clock.
    fn call_next_block(self, path: Path<'_>) -> TokenStream {
        let next = path.call_next();
        self.check_alarm_of_events().map_or(next.clone(), |check| quote!(({ #check #next })))
    }

    /// The statement that fires what is due by the clock, in a method of `Flow`.
    fn attend_to_alarm(self) -> Option<TokenStream> {
        let (check, split) =
            (self.check_alarm_of_events()?, self.bind_events(&quote!(self), !self.lent_to_alarm().is_empty()));
        Some(quote!(if self.progress.enter() { #split #check self.progress.leave(); }))
    }

    /// The call that runs a block of at most `@most` periods, if the source fires in blocks.
    pub fn call_block(self) -> Option<TokenStream> {
        let arguments = self.lent_arguments(&self.lent_to_periods());
        self.block_source().map(|_| quote!(events.periods(@most #(, #arguments)*)))
    }

    /// What `finish` does once: it empties the queues, runs the later phases of a persisted job, and fires the `final` nodes.
    fn last_firings(self) -> TokenStream {
        let drain = Some(self.drain()).filter(|drain| !drain.is_empty()).into_iter();
        let run_sources = self.method("run_sources");
        let finals = match self.call_all(&self.entry_routines(EntryKind::Final).collect_vec()) {
            Some(finals) => {
                quote!(if self.progress.end_input(&mut self.stop) { #finals self.progress.end_final_nodes(self.stop.as_ref()); })
            }
            None => quote!(self.progress.end_input(&mut self.stop);),
        };
        let work = if self.graph.persists() {
            quote!(::dfc_runtime::internal::complete(self, Self::#run_sources); #finals ::dfc_runtime::internal::close(self);)
        } else {
            let finals = quote!(#(if !self.progress.is_halted() { #drain })* #finals);
            self.finals_or_checkpoint(&finals, &self.call_all(&self.checkpoint_routines()))
        };
        quote!(if self.progress.begin_to_finish() { #work self.progress.finish(); })
    }

    /// The loop for a flow whose period is one firing. It tests the source once a round, where `period` does twice.
    fn run_lone_source(self) -> Option<TokenStream> {
        let source = self.schedule.lone_source().filter(|_| self.ring().is_none())?;
        let routine = self.plan.entries[&source];
        let (fire, lent) = (&self.names.routines[routine], self.lent_arguments(&self.plan.routines[routine].stores));
        let source = &self.slots[SlotId::Source(source)].name;
        let all = match self.vectors.blocks {
            Some(_) => quote!(events.blocks(#(#lent),*);),
            None => {
                let arguments = self.block_source().map(|_| quote!(u64::MAX)).into_iter().chain(lent.clone());
                quote!(while events.memory.#source.is_live() && !events.stop.is_set() { events.#fire(#(#arguments),*); })
            }
        };
        let split =
            self.bind_events(&if self.vectors.wide.is_some() { quote!(@flow) } else { quote!(self) }, !lent.is_empty());
        if self.vectors.wide.is_none() {
            return Some(quote!(#split #all));
        }
        let body = self.vectors.local_states.as_ref().map_or(all.clone(), |states| self.on_stack(states, &all));
        Some(quote! {
            #[allow(unused_mut)]
            ::dfc_runtime::internal::at_full_width(self, #[inline(always)] |@flow| { #split #body });
        })
    }

    /// Runs `work` with the counters and `states` in local variables. The rest stays where the user has put it.
    fn on_stack(self, states: &[StateId], work: &TokenStream) -> TokenStream {
        let states: Vec<&Ident> = states.iter().map(|&id| &self.slots[SlotId::State(id)].name).collect();
        let locals: Vec<TokenStream> = (0..states.len()).map(|index| numbered_local("local", index)).collect();
        // rustc 1.95 crashes if a closure takes a field through `..events` whose type has a named constant.
        let others: Vec<&Ident> =
            self.with_own_reference().map(|id| &self.slots[id].name).filter(|name| !states.contains(name)).collect();
        let events = self.own_type("Events");
        quote! {
            #(let mut #locals = ::dfc_runtime::local!(events.#states);)*
            ::dfc_runtime::internal::on_stack(events.progress, events.memory, #[inline(always)] |@progress, @memory| {
                let mut events = #events { progress: @progress, memory: @memory, #(#states: &mut *#locals,)* #(#others: events.#others,)* ..events };
                #work
            });
        }
    }

    /// The fields that the caller of a door gives, each with the name of its parameter.
    pub fn door_fields(self, door: VertexId) -> Vec<(&'a Field, Ident)> {
        let fields: Vec<&Field> = match self.graph.function(door) {
            Some(function) if function.is_written() => function.fields().collect(),
            function => function.into_iter().flat_map(|function| &function.outputs).collect(),
        };
        let (mut namer, words) = (Namer::default(), &self.graph.program.words);
        let is_taken = |name: &str| ["events", "lent"].contains(&name) || words.is_reserved(name);
        let all = fields.into_iter();
        all.map(|field| (field, namer.fresh_beside(&local_name(&field.name, "field"), is_taken))).collect()
    }

    /// For each parameter of a door's routine, the index of the field that feeds it.
    pub fn door_arguments(self, door: VertexId) -> Vec<usize> {
        let (given, routine) = (self.door_fields(door), &self.plan.routines[self.plan.entries[&door]]);
        let index = |&id: &VariableId| given.iter().position(|(field, _)| field.name == self.plan.variables[id].field);
        routine.parameters.iter().filter_map(index).collect()
    }

    fn door(self, door: VertexId) -> Option<TokenStream> {
        let (function, id, given) = (self.graph.function(door)?, self.plan.entries[&door], self.door_fields(door));
        let (locals, types): (Vec<_>, Vec<_>) = given.iter().map(|(field, local)| (local, field.ty.erased())).unzip();
        let used: Vec<&Ident> = self.door_arguments(door).into_iter().map(|index| locals[index]).collect();
        let (unused, name) = (locals.iter().filter(|local| !used.contains(local)), &*self.graph[door].name.text);
        let written = if function.is_written() { &[] } else { function.docs.as_slice() };
        let summary = format!("Sends one event through the door `{name}`, and returns when no more nodes can fire.");
        let docs = docs::attributes(written, &summary);
        let lent = self.lent_arguments(&self.plan.routines[id].stores);
        let (split, visibility) = (self.bind_events(&quote!(self), !lent.is_empty()), self.visibility());
        let (attend, checkpoint) = (self.attend_to_alarm(), self.checkpoint_if_due());
        // The private methods of an executor are called while it serves the doors.
        let serve = self.serve_doors().filter(|_| visibility.is_some());
        let arguments = used.iter().map(|local| quote!(#local)).chain(lent);
        let (method, callee, start) = (self.method(&names::door(name)), &self.names.routines[id], self.start());
        Some(quote! {
            #docs
            ///
            /// # Panics
            ///
            /// Panics if the flow has finished, or if a node has panicked.
            #[track_caller]
            #visibility fn #method(&mut self #(, #locals: #types)*) {
                #serve #start #attend #checkpoint #(let _ = #unused;)*
                if self.progress.admit(#name) { #split events.#callee(#(#arguments),*); self.progress.leave(); }
            }
        })
    }

    /// The statement that starts the flow, if anything happens then.
    pub fn start(self) -> Option<TokenStream> {
        let has_delay = self.checked.queues.all.iter().any(|queue| queue.stream.delay > 0);
        let has_initial = self.graph.entries_of(EntryKind::Initial).next().is_some();
        let start = self.method("start");
        let has_files = self.graph.persists() || self.graph.has_checkpoints || !self.begin_outputs().is_empty();
        (has_delay || has_initial || has_files || !self.uses.pools.is_empty()).then(|| quote!(self.#start();))
    }

    /// Delays are filled here rather than in `new`, because `Default` is not `const`.
    fn starter(self) -> TokenStream {
        let (delays, calls) = (self.fill_delays(), self.call_first_routines());
        let calls = self.once_resumed(&Self::job_call("resume_job", &quote!()), &calls);
        let (pools, start) = (self.check_pools(), self.method("start"));
        let [open, resume] = ["open", "resume"].map(|function| self.with_journal(function).map(|call| quote!(#call;)));
        let once = (!delays.is_empty() || !calls.is_empty() || open.is_some())
            .then(|| quote!(if self.progress.start() && self.progress.enter() { #open #delays #calls #resume self.progress.leave(); }));
        quote!(fn #start(&mut self) { #pools #once })
    }

    /// Begins the outputs and then runs `work`, once the call `resume` has taken the job up, if the build has checkpoints.
    pub fn once_resumed(self, resume: &TokenStream, work: &impl ToTokens) -> TokenStream {
        let outputs = self.begin_outputs();
        self.with_checkpoints(quote!(if #resume { #outputs #work })).unwrap_or(quote!(#outputs #work))
    }

    /// The statements that refuse an empty pool, at which a node would wait for ever.
    pub fn check_pools(self) -> TokenStream {
        let pools = self.uses.pools.iter().map(|&pool| {
            let (name, place) = (&*self.graph.program.states[pool].name.text, self.place_in_flow(SlotId::State(pool)));
            quote!(if #place.is_empty() { return self.progress.empty_pool(#name); })
        });
        pools.collect()
    }

    /// The routines that fire at the start of a run, in order.
    pub fn first_routines(self) -> Vec<RoutineId> {
        let [early, late] =
            self.schedule.first_wakes.each_ref().map(|wakes| wakes.iter().map(|wake| self.plan.wakes[wake]));
        early.chain(self.entry_routines(EntryKind::Initial)).chain(late).collect()
    }

    /// Calls routines that take no fields, if there are any.
    pub fn call_all(self, routines: &[RoutineId]) -> Option<TokenStream> {
        let split =
            self.bind_events(&quote!(self), routines.iter().any(|&id| !self.plan.routines[id].stores.is_empty()));
        let calls = routines.iter().map(|&id| self.call_entry(id));
        (!routines.is_empty()).then(|| quote!(#split #(#calls)*))
    }

    /// Calls one such routine, once `events` is bound.
    pub fn call_entry(self, id: RoutineId) -> TokenStream {
        let (callee, lent) = (&self.names.routines[id], self.lent_arguments(&self.plan.routines[id].stores));
        let (vertex, call) = (self.plan.routines[id].vertex, quote!(events.#callee(#(#lent),*);));
        let call = if self.halts.anywhere { quote!(if !events.progress.is_halted() { #call }) } else { call };
        let Some(count) = self.partitions_of_entry(vertex) else { return call };
        let slot = &self.slots[SlotId::Partition(vertex)].name;
        quote!(for partition in 0..#count { events.memory.#slot = partition; #call })
    }

    /// How often an `initial` or a `final` node fires, if that is once for each partition.
    pub fn partitions_of_entry(self, vertex: VertexId) -> Option<Literal> {
        self.graph.partitions(vertex).filter(|_| self.graph.fixed_partitions(vertex).is_none()).map(number)
    }

    pub fn entry_routines(self, kind: EntryKind) -> impl Iterator<Item = RoutineId> {
        self.graph.entries_of(kind).map(move |entry| self.plan.entries[&entry])
    }
}
