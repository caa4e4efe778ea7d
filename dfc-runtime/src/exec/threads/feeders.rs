//! Chooses the feeder that fires next, and holds back one that has run too far ahead of the other feeders of a keyed join.
//!
//! `run()` goes in rounds, in which each source has one period. So a feeder's periods say where it stands in that order.

use std::collections::VecDeque;
use std::vec::Vec;

use super::shape::{JoinInput, Shape};
use crate::core::source::HeadStart;
use crate::ops::keyed::{Lead, Pacing};

/// A turn has at most this part of a join's limit in periods.
const TURNS_IN_LIMIT: u64 = 16;
/// The most periods in a turn if a later stage splays, since each may suddenly give many operands.
const TURN_BEFORE_SPLAY: u64 = 64;
/// With more turns under way than this, the newest count as one.
const MOST_UNDER_WAY: usize = 64;

#[derive(Clone)]
pub(super) struct Feeders {
    all: Vec<Feeder>,
    next: usize,
    shape: Shape,
    /// For each of the shape's join inputs.
    leads: Vec<Lead>,
    /// How many batches have been through every join.
    carried: u64,
}

#[derive(Clone, Default)]
struct Feeder {
    state: State,
    periods: u64,
    /// Those of the turn that it is in.
    granted: u64,
    /// Whether it has at most doors or timers left, for which a sequential run holds no source back.
    has_no_source: bool,
    /// Whether it waits for other feeders in the middle of its turn.
    is_held: bool,
    /// The periods whose events have been through every join, or `None` once all that its sources will ever give has.
    passed: Option<u64>,
    /// What that becomes, each time after the number of batches that have to be carried first.
    under_way: VecDeque<(u64, Option<u64>)>,
    /// How many batches have to be carried for all its items so far.
    sent: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Free,
    Busy,
    Ended,
}

impl Feeder {
    fn begun(&self) -> u64 {
        self.periods + self.granted
    }

    fn periods_under_way(&self) -> u64 {
        self.passed.map_or(0, |passed| self.begun() - passed)
    }

    fn is_awaited(&self) -> bool {
        self.state != State::Ended && !self.has_no_source
    }

    /// The round up to which others may run once a join has no room, unless waiting for this feeder would not help.
    fn reach(&self, turn: u64) -> Option<u64> {
        let goes_on = self.state != State::Ended || !self.under_way.is_empty();
        Some(self.passed.filter(|_| goes_on)? + turn.max(self.granted))
    }
}

impl Feeders {
    /// `leads` has an entry for each of the shape's join inputs. If there are any, `starts` has one for each feeder.
    pub fn new(shape: &Shape, leads: &[Lead], starts: &[HeadStart]) -> Self {
        let level = starts.iter().map(|start| start.round - start.periods).max().unwrap_or(0);
        let all = (0..shape.feeders).map(|feeder| {
            // A source that is new since a checkpoint begins where its joins stand.
            let own = shape.join_inputs.iter().zip(leads).filter(|(input, _)| input.feeders.contains(&feeder));
            let rounds = own.map(|(_, lead)| lead.level).chain(starts.get(feeder).map(|start| start.round));
            let periods = rounds.fold(level, u64::max);
            Feeder { periods, passed: Some(periods), ..Feeder::default() }
        });
        Self { all: all.collect(), next: 0, shape: *shape, leads: leads.to_vec(), carried: 0 }
    }

    /// The same feeders after a pause, from which batches are counted anew.
    pub fn resumed(mut self) -> Self {
        self.all.iter_mut().for_each(|feeder| feeder.sent = 0);
        Self { carried: 0, ..self }
    }

    /// How far `feeder` is ahead of the slowest feeder of any join, once the workers have ended.
    pub fn head_start(&self, feeder: usize) -> HeadStart {
        let level = self.level(self.shape.join_inputs.iter().flat_map(|input| input.all_feeders));
        let round = self.all[feeder].periods.max(level);
        HeadStart { round, periods: round - level }
    }

