//! Chooses the feeder that fires next, and holds back one that has run too far ahead of the other feeders of a keyed join.

use std::collections::VecDeque;
use std::vec;
use std::vec::Vec;

use super::shape::{JoinInput, Shape};
use crate::ops::keyed::{Lead, Pacing};

/// A turn has at most this part of a join's limit in periods. After a splay, each of those may give many operands.
const TURNS_IN_LIMIT: u64 = 16;
const TURNS_IN_LIMIT_AFTER_SPLAY: u64 = 1 << 14;

#[derive(Clone)]
pub(super) struct Feeders {
    all: Vec<Feeder>,
    next: usize,
    shape: Shape,
    /// For each of the shape's join inputs.
    leads: Vec<Lead>,
    /// How many batches have been through every ordered stage.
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
    /// The periods whose events have been through every ordered stage, or `None` once all that its sources have given has.
    passed: Passed,
    /// What that becomes, each time with the number of batches that have to be carried first.
    under_way: VecDeque<(u64, Passed)>,
    /// How many batches have to be carried for all its items so far.
    sent: u64,
}

#[derive(Clone, Copy)]
struct Passed(Option<u64>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Free,
    Busy,
    Ended,
}

impl Default for Passed {
    fn default() -> Self {
        Self(Some(0))
    }
}

impl Feeder {
    fn begun(&self) -> u64 {
        self.periods + self.granted
    }

    fn periods_under_way(&self) -> u64 {
        self.passed.0.map_or(0, |passed| self.begun() - passed)
    }

    fn is_awaited(&self) -> bool {
        self.state != State::Ended && !self.has_no_source
    }
}

impl Feeders {
    /// `leads` has one entry for each of the shape's join inputs. A feeder that was ahead among the `earlier` ones, or in a
    /// checkpoint, still is.
    pub fn new(shape: &Shape, leads: &[Lead], earlier: Option<&Self>) -> Self {
        let mut all = vec![Feeder::default(); shape.feeders];
        for (number, feeder) in all.iter_mut().enumerate() {
            let own = shape.join_inputs.iter().zip(leads).filter(|(input, _)| input.feeders.contains(&number));
            let restored = || own.map(|(_, lead)| lead.round).max().unwrap_or(0);
            feeder.periods = earlier.map_or_else(restored, |it| it.all[number].periods);
            feeder.passed = Passed(Some(feeder.periods));
        }
        Self { all, next: 0, shape: *shape, leads: leads.to_vec(), carried: 0 }
    }

