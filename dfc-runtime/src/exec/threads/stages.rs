//! Takes a batch through one parallel or ordered stage.

use core::cell::Cell;
use core::time::Duration;
use std::time::Instant;
use std::vec::Vec;

use super::batch::{Batch, MOST_BYTES, Piece, Pieces};
use super::copies::Copies;
use super::exclusive::Exclusive;
use super::outlet::{Deliver, Outlet};
use super::pipeline::Pipeline;
use super::shape::Order;
use super::share::share;
use super::sync::MutexGuard;
use super::ticket::Ticket;

/// So many that the helpers of a large batch finish at about the same time.
const CHUNKS_PER_WORKER: usize = 32;

/// How many items a stage that lends takes between looks at how much it is keeping.
const LENDING_CHUNK: usize = 8;

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// The parts of an ordered stage in a flow with detached nodes, where a batch of another lane may have them.
    pub(super) fn enter<'p, P, O>(&self, parts: &'p Exclusive<P>, out: &Outlet<'_, O>) -> MutexGuard<'p, P> {
        if let Some(parts) = parts.try_get() {
            return parts;
        }
        self.note_blocked(out.position.lane(), true);
        let parts = parts.get();
        self.note_blocked(out.position.lane(), false);
        parts
    }

    fn note_blocked(&self, lane: usize, is_blocked: bool) {
        let lane = &mut self.inbox.lock().lanes[lane];
        if lane.blocked == 0 {
            lane.blocked_since = Instant::now();
        }
        lane.blocked = if is_blocked { lane.blocked + 1 } else { lane.blocked - 1 };
    }

    /// Runs `body` on the items of a batch, and gives what it sends to `next`.
    ///
    /// A stage that lends to later ones returns early once it keeps too much. Its caller then drops that, and calls again
    /// with what is left of `pieces`.
    pub(super) fn stage<'b, I: Send, O: Send>(
        &self,
        stage: usize,
        ticket: Ticket<'_>,
        pieces: &mut Pieces<'b, I>,
        body: impl Fn(Vec<I>, &'b Copies, Outlet<'_, O>) + Sync,
        next: impl Fn(Ticket<'_>, Batch<O>),
    ) {
        let (run, position, is_ordered) = (self.run, ticket.at(stage), self.run.shape.stages[stage] == Order::Total);
        if is_ordered {
            self.turns.wait(stage, 0, ticket, run);
        }
        run.leave_if_panicked();
        let (started, elsewhere, lent) = (Instant::now(), Cell::new(Duration::ZERO), Cell::new(0_usize));
        let flush = |mut full: Batch<O>| {
            let left = Instant::now();
            run.leave_if_panicked();
            lent.set(lent.get().saturating_add(full.notes.lent));
            ticket.account(run, stage, &mut full.notes);
            Ticket { is_last: false, ..ticket }.hand_on(run, stage + 1, full, &next);
            elsewhere.set(elsewhere.get() + left.elapsed());
        };
        let process = |Piece { fault, items, copies }: Piece<'b, I>, batch: &mut Batch<O>, flush: Deliver<'_, O>| {
            if let Some(fault) = fault {
                batch.fault(fault);
            }
            if !items.is_empty() {
                body(items, copies, Outlet::new(run, position, batch).flushing(flush));
            }
        };

        let items = pieces.len();
        let is_shared = !is_ordered && run.pace.is_large(stage, items);
        let size = if is_shared { items.div_ceil(CHUNKS_PER_WORKER * run.threads.workers) } else { usize::MAX };
        let size = if run.shape.hoarding.contains(&stage) { size.min(LENDING_CHUNK) } else { size };
        let mut take = |batch: &Batch<O>| {
            let goes_on =
                !batch.is_halted() && !run.drops(position) && lent.get().saturating_add(batch.notes.lent) < MOST_BYTES;
            if goes_on { pieces.take(size) } else { None }
        };
        let mut batch = Batch::with_capacity(if is_shared { 0 } else { items });
        let time = if is_shared {
            let work = |chunk: Piece<'b, I>, deliver: Deliver<'_, O>| {
                let mut part = Batch::with_capacity(chunk.items.len());
                process(chunk, &mut part, deliver);
                deliver(part);
            };
            share(run, &mut batch, take, &work, |batch, part| {
                if batch.is_full(run.pace.most_items(stage + 1)) && !batch.is_halted() {
                    flush(core::mem::replace(batch, Batch::with_capacity(0)));
                }
                let is_urgent = part.notes.is_urgent;
                batch.append(part);
                if is_urgent && !batch.is_halted() {
                    flush(core::mem::replace(batch, Batch::with_capacity(0)));
                }
            })
        } else {
            while let Some(piece) = take(&batch) {
                process(piece, &mut batch, &flush);
            }
            started.elapsed().saturating_sub(elsewhere.get())
        };
        run.pace.worked(stage, items - pieces.len(), time);

        ticket.account(run, stage, &mut batch.notes);
        if run.drops(position) {
            pieces.clear();
        }
        let ticket = Ticket { is_last: ticket.is_last && pieces.is_empty(), ..ticket };
        if is_ordered {
            self.turns.pass(stage, 0, ticket);
        }
        ticket.hand_on(run, stage + 1, batch, &next);
    }
}
