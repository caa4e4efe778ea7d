//! Hands out the work: turns at the feeders, and batches with their tickets.

use core::cell::Cell;
use core::iter;
use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use super::batch::{self, Batch, Copies};
use super::guards::Locks;
use super::jobs::{Jobs, MOST_JOBS};
use super::run::{Order, Run};
use super::stages::{Ticket, Turns};
use super::sync::{Condvar, Mutex, MutexGuard, thread, unpoisoned};
use crate::cause::Cause;
use crate::run_error::{Fault, FaultKind};

/// How long events wait for their batch to fill before an idle worker takes them.
const LINGER: Duration = Duration::from_micros(500);

/// The most batches that are let in beside those that wait for a guard.
const MOST_SPARES: usize = 32;

/// The stages of a flow while the workers run. `T` enters the first stage, and `J` is a job for a detached node.
pub struct Pipeline<'r, T, J> {
    pub(super) run: &'r Run,
    pub(super) turns: Turns,
    pub(super) inbox: Inbox<T>,
    pub(super) jobs: Jobs<J>,
    pub(super) granted_jobs: Jobs<J>,
    /// Its lock may be held while that of the board is taken, never the other way round.
    pub(super) locks: Locks<J>,
}

pub struct Inbox<T> {
    board: Mutex<Board<T>>,
    pub changed: Condvar,
    wants_spare: Condvar,
}

pub struct Board<T> {
    /// What feeders and detached nodes have given. It is shared, so that a source that blocks holds nothing back.
    pub batch: Batch<T>,
    /// When the batch got its first item, and whether it has stopped filling.
    since: Instant,
    pub is_ripe: bool,
    /// About how many periods it holds.
    periods: u64,
    tickets: u64,
    feeders: Vec<Feeder>,
    next_feeder: usize,
    carriers: usize,
    /// How many carriers there may be beyond the workers, and the threads that have been started for them.
    let_in: usize,
    spares: usize,
    has_ended: bool,
    /// The jobs that wait or run, and those of them that wait for a guard.
    pub jobs: usize,
    pub parked: usize,
    /// The carriers that wait to hand a job over, and the detached splays that wait for room.
    pub stalled_carriers: usize,
    stalled_splays: usize,
    /// The workers that wait with no time limit.
    sleepers: usize,
    is_pausing: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Feeder {
    Free,
    Busy,
    Ended,
}

/// Carries a batch through every stage.
type Carry<'c, T> = &'c (dyn Fn(Ticket<'_>, Batch<T>) + Sync);

/// Where a feeder or a detached node puts its items.
pub struct Inlet<'s, T> {
    run: &'s Run,
    inbox: &'s Inbox<T>,
    /// A detached node has none, since a carrier may have to wait for the detached threads.
    carry: Option<Carry<'s, T>>,
    has_sent: bool,
    /// A carrier may be waiting for its guards, so it cannot wait for a carrier.
    holds_guards: bool,
}

impl<'s, T> Inlet<'s, T> {
    pub(super) fn for_job<J>(pipeline: &'s Pipeline<'_, T, J>, holds_guards: bool) -> Self {
        Self { run: pipeline.run, inbox: &pipeline.inbox, carry: None, has_sent: false, holds_guards }
    }

    /// Adds an item.
    #[inline]
    pub fn send(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.add(|batch| batch.push(item));
    }

    /// Notes a failure with no handler.
    pub fn unhandled(&mut self, node: &'static str, cause: impl FnOnce() -> Cause) {
        self.add(|batch| batch.fault(|| batch::unhandled(node, cause())));
    }

    /// Notes that a source with no handler failed.
    pub fn source_failed(&mut self, node: &'static str, cause: Cause) {
        self.run.note(0, Fault { node, kind: FaultKind::SourceFailed, cause });
    }

    /// Notes that a source with a handler failed too often in a row.
    pub fn source_kept_failing(&mut self, node: &'static str, cause: Cause) {
        self.run.note(0, Fault { node, kind: FaultKind::SourceKeptFailing, cause });
    }

    #[inline]
    fn add(&mut self, add: impl FnOnce(&mut Batch<T>)) {
        let mut board = self.inbox.lock();
        if board.batch.is_empty() || board.batch.is_full(self.run.pace.most_items()) {
            board = self.make_room(board);
        }
        add(&mut board.batch);
        drop(board);
        self.has_sent = true;
    }

    #[cold]
    fn make_room<'g>(&'g self, mut board: MutexGuard<'g, Board<T>>) -> MutexGuard<'g, Board<T>> {
        while let Some(carry) = self.carry.filter(|_| board.batch.is_full(self.run.pace.most_items())) {
            self.run.leave_if_panicked();
            board = if board.can_carry(self.run) {
                self.inbox.carry(board, self.run, carry)
            } else {
                self.inbox.sleep(board)
            };
        }
        while self.must_wait(&board) && !self.run.has_panicked() {
            board.stalled_splays += usize::from(self.carry.is_none());
            board = self.inbox.sleep(board);
            board.stalled_splays -= usize::from(self.carry.is_none());
        }
        self.run.leave_if_panicked();
        if board.batch.is_empty() {
            board.since = Instant::now();
            self.inbox.wake(&board);
        }
        board
    }

    /// A feeder waits for the detached nodes to catch up. Of those, only a splay waits for room, and it leaves one thread
    /// free if a carrier depends on that.
    fn must_wait(&self, board: &Board<T>) -> bool {
        if self.carry.is_some() {
            return board.has_backlog(self.run);
        }
        let is_last_thread = board.stalled_carriers > 0 && board.stalled_splays + 1 >= self.run.threads.detached;
        self.has_sent && !self.holds_guards && !is_last_thread && board.batch.is_full(self.run.pace.most_items())
    }
}

impl<T> Board<T> {
    fn can_carry(&self, run: &Run) -> bool {
        self.carriers < run.threads.workers + self.let_in.min(MOST_SPARES)
    }

    /// Jobs behind a busy key do not hold back those that may have other keys.
    pub fn has_backlog(&self, run: &Run) -> bool {
        self.jobs - self.parked > 2 * run.threads.detached || self.parked > MOST_JOBS / 2
    }
}

impl<T> Inbox<T> {
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Board<T>> {
        unpoisoned(self.board.lock())
    }

    pub fn sleep<'g>(&self, mut board: MutexGuard<'g, Board<T>>) -> MutexGuard<'g, Board<T>> {
        board.sleepers += 1;
        board = unpoisoned(self.changed.wait(board));
        board.sleepers -= 1;
        board
    }