    pub fn any(&self, state: State) -> bool {
        self.all.iter().any(|feeder| feeder.state == state)
    }

    pub fn is_busy(&self, feeder: usize) -> bool {
        self.all[feeder].state == State::Busy
    }

    /// How many have not ended.
    pub fn live(&self) -> usize {
        self.all.iter().filter(|feeder| feeder.state != State::Ended).count()
    }

    /// Gives a free feeder a turn of up to `most` periods.
    pub fn begin_turn(&mut self, most: u64) -> Option<(usize, u64)> {
        let count = self.all.len();
        let free = (0..count).map(|turn| (self.next + turn) % count).filter(|&it| self.all[it].state == State::Free);
        let (feeder, periods) = free.map(|it| (it, self.allowance(it).min(most))).find(|&(_, periods)| periods > 0)?;
        (self.all[feeder].state, self.all[feeder].granted, self.next) = (State::Busy, periods, feeder + 1);
        Some((feeder, periods))
    }

    /// Notes that the turn of `feeder` will end after so many `periods`.
    pub fn shorten_turn(&mut self, feeder: usize, periods: u64) {
        self.all[feeder].granted = periods;
    }

    /// `done` is how many periods it ran, or `None` if it has ended. Its items are within the first so many `batches`.
    ///
    /// A feeder that ends because the run `is_stopped` keeps its place, from which a later run may go on.
    pub fn end_turn(&mut self, feeder: usize, done: Option<u64>, batches: u64, is_stopped: bool) {
        let own = &mut self.all[feeder];
        own.periods += done.unwrap_or(if is_stopped { 0 } else { u64::MAX }).min(own.granted);
        (own.state, own.granted) = (if done.is_some() { State::Free } else { State::Ended }, 0);
        if own.under_way.len() >= MOST_UNDER_WAY {
            own.under_way.pop_back();
        }
        let keeps_place = !own.has_no_source && (done.is_some() || is_stopped);
        own.under_way.push_back((batches, keeps_place.then_some(own.periods)));
        self.note_carried(self.carried);
    }

    pub fn note_sources_ended(&mut self, feeder: usize) {
        self.all[feeder].has_no_source = true;
    }

    /// Notes that `feeder` has put an item into the last of so many `batches`.
    #[inline]
    pub fn note_sent(&mut self, feeder: usize, batches: u64) {
        self.all[feeder].sent = batches;
    }

    /// Notes that the first so many `batches` have been through every join, and says whether a feeder may be waiting for that.
    pub fn note_carried(&mut self, batches: u64) -> bool {
        for feeder in &mut self.all {
            while let Some(&(_, passed)) = feeder.under_way.front().filter(|first| first.0 <= batches) {
                feeder.passed = passed;
                feeder.under_way.pop_front();
            }
        }
        core::mem::replace(&mut self.carried, batches) < batches && !self.leads.is_empty()
    }

    pub fn note_lead(&mut self, input: usize, lead: Lead) {
        self.leads[input] = lead;
    }

    /// Where the feeders of the join input with this number stand.
    pub fn pacing(&self, input: usize) -> Pacing {
        let JoinInput { feeders, all_feeders, follows_table, .. } = self.shape.join_inputs[input];
        let may_be_early = |&&number: &&usize| {
            let own = &self.all[number];
            let precedes = |&it: &usize| self.all[it].passed.is_some_and(|at| (at + 1, it) < (own.begun(), number));
            let is_preceded = || all_feeders.iter().filter(|&&it| it != number).any(precedes);
            // What an earlier table gives may stem from any round that one of its sources has reached.
            own.passed.is_some() && (follows_table || own.sent > self.carried && is_preceded())
        };
        let round = feeders.iter().filter(may_be_early).map(|&it| self.all[it].begun()).max();
        Pacing { round: round.unwrap_or(0), level: self.level(all_feeders.iter()) }
    }

