//! Keeps the sources of a flow with a keyed join in step, so that none fills the join's table by running ahead.
//!
//! `run()` gives each source one period in turn. Here the sources fire in laps, with a barrier after each. A feeder's
//! position is the number of periods that `run()` would have needed to get as far: a shard's period counts once for each
//! shard that has not ended. While a join is crowded, no feeder may get more than a lap ahead of the slowest.

use crate::ops::keyed::Lead;
use serde::{Deserialize, Serialize};

/// The feeder of the sources in process 0, and the feeder of the sharded sources.
pub const FEEDERS: usize = 2;
const SHARDED: usize = 1;

/// A join is crowded when this many operands wait in it, or a quarter of its limit. A lap sends about as many events.
const MOST_SLACK: u64 = 1 << 15;

/// How full one keyed join is in this process.
#[derive(Clone, Copy)]
pub struct JoinLoad {
    /// How many operands wait.
    waiting: u64,
    /// How many can.
    limit: u64,
}

/// What one process tells the others at a barrier.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Standing {
    /// That of its slowest feeder that has not ended.
    position: Option<u64>,
    /// The most that one of its feeders has advanced since the last barrier.
    advance: u64,
    events: u64,
    slack: u64,
    is_crowded: bool,
    has_live_shard: bool,
}

#[derive(Clone, Copy, Default)]
struct Feeder {
    has_ended: bool,
    position: u64,
    position_at_barrier: u64,
    /// It waits for a barrier at this position.
    goal: u64,
}

#[derive(Clone)]
pub struct Pace {
    feeders: [Feeder; FEEDERS],
    /// How far one period takes each feeder.
    strides: [u64; FEEDERS],
    lap: u64,
    has_joins: bool,
    /// Whether the other processes have been told that the feeders have ended.
    pub has_told_end: bool,
}

impl JoinLoad {
    /// That of a table that holds so many operands or events, and has this `lead`.
    #[must_use]
    pub fn of(waiting: u64, lead: Lead) -> Self {
        Self { waiting, limit: lead.limit }
    }

    fn slack(self) -> u64 {
        (self.limit / 4).clamp(1, MOST_SLACK)
    }
}

impl Pace {
    pub fn new(processes: usize, has_joins: bool) -> Self {
        let feeder = Feeder { goal: if has_joins { 0 } else { u64::MAX }, ..Feeder::default() };
        Self { feeders: [feeder; FEEDERS], strides: [1, processes as u64], lap: 1, has_joins, has_told_end: false }
    }

    /// How many periods `feeder` may fire before the next barrier.
    pub fn periods_left(&self, feeder: usize) -> u64 {
        let Feeder { has_ended, position, goal, .. } = self.feeders[feeder];
        if has_ended { 0 } else { goal.saturating_sub(position).div_ceil(self.strides[feeder]) }
    }

    /// Notes a turn, and says whether the feeder has ended so that others may no longer have to wait for it.
    pub fn advance(&mut self, feeder: usize, periods: u64, goes_on: bool) -> bool {
        self.feeders[feeder].position += periods * self.strides[feeder];
        self.feeders[feeder].has_ended = !goes_on;
        self.has_joins && !goes_on
    }

    pub fn has_ended(&self) -> bool {
        self.feeders.iter().all(|feeder| feeder.has_ended)
    }

    pub fn end(&mut self) {
        self.feeders.iter_mut().for_each(|feeder| feeder.has_ended = true);
    }

    pub fn standing(&mut self, events: u64, joins: &[JoinLoad]) -> Standing {
        let live = self.feeders.iter().filter(|feeder| !feeder.has_ended);
        let position = live.map(|feeder| feeder.position).min();
        let advances = self
            .feeders
            .iter_mut()
            .map(|feeder| feeder.position - core::mem::replace(&mut feeder.position_at_barrier, feeder.position));
        Standing {
            position,
            advance: advances.max().unwrap_or(0),
            events,
            slack: joins.iter().map(|join| join.slack()).min().unwrap_or(MOST_SLACK),
            is_crowded: joins.iter().any(|join| join.waiting > join.slack()),
            has_live_shard: !self.feeders[SHARDED].has_ended,
        }
    }

    /// Sets the goals for the next lap. Every process works out the same lap from the same standings.
    pub fn plan(&mut self, all: &[Standing]) {
        if !self.has_joins {
            return;
        }
        let least = |part: fn(&Standing) -> Option<u64>| all.iter().filter_map(part).min();
        let (slack, slowest) = (least(|it| Some(it.slack)).unwrap_or(1), least(|it| it.position));
        let advance = all.iter().map(|it| it.advance).max().unwrap_or(0);
        let events: u64 = all.iter().map(|it| it.events).sum();
        // A period can give many events, so the lap follows the number of events that the last one gave.
        if advance > 0 {
            self.lap = (advance * slack / events.max(1)).clamp(1, slack.min(2 * self.lap));
        }
        self.strides[SHARDED] = all.iter().filter(|it| it.has_live_shard).count().max(1) as u64;
        let slowest = slowest.filter(|_| all.iter().any(|it| it.is_crowded));
        for feeder in &mut self.feeders {
            feeder.goal = slowest.unwrap_or(feeder.position_at_barrier) + self.lap;
        }
    }
}
