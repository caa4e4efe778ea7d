//! Chooses the feeder that fires next, and holds back one that would overflow a keyed join before the others catch up.

use std::vec;
use std::vec::Vec;

use super::shape::{JoinInput, Shape};
use crate::ops::keyed::Lead;

/// After a splay, turns are so short that the table has room even if each period gives a fraction of this many operands.
const FEARED_OUTPUTS: u64 = 1 << 16;
/// So many of those turns can be on their way to the table.
const TURNS_IN_TRANSIT: u64 = 8;

#[derive(Clone)]
pub(super) struct Feeders {
    all: Vec<Feeder>,
    next: usize,
    join_inputs: &'static [JoinInput],
    /// For each of those: its lead, and how many operands it had been offered before the workers started.
    leads: Vec<(Lead, u64)>,
    /// The periods that have been granted and have not yet been through all stages, and those that have.
    under_way: u64,
    carried: u64,
}

#[derive(Clone, Copy, Default)]
struct Feeder {
    state: State,
    periods: u64,
    /// Those of the turn that it is in.
    granted: u64,
    /// Whether it has only doors or timers left, for which a sequential run holds no source back.
    has_no_source: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Free,
    Busy,
    Ended,
}

impl Feeders {
    /// `leads` has one entry for each of the shape's join inputs. A feeder that was ahead among the `earlier` ones still is.
    pub fn new(shape: &Shape, leads: &[Lead], earlier: Option<Self>) -> Self {
        let free = |feeder| Feeder { state: State::Free, ..feeder };
        Self {
            all: earlier
                .map_or_else(|| vec![Feeder::default(); shape.feeders], |it| it.all.into_iter().map(free).collect()),
            next: 0,
            join_inputs: shape.join_inputs,
            leads: leads.iter().map(|&lead| (lead, lead.offered)).collect(),
            under_way: 0,
            carried: 0,
        }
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
        (self.all[feeder].state, self.next) = (State::Busy, feeder + 1);
        self.all[feeder].granted = periods;
        self.under_way += periods;
        Some((feeder, periods))
    }

    /// `done` is how many periods it ran, or `None` if it has ended.
    pub fn end_turn(&mut self, feeder: usize, done: Option<u64>) {
        let granted = core::mem::take(&mut self.all[feeder].granted);
        let periods = done.unwrap_or(granted);
        self.all[feeder].state = if done.is_some() { State::Free } else { State::Ended };
        self.all[feeder].periods += periods;
        self.under_way -= granted - periods;
    }

    pub fn note_sources_ended(&mut self, feeder: usize) {
        self.all[feeder].has_no_source = true;
    }

    /// Notes that so many periods have been through all stages.
    pub fn note_carried(&mut self, periods: u64) {
        self.under_way -= periods;
        self.carried += periods;
    }

    pub fn note_lead(&mut self, input: usize, lead: Lead) {
        self.leads[input].0 = lead;
    }

    /// How many periods a feeder may run now.
    ///
    /// It runs freely until its operands would fill three quarters of a join. From then on it takes turns with the feeders
    /// of the other inputs, as in a sequential run. So it never waits for a feeder that a sequential run would not wait for.
    fn allowance(&self, feeder: usize) -> u64 {
        let inputs = self.join_inputs.iter().zip(&self.leads).filter(|(input, _)| input.feeders.contains(&feeder));
        let allowances = inputs.filter_map(|(input, &(Lead { ahead, offered, limit }, offered_before))| {
            let rivals = input.rivals.iter().filter(|&&rival| rival != feeder).map(|&rival| self.all[rival]);
            let slowest = rivals
                .filter(|rival| rival.state != State::Ended && !rival.has_no_source)
                .map(|rival| rival.periods)
                .min()?;
            let per_period =
                (offered - offered_before).div_ceil(self.all[feeder].periods.min(self.carried).max(1)).max(1);
            // The turn of a rival that is blocked may never end, and gives this input nothing.
            let others = self.all.iter().enumerate().filter(|(number, _)| !input.feeders.contains(number));
            let under_way = self.under_way.saturating_sub(others.map(|(_, other)| other.granted).sum());
            let room = ((limit / 4 * 3).saturating_sub(ahead) / per_period).saturating_sub(under_way);
            // Turns of one period each would be slow, so it may be a little ahead.
            let most = if input.follows_splay { (limit / FEARED_OUTPUTS).max(1) } else { u64::MAX };
            let slack = (limit / 8 / per_period).clamp(1, most);
            let room = if input.follows_splay { room.min(most).min(self.room_in_transit(limit)) } else { room };
            Some(room.max(slowest.saturating_add(slack).saturating_sub(self.all[feeder].periods)))
        });
        allowances.min().unwrap_or(u64::MAX)
    }

    /// After a splay, how many more periods may be on their way to a join before it is known what they have given.
    fn room_in_transit(&self, limit: u64) -> u64 {
        let in_turns: u64 = self.all.iter().map(|feeder| feeder.granted).sum();
        (limit / (FEARED_OUTPUTS / TURNS_IN_TRANSIT)).max(1).saturating_sub(self.under_way.saturating_sub(in_turns))
    }
}