    /// The rounds that all of `feeders` have been through.
    fn level<'f>(&self, feeders: impl Iterator<Item = &'f usize> + Clone) -> u64 {
        let feeders = feeders.map(|&it| &self.all[it]);
        feeders.clone().filter_map(|it| it.passed).min().or_else(|| feeders.map(|it| it.periods).max()).unwrap_or(0)
    }

    /// Whether `feeder` has to wait in the middle of its turn, in which it has `done` at least so many periods.
    pub fn hold(&mut self, feeder: usize, done: u64) -> bool {
        self.all[feeder].is_held = self.join_that_holds(feeder, self.all[feeder].periods + done).is_some();
        self.all[feeder].is_held
    }

    pub fn any_is_held(&self) -> bool {
        self.all.iter().any(|feeder| feeder.is_held)
    }

    /// A join that keeps a feeder waiting, and the periods that this feeder has had.
    pub fn standstill(&self) -> Option<(&'static str, u64)> {
        let waits = |&it: &usize| self.all[it].is_held || self.all[it].state == State::Free && self.allowance(it) == 0;
        let mut waiting = (0..self.all.len()).filter(waits).map(|it| (it, self.all[it].begun()));
        waiting.find_map(|(feeder, round)| Some((self.join_that_holds(feeder, round)?, round)))
    }

    /// A join with no room, one of whose feeders certainly has a period left that comes before this `round` of `feeder`.
    fn join_that_holds(&self, feeder: usize, round: u64) -> Option<&'static str> {
        let precedes =
            |(number, it): (usize, &Feeder)| (it.periods + it.granted.saturating_sub(1), number) < (round, feeder);
        let mut full = self.inputs_of(feeder).filter(|(_, lead)| lead.room == 0);
        full.find(|(input, _)| self.awaited(input, feeder).any(precedes)).map(|(input, _)| input.node)
    }

    /// The join inputs that can make `feeder` wait.
    fn inputs_of(&self, feeder: usize) -> impl Iterator<Item = (&JoinInput, &Lead)> {
        let all = self.shape.join_inputs.iter().zip(&self.leads);
        all.filter(move |(input, _)| input.feeders.contains(&feeder) && !self.all[feeder].has_no_source)
    }

    /// The feeders that `feeder` may have to wait for within a turn, at `input`, with their numbers.
    fn awaited(&self, input: &JoinInput, feeder: usize) -> impl Iterator<Item = (usize, &Feeder)> {
        input.all_feeders.iter().map(|&it| (it, &self.all[it])).filter(move |it| it.0 != feeder && it.1.is_awaited())
    }

    /// How many periods a feeder may run now.
    ///
    /// It runs freely while a join has room for early operands. From then on it stays within a turn of the join's other
    /// feeders. So it never waits for a feeder that a sequential run would not wait for.
    fn allowance(&self, feeder: usize) -> u64 {
        let allowances = self.inputs_of(feeder).filter_map(|(input, lead)| {
            let most = if input.follows_splay { TURN_BEFORE_SPLAY } else { u64::MAX };
            let turn = (lead.limit / TURNS_IN_LIMIT).clamp(1, most);
            let (own, others) = (&self.all[feeder], input.all_feeders.iter().filter(|&&it| it != feeder));
            // A feeder that is left alone can still be far ahead of a slow job of its own.
            let alone = || own.reach(turn).filter(|_| lead.room == 0);
            let reach = others.filter_map(|&it| self.all[it].reach(turn)).min().or_else(alone)?;
            let in_step = reach.saturating_sub(own.periods);
            let under_way = input.feeders.iter().map(|&it| self.all[it].periods_under_way()).sum();
            Some(lead.room.saturating_sub(under_way).max(in_step).min(turn))
        });
        allowances.min().unwrap_or(u64::MAX)
    }
}
