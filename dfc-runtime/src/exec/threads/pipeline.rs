//! Starts the threads of a run, and hands out turns at the feeders and batches to carry.

use core::mem;
use core::time::Duration;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::vec::Vec;

use super::board::{Board, Carry, Inbox, Locked, MOST_SPARES};
use super::feeders::{Feeders, State};
use super::guards::Locks;
use super::inlet::{Inlet, Sender};
use super::job_queue::{Job, JobQueue};
use super::pace::Effort;
use super::rings::LINGER;
use super::run::Run;
use super::shape::DoorUse;
use super::standstill::Standstill;
use super::streaks::Streaks;
use super::sync::{thread, unpoisoned};
use super::turns::Turns;
use crate::core::source::HeadStart;
use crate::core::streak::Streak;
use crate::ops::keyed::{Lead, Pacing};

/// How often the calling thread looks for a source that keeps a failed run from ending.
const LOOK_AROUND: Duration = Duration::from_millis(250);

/// How long the first worker runs before the others are started. That is about what starting them costs.
const FIRST_WORKER_ALONE: Duration = Duration::from_micros(60);

/// A pause that takes longer is called off, since a source may have blocked in its last turn and the doors get none.
const PAUSE_PATIENCE: Duration = Duration::from_millis(50);

/// Gives a feeder a turn of some periods. It says how many it ran, or `None` if it has ended.
type Feed<'f, T> = &'f (dyn Fn(usize, u64, Inlet<'_, T>) -> Option<u64> + Sync);

/// The stages of a flow while the workers run. `T` enters the first stage, and `J` is a job for a detached node.
pub struct Pipeline<'r, T, J> {
    pub(super) run: &'r Run,
    pub(super) turns: Turns,
    pub(super) inbox: Inbox<T>,
    /// For each lane that makes jobs: those without guards, and those that have been granted theirs.
    pub(super) queues: Vec<[JobQueue<J>; 2]>,
    /// Its lock may be held while that of the board is taken, never the other way round.
    pub(super) locks: Locks<Job<J>>,
}

/// A thread that is started only once it is needed.
enum Wanted {
    /// A carrier for a batch that is let in beside those that wait for a guard.
    Spare {
        lane: usize,
    },
    ForJobs {
        lane: usize,
        has_guards: bool,
    },
}

impl<'r, T: Send, J: Send> Pipeline<'r, T, J> {
    /// A pipeline with nothing in it.
    ///
    /// `items` says for each guard how many it has as a pool. `leads`, `starts` and `streaks` are for the shape's join
    /// inputs, its feeders and its nodes with no handler.
    #[must_use]
    pub fn new(run: &'r Run, items: &[usize], leads: &[Lead], starts: &[HeadStart], streaks: &[Streak]) -> Self {
        let paused = unpoisoned(run.feeders.lock()).take();
        let feeders = paused.map_or_else(|| Feeders::new(&run.shape, leads, starts), Feeders::resumed);
        Self {
            run,
            turns: Turns::new(&run.shape),
            inbox: Inbox::new(run, feeders, Streaks(streaks.to_vec())),
            queues: (0..run.shape.detached_depth).map(|_| [JobQueue::new(), JobQueue::new()]).collect(),
            locks: Locks::new(items.to_vec()),
        }
    }

    /// Runs the workers until the input has ended or one thread should be tried, and says whether there is more.
    ///
    /// The calling thread fires no node, since its stack may be too small for that.
    pub fn work(&self, feed: Feed<'_, T>, carry: Carry<'_, T>, detached: &(dyn Fn(J, Inlet<'_, T>) + Sync)) -> bool {
        let run @ Run { threads, shape, .. } = self.run;
        run.live_feeders.store(self.inbox.lock().feeders.live(), Relaxed);
        run.is_attending.store(false, Relaxed);
        let serve = |lane, is_spare| self.ending_on_panic(|| self.serve(lane, feed, carry, is_spare));
        thread::scope(|scope| {
            self.ending_on_panic(|| {
                run.spawn(scope, || serve(0, false));
                // A small file is one piece. Other flows soon need a second worker, and would only be held up.
                if shape.has_pieces && self.ends_at_once() {
                    return;
                }
                // Every feeder may be blocked, and there is still a worker for what they have given.
                (2..threads.workers.max(2) + shape.feeders).for_each(|_| run.spawn(scope, || serve(0, false)));
                for lane in 1..=shape.detached_depth {
                    let carriers = threads.workers.div_ceil(shape.detached_depth);
                    (0..carriers).for_each(|_| run.spawn(scope, move || serve(lane, false)));
                }
                while let Some(wanted) = self.supervise() {
                    run.spawn(scope, move || match wanted {
                        Wanted::Spare { lane } => serve(lane, true),
                        Wanted::ForJobs { lane, has_guards } => self.run_jobs(lane, has_guards, detached),
                    });
                }
            });
            self.dismiss_job_threads();
        });
        let board = self.inbox.lock();
        let goes_on = board.feeders.any(State::Free);
        let is_paused = goes_on && board.is_cutting && !board.is_pausing;
        run.is_paused.store(is_paused, Relaxed);
        *unpoisoned(run.feeders.lock()) = is_paused.then(|| board.feeders.clone());
        goes_on
    }

    /// What all the threads of the run share.
    #[must_use]
    pub fn run(&self) -> &'r Run {
        self.run
    }

    /// Where the feeders of the join input with this number stand.
    #[must_use]
    pub fn pacing(&self, input: usize) -> Pacing {
        self.inbox.lock().feeders.pacing(input)
    }

    /// Where the feeder with this number stands after the work.
    #[must_use]
    pub fn head_start(&self, feeder: usize) -> HeadStart {
        self.inbox.lock().feeders.head_start(feeder)
    }

    /// Notes how far the join input with this number may run ahead.
    pub fn note_lead(&self, input: usize, lead: Lead) {
        self.inbox.lock().feeders.note_lead(input, lead);
    }

    /// The streak that the node with this number, which has no handler, has after the work.
    #[must_use]
    pub fn streak(&self, node: usize) -> Streak {
        self.inbox.lock().lanes[0].ledger.settled().0[node]
    }

    /// Ends the run and wakes everyone if `work` panics.
    pub(super) fn ending_on_panic(&self, work: impl FnOnce()) {
        if self.run.guard(work).is_none() {
            self.inbox.wake_lanes(&self.inbox.lock());
            self.inbox.supervisor.notify_one();
            self.turns.wake_all();
            self.locks.wake_all();
        }
    }

    /// Lets one more batch be under way in `lane` than there are workers, and says whether yet another could be.
    pub(super) fn let_batch_in(&self, lane: usize) -> bool {
        let mut board = self.inbox.lock();
        board.lanes[lane].let_in += 1;
        self.run.pace.widen();
        self.inbox.wake(&board, lane);
        self.inbox.supervisor.notify_one();
        board.lanes[lane].let_in < MOST_SPARES
    }

    /// Undoes `count` calls of [`Self::let_batch_in`].
    pub(super) fn take_back(&self, lane: usize, count: u32) {
        if count > 0 {
            self.inbox.lock().lanes[lane].let_in -= count as usize;
        }
    }

    /// Whether the first worker has finished before the others are started, as it does if there is little input.
    fn ends_at_once(&self) -> bool {
        let board = self.inbox.lock();
        board.has_ended || unpoisoned(self.inbox.supervisor.wait_timeout(board, FIRST_WORKER_ALONE)).0.has_ended
    }

    /// Waits until another thread is wanted, or gives `None` at the end of the run.
    fn supervise(&self) -> Option<Wanted> {
        let (mut board, mut was_halted, mut standstill) = (self.inbox.lock(), false, Standstill::default());
        while !board.has_ended && !self.run.has_panicked() {
            if let Some(wanted) = self.wanted(&mut board) {
                return Some(wanted);
            }
            let waited;
            (board, waited) = unpoisoned(self.inbox.supervisor.wait_timeout(board, LOOK_AROUND));
            if waited.timed_out() {
                let waiting = board.feeders.standstill();
                drop(board);
                standstill.look(waiting);
                was_halted = self.run.announce_halt(was_halted);
                board = self.inbox.lock();
            }
        }
        None
    }

    fn wanted(&self, board: &mut Board<T>) -> Option<Wanted> {
        board.lanes.iter_mut().enumerate().find_map(|(lane, own)| {
            if own.spares < own.let_in.min(MOST_SPARES) {
                own.spares += 1;
                return Some(Wanted::Spare { lane });
            }
            own.jobs.add_thread(self.run).map(|has_guards| Wanted::ForJobs { lane, has_guards })
        })
    }

    fn serve(&self, lane: usize, feed: Feed<'_, T>, carry: Carry<'_, T>, is_spare: bool) {
        let (run, inbox) = (self.run, &self.inbox);
        let (mut board, mut paused_at) = (inbox.lock(), None);
        while !board.has_ended {
            run.leave_if_panicked();
            let doors_wait = board.is_pausing && run.shape.doors == DoorUse::BesideSources;
            paused_at = doors_wait.then(|| paused_at.unwrap_or_else(Instant::now));
            board.is_pausing &= paused_at.take_if(|it| it.elapsed() >= PAUSE_PATIENCE).is_none();
            board.is_cutting = board.has_fed && run.due.holds_up();
            let next_look = (lane == 0).then(|| board.look_at_rings(&inbox.rings)).flatten();
            let own = &mut board.lanes[lane];
            if is_spare && own.spares > own.let_in {
                own.spares -= 1;
                return inbox.wake(&board, lane);
            }
            let (has_items, age, can_carry) = (!own.batch.is_empty(), own.since.elapsed(), own.can_carry(run));
            if has_items && (own.is_ripe || age >= LINGER || lane > 0 && own.is_full()) {
                board = if can_carry { inbox.carry(board, lane, run, carry) } else { inbox.sleep(board, lane, None) };
            } else if lane == 0
                && board.feeds(run)
                && let Some(turn) = board.feeders.begin_turn(run.pace.batch_periods())
            {
                board.has_fed = true;
                drop(board);
                board = self.take_turn(turn, feed, carry);
            } else if board.is_done() {
                board.has_ended = true;
                inbox.wake_lanes(&board);
                inbox.supervisor.notify_one();
            } else {
                let call_off = (doors_wait || board.is_cutting).then_some(PAUSE_PATIENCE);
                let waits = [has_items.then(|| LINGER.saturating_sub(age)), next_look, call_off];
                board = inbox.sleep(board, lane, waits.into_iter().flatten().min());
            }
        }
    }

    fn take_turn(&self, (feeder, granted): (usize, u64), feed: Feed<'_, T>, carry: Carry<'_, T>) -> Locked<'_, T> {
        let (run, inbox, started) = (self.run, &self.inbox, Instant::now());
        // The doors do not wait for a source with a feeder of its own, so that source can wait for them.
        let _serving = (run.shape.doors != DoorUse::Closed).then(|| run.doors.serve_outer());
        let done = feed(feeder, granted, Inlet::new(run, inbox, 0, Sender::Feeder(feeder, carry)));
        let periods = done.unwrap_or(granted);
        run.pace.fed(periods, started.elapsed());

        let mut board = inbox.lock();
        board.empty_ring(feeder);
        board.rings[feeder].close();
        let batches = board.lanes[0].tickets + u64::from(!board.lanes[0].batch.is_empty());
        board.feeders.end_turn(feeder, done, batches, run.stop().is_stopped());
        self.run.live_feeders.fetch_sub(done.is_none().into(), Relaxed);
        let lane = &mut board.lanes[0];
        (lane.is_ripe, lane.periods) = (!lane.batch.is_empty(), lane.periods + periods);
        if !lane.is_ripe {
            let periods = mem::take(&mut lane.periods);
            if periods > 0 {
                run.pace.carried(periods, Effort { time: started.elapsed(), jobs: 0 }, 0);
            }
            board.is_pausing |= run.pace.should_try_alone();
            inbox.wake(&board, 0);
        }
        board
    }
}
