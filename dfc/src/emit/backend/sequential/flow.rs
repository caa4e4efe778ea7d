//! `Flow`, and its public methods.

use crate::emit::emitter::Emitter;
use crate::plan::SlotId;
use crate::prelude::*;
use crate::syntax::ast::EntryKind;

impl Emitter<'_> {
    pub fn flow(self) -> TokenStream {
        let (app, counts) = (self.app(), self.counts());
        let homes = self.homes().map(|(field, ty, _)| (field, quote!(#ty)));
        let journal = self.graph.persists().then(|| (identifier("journal"), quote!(@Journal)));
        let waits =
            self.graph.waits.is_async.then(|| (identifier("waits"), self.own_type("Waits").into_token_stream()));
        let checkpoints = [(identifier("checkpoints"), quote!(@Checkpoints))].into_iter().chain(waits);
        let journal = journal.into_iter().chain(checkpoints.filter(|_| self.graph.has_checkpoints));
        let doorway = if self.graph.waits.is_async { quote!(@TaskDoorway) } else { quote!(@Doorway) };
        let added = self.door_enum().map(|event| (identifier("doorway"), quote!(#doorway::<#event>)));
        let (fields, types): (Vec<_>, Vec<_>) = homes.chain(added).chain(journal).unzip();
        let instruments: Vec<TokenStream> = self.first_instruments().into_iter().collect();
        let instruments_type = instruments.iter().map(|_| quote!(@InstrumentSlot));
        let names: BTreeSet<&str> = self.graph.net.node_weights().map(|vertex| &*vertex.name.text).collect();
        let (names, length) = (Vec::from_iter(names).join(","), number(counts.len()));
        let running = if self.graph.waits.is_async {
            self.run_async()
        } else {
            [self.run_and_step(), self.lifecycle()].into_iter().collect()
        };
        let methods =
            self.graph.code.iter().map(|code| code.methods(&|state| self.slots[SlotId::State(state)].name.clone()));
        let (set_job, handle, readers) = (self.set_job(), self.instruments_method(), self.first_value_methods());
        quote! {
                    /// A runnable instance of the flow, which owns its nodes and its state.
                    pub struct Flow<#app> {
                        nodes: #app,
                        state: State,
                        #(#fields: #types,)*
                        #(instruments: #instruments_type,)*
                        progress: @Progress,
                        stop: @Option<@Stop>,
                    }

                    impl<#app: Nodes> Flow<#app> {
                        /// The size of the flow in bytes, including its nodes, its state and all its queues.
                        pub const MEMORY: usize = ::core::mem::size_of::<Self>();

                        const NAMES: &'static str = #names;

        /// Creates the flow from its nodes and its initial state. No node fires yet.
                        pub const fn new(nodes: #app, state: State) -> Self {
                            Self { nodes, state, #(#fields: #types::new(),)* #(instruments: #instruments,)* progress: @Progress::new(), stop: @None }
                        }

                        #running
                        #(#methods)*
                        #readers
                        #set_job
                        #handle

                        /// Sets the handle that can end the run early.
                        pub fn set_stop(&mut self, stop: @Stop) { self.stop = @Some(stop); }

                        ::dfc_runtime::on_failure_method!(@listener);

                        /// Returns `true` if the flow accepts no more events.
                        ///
                        /// That is the case once it has finished, or a failure, a panic or an abort has ended the run.
                        pub fn has_ended(&self) -> bool { self.progress.is_finished() || self.stop.as_ref().is_some_and(@Stop::is_aborted) }

                        /// Returns the current value of every count in the `Report`, including those that are zero.
                        pub fn counts(&self) -> [@Count; #length] { [#(#counts),*] }

                        /// Returns a reference to the value that implements the nodes.
                        pub fn nodes(&self) -> &#app { &self.nodes }

                        /// Returns a reference to the state, for reading between steps or after the run.
                        pub fn state(&self) -> &State { &self.state }

                        /// Returns a mutable reference to the state, for changing it between steps.
                        pub fn state_mut(&mut self) -> &mut State { &mut self.state }

                        /// Consumes the flow and returns its state.
                        pub fn into_state(self) -> State { self.state }
                    }
                }
    }

    fn run_and_step(self) -> TokenStream {
        let (start, (split, period)) = (self.start(), self.call_period());
        let next_phase = self.with_journal("next_phase").into_iter();
        let at_end = match self.graph.entries_of(EntryKind::Door).next() {
            Some(_) => quote! { if self.has_ended() || self.progress.is_incomplete() { self.finish()?; } },
            None => quote!(self.finish()?;),
        };
        let waiting = self.fire_waiting(&quote!(take)).into_iter();
        let (serve, checkpoint) = (self.serve_doors(), self.checkpoint_if_due());
        let has_run = self.graph.code.iter().all(|code| code.replaces_run().is_none());
        let run = has_run.then(|| {
            let set_deferring = self.set_deferring();
            let run_sources = match set_deferring {
                Some(_) => quote!(::dfc_runtime::internal::deferring(self, Self::set_deferring, Self::run_sources)),
                None => quote!(self.run_sources()),
            };
            let alone = quote!(if self.progress.enter() { #run_sources; self.progress.leave(); });
            let with_doors = self.run_with_doors();
            let sources = if with_doors.is_some() {
                quote!(if self.doorway.is_open() { self.run_with_doors(); } else #alone)
            } else {
                alone
            };
            let as_job = self.run_as_job();
            let job = self.with_checkpoints(quote!(if self.checkpoints.due().exists() { self.run_as_job(); } else));
            quote! {
                /// Runs the flow until every source has ended, then calls [`finish`](Self::finish).
                ///
                /// # Errors
                ///
                /// Fails if a node failed with no handler, or if the run ended before processing all its input.
                pub fn run(&mut self) -> @Result<@Report, @RunError> {
                    #serve #start
                    #job #sources
                    self.finish()
                }

                #with_doors
                #as_job


                #set_deferring
            }
        });
        quote! {
            #run

            /// Runs one period of the flow's schedule, and returns `false` once every source has ended.
            ///
            /// A flow with no doors has then finished.
            ///
            /// # Errors
            ///
            /// When the run ends, fails if a node failed with no handler or some input was not processed.
            pub fn step(&mut self) -> @Result<bool, @RunError> {
                #serve #start
                #(if self.doorway.has_events() { #waiting })*
                #checkpoint
                if self.progress.enter() {
                    #split
                    let goes_on = #period #(|| #next_phase)*;
                    self.progress.leave();
                    if goes_on { return @Ok(true); }
                }
                #at_end
                @Ok(false)
            }
        }
    }
}
