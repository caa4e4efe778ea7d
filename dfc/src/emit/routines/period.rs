//! The schedule as code: a period of the sources, the loops that fire queued nodes, and the end of the input.

use proc_macro2::Literal;

use crate::analysis::{Period, Wake};
use crate::emit::emitter::Emitter;
use crate::ir::Arrivals;
use crate::plan::SlotId;
use crate::prelude::*;

impl<'a> Emitter<'a> {
    /// The periods whose sources fire in the stage that is being written.
    pub fn periods(self) -> impl Iterator<Item = &'a Period> {
        let place = move |period: &Period| self.plan.routines[self.plan.entries[&period.sources[0].0]].place;
        self.schedule.periods.iter().filter(move |period| place(period) == self.place)
    }

    pub fn period(self) -> TokenStream {
        let parameters = self.references(self.lent_to_periods(), &quote!());
        let (turns, own): (Vec<TokenStream>, Vec<Option<TokenStream>>) =
            self.periods().map(|period| self.turn(period)).unzip();
        let any_live = match self.periods().map(|period| self.is_live(period)).collect_vec().as_slice() {
            [] => quote!(false),
            [only] => only.clone(),
            all => quote!([#(#all),*].contains(&true)),
        };
        let pause = self.periods().any(|period| self.misses_turns(period.sources[0].0)).then(|| {
            let due = self.periods().map(|it| self.is_due(it));
            quote!(@Source::pause_unless(#(#due)||*);)
        });
        let (check_alarm, method) = (self.check_alarm().into_iter(), self.check_alarm_method());
        let body = match self.alarm().zip(self.check_alarm()).filter(|_| self.has_only_timers()) {
            Some((alarm, check)) => {
                let must_end = self.sources_must_end();
                quote!(if !(#check || #must_end) { self.#alarm.sleep(self.stop.patience()); #check; } !(#must_end))
            }
            None => quote!(#(#check_alarm;)* #(#turns)* #pause #any_live),
        };
        let blocks = self.block_source().map(|source| self.block_turn(source, &parameters));
        quote! {
                   /// Gives each source a turn, and says whether any is left.
                   #[inline]
                   fn period(&mut self #(, #parameters)*) -> bool { #body }
        #method
        #(#own)*
                   #blocks
               }
    }

    pub fn lent_to_periods(self) -> BTreeSet<SlotId> {
        self.lent_to(self.periods().flat_map(|period| self.routines_of(period)).chain(self.ring()))
    }

    pub fn lent_to(self, routines: impl IntoIterator<Item = RoutineId>) -> BTreeSet<SlotId> {
        routines.into_iter().flat_map(|routine| self.plan.routines[routine].stores.iter().copied()).collect()
    }

    /// The routines that a turn of `period` can call.
    pub fn routines_of(self, period: &Period) -> Vec<RoutineId> {
        let sources = period.sources.iter().map(|(source, _)| self.plan.entries[source]);
        sources.chain(self.sweep(period)).chain(self.endings(period)).collect()
    }

    fn sweep(self, period: &Period) -> Option<RoutineId> {
        period.sweep.as_ref().map(|sweep| self.plan.wakes[&Wake::Round(sweep.round)])
    }

    /// Joined sources end with the first to end.
    pub fn is_live(self, period: &Period) -> TokenStream {
        let sources = period.sources.iter().map(|&(source, _)| self.slot(SlotId::Source(source)));
        quote!(#(#sources.is_live())&&*)
    }

    /// Whether `source` misses its turns while it backs off after failures. Otherwise its thread waits.
    pub fn misses_turns(self, source: VertexId) -> bool {
        let is_users = |period: &&Period| !self.graph.is_builtin(period.sources[0].0);
        let has_others = self.graph.has_handler(source)
            && (self.graph.waits.is_async || self.periods().filter(is_users).nth(1).is_some());
        let is_alone = |it: &Period| it.sources == [(source, 1)] || self.graph.awaits(source);
        has_others && self.periods().any(is_alone)
    }

    /// Whether the sources of `period` take their turn.
    fn is_due(self, period: &Period) -> TokenStream {
        let (first, member) = (period.sources[0].0, self.slot(SlotId::Source(period.sources[0].0)));
        if self.misses_turns(first) { quote!(#member.is_due()) } else { self.is_live(period) }
    }

    /// The statements for one turn, and the method that they call if it is more than one firing.
    pub fn turn(self, period: &'a Period) -> (TokenStream, Option<TokenStream>) {
        let (is_live, first) = (self.is_due(period), period.sources[0].0);
        let (call, method) = if period.sources == [(first, 1)] && period.sweep.is_none() || self.graph.awaits(first) {
            (self.fire_once(first), None)
        } else {
            let name = format_ident!("run_{}_period", self.slots.stem(first));
            let routines = period.sources.iter().map(|(source, _)| self.plan.entries[source]).chain(self.sweep(period));
            let stores: BTreeSet<SlotId> =
                routines.flat_map(|id| self.plan.routines[id].stores.iter().copied()).collect();
            let arguments = stores.iter().map(|&store| self.slot(store));
            let (parameters, body) = (self.references(stores.clone(), &quote!()), self.firings(period));
            let method = quote!(#[inline] fn #name(&mut self #(, #parameters)*) { #body });
            (quote!(self.#name(#(#arguments),*)), Some(method))
        };
        // A later run starts with the first source, so with checkpoints all get their turn once that has had its own.
        let is_later =
            self.periods().next().is_some_and(|it| it.sources != period.sources) && !self.graph.waits.is_async;
        let must_end = if is_later && self.graph.has_checkpoints { self.is_halted() } else { self.sources_must_end() };
        let signal = self.signal_end(period);
        let takes_turn = self.waits_for_others(first).then(|| self.slot(SlotId::Source(first))).into_iter();
        (
            quote!(if #must_end { return false; } if #(#takes_turn.head_start.takes_turn() &&)* #is_live { #call; #signal }),
            method,
        )
    }

    /// The first source of each period that feeds a keyed join, if there are several. Threads can leave one ahead of the others.
    pub fn paced_sources(self) -> Vec<VertexId> {
        let offers = self.graph.live_functions().filter(|it| matches!(it.1.descriptor.arrivals, Arrivals::Operand(_)));
        let feeds_join = self.graph.leading_to(offers.map(|(offer, _)| offer));
        let periods = self.schedule.periods.iter().filter(|it| it.sources.iter().any(|it| feeds_join[it.0.index()]));
        let sources = periods.map(|it| it.sources[0].0).filter(|&it| !self.graph.is_builtin(it)).collect_vec();
        if sources.len() > 1 && !self.graph.waits.is_async { sources } else { Vec::new() }
    }

    /// Whether `source` misses its turns while it is ahead. Sources that give way keep no strict turns anyway.
    fn waits_for_others(self, source: VertexId) -> bool {
        let may_be_ahead = self.graph.has_checkpoints || self.host.has_head_starts() && self.place.is_none();
        let paced = if may_be_ahead && self.periods().nth(1).is_some() { self.paced_sources() } else { Vec::new() };
        paced.contains(&source) && !paced.iter().any(|&it| self.gives_way(it))
    }

    fn firings(self, period: &Period) -> TokenStream {
        let sweep = self.sweep(period).map(|routine| self.call(routine, Vec::new())).map(|call| quote!(#call;));
        let is_lazy = period.sweep.as_ref().is_some_and(|sweep| sweep.is_lazy);
        let fire = |source: VertexId| {
            let call = self.call(self.plan.entries[&source], Vec::new());
            let (rooms, name) = (self.rooms(source), self.slot(SlotId::Source(source)));
            let lacks = rooms.iter().map(|(room, needed)| quote!(#room < #needed));
            let make_room = (is_lazy && !rooms.is_empty()).then(|| quote!(if #(#lacks)||* { #sweep }));
            let settle = sweep.as_ref().filter(|_| !is_lazy);
            // A later run starts with a whole period, so sources that take turns finish theirs.
            let is_whole = self.graph.has_checkpoints && (period.sources.len() > 1 || self.periods().nth(1).is_some());
            let must_end = if is_whole { self.is_halted() } else { self.sources_must_end() };
            quote! {
                #make_room
                #call;
                #settle
                if !#name.is_live() || #must_end { break; }
            }
        };
        let firings = match period.sources.as_slice() {
            [(only, count)] => {
                let (count, body) = (Literal::u32_suffixed(*count), fire(*only));
                quote!(for _ in 0..#count { #body })
            }
            all => {
                let counts = all.iter().map(|&(_, count)| number(count));
                let arms = all.iter().enumerate().map(|(index, &(source, _))| {
                    let pattern = if index + 1 < all.len() { Some(number(index)) } else { None };
                    let body = fire(source);
                    pattern.map_or(quote!(_ => { #body }), |index| quote!(#index => { #body }))
                });
                quote!(for @turn in @Turns::new([#(#counts),*]) { match @turn { #(#arms)* } })
            }
        };
        let last = sweep.as_ref().filter(|_| is_lazy);
        quote!(#firings #last)
    }

    /// For each queue that `vertex` has to have room in: that room, and how much one firing needs.
    fn rooms(self, vertex: VertexId) -> Vec<(TokenStream, Literal)> {
        let rooms = self.schedule.rooms.get(&vertex).into_iter().flatten();
        let places = rooms.map(|&(queue, needed)| (self.slot(SlotId::Queue(queue)), number(needed)));
        places.map(|(queue, needed)| (quote!(#queue.room()), needed)).collect()
    }

    /// Fires a queued node for as long as it can, and says whether it did.
    pub fn wake(self, vertex: VertexId, fire: RoutineId) -> TokenStream {
        let mut inputs = self.checked.queues.of(vertex).map(|queue| self.slot(SlotId::Queue(queue)));
        let (rooms, call) = (self.rooms(vertex), self.call(fire, Vec::new()));
        if self.schedule.batched.contains(&vertex) {
            let first = inputs.next();
            let fitting = rooms
                .iter()
                .map(|(room, needed)| if needed.to_string() == "1" { room.clone() } else { quote!(#room / #needed) });
            let all = self.fire_ahead(fire, &quote!(@fired)).unwrap_or_else(|| quote!(for _ in 0..@fired { #call; }));
            return quote! {
                let @fired = #first.firings() #(.min(#inputs.firings()))* #(.min(#fitting))*;
                #all
                @fired > 0
            };
        }
        let has_room = rooms.iter().map(|(room, needed)| quote!(#room >= #needed));
        let tests = inputs.map(|queue| quote!(#queue.firings() > 0)).chain(has_room);
        quote! {
            let mut @fired = false;
            while #(#tests)&&* { #call; @fired = true; }
            @fired
        }
    }

    pub fn round(self, members: &[RoutineId]) -> TokenStream {
        let calls = members.iter().map(|&member| self.call(member, Vec::new()));
        quote! {
            let mut @fired = true;
            while @fired { @fired = false; #(@fired |= #calls;)* }
        }
    }

    /// For a method of `Flow`: fires what has its operands but no room, once the input has ended.
    pub fn drain(self) -> TokenStream {
        let drains = self.schedule.periods.iter().filter_map(|period| {
            let sweep = period.sweep.as_ref().filter(|sweep| !sweep.links.is_empty())?;
            let (sources, nodes) = (period.sources.len(), self.schedule.rounds[sweep.round].len());
            let [sources, all] = [sources, sources + nodes].map(number);
            let visits = sweep.links.iter().map(|&(queue, producer, consumer)| {
                let place = self.place_in_flow(SlotId::Queue(queue));
                let [producer, consumer] = [producer, consumer].map(number);
                let visit = quote!(ending.visit(&mut #place, #producer, #consumer));
                let stamps = self.checked.queues[queue].supplied_stamps();
                let stamps = stamps.map(|(index, _)| self.place_in_flow(SlotId::Stamps(queue, index))).collect_vec();
                if stamps.is_empty() { quote!(#visit;) } else { quote!(if #visit { #(#stamps.clear();)* }) }
            });
            let sweep = self.call_all(&[self.sweep(period)?]);
            Some(quote! {
                let mut ending = @Ending::<#all>::new(#sources);
                while ending.goes_on() { #(#visits)* #sweep }
            })
        });
        drains.collect()
    }
}
