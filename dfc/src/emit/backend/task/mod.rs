//! `run_async`, which an async flow has in place of `run`. It uses the routines of the calling thread.
//!
//! A run has *phases*: one for each `initial` node, one for the sources and the doors, and one for each `final` node.
//! Each phase ends when nothing is under way.

mod firing;
mod job;
mod room;
mod round;

use self::round::Round;
use crate::emit::emitter::Emitter;
use crate::ir::{EntryKind, StreamedExit};
use crate::plan::SlotId;
use crate::prelude::*;

impl Emitter<'_> {
    /// The struct of all that waits, and its field in the struct of the routines.
    pub fn waits_struct(self) -> Option<(TokenStream, TokenStream)> {
        let (waits, name) = (Some(&self.graph.waits).filter(|it| it.is_async)?, self.own_type("Waits"));
        let events = waits.all.indices().map(|wait| {
            let ty = or_unit(self.waiting_fields(wait).into_iter().map(|(_, ty)| ty));
            (self.wait_field(wait), quote!(@WaitingEvents<#ty>), quote!(@WaitingEvents::new()))
        });
        let lines = (0..waits.lines.len()).filter_map(|line| self.line_field(line));
        let lines = lines.map(|line| (line, quote!(@VecDeque<u32>), quote!(@VecDeque::new())));
        let operands = self.plan.slots.keys().filter(|slot| slot.is_spread(self.graph));
        let operands =
            operands.map(|&slot| (self.slots[slot].name.clone(), self.operand_type(slot, false), quote!(@None)));
        let (fields, types, values): (Vec<_>, Vec<_>, Vec<_>) = events.chain(lines).chain(operands).multiunzip();
        let constant = self.with_checkpoints(quote!(const));
        let definition = quote! {
            /// The events that wait, and the order in which those of each line go on.
            struct #name { #(#fields: #types),* }

            impl #name { #constant fn new() -> Self { Self { #(#fields: #values),* } } }
        };
        let reference = self.with_checkpoints(quote!(&'flow mut));
        Some((definition, quote!(waits: #reference #name,)))
    }

    /// The methods of the routines' struct that give each source a turn.
    pub fn turns_of_sources(self) -> TokenStream {
        let turns = self.periods().map(|period| {
            let (source, (turn, own)) = (period.sources[0].0, self.turn(period));
            let (name, lent) =
                (self.turn_of(source), self.references(self.lent_to(self.routines_of(period)), &quote!()));
            let end = self.signal_end(period).filter(|_| self.graph.awaits(source)).map(|signal| {
                let name = self.end_of(source);
                quote!(fn #name(&mut self #(, #lent)*) { #signal })
            });
            quote!(#[inline] fn #name(&mut self #(, #lent)*) -> bool { #turn true } #own #end)
        });
        turns.chain(self.check_alarm_method()).collect()
    }

    fn turn_of(self, source: VertexId) -> Ident {
        format_ident!("turn_of_{}", self.slots.stem(source))
    }

    /// The method that tells the tables if an async source has ended.
    fn end_of(self, source: VertexId) -> Ident {
        format_ident!("end_of_{}", self.slots.stem(source))
    }

    pub fn run_async(self) -> TokenStream {
        let (first, last) = (self.first_routines(), self.entry_routines(EntryKind::Final).collect_vec());
        let [main, end] = [first.len(), first.len() + 1 + last.len()].map(number);
        let exit = self.graph.waits.exit.as_ref();
        let outlet = exit.map(|StreamedExit { item, .. }| quote!(, @outlet: &@ExitOutlet<#item>));
        let given = exit.map(|_| quote!(, @outlet));
        let first_leg = self.with_checkpoints(quote!(, @Leg::First));
        let phases = |range: TokenStream| quote!(for @phase in #range { if !self.progress.is_halted() { self.run_phase(@phase #first_leg #given).await; } });
        let (steady, finals) = (phases(quote!(0..=#main)), phases(quote!(#main + 1..#end)));
        let checkpoint_nodes = self.checkpoint_phases(first.len() + 1, &last, &given);
        let steady =
            if self.graph.has_checkpoints { self.phases_of_job(&first, &checkpoint_nodes, &given) } else { steady };
        let steady = self.once_resumed(&Self::job_call("resume_job", &quote!()), &steady);
        let finals = quote!(if self.progress.end_input(&mut self.stop) { #finals self.progress.end_final_nodes(self.stop.as_ref()); });
        let finals = self.finals_or_checkpoint(&finals, &checkpoint_nodes);
        let (leg, is_paused) = self.graph.has_checkpoints.then(|| (quote!(, @leg: @Leg), quote!(-> bool))).unzip();
        let (pools, delays) = (self.check_pools(), self.fill_delays());
        let alarm = self.graph.timing.alarm.map(|alarm| self.place_in_flow(SlotId::State(alarm))).into_iter();
        let (doors, conclude) = (
            self.door_enum().map(|_| quote!(self.doorway.discard();)),
            self.measured(quote!(self.instruments.conclude(0);)),
        );
        let (public, visibility) = (exit.map(|exit| self.stream_method(exit)), exit.is_none().then(|| quote!(pub)));
        let phase = self.phase(&first, &last);
        quote! {
            /// Runs the flow to completion on the caller's task.
            ///
            /// The `final` nodes fire once the sources have ended, the doors have closed and no event is in flight.
            ///
            /// # Errors
            ///
            /// Fails if a node failed with no handler, or if the run ended before processing all its input.
            #visibility async fn run_async(&mut self #outlet) -> @Result<@Report, @RunError> {
                self.prepare();
                if self.progress.start() && self.progress.enter() {
                    #delays
                    #(#alarm.follow_tokio();)*
                    #steady
                    self.progress.leave();
                }
                #doors
                if self.progress.begin_to_finish() {
                    #finals
                    self.progress.finish();
                }
                #conclude
                let counts = self.counts();
                self.progress.of(Self::NAMES).outcome(&counts)
            }

            #public

            fn prepare(&mut self) { #pools }

            async fn run_phase(&mut self, @phase: usize #leg #outlet) #is_paused { #phase }
        }
    }

    fn stream_method(self, StreamedExit { method, docs, item, .. }: &StreamedExit) -> TokenStream {
        let generics = self
            .graph
            .program
            .parts
            .generics
            .iter()
            .map(|it| (it.name.text.starts_with('\''), rust::as_argument(&it.syntax)));
        let (lifetimes, others): (Vec<_>, Vec<_>) = generics.partition(|it| it.0);
        let (app, captured) = (self.app(), lifetimes.into_iter().chain(others).map(|it| it.1));
        quote! {
            #docs
            pub fn #method(&mut self)
                -> @ExitStream<impl ::core::future::Future<Output = @Result<@Report, @RunError>> + use<'_, #(#captured,)* #app>, #item>
            {
                @ExitStream::new(move |@outlet| async move { self.run_async(&@outlet).await })
            }
        }
    }

    /// The body of `run_phase`. `first` and `last` have the routines that start the phases before and after the main one.
    fn phase(self, first: &[RoutineId], last: &[RoutineId]) -> TokenStream {
        let (round, main) = (Round::new(self, first.len()), number(first.len()));
        let (events, lent) = self.split_values();
        let lent = lent.map(|lent| quote!(#[allow(unused_variables)] let lent = #lent;));
        let doorway = self.door_enum().map(|_| {
            quote! {
                #[allow(unused_variables)]
                let @own_doors = self.doorway.id();
                let mut @doorway = if @phase == #main { self.doorway.open() } else { @TaskDoorway::new() };
            }
        });
        let starts = first.iter().enumerate().chain((first.len() + 1..).zip(last)).map(|(phase, &routine)| {
            let (phase, call, halt) =
                (number(phase), self.call_entry(routine), round.note_halt(&[routine], None, &quote!()));
            let is_new = self.with_checkpoints(quote!(&& @leg != @Leg::Later));
            quote!(if @phase == #phase #is_new { #call #halt })
        });
        let (held, firings, body) = (self.hold_states(), self.make_firings(), round.body());
        let kept = round.kept_lines();
        let [until, conclude] = self.leg_of_phase(first.len());
        quote! {
            #doorway
            #held
            let mut events = #events;
            #lent
            #firings
            let mut @task = @TaskTurns::new(events.stop) #until;
            #kept
            #(#starts)*
            ::core::future::poll_fn(|@cx| { #body }).await;
            #conclude
        }
    }
}
