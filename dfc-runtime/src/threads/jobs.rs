//! Hands jobs to the threads of detached nodes.

use std::vec::Vec;

use crossbeam_channel::{Receiver, Sender};

use super::batch::Batch;
use super::board::{Inlet, Pipeline};
use super::guards::{Claim, Hold, RequestId};
use super::stages::Ticket;

/// The most jobs that wait for a detached thread or for a guard.
pub const MOST_JOBS: usize = 16_384;

/// A job that has been granted guards comes with its request. `None` ends a thread.
type Message<J> = Option<(J, Option<RequestId>)>;

/// The jobs for one set of threads.
pub struct Jobs<J>(Sender<Message<J>>, Receiver<Message<J>>);

impl<J> Jobs<J> {
    pub fn new() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self(sender, receiver)
    }

    /// It cannot fail, since the receiver is here too.
    pub fn send(&self, message: Message<J>) {
        drop(self.0.send(message));
    }
}

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// What is left of a batch after the last stage are jobs for detached nodes. `claims_of` gives those of a job's guards.
    pub fn end(&self, ticket: Ticket<'_>, batch: Batch<J>, claims_of: impl Fn(&J) -> Option<Vec<Claim>>) {
        let (run, last) = (self.run, self.run.shape.stages.len());
        if run.shape.has_guarded_jobs {
            self.turns.wait(last, 0, ticket, run);
        }
        for (fault, jobs) in batch.into_parts() {
            fault.into_iter().for_each(|fault| run.note(ticket.number, fault));
            jobs.into_iter().for_each(|job| self.detach(claims_of(&job), job));
        }
        if run.shape.has_guarded_jobs {
            self.turns.pass(last, 0, ticket);
        }
    }

    /// It waits only for a long splay's jobs, since feeders hold back long before.
    fn detach(&self, claims: Option<Vec<Claim>>, job: J) {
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
        (board.jobs, board.parked) = (board.jobs + 1, board.parked + usize::from(claims.is_some()));
        if board.has_backlog(self.run) {
            self.run.pace.hold_back();
        }
        drop(board);
        match claims {
            Some(claims) => self.park(claims, job),
            None => self.jobs.send(Some((job, None))),
        }
    }

    /// These jobs have threads of their own, since the others may all be waiting for what one of them has been granted.
    pub(super) fn unpark(&self, job: J, request: RequestId) {
        self.inbox.lock().parked -= 1;
        self.granted_jobs.send(Some((job, Some(request))));
    }

    /// After a panic, jobs are still taken, and dropped.
    pub(super) fn run_jobs(&self, jobs: &Jobs<J>, detached: &(dyn Fn(J, Inlet<'_, T>) + Sync)) {
        while let Ok(Some((job, request))) = jobs.1.recv() {
            self.guarded(|| {
                let hold = request.map(|request| Hold(self, request));
                self.run.leave_if_panicked();
                detached(job, Inlet::for_job(self, hold.is_some()));
            });
            let mut board = self.inbox.lock();
            (board.jobs, board.is_ripe) = (board.jobs - 1, !board.batch.is_empty());
            self.inbox.changed.notify_all();
        }
    }
}