    /// The same feeders after a pause, from which batches are counted anew.
    pub fn resumed(mut self) -> Self {
        self.all.iter_mut().for_each(|feeder| feeder.sent = 0);
        Self { carried: 0, ..self }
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

    /// Gives a free feeder a turn of up to `most` periods. While they `are_closing_up`, only one that is behind gets any.
    pub fn begin_turn(&mut self, most: u64, are_closing_up: bool) -> Option<(usize, u64)> {
        let count = self.all.len();
        let free = (0..count).map(|turn| (self.next + turn) % count).filter(|&it| self.all[it].state == State::Free);
        let most = |feeder| if are_closing_up { self.lag(feeder).min(most) } else { most };
        let (feeder, periods) = free.map(|it| (it, self.allowance(it).min(most(it)))).find(|it| it.1 > 0)?;
        (self.all[feeder].state, self.all[feeder].granted, self.next) = (State::Busy, periods, feeder + 1);
        Some((feeder, periods))
    }

    /// `done` is how many periods it ran, or `None` if it has ended. Its items are within the first so many `batches`.
    ///
    /// A feeder that `was_stopped` keeps its place, from which a later run may go on.
    pub fn end_turn(&mut self, feeder: usize, done: Option<u64>, batches: u64, was_stopped: bool) {
        let own = &mut self.all[feeder];
        own.periods += done.unwrap_or(own.granted);
        (own.state, own.granted) = (if done.is_some() { State::Free } else { State::Ended }, 0);
        if own.under_way.back().is_some_and(|last| last.0 == batches) {
            own.under_way.pop_back();
        }
        let keeps_place = own.is_awaited() || was_stopped && !own.has_no_source;
        own.under_way.push_back((batches, Passed(keeps_place.then_some(own.periods))));
        self.note_carried(0);
    }

    pub fn note_sources_ended(&mut self, feeder: usize) {
        self.all[feeder].has_no_source = true;
    }

    /// Notes that `feeder` has put an item into the last of so many `batches`.
    #[inline]
    pub fn note_sent(&mut self, feeder: usize, batches: u64) {
        self.all[feeder].sent = batches;
    }

    /// Notes that the last of so many `batches` has been carried. The others have then been through every ordered stage too.
    pub fn note_carried(&mut self, batches: u64) {
        self.carried = self.carried.max(batches);
        for feeder in &mut self.all {
            while let Some(&(_, passed)) = feeder.under_way.front().filter(|first| first.0 <= self.carried) {
                feeder.passed = passed;
                feeder.under_way.pop_front();
            }
        }
    }

    pub fn note_lead(&mut self, input: usize, lead: Lead) {
        self.leads[input] = lead;
    }

    /// Where the feeders of the join input with this number stand.
    pub fn pacing(&self, input: usize) -> Pacing {
        let JoinInput { feeders, rivals, .. } = self.shape.join_inputs[input];
        let all = || feeders.iter().chain(rivals).map(|&it| &self.all[it]);
        let level = all().filter_map(|it| it.passed.0).min().or_else(|| all().map(|it| it.periods).max()).unwrap_or(0);
        let has_rival = |own: &&usize| rivals.iter().any(|it| it != *own && self.all[*it].passed.0.is_some());
        let own = || feeders.iter().filter(has_rival).map(|&it| &self.all[it]).filter(|it| it.passed.0.is_some());
        // Of merged sources, one that is far ahead and gives nothing must not make the operands of the others early.
        let is_sending = |it: &&Feeder| it.sent > self.carried || self.shape.detached_depth > 0;
        let round = own().filter(is_sending).map(Feeder::begun).max().or_else(|| own().map(Feeder::begun).max());
        let periods = own().map(Feeder::periods_under_way).sum::<u64>().max(1);
        // The results of detached nodes come after their periods have passed.
        let periods = if self.shape.detached_depth > 0 { periods.max(TURNS_IN_LIMIT) } else { periods };
        Pacing { round: round.unwrap_or(level), periods, level }
    }

    /// Whether the feeders of some join stand in different rounds, which one thread would never make up for.
    pub fn are_apart(&self) -> bool {
        (0..self.all.len()).any(|feeder| self.lag(feeder) > 0)
    }

    /// Whether `feeder` has to wait in the middle of its turn, for a firing that comes before its own in a sequential run.
    pub fn hold(&mut self, feeder: usize) -> bool {
        self.all[feeder].is_held = self.join_that_holds(feeder).is_some();
        self.all[feeder].is_held
    }

    pub fn any_is_held(&self) -> bool {
        self.all.iter().any(|feeder| feeder.is_held)
    }

    /// A join that keeps a feeder waiting, and the periods that this feeder has had.
    pub fn standstill(&self) -> Option<(&'static str, u64)> {
        let waits = |&it: &usize| self.all[it].is_held || self.all[it].state == State::Free && self.allowance(it) == 0;
        (0..self.all.len()).filter(waits).find_map(|it| Some((self.join_that_holds(it)?, self.all[it].periods)))
    }

    fn join_that_holds(&self, feeder: usize) -> Option<&'static str> {
        let own = &self.all[feeder];
        let precedes = |(number, rival): (usize, &Feeder)| {
            (rival.periods + rival.granted.saturating_sub(1), number) < (own.periods, feeder)
        };
        let mut crowded = self.inputs_of(feeder).filter(|(_, lead)| room(lead) == 0 && !own.has_no_source);
        crowded.find(|(input, _)| self.awaited(input, feeder).any(precedes)).map(|(input, _)| input.node)
    }

    fn inputs_of(&self, feeder: usize) -> impl Iterator<Item = (&JoinInput, &Lead)> {
        self.shape.join_inputs.iter().zip(&self.leads).filter(move |(input, _)| input.feeders.contains(&feeder))
    }

    /// The feeders that `feeder` may have to wait for at `input`, with their numbers.
    fn awaited(&self, input: &JoinInput, feeder: usize) -> impl Iterator<Item = (usize, &Feeder)> {
        input.rivals.iter().map(|&it| (it, &self.all[it])).filter(move |it| it.0 != feeder && it.1.is_awaited())
    }

    /// How many periods `feeder` is behind the foremost of its rivals. One that has ended counts too.
    fn lag(&self, feeder: usize) -> u64 {
        let rivals = self.inputs_of(feeder).flat_map(|(input, _)| input.rivals).map(|&it| &self.all[it]);
        let foremost = rivals.filter(|it| !it.has_no_source).map(Feeder::begun).max().unwrap_or(0);
        if self.all[feeder].is_awaited() { foremost.saturating_sub(self.all[feeder].begun()) } else { 0 }
    }

    /// How many periods a feeder may run now.
    ///
    /// It runs freely while a join has room for early operands. From then on it stays within a turn of the feeders of the
    /// other inputs. So it never waits for a feeder that a sequential run would not wait for.
    fn allowance(&self, feeder: usize) -> u64 {
        let own = &self.all[feeder];
        let allowances = self.inputs_of(feeder).filter(|_| !own.has_no_source).filter_map(|(input, lead)| {
            let turns = if input.follows_splay { TURNS_IN_LIMIT_AFTER_SPLAY } else { TURNS_IN_LIMIT };
            let turn = (lead.limit / turns).max(1);
            let in_step = self.awaited(input, feeder).map(|(_, it)| it.periods + turn.max(it.granted)).min()?;
            let under_way = input.feeders.iter().map(|&it| self.all[it].periods_under_way()).sum();
            Some(room(lead).saturating_sub(under_way).max(in_step.saturating_sub(own.periods)).min(turn))
        });
        allowances.min().unwrap_or(u64::MAX)
    }
}

/// How many more operands may be early.
fn room(lead: &Lead) -> u64 {
    (lead.limit / 4 * 3).max(1).saturating_sub(lead.ahead)
}
