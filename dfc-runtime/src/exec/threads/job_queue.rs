//! The firings of detached nodes that wait for a thread, and how many there are.

use super::batch::MOST_BYTES;
use super::guards::RequestId;
use super::origins::Origin;
use super::run::Run;
use crossbeam_channel::{Receiver, Sender};
use std::boxed::Box;

/// The most bytes in the jobs of a lane that wait for guards before its feeders do.
const MOST_PARKED_BYTES: usize = 16 * MOST_BYTES;

/// One firing of a detached node.
pub(super) struct Job<J> {
    /// It is boxed because it may be large, and the calling thread uses the channels too.
    pub item: Box<J>,
    /// The lane that made it. Its results go into the next.
    pub lane: usize,
    pub bytes: usize,
    /// That of its batch, if a join has to know when its results have passed.
    pub origin: Option<Origin>,
}

/// A job that has been granted guards comes with its request. `None` ends a thread.
pub(super) type Message<J> = Option<(Job<J>, Option<RequestId>)>;

/// The jobs for one set of threads.
pub(super) struct JobQueue<J>(Sender<Message<J>>, pub Receiver<Message<J>>);

impl<J> JobQueue<J> {
    pub fn new() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self(sender, receiver)
    }

    /// It cannot fail, since the receiver is here too.
    pub fn send(&self, message: Message<J>) {
        drop(self.0.send(message));
    }
}

/// The jobs that one lane has made and that have not finished. Each array is for those without guards, then those with.
#[derive(Default)]
pub(super) struct JobCounts {
    /// Those that fire, or wait for a thread.
    pub ready: [usize; 2],
    pub threads: [usize; 2],
    /// Those that wait for a guard.
    pub parked: usize,
    pub parked_bytes: usize,
}

impl JobCounts {
    pub fn is_empty(&self) -> bool {
        self.ready == [0; 2] && self.parked == 0
    }

    /// Jobs behind a busy key do not hold back those that may have other keys.
    pub fn exceeds(&self, run: &Run, ready: usize, parked_limits: usize) -> bool {
        self.ready.iter().any(|&own| own > ready)
            || self.parked > parked_limits * run.pace.most_parked()
            || self.parked_bytes > parked_limits * MOST_PARKED_BYTES
    }

    /// Counts another thread if one is wanted, and says whether it is for jobs with guards.
    pub fn add_thread(&mut self, run: &Run) -> Option<bool> {
        let kind = (0..2).find(|&kind| self.wants_thread(kind, run))?;
        self.threads[kind] += 1;
        Some(kind == 1)
    }

    pub fn wants_thread(&self, kind: usize, run: &Run) -> bool {
        self.threads[kind] < self.ready[kind].min(run.threads.detached)
    }
}