    pub fn wake(&self, board: &Board<T>) {
        if board.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn carry<'g>(
        &'g self,
        mut board: MutexGuard<'g, Board<T>>,
        run: &Run,
        carry: Carry<'_, T>,
    ) -> MutexGuard<'g, Board<T>> {
        let (batch, number, periods) = (board.batch.take(), board.tickets, core::mem::take(&mut board.periods));
        (board.tickets, board.carriers, board.is_ripe) = (number + 1, board.carriers + 1, false);
        drop(board);
        self.changed.notify_all();
        let (started, waited) = (Instant::now(), Cell::default());
        carry(Ticket { number, is_last: true, waited: &waited }, batch);
        if periods > 0 {
            run.pace.carried(periods, started.elapsed().saturating_sub(waited.get()));
        }
        let is_pausing = run.pace.should_try_alone();
        let mut board = self.lock();
        board.carriers -= 1;
        board.is_pausing |= is_pausing;
        self.wake(&board);
        board
    }
}

impl<'r, T: Send, J: Send> Pipeline<'r, T, J> {
    /// A pipeline with nothing in it. `items` says for each guard how many it has as a pool.
    #[must_use]
    pub fn new(run: &'r Run, items: &[usize]) -> Self {
        let board = Board {
            batch: Batch::with_capacity(0),
            since: Instant::now(),
            is_ripe: false,
            periods: 0,
            tickets: 0,
            feeders: vec![Feeder::Free; run.shape.feeders],
            next_feeder: 0,
            carriers: 0,
            let_in: 0,
            spares: 0,
            has_ended: false,
            jobs: 0,
            parked: 0,
            stalled_carriers: 0,
            stalled_splays: 0,
            sleepers: 0,
            is_pausing: false,
        };
        let inbox = Inbox { board: Mutex::new(board), changed: Condvar::new(), wants_spare: Condvar::new() };
        let (turns, locks) = (Turns::new(run.shape.stages), Locks::new(items.to_vec()));
        Self { run, turns, inbox, jobs: Jobs::new(), granted_jobs: Jobs::new(), locks }
    }

