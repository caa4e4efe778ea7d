//! Hands out the work: turns at the feeders, batches with their tickets, and the jobs of detached nodes.

use core::cell::Cell;
use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use crossbeam_channel::{Receiver, Sender};

use super::batch::{self, Batch, Copies};
use super::run::Run;
use super::stages::{Ticket, Turns};
use super::sync::{Condvar, Mutex, MutexGuard, thread, unpoisoned};
use crate::cause::Cause;
use crate::run_error::{Fault, FaultKind};

/// How long events wait for their batch to fill before an idle worker takes them.
const LINGER: Duration = Duration::from_micros(500);

/// The most jobs that wait for a detached thread.
const MOST_JOBS: usize = 16_384;

/// The stages of a flow while the workers run. `T` enters the first stage, and `J` is a job for a detached node.
pub struct Pipeline<'r, T, J> {
    pub(super) run: &'r Run,
    pub(super) turns: Turns,
    inbox: Inbox<T>,
    jobs: (Sender<Option<J>>, Receiver<Option<J>>),
}

struct Inbox<T> {
    board: Mutex<Board<T>>,
    changed: Condvar,
}

struct Board<T> {
    /// What feeders and detached nodes have given. It is shared, so that a source that blocks holds nothing back.
    batch: Batch<T>,
    /// When the batch got its first item, and whether it has stopped filling.
    since: Instant,
    is_ripe: bool,
    /// About how many periods it holds.
    periods: u64,
    tickets: u64,
    feeders: Vec<Feeder>,
    next_feeder: usize,
    carriers: usize,
    /// The jobs that wait or run.
    jobs: usize,
    /// The carriers that wait to hand a job over, and the detached splays that wait for room.
    stalled_carriers: usize,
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
}

impl<T> Inlet<'_, T> {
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
            board = if board.carriers < self.run.threads.workers {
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
        self.has_sent && !is_last_thread && board.batch.is_full(self.run.pace.most_items())
    }
}

impl<T> Board<T> {
    fn has_backlog(&self, run: &Run) -> bool {
        self.jobs > 2 * run.threads.detached
    }
}

impl<T> Inbox<T> {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Board<T>> {
        unpoisoned(self.board.lock())
    }

    fn sleep<'g>(&self, mut board: MutexGuard<'g, Board<T>>) -> MutexGuard<'g, Board<T>> {
        board.sleepers += 1;
        board = unpoisoned(self.changed.wait(board));
        board.sleepers -= 1;
        board
    }

    fn wake(&self, board: &Board<T>) {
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
    /// A pipeline with nothing in it.
    #[must_use]
    pub fn new(run: &'r Run) -> Self {
        let board = Board {
            batch: Batch::with_capacity(0),
            since: Instant::now(),
            is_ripe: false,
            periods: 0,
            tickets: 0,
            feeders: vec![Feeder::Free; run.shape.feeders],
            next_feeder: 0,
            carriers: 0,
            jobs: 0,
            stalled_carriers: 0,
            stalled_splays: 0,
            sleepers: 0,
            is_pausing: false,
        };
        let (inbox, jobs) =
            (Inbox { board: Mutex::new(board), changed: Condvar::new() }, crossbeam_channel::unbounded());
        Self { run, turns: Turns::new(run.shape.stages), inbox, jobs }
    }

    /// Hands a job to a detached node. It waits only for a long splay's jobs, since feeders hold back long before.
    pub(super) fn detach(&self, job: J) {
        let mut board = self.inbox.lock();
        if board.jobs > MOST_JOBS {
            board.stalled_carriers += 1;
            self.inbox.wake(&board);
            while board.jobs > MOST_JOBS && !self.run.has_panicked() {
                board = self.inbox.sleep(board);
            }
            board.stalled_carriers -= 1;
        }
        self.run.leave_if_panicked();
        board.jobs += 1;
        if board.has_backlog(self.run) {
            self.run.pace.hold_back();
        }
        // It cannot fail, since the pipeline has the receiver.
        let _ = self.jobs.0.send(Some(job));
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
        let detached_threads = if shape.has_detached { threads.detached } else { 0 };
        thread::scope(|scope| {
            for _ in 0..detached_threads {
                scope.spawn(|| self.run_jobs(detached));
            }
            // Every feeder may be blocked, and there is still a worker for what they have given.
            for _ in 1..(threads.workers.max(2) + shape.feeders).saturating_sub(1) {
                scope.spawn(|| self.guarded(|| self.serve(feed, carry)));
            }
            self.guarded(|| self.serve(feed, carry));
            (0..detached_threads).for_each(|_| drop(self.jobs.0.send(None)));
        });
        self.inbox.lock().feeders.contains(&Feeder::Free)
    }

    fn guarded(&self, work: impl FnOnce()) {
        if self.run.guard(work).is_none() {
            drop(self.inbox.lock());
            self.inbox.changed.notify_all();
            self.turns.wake_all();
        }
    }

    /// After a panic, jobs are still taken, and dropped.
    fn run_jobs(&self, detached: &(dyn Fn(J, Inlet<'_, T>) + Sync)) {
        while let Ok(Some(job)) = self.jobs.1.recv() {
            self.guarded(|| {
                self.run.leave_if_panicked();
                detached(job, Inlet { run: self.run, inbox: &self.inbox, carry: None, has_sent: false });
            });
            let mut board = self.inbox.lock();
            (board.jobs, board.is_ripe) = (board.jobs - 1, !board.batch.is_empty());
            self.inbox.changed.notify_all();
        }
    }

    fn serve(&self, feed: &(dyn Fn(usize, u64, Inlet<'_, T>) -> bool + Sync), carry: Carry<'_, T>) {
        let (run, inbox) = (self.run, &self.inbox);
        let mut board = inbox.lock();
        while !run.has_panicked() {
            let (has_items, age) = (!board.batch.is_empty(), board.since.elapsed());
            let is_due = has_items && (board.is_ripe || age >= LINGER);
            let count = board.feeders.len();
            let free = (0..count)
                .map(|turn| (board.next_feeder + turn) % count)
                .find(|&feeder| board.feeders[feeder] == Feeder::Free);
            if is_due {
                board = if board.carriers < run.threads.workers {
                    inbox.carry(board, run, carry)
                } else {
                    inbox.sleep(board)
                };
            } else if let Some(feeder) = free.filter(|_| !board.is_pausing && !board.has_backlog(run)) {
                (board.feeders[feeder], board.next_feeder) = (Feeder::Busy, feeder + 1);
                drop(board);
                let (periods, started) = (run.pace.batch_periods(), Instant::now());
                let goes_on = feed(feeder, periods, Inlet { run, inbox, carry: Some(carry), has_sent: false });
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
