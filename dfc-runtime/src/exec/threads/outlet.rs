//! What the code of a stage sends its items and its faults to.

use crate::StopFlag;
use core::time::Duration;
use std::time::Instant;

use super::batch::Batch;
use super::copies::Copies;
use super::halt::Position;
use super::run::Run;
use crate::core::cause::Cause;
use crate::core::fault::Fault;
use crate::core::streak::{Streak, Verdict};

/// Takes what a stage has sent, a full batch at a time.
pub(super) type Deliver<'d, O> = &'d dyn Fn(Batch<O>);

/// A loop is timed only after so many rounds, and the events before it go on without it after this long.
const ROUNDS_BEFORE_TIMING: u64 = 64;
const LONG_LOOP: Duration = Duration::from_millis(250);

/// How long one run of a loop has been going.
#[derive(Default)]
pub struct Rounds {
    count: u64,
    since: Option<Instant>,
}

/// Where a stage puts the items for later stages.
pub struct Outlet<'s, T> {
    run: &'s Run,
    pub(super) position: Position,
    batch: &'s mut Batch<T>,
    limit: usize,
    /// Up to this length, the batch certainly has room for plain items.
    room: usize,
    /// Whether the batch ends with a fault that ends the run, and the flag that any such fault elsewhere sets.
    has_failed: bool,
    stop: StopFlag<'s>,
    /// Carries a full batch on, so that a long splay does not pile up.
    flush: Option<Deliver<'s, T>>,
}

impl<'s, T> Outlet<'s, T> {
    /// One that keeps all that it is sent in `batch`.
    pub(super) fn new(run: &'s Run, position: Position, batch: &'s mut Batch<T>) -> Self {
        let (has_failed, stop) = (batch.is_halted(), StopFlag::of(Some(run.stop())));
        Self { run, position, batch, limit: usize::MAX, room: 0, has_failed, stop, flush: None }
    }

    /// One that gives its batch to `flush` whenever that is full.
    pub(super) fn flushing(self, flush: Deliver<'s, T>) -> Self {
        Self { limit: self.most_items(), flush: Some(flush), ..self }
    }

    fn most_items(&self) -> usize {
        self.run.pace.most_items(self.position.stage() + 1)
    }

    /// Adds an item.
    #[inline]
    pub fn send(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.room = 0;
        if self.has_failed {
            return;
        }
        if self.batch.is_full(self.limit)
            && let Some(flush) = self.flush
        {
            flush(self.batch.take());
            self.limit = self.most_items();
        }
        self.batch.push(item);
    }

    /// The same for an item that owns nothing and needs no copies.
    #[inline]
    pub fn send_plain(&mut self, item: T) {
        if self.batch.len() < self.room { self.batch.push(|_| item) } else { self.send_and_measure(item) }
    }

    #[inline(never)]
    fn send_and_measure(&mut self, item: T) {
        self.send(|_| item);
        self.room = if self.has_failed { 0 } else { self.batch.len() + self.batch.room(self.limit) };
    }

    /// Called in each round of a loop. If the loop is taking long, the earlier events go on without it: one of them may
    /// lead to a failure that ends the run, which may be the only way out of the loop.
    #[inline]
    pub fn note_round(&mut self, rounds: &mut Rounds) {
        rounds.count += 1;
        if rounds.count.is_power_of_two() && rounds.count >= ROUNDS_BEFORE_TIMING {
            self.hurry(rounds);
        }
    }

    #[cold]
    fn hurry(&mut self, rounds: &mut Rounds) {
        if rounds.since.get_or_insert_with(Instant::now).elapsed() > LONG_LOOP
            && let Some(flush) = self.flush.filter(|_| !self.batch.is_halted())
        {
            (self.batch.notes.is_urgent, self.room) = (true, 0);
            flush(self.batch.take());
        }
    }

    /// Counts bytes that the stage keeps for the items to borrow.
    #[inline]
    pub fn lend(&mut self, bytes: usize) {
        self.batch.notes.lent = self.batch.notes.lent.saturating_add(bytes);
    }

    /// Whether the run has ended before the events that are here, so that nothing more may fire.
    #[inline]
    #[must_use]
    pub fn is_halted(&self) -> bool {
        self.has_failed || self.stop.is_set() && self.run.drops(self.position)
    }

    /// Notes a failure with no handler.
    #[cold]
    pub fn unhandled(&mut self, node: &'static str, streak: &mut Streak, cause: impl FnOnce() -> Cause) {
        match streak.fail() {
            Verdict::First if !self.batch.has_fault() || !self.run.has_announced(node) => {
                let fault = self.run.first_failure(node, cause());
                self.batch.fault(fault);
            }
            Verdict::First | Verdict::Another => {}
            Verdict::TooMany => self.fail(Fault::unhandled(node, true, cause())),
        }
    }

    /// Notes a fault that ends the run. The items that have been sent still go on.
    #[cold]
    pub fn fail(&mut self, fault: Fault) {
        self.batch.notes.halt.get_or_insert(fault);
        (self.has_failed, self.room) = (true, 0);
    }

    /// Notes what the node with this number, which has no handler, has done for the items so far.
    #[inline]
    pub fn add_streak(&mut self, node: usize, streak: Streak) {
        self.batch.notes.streaks.push((node, streak));
    }
}
