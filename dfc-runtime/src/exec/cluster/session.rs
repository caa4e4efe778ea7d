//! One task of a job: fires the sources or the entries of the start or the end, while the flow is lent to the stages.

use core::cell::Cell;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;
use std::time::Instant;
use std::vec::Vec;

use super::hub::{Control, Status};
use super::link::Link;
use super::lock;
use super::outbox::SharedBlock;
use super::pace::{FEEDERS, Pace};
use super::stage::{AnyLanes, AnyStage, Lane, Sender, Stages};
use super::workers::{beside, stand_in, worker};
use crate::state::wire::{Peers, Trouble};

/// How long the sources fire before the stages get their turn.
const TURN: Duration = Duration::from_millis(1);

/// The most periods in a turn.
const MOST_PERIODS: u64 = 1 << 14;

/// How long a process sleeps when its sources have nothing, and when it only has timers to serve.
const IDLE: Duration = Duration::from_millis(5);

/// One task of a job.
pub struct Session<'s> {
    stages: Stages<'s>,
    feeders: Feeders<'s>,
    asks_at: Cell<Instant>,
}

/// The feeder of process 0, and that of the sharded sources.
type Feeders<'s> = [Option<&'s dyn AnyStage>; FEEDERS];

impl<'s> Session<'s> {
    /// A session with nothing under way.
    pub fn new(link: &'s Link, feeders: Feeders<'s>, stages: &[&'s dyn AnyLanes]) -> Self {
        let lanes = |stage: &&'s dyn AnyLanes| {
            let each = stage.each();
            let blocks = if each.len() > 1 { link.hub.blocks.len() } else { 0 };
            each.into_iter()
                .map(|stage| Lane { stage, blocks: (0..blocks).map(|_| SharedBlock::default()).collect() })
                .collect()
        };
        let all: Vec<Vec<Lane<'s>>> = stages.iter().map(lanes).collect();
        let has_joins = all.iter().flatten().any(|lane| !lane.stage.lock().join_loads().is_empty());
        let pace = Pace::new(link.shard().count, has_joins).into();
        Self { stages: Stages { link, all, pace, baton: ().into() }, feeders, asks_at: Instant::now().into() }
    }