    /// Runs the workers until the input has ended or one thread should be tried, and says whether there is more.
    ///
    /// `feed` gives a feeder a turn of some periods, and says whether it has more.
    pub fn work(
        &self,
        feed: &(dyn Fn(usize, u64, Inlet<'_, T>) -> bool + Sync),
        carry: Carry<'_, T>,
        detached: &(dyn Fn(J, Inlet<'_, T>) + Sync),
    ) -> bool {
        let Run { threads, shape, .. } = self.run;
        let pools = [(&self.jobs, shape.has_detached), (&self.granted_jobs, shape.has_guarded_jobs)];
        let job_threads =
            || pools.iter().filter(|pool| pool.1).flat_map(|pool| iter::repeat_n(pool.0, threads.detached));
        let serve = |is_spare| self.guarded(|| self.serve(feed, carry, is_spare));
        thread::scope(|scope| {
            for jobs in job_threads() {
                scope.spawn(|| self.run_jobs(jobs, detached));
            }
            // Every feeder may be blocked, and there is still a worker for what they have given.
            for _ in 1..(threads.workers.max(2) + shape.feeders).saturating_sub(1) {
                scope.spawn(|| serve(false));
            }
            if shape.stages.contains(&Order::Guarded) {
                scope.spawn(|| {
                    while self.wait_for_want() {
                        scope.spawn(|| serve(true));
                    }
                });
            }
            serve(false);
            self.inbox.lock().has_ended = true;
            self.inbox.wants_spare.notify_one();
            job_threads().for_each(|jobs| jobs.send(None));
        });
        self.inbox.lock().feeders.contains(&Feeder::Free)
    }

    /// Ends the run and wakes everyone if `work` panics.
    pub(super) fn guarded(&self, work: impl FnOnce()) {
        if self.run.guard(work).is_none() {
            drop(self.inbox.lock());
            self.inbox.changed.notify_all();
            self.turns.wake_all();
            self.locks.wake_all();
        }
    }

    /// Lets one more batch be under way than there are workers, and says whether yet another could be.
    pub(super) fn let_batch_in(&self) -> bool {
        let mut board = self.inbox.lock();
        board.let_in += 1;
        self.run.pace.widen();
        self.inbox.wake(&board);
        self.inbox.wants_spare.notify_one();
        board.let_in < MOST_SPARES
    }

    /// Undoes `count` calls of [`Self::let_batch_in`].
    pub(super) fn take_back(&self, count: u32) {
        if count > 0 {
            self.inbox.lock().let_in -= count as usize;
        }
    }

    /// Says that another thread is wanted for the batches that are let in, or `false` at the end of the run.
    fn wait_for_want(&self) -> bool {
        let is_quiet = |board: &mut Board<T>| !board.has_ended && board.spares >= board.let_in.min(MOST_SPARES);
        let mut board = unpoisoned(self.inbox.wants_spare.wait_while(self.inbox.lock(), is_quiet));
        board.spares += 1;
        !board.has_ended
    }

    fn serve(&self, feed: &(dyn Fn(usize, u64, Inlet<'_, T>) -> bool + Sync), carry: Carry<'_, T>, is_spare: bool) {
        let (run, inbox) = (self.run, &self.inbox);
        let mut board = inbox.lock();
        while !run.has_panicked() {
            if is_spare && board.spares > board.let_in {
                board.spares -= 1;
                return inbox.wake(&board);
            }
            let (has_items, age) = (!board.batch.is_empty(), board.since.elapsed());
            let is_due = has_items && (board.is_ripe || age >= LINGER);
            let count = board.feeders.len();
            let free = (0..count)
                .map(|turn| (board.next_feeder + turn) % count)
                .find(|&feeder| board.feeders[feeder] == Feeder::Free);
            if is_due {
                board = if board.can_carry(run) { inbox.carry(board, run, carry) } else { inbox.sleep(board) };
            } else if let Some(feeder) =
                free.filter(|_| (!board.is_pausing || board.let_in > 0) && !board.has_backlog(run))
            {
                (board.feeders[feeder], board.next_feeder) = (Feeder::Busy, feeder + 1);
                drop(board);
                let (periods, started) = (run.pace.batch_periods(), Instant::now());
                let goes_on = feed(
                    feeder,
                    periods,
                    Inlet { run, inbox, carry: Some(carry), has_sent: false, holds_guards: false },
                );
                run.pace.fed(periods, started.elapsed());
                board = inbox.lock();
                board.feeders[feeder] = if goes_on { Feeder::Free } else { Feeder::Ended };
                (board.is_ripe, board.periods) = (!board.batch.is_empty(), board.periods + periods);
                if !board.is_ripe {
                    run.pace.carried(core::mem::take(&mut board.periods), started.elapsed());
                    board.is_pausing |= run.pace.should_try_alone();
                    inbox.changed.notify_all();
                }
            } else if has_items {
                board = unpoisoned(inbox.changed.wait_timeout(board, LINGER.saturating_sub(age))).0;
            } else if board.carriers > 0 || board.jobs > 0 || board.feeders.contains(&Feeder::Busy) {
                board = inbox.sleep(board);
            } else {
                return inbox.changed.notify_all();
            }
        }
        drop(board);
        super::blame::cancel();
    }
}
