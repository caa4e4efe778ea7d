//! Takes a batch through one stage.

use core::cell::Cell;
use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use super::batch::{Batch, Copies, Outlet, Piece};
use super::board::Pipeline;
use super::run::{Order, Run};
use super::share::{Deliver, share};
use super::sync::{Condvar, Mutex, MutexGuard, unpoisoned};

/// A batch's place in the order. One that grows is carried on in several goes, all with one number.
#[derive(Clone, Copy)]
pub struct Ticket<'t> {
    pub(super) number: u64,
    pub(super) is_last: bool,
    /// How long its worker has waited for turns.
    pub(super) waited: &'t Cell<Duration>,
}

/// The state and the queues of an ordered stage or a feeder. Only the worker whose turn it is asks for them.
pub struct Exclusive<T>(Mutex<T>);

impl<T> Exclusive<T> {
    /// Wraps `parts`.
    pub fn new(parts: T) -> Self {
        Self(Mutex::new(parts))
    }

    /// The parts.
    pub fn get(&self) -> MutexGuard<'_, T> {
        unpoisoned(self.0.lock())
    }
}

impl<const N: usize> Exclusive<[u64; N]> {
    /// Adds to one of the counts of a run.
    #[inline]
    pub fn add(&self, index: usize, count: u64) {
        if count > 0 {
            self.get()[index] += count;
        }
    }
}

/// For each stage and each of its partitions, the ticket whose turn it is.
pub struct Turns(Vec<Vec<(Mutex<u64>, Condvar)>>);

impl Turns {
    pub fn new(stages: &[Order]) -> Self {
        let partitions = stages.iter().map(|&order| if let Order::Keyed(count) = order { count } else { 1 });
        // The jobs for detached nodes can need a turn too.
        let partitions = partitions.chain([1]);
        Self(partitions.map(|count| (0..count).map(|_| (Mutex::new(0), Condvar::new())).collect()).collect())
    }

    pub fn wake_all(&self) {
        for (turn, turned) in self.0.iter().flatten() {
            drop(turn.lock());
            turned.notify_all();
        }
    }

    pub(super) fn wait(&self, stage: usize, partition: usize, ticket: Ticket<'_>, run: &Run) {
        let ((turn, turned), started) = (&self.0[stage][partition], Instant::now());
        drop(turned.wait_while(unpoisoned(turn.lock()), |turn| *turn != ticket.number && !run.has_panicked()));
        ticket.waited.set(ticket.waited.get() + started.elapsed());
    }

    /// A batch keeps its turn until its last go.
    pub(super) fn pass(&self, stage: usize, partition: usize, ticket: Ticket<'_>) {
        let (turn, turned) = &self.0[stage][partition];
        if ticket.is_last {
            *unpoisoned(turn.lock()) += 1;
            turned.notify_all();
        }
    }
}

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Runs `body` on the items of a batch, and gives what it sends to `next`.
    pub fn stage<'b, I: Send, O: Send>(
        &self,
        stage: usize,
        ticket: Ticket<'_>,
        pieces: Vec<Piece<'b, I>>,
        body: impl Fn(Vec<I>, &'b Copies, Outlet<'_, O>) + Sync,
        next: impl Fn(Ticket<'_>, Batch<O>),
    ) {
        let (run, is_ordered) = (self.run, self.run.shape.stages[stage] == Order::Total);
        let items = pieces.iter().map(|piece| piece.items.len()).sum();
        if is_ordered {
            self.turns.wait(stage, 0, ticket, run);
        }
        run.leave_if_panicked();
        let (started, elsewhere, limit) = (Instant::now(), Cell::new(Duration::ZERO), run.pace.most_items());
        let flush = |full| {
            let left = Instant::now();
            run.leave_if_panicked();
            next(Ticket { is_last: false, ..ticket }, full);
            elsewhere.set(elsewhere.get() + left.elapsed());
        };
        let (batch, time) = if !is_ordered && run.pace.is_large(stage, items) {
            let mut batch = Batch::with_capacity(0);
            let time = share(
                run,
                pieces,
                &|chunk, deliver| deliver(process(vec![chunk], limit, &body, deliver)),
                &mut |part| {
                    if batch.is_full(limit) {
                        flush(core::mem::replace(&mut batch, Batch::with_capacity(0)));
                    }
                    batch.append(part);
                },
            );
            (batch, time)
        } else {
            (process(pieces, limit, &body, &flush), started.elapsed().saturating_sub(elsewhere.get()))
        };
        run.pace.worked(stage, items, time);
        if is_ordered {
            self.turns.pass(stage, 0, ticket);
        }
        next(ticket, batch);
    }
}

fn process<'b, I, O>(
    pieces: Vec<Piece<'b, I>>,
    limit: usize,
    body: &impl Fn(Vec<I>, &'b Copies, Outlet<'_, O>),
    flush: Deliver<'_, O>,
) -> Batch<O> {
    let mut batch = Batch::with_capacity(pieces.iter().map(|piece| piece.items.len()).sum());
    for Piece { fault, items, copies } in pieces {
        fault.into_iter().for_each(|fault| batch.fault(|| fault));
        if !items.is_empty() {
            body(items, copies, Outlet { batch: &mut batch, limit, flush: Some(flush) });
        }
    }
    batch
}