    /// Calls `fire` in process `process`, or in each in turn, and waits until all that follows is done everywhere.
    /// `first_later` is the first stage after the place that fires. Nothing fires once the job has failed.
    pub fn fire(&self, process: Option<usize>, first_later: usize, mut fire: impl FnMut(Sender<'_>)) {
        let (link, shard) = (self.stages.link, self.stages.link.shard());
        link.guard(|| {
            for process in process.map_or(0..shard.count, |process| process..process + 1) {
                link.hub.health()?;
                if shard.owns(process) && !link.hub.halted[0].load(Relaxed) && !link.hub.is_aborted() {
                    fire(Sender::within_stages(&self.stages, first_later));
                }
                while !self.barrier(true, false)? {}
            }
            Ok(())
        });
    }

    /// Gives each feeder turns of some periods until it has ended or a checkpoint is due, and waits for all that follows.
    pub fn feed(&self) {
        let (stages, link, turns) = (&self.stages, self.stages.link, &AtomicU64::new(0));
        lock(&link.pace).take().into_iter().for_each(|pace| *lock(&stages.pace) = pace);
        link.hub.status().first_open = 0;
        beside(stages, ("dfc worker", link.hub.threads - 1), &|is_over| worker(stages, is_over), || {
            beside(stages, ("dfc stand-in", 1), &|is_over| stand_in(stages, turns, is_over), || self.take_turns(turns));
            if link.is_paused.load(Relaxed) { Ok(()) } else { self.serve_until_all_have_ended() }
        });
        *lock(&link.pace) = link.is_paused.load(Relaxed).then(|| lock(&stages.pace).clone());
    }

    fn take_turns(&self, turns: &AtomicU64) -> Result<(), Trouble> {
        let (stages, hub) = (&self.stages, &*self.stages.link.hub);
        let (mut periods, mut is_waiting) = (1, false);
        while !lock(&stages.pace).has_ended() && !hub.stop.is_stopped() {
            let (started, mut has_fired, mut is_idle) = (Instant::now(), false, None);
            for feeder in 0..FEEDERS {
                let allowed = lock(&stages.pace).periods_left(feeder).min(periods);
                if allowed > 0 {
                    let own = self.feeders[feeder].filter(|_| feeder > 0 || stages.link.is_home());
                    let goes_on = own.is_some_and(|own| own.lock().feed(allowed, Sender::for_sources(stages)));
                    if goes_on {
                        is_idle = Some(is_idle != Some(false) && own.is_some_and(|own| own.lock().is_idle()));
                    }
                    let frees_others = lock(&stages.pace).advance(feeder, allowed, goes_on);
                    frees_others.then(|| hub.want_barrier());
                    (has_fired, is_waiting) = (true, false);
                }
            }
            let fitting = u128::from(periods) * TURN.as_nanos() / started.elapsed().as_nanos().max(1);
            periods = u64::try_from(fitting).unwrap_or(u64::MAX).clamp(1, MOST_PERIODS.min(2 * periods));
            let patience = self.attend().unwrap_or(IDLE);
            self.ask_for_pause();
            if is_idle == Some(true) {
                hub.wait_at_most(patience, |status| status.has_packets(0) || status.is_barrier_wanted());
            }
            turns.fetch_add(1, Relaxed);

            let _baton = lock(&stages.baton);
            // The stand-in may have been through a barrier since the turn, and that may have begun a new lap.
            let can_fire = (0..FEEDERS).any(|feeder| lock(&stages.pace).periods_left(feeder) > 0);
            if !has_fired && !can_fire {
                // If one barrier gives this process no new lap, the slowest process asks for the next.
                if !core::mem::replace(&mut is_waiting, true) {
                    hub.want_barrier();
                }
                drop(stages.run_until(0, |status| status.is_barrier_wanted() || status.is_halted)?);
            }
            // With workers, this thread runs packets only when its sources have to wait.
            if hub.threads == 1 || is_idle == Some(true) { stages.run_packets(0) } else { hub.health() }?;
            while hub.status().is_barrier_wanted() {
                if self.barrier(false, true)? {
                    return Ok(());
                }
                if !stages.link.is_ending_combining() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn serve_until_all_have_ended(&self) -> Result<(), Trouble> {
        let (stages, hub) = (&self.stages, &*self.stages.link.hub);
        lock(&stages.pace).end();
        if !core::mem::replace(&mut lock(&stages.pace).has_told_end, true) {
            hub.tell_all(&Control::SourcesEnded);
        }
        let phase = hub.status().peers[hub.cluster.index].phases_ended;
        let have_all_ended = |status: &Status| status.peers.iter().all(|peer| peer.phases_ended >= phase);
        hub.health()?;
        self.release_feeders(Sender::within_stages(stages, 0));
        loop {
            let is_ready = |status: &Status| status.is_barrier_wanted() || have_all_ended(status);
            while !is_ready(&hub.status())
                && let Some(patience) = self.attend().or(stages.link.due.exists().then_some(IDLE))
            {
                self.ask_for_pause();
                hub.wait_at_most(patience, |status| is_ready(status) || status.has_packets(0));
                stages.run_packets(0)?;
            }
            drop(stages.run_until(0, is_ready)?);
            if self.barrier(true, true)? {
                return Ok(());
            }
        }
    }

    /// Fires what the alarm has due, and says how long it can be left alone. `None` if this process has no alarm to serve.
    fn attend(&self) -> Option<Duration> {
        let (link, sender) = (self.stages.link, Sender::for_sources(&self.stages));
        self.feeders[0].filter(|_| link.is_home() && !link.hub.stop.is_stopped())?.lock().attend(IDLE, sender)
    }

    /// It asks again only after a while, since a barrier that a blocked source has missed has held the others up.
    fn ask_for_pause(&self) {
        let Link { hub, due, .. } = self.stages.link;
        if let Some(patience) = due.patience().filter(|_| self.asks_at.get() <= Instant::now()) {
            self.asks_at.set(Instant::now() + 2 * patience);
            let round = hub.status().round + 1;
            hub.tell_all(&Control::Pause(round, patience));
        }
    }

    fn barrier(&self, is_done: bool, can_pause: bool) -> Result<bool, Trouble> {
        self.stages.barrier(Some(&|out| self.release_feeders(out)), is_done, can_pause)
    }

    fn release_feeders(&self, out: Sender<'_>) {
        for feeder in self.feeders.iter().flatten() {
            (0..self.stages.all.len()).for_each(|stage| feeder.lock().release(stage, out));
        }
    }
}
