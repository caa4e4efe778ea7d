//! What the threads of a run share under one lock: the batches that are filling, and who is doing what.

use core::mem;
use core::time::Duration;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::vec::Vec;

use super::batch::Batch;
use super::feeders::{Feeders, State};
use super::halt::Position;
use super::job_queue::JobCounts;
use super::origins::{Origin, Origins};
use super::rings::{RingEntry, RingExit, ring};
use super::run::Run;
use super::streaks::{Ledger, Streaks};
use super::sync::{Condvar, Mutex, MutexGuard, unpoisoned};
use super::ticket::{Ticket, Trip};

/// The most batches that are let into a lane beside those that wait for a guard.
pub(super) const MOST_SPARES: usize = 32;

/// Carries a batch through every stage.
pub(super) type Carry<'c, T> = &'c (dyn Fn(Ticket<'_>, Batch<T>) + Sync);

pub(super) type Locked<'g, T> = MutexGuard<'g, Board<T>>;

/// The board, and what its threads wait on.
pub(super) struct Inbox<T> {
    board: Mutex<Board<T>>,
    /// For each lane.
    changed: Vec<Condvar>,
    /// The calling thread waits on this to start more threads, and for the end.
    pub supervisor: Condvar,
    /// For each feeder.
    pub rings: Vec<RingEntry<T>>,
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent of one another")]
pub(super) struct Board<T> {
    pub lanes: Vec<Lane<T>>,
    pub feeders: Feeders,
    origins: Origins,
    pub rings: Vec<RingExit<T>>,
    /// The jobs that are firing, other than those with guards and those that wait for room.
    pub firing: usize,
    /// Whether the workers are to make way for one thread.
    pub is_pausing: bool,
    /// Whether they are to make way for a checkpoint. That waits until a feeder has had a turn, so that each stretch gets on.
    pub is_cutting: bool,
    pub has_fed: bool,
    pub has_ended: bool,
}

/// One sequence of batches through the stages.
///
/// Lane 0 has what the feeders give. Each further lane has the results of the jobs that the lane before it has made, so
/// results never wait behind the batch that is still making their jobs.
pub(super) struct Lane<T> {
    /// The batch that is filling. It is shared, so that a source that blocks holds nothing back.
    pub batch: Batch<T>,
    /// Those of the jobs whose results it has, if a join comes after them.
    pub origins: Vec<Origin>,
    /// How many items fill it.
    pub limit: usize,
    /// When the batch got its first item, and whether it has stopped filling.
    pub since: Instant,
    pub is_ripe: bool,
    /// About how many periods it holds or, in a later lane, the results of how many jobs.
    pub periods: u64,
    pub tickets: u64,
    /// Set after a fault that ends the run. Items are then dropped.
    pub is_closed: bool,
    carriers: usize,
    /// How many carriers there may be beyond the workers, and the threads that have been started for them.
    pub let_in: usize,
    pub spares: usize,
    /// The carriers that wait for another lane to leave an ordered stage, and since when any has.
    pub blocked: usize,
    pub blocked_since: Instant,
    pub jobs: JobCounts,
    pub ledger: Ledger,
    sleepers: usize,
}

impl<T> Lane<T> {
    fn new(run: &Run, lane: usize, streaks: Streaks) -> Self {
        Self {
            batch: Batch::with_capacity(0),
            origins: Vec::new(),
            limit: run.pace.most_entering(lane),
            since: Instant::now(),
            is_ripe: false,
            periods: 0,
            tickets: 0,
            is_closed: false,
            carriers: 0,
            let_in: 0,
            spares: 0,
            blocked: 0,
            blocked_since: Instant::now(),
            jobs: JobCounts::default(),
            ledger: Ledger::new(streaks),
            sleepers: 0,
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.is_full(self.limit)
    }

    pub fn is_idle(&self) -> bool {
        self.batch.is_empty() && self.carriers == 0
    }

    pub fn can_carry(&self, run: &Run) -> bool {
        self.carriers < run.threads.workers + self.let_in.min(MOST_SPARES)
    }
}

impl<T> Board<T> {
    /// Whether the workers are to end with what they have begun. A feeder that is held in its turn needs the others to go on.
    fn makes_way(&self) -> bool {
        (self.is_pausing || self.is_cutting) && !self.feeders.any_is_held()
    }

    /// Whether feeders get turns. A pause waits until no batch waits for a guard.
    ///
    /// As under `run`, all that the nodes have pushed to the doors goes before more input does. Otherwise it could pile up.
    pub fn feeds(&self, run: &Run) -> bool {
        let is_ending = self.makes_way() && self.lanes[0].let_in == 0;
        let doors_go_first =
            || run.doors_are_overfull.load(Relaxed) && run.shape.door_feeder.is_some_and(|it| self.feeders.is_busy(it));
        !(is_ending || self.has_backlog(run) || doors_go_first())
    }

    /// As [`Feeders::hold`]. It wakes the workers, since they may have stopped giving turns.
    pub fn hold(&mut self, feeder: usize, done: u64, inbox: &Inbox<T>) -> bool {
        let (was_any_held, is_held) = (self.feeders.any_is_held(), self.feeders.hold(feeder, done));
        if is_held && !was_any_held {
            inbox.wake(self, 0);
        }
        is_held
    }

    /// Moves the items in the ring of `feeder` to the batch.
    pub fn empty_ring(&mut self, feeder: usize) {
        let lane = &mut self.lanes[0];
        if !self.rings[feeder].is_empty() {
            self.feeders.note_sent(feeder, lane.tickets + 1);
            self.rings[feeder].empty_into((!lane.is_closed).then_some(&mut lane.batch));
        }
    }

    /// Takes the items of the feeders that are late, and says when to look at the rings again.
    pub fn look_at_rings(&mut self, entries: &[RingEntry<T>]) -> Option<Duration> {
        let waits = entries.iter().enumerate().filter_map(|(feeder, entry)| {
            let (is_late, wait) = self.rings[feeder].look(entry)?;
            if is_late && !self.rings[feeder].is_empty() {
                self.empty_ring(feeder);
                self.lanes[0].is_ripe = !self.lanes[0].batch.is_empty();
            }
            Some(wait)
        });
        waits.min()
    }

    /// Whether no thread has anything left to do.
    pub fn is_done(&self) -> bool {
        self.lanes.iter().all(|lane| lane.is_idle() && lane.jobs.is_empty())
            && !self.feeders.any(State::Busy)
            && (self.makes_way() || !self.feeders.any(State::Free))
    }
}

impl<T> Inbox<T> {
    /// `streaks` are those of the nodes with no handler so far.
    pub fn new(run: &Run, feeders: Feeders, mut streaks: Streaks) -> Self {
        let lanes: Vec<_> =
            (0..=run.shape.detached_depth).map(|lane| Lane::new(run, lane, mem::take(&mut streaks))).collect();
        let changed = lanes.iter().map(|_| Condvar::new()).collect();
        let (entries, rings) = (0..run.shape.feeders).map(|_| ring()).unzip();
        let board = Board {
            lanes,
            feeders,
            origins: Origins::default(),
            rings,
            firing: 0,
            is_pausing: false,
            is_cutting: false,
            has_fed: false,
            has_ended: false,
        };
        Self { board: Mutex::new(board), changed, supervisor: Condvar::new(), rings: entries }
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_, T> {
        unpoisoned(self.board.lock())
    }

    /// Waits for a change in `lane`, for at most `most` if that is set.
    pub fn sleep<'g>(&self, mut board: Locked<'g, T>, lane: usize, most: Option<Duration>) -> Locked<'g, T> {
        board.lanes[lane].sleepers += 1;
        board = match most {
            Some(most) => unpoisoned(self.changed[lane].wait_timeout(board, most)).0,
            None => unpoisoned(self.changed[lane].wait(board)),
        };
        board.lanes[lane].sleepers -= 1;
        board
    }

    pub fn wake(&self, board: &Board<T>, lane: usize) {
        if board.lanes[lane].sleepers > 0 {
            self.changed[lane].notify_all();
        }
    }

    pub fn wake_lanes(&self, board: &Board<T>) {
        (0..board.lanes.len()).for_each(|lane| self.wake(board, lane));
    }

    /// Tells the feeders how many batches have been through every join, after some work has ended.
    pub fn note_carried(&self, board: &mut Board<T>) {
        let batches = board.origins.first().unwrap_or(board.lanes[0].tickets);
        if board.feeders.note_carried(batches) {
            self.wake(board, 0);
        }
    }

    /// Takes the batch of `lane` through the stages, with the lock released.
    pub fn carry<'g>(&'g self, mut board: Locked<'g, T>, lane: usize, run: &Run, carry: Carry<'_, T>) -> Locked<'g, T> {
        let own = &mut board.lanes[lane];
        let (batch, number, periods) = (own.batch.take(), own.tickets, mem::take(&mut own.periods));
        (own.tickets, own.carriers, own.is_ripe) = (number + 1, own.carriers + 1, false);
        let origin = (!run.shape.join_inputs.is_empty()).then(|| Origin::of(mem::take(&mut own.origins)));
        origin.iter().filter(|_| lane == 0).for_each(|origin| board.origins.add(number, origin));
        self.wake(&board, lane);
        drop(board);

        let _serving = run.doors.serve();
        let (trip, was_limiting) = (Trip::new(run, origin), run.pace.most_jobs() < run.threads.detached);
        let effort = Ticket { lane, number, is_last: true, trip: &trip }.hand_on(run, 0, batch, carry);
        match (lane, periods) {
            (_, 0) => {}
            (0, _) => run.pace.carried(periods, effort, trip.heaviest()),
            (_, jobs) => run.pace.carried_results(jobs, effort.time),
        }
        let is_pausing = run.pace.should_try_alone();

        let mut board = self.lock();
        if !run.shape.unhandled.is_empty()
            && let Some(node) = board.lanes[lane].ledger.add(number, trip.streaks.take())
        {
            drop(board);
            run.halt_for_streak(Position::before(lane, number + 1), node);
            board = self.lock();
        }
        board.lanes[lane].carriers -= 1;
        board.lanes[lane].limit = run.pace.most_entering(lane);
        drop(trip);
        self.note_carried(&mut board);
        board.is_pausing |= is_pausing;
        self.wake(&board, lane);
        if lane > 0 && (was_limiting || run.pace.most_jobs() < run.threads.detached) {
            self.wake(&board, lane - 1);
        }
        board
    }
}
