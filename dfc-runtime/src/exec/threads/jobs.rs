//! Hands jobs to the threads of detached nodes.

use super::job_queue::Job;
use core::time::Duration;
use std::boxed::Box;
use std::time::Instant;
use std::vec::Vec;

use super::batch::{Batch, Piece};
use super::board::{Board, Inbox, Lane, Locked};
use super::guards::{Claim, Hold, RequestId};
use super::halt::Position;
use super::inlet::{self, Inlet};
use super::pipeline::Pipeline;
use super::run::Run;
use super::ticket::Ticket;

/// How long a thread waits for room before it looks whether that room depends on itself.
const PATIENCE: Duration = Duration::from_millis(10);

impl<T> Inbox<T> {
    /// Waits until a job without guards may fire and `lane` has room for its results, and counts it as firing.
    pub(super) fn admit_job<'g>(&self, mut board: Locked<'g, T>, lane: usize, run: &Run) -> Locked<'g, T> {
        while (board.lanes[lane].is_full() || board.firing >= run.threads.detached) && !run.has_panicked() {
            board = self.sleep(board, lane, None);
        }
        board.firing += 1;
        board
    }
}

impl<T> Board<T> {
    /// Whether feeders wait. Few jobs are read ahead of the threads, because all of them still fire after a `Stop`.
    pub(super) fn has_backlog(&self, run: &Run) -> bool {
        let most = self.most_jobs(0, run);
        self.lanes[0].jobs.exceeds(run, most + most.div_ceil(4), 1)
    }

    /// Whether the carriers of `lane` wait too, which a long splay can bring about.
    fn is_full_of_jobs(&self, lane: usize, run: &Run) -> bool {
        self.lanes[lane].jobs.exceeds(run, 2 * self.most_jobs(lane, run) + run.threads.workers, 2)
    }

    /// Slow successors limit the jobs only while they have work. Otherwise jobs that take long would shut new ones out.
    fn most_jobs(&self, lane: usize, run: &Run) -> usize {
        let is_idle = self.lanes.get(lane + 1).is_none_or(Lane::is_idle);
        run.pace.most_jobs().max(if is_idle { run.threads.detached } else { 0 })
    }

