//! What an executor does for time: it fires the alarm's entry and the ends of sources, and lets sources give way.

use crate::analysis::Period;
use crate::emit::emitter::Emitter;
use crate::ir::{Arrivals, Function};
use crate::plan::SlotId;
use crate::prelude::*;

impl Emitter<'_> {
    /// The routine of `entry`, if that is in the stage that is being written.
    fn routine_here(self, entry: VertexId) -> Option<RoutineId> {
        self.plan.entries.get(&entry).copied().filter(|&id| self.plan.routines[id].place == self.place)
    }

    /// The routine that the alarm fires, if this stage has it.
    pub fn ring(self) -> Option<RoutineId> {
        self.routine_here(self.graph.timing.ring?)
    }

    /// The name of the alarm's slot, if this stage fires it.
    pub fn alarm(self) -> Option<Ident> {
        self.ring().and(self.graph.timing.alarm).map(|alarm| self.slots[SlotId::State(alarm)].name.clone())
    }

    /// What the method `check_alarm` is lent.
    pub fn lent_to_alarm(self) -> BTreeSet<SlotId> {
        self.ring().map(|ring| self.plan.routines[ring].stores.clone()).unwrap_or_default()
    }

    pub fn check_alarm_method(self) -> Option<TokenStream> {
        let (alarm, call, must_end) = (self.alarm()?, self.call(self.ring()?, Vec::new()), self.sources_must_end());
        let parameters = self.references(self.lent_to_alarm(), &quote!());
        Some(quote! {
            /// Fires what is due by the clock, and says whether anything was.
            #[inline]
            fn check_alarm(&mut self #(, #parameters)*) -> bool {
                if #must_end || !self.#alarm.take_due() { return false; }
                #call;
                true
            }
        })
    }

    /// A call of that method from a routine.
    pub fn check_alarm(self) -> Option<TokenStream> {
        let lent = self.lent_to_alarm().into_iter().map(|id| self.slot(id));
        self.ring().map(|_| quote!(self.check_alarm(#(#lent),*)))
    }

    /// The same statement in a method of `Flow` that has bound `events` and `lent`.
    pub fn check_alarm_of_events(self) -> Option<TokenStream> {
        let lent = self.lent_arguments(&self.lent_to_alarm());
        self.ring().map(|_| quote!(events.check_alarm(#(#lent),*);))
    }

    /// Whether this stage's timers are all that the flow has, so that they keep its run going.
    pub fn has_only_timers(self) -> bool {
        self.ring().is_some() && !self.graph.timing.timers.is_empty() && self.graph.sources_and_doors().next().is_none()
    }

    /// The routines that tell tables of the end of the sources of `period`.
    pub fn endings(self, period: &Period) -> impl Iterator<Item = RoutineId> {
        period.sources.iter().filter_map(move |(source, _)| self.routine_here(*self.graph.timing.endings.get(source)?))
    }

    /// What follows a turn of those sources. A source that has failed has not given all its events, so it closes nothing.
    pub fn signal_end(self, period: &Period) -> Option<TokenStream> {
        let calls = self.endings(period).map(|routine| self.call(routine, Vec::new())).collect_vec();
        let sources = period.sources.iter().map(|&(source, _)| self.slot(SlotId::Source(source)));
        let (is_live, must_end) = (self.is_live(period), self.sources_must_end());
        (!calls.is_empty()).then(|| quote!(if !(#is_live #(|| #sources.has_given_up())* || #must_end) { #(#calls;)* }))
    }

    /// The sources that take turns with `source` in this stage.
    fn rivals(self, source: VertexId) -> Vec<TokenStream> {
        let sources = self.periods().map(|period| period.sources[0].0);
        sources
            .filter(|&it| it != source && !self.graph.is_builtin(it))
            .map(|it| self.slot(SlotId::Source(it)))
            .collect()
    }

    /// Whether `source` gives way when it has no input.
    ///
    /// Without a clock, sources that feed one table take strict turns, so that neither runs ahead of the other.
    pub fn gives_way(self, source: VertexId) -> bool {
        let pairs = |(_, it): (_, &Function)| matches!(it.descriptor.arrivals, Arrivals::Operand(_) | Arrivals::ByTime);
        let (has_clock, has_rivals) = (self.graph.timing.ring.is_some(), || !self.rivals(source).is_empty());
        self.schedule.can_give_way(self.graph, source)
            && match (self.host.polls_sources(), has_clock) {
                _ if self.graph.waits.is_async => true,
                _ if self.graph.has_checkpoints && !(has_rivals() && self.graph.live_functions().any(pairs)) => true,
                (true, _) => has_clock,
                (false, true) => self.ring().is_some() || has_rivals(),
                (false, false) => has_rivals() && !self.graph.live_functions().any(pairs),
            }
    }

    /// The `StopFlag` that `source` is given.
    pub fn stop_flag(self, source: VertexId) -> TokenStream {
        if !self.gives_way(source) {
            return quote!(self.stop);
        }
        if self.graph.waits.is_async {
            return quote!(self.stop.on_task());
        }
        let (alarm, rivals) = (self.alarm().map_or(quote!(@None), |it| quote!(@Some(self.#it))), self.rivals(source));
        let rivals = match () {
            () if self.host.polls_sources() => quote!(@Rivals::Busy),
            () if !rivals.is_empty() => quote!(if #(#rivals.is_busy())||* { @Rivals::Busy } else { @Rivals::Idle }),
            () if self.uses.handles => quote!(@Rivals::Idle),
            () if self.graph.has_checkpoints => quote!(@Rivals::Checkpoint),
            () => quote!(@Rivals::None),
        };
        quote!(self.stop.giving_way(#alarm, #rivals))
    }

    /// The statement by which a splay notes whether its source has given way in this turn.
    pub fn note_giving_way(self, vertex: VertexId, has_given_way: bool) -> Option<TokenStream> {
        let source =
            (self.graph.is_splay(vertex) && self.gives_way(vertex)).then(|| self.slot(SlotId::Source(vertex)))?;
        Some(quote!(#source.set_gave_way(#has_given_way);))
    }
}