    /// Whether results have long been waiting for an ordered stage that an earlier lane is in.
    fn are_results_blocked(&self, lane: usize) -> bool {
        self.lanes[lane + 1..].iter().any(|later| later.blocked > 0 && later.blocked_since.elapsed() > PATIENCE)
    }
}

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// What is left of a batch after the last stage are jobs for detached nodes. `claims_of` gives those of a job's guards.
    pub(super) fn end(&self, ticket: Ticket<'_>, batch: Batch<J>, claims_of: impl Fn(&J) -> Option<Vec<Claim>>) {
        let (run, last) = (self.run, self.run.shape.stages.len());
        if run.shape.orders_jobs {
            self.turns.wait(last, 0, ticket, run);
        }
        let bytes = batch.weight().checked_div(batch.len()).inspect(|&bytes| run.pace.made_jobs(bytes)).unwrap_or(0);
        ticket.trip.jobs.set(ticket.trip.jobs.get() + batch.len());
        let origin = ticket.trip.origin.as_ref().filter(|_| run.shape.join_inputs.iter().any(|it| it.follows_job));
        let mut copies = Vec::new();
        let mut pieces = batch.open(&mut copies);
        while let Some(Piece { fault, items, .. }) = pieces.take(usize::MAX) {
            fault.into_iter().filter(|_| !run.drops(ticket.at(last))).for_each(|fault| run.note(ticket.number, fault));
            for item in items.into_iter().take_while(|_| !run.drops(ticket.at(last))) {
                self.detach(
                    claims_of(&item),
                    Job { item: Box::new(item), lane: ticket.lane, bytes, origin: origin.cloned() },
                );
            }
        }
        if run.shape.orders_jobs {
            self.turns.pass(last, 0, ticket);
        }
    }

    /// Waits for room, unless the results that would make room wait for this very carrier.
    ///
    /// That happens if a splay shares its ordered stage with what follows the detached node. Its outputs then pile up
    /// here, as they would in its buffer, while the detached threads pause.
    fn detach(&self, claims: Option<Vec<Claim>>, job: Job<J>) {
        let (run, lane, mut board) = (self.run, job.lane, self.inbox.lock());
        while board.is_full_of_jobs(lane, run) && !board.are_results_blocked(lane) && !run.has_panicked() {
            board = self.inbox.sleep(board, lane, Some(PATIENCE));
        }
        run.leave_if_panicked();
        let Some(claims) = claims else { return self.make_ready(board, job, None) };
        let jobs = &mut board.lanes[lane].jobs;
        (jobs.parked, jobs.parked_bytes) = (jobs.parked + 1, jobs.parked_bytes + job.bytes);
        drop(board);
        self.park(claims, job);
    }

    /// These jobs have threads of their own, since the others may all be waiting for what one of them has been granted.
    pub(super) fn unpark(&self, job: Job<J>, request: RequestId) {
        let mut board = self.inbox.lock();
        let jobs = &mut board.lanes[job.lane].jobs;
        (jobs.parked, jobs.parked_bytes) = (jobs.parked - 1, jobs.parked_bytes - job.bytes);
        self.make_ready(board, job, Some(request));
    }

    fn make_ready(&self, mut board: Locked<'_, T>, job: Job<J>, request: Option<RequestId>) {
        let lane = job.lane;
        let (jobs, kind) = (&mut board.lanes[lane].jobs, usize::from(request.is_some()));
        jobs.ready[kind] += 1;
        if jobs.wants_thread(kind, self.run) {
            self.inbox.supervisor.notify_one();
        }
        drop(board);
        self.queues[lane][kind].send(Some((job, request)));
    }

    /// Fires the jobs that `lane` makes. After a panic or an abort they are still taken, and dropped.
    pub(super) fn run_jobs(&self, lane: usize, has_guards: bool, detached: &(dyn Fn(J, Inlet<'_, T>) + Sync)) {
        let (run, inbox, kind, results) = (self.run, &self.inbox, usize::from(has_guards), lane + 1);
        while let Ok(Some((Job { item, origin, .. }, request))) = self.queues[lane][kind].1.recv() {
            let sender = if has_guards {
                self.wait_for_room_with_guards(results);
                inlet::Sender::JobWithGuards
            } else {
                drop(inbox.admit_job(inbox.lock(), results, run));
                inlet::Sender::Job { has_sent: false }
            };
            let started = Instant::now();
            self.ending_on_panic(|| {
                let _hold = request.map(|request| Hold(self, request));
                run.leave_if_panicked();
                if !run.drops(Position::entering(results)) {
                    detached(*item, Inlet::new(run, inbox, results, sender).for_job(origin.as_ref()));
                }
            });
            run.pace.ran_job(started.elapsed());
            let mut board = inbox.lock();
            if let Some(origin) = origin {
                drop(origin);
                inbox.note_carried(&mut board);
            }
            board.lanes[results].periods += 1;
            board.firing -= usize::from(!has_guards);
            board.lanes[lane].jobs.ready[kind] -= 1;
            board.lanes[results].is_ripe = !board.lanes[results].batch.is_empty();
            // The makers of jobs are woken only once there is room for several.
            let jobs = &board.lanes[lane].jobs;
            if jobs.ready[kind] <= run.threads.detached || jobs.parked > 0 || run.shape.detached_depth > 1 {
                inbox.wake_lanes(&board);
            } else {
                inbox.wake(&board, results);
            }
        }
    }

    /// A carrier may be waiting for the job's guards, so the job waits only while nobody waits for any.
    fn wait_for_room_with_guards(&self, lane: usize) {
        loop {
            let may_wait = !self.locks.is_awaited() && !self.run.has_panicked();
            let board = self.inbox.lock();
            if !(may_wait && board.lanes[lane].is_full()) {
                return;
            }
            drop(self.inbox.sleep(board, lane, Some(PATIENCE)));
        }
    }

    pub(super) fn dismiss_job_threads(&self) {
        let board = self.inbox.lock();
        for (lane, queues) in board.lanes.iter().zip(&self.queues) {
            for (queue, threads) in queues.iter().zip(lane.jobs.threads) {
                (0..threads).for_each(|_| queue.send(None));
            }
        }
    }
}
