//! Takes a batch through a stage whose node has guards. Its items fire as their keys come free, and leave in order.

use core::time::Duration;
use std::time::Instant;
use std::vec::Vec;

use super::locks::Hold;
use crate::exec::threads::batch::{Batch, MOST_BYTES, Piece, Pieces};
use crate::exec::threads::copies::Copies;
use crate::exec::threads::exclusive::Exclusive;
use crate::exec::threads::halt::Position;
use crate::exec::threads::outlet::Outlet;
use crate::exec::threads::pipeline::Pipeline;
use crate::exec::threads::sync::thread;
use crate::exec::threads::ticket::Ticket;
use crate::ops::guard::claims::Claim;

/// How long a batch waits for a key before another batch is let in beside it, and then each further one.
const PATIENCE: Duration = Duration::from_micros(500);

/// How long a batch takes before another thread helps with it, since one of its firings may be slow.
const OVERDUE: Duration = Duration::from_millis(2);

/// One batch in the stage.
struct Passage<'p, 'b, I, O> {
    group: u64,
    position: Position,
    items: Exclusive<Vec<Option<(I, &'b Copies)>>>,
    body: &'p (dyn Fn(I, &'b Copies, Outlet<'_, O>) + Sync),
    /// What runs of items have sent, each with the index of its first.
    sent: Exclusive<Vec<(usize, Batch<O>)>>,
    /// The time spent in firings.
    time: Exclusive<Duration>,
    helpers_wait: bool,
}

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Runs `body` on each item once its claims are granted, and gives what it sends in the items' order.
    pub(in crate::exec::threads) fn guarded_stage<'b, I: Send, O: Send>(
        &self,
        stage: usize,
        ticket: Ticket<'_>,
        mut pieces: Pieces<'b, I>,
        claims_of: impl Fn(&I) -> Option<Vec<Claim>>,
        body: impl Fn(I, &'b Copies, Outlet<'_, O>) + Sync,
    ) -> Batch<O> {
        let (started, mut items, mut claims, mut sent) = (Instant::now(), Vec::new(), Vec::new(), Vec::new());
        while let Some(Piece { fault, items: more, copies }) = pieces.take(usize::MAX) {
            if let Some(fault) = fault {
                let mut batch = Batch::with_capacity(0);
                batch.fault(fault);
                sent.push((items.len(), batch));
            }
            for item in more {
                claims.push(claims_of(&item).unwrap_or_default());
                items.push(Some((item, copies)));
            }
        }
        let (count, time) = (items.len(), Exclusive::new(started.elapsed()));
        self.turns.wait(stage, 0, ticket, self.run);
        self.run.leave_if_panicked();
        let group = self.open_group(&mut self.locks.lock(), claims.into_iter());
        self.turns.pass(stage, 0, ticket);

        let (items, sent, helpers_wait) =
            (Exclusive::new(items), Exclusive::new(sent), !self.run.pace.is_large(stage, count));
        let passage = Passage { group, position: ticket.at(stage), items, body: &body, sent, time, helpers_wait };
        ticket.note_wait(self.fire_with_helpers(&passage, self.run.threads.workers.min(count), true));
        self.run.leave_if_panicked();
        self.run.pace.worked(stage, count, *passage.time.get());

        // Only numbers are sorted, so that rustc compiles the sort once.
        let (mut sent, mut order, mut batch) = (passage.sent.get(), Vec::new(), Batch::with_capacity(0));
        for (first, _) in &*sent {
            order.push((*first, order.len()));
        }
        order.sort_unstable();
        for (_, index) in order {
            batch.append(core::mem::replace(&mut sent[index].1, Batch::with_capacity(0)));
        }
        self.run.pace.hoarded(stage, count, batch.weight().saturating_add(batch.notes.lent));
        ticket.account(self.run, stage, &mut batch.notes);
        batch
    }

    /// Fires items on this thread, and on up to `threads` in all. Returns how long this one waited for keys.
    fn fire_with_helpers<I: Send, O: Send>(
        &self,
        passage: &Passage<'_, '_, I, O>,
        threads: usize,
        is_carrier: bool,
    ) -> Duration {
        let help = || {
            let (due, mut table) = (Instant::now() + OVERDUE, self.locks.lock());
            while passage.helpers_wait
                && table.is_open(passage.group)
                && Instant::now() < due
                && !self.run.has_panicked()
            {
                table = self.locks.sleep(table, Some(due.saturating_duration_since(Instant::now())));
            }
            let is_needed = table.is_open(passage.group);
            drop(table);
            if is_needed {
                self.fire_with_helpers(passage, threads - 1, false);
            }
        };
        let mut waited = Duration::ZERO;
        thread::scope(|scope| {
            if threads > 1 {
                self.run.spawn(scope, help);
            }
            self.ending_on_panic(|| waited = self.fire_granted(passage, is_carrier));
        });
        waited
    }

    fn fire_granted<I, O>(&self, passage: &Passage<'_, '_, I, O>, is_carrier: bool) -> Duration {
        let (started, mut waited) = (Instant::now(), Duration::ZERO);
        let (mut sent, mut next): (Vec<(usize, Batch<O>)>, _) = (Vec::new(), None);
        while let Some((index, _hold)) =
            self.next_granted(passage.group, passage.position.lane(), is_carrier, &mut waited)
        {
            if next.replace(index + 1) != Some(index) {
                sent.push((index, Batch::with_capacity(0)));
            }
            let item = passage.items.get()[index].take();
            if let Some(((item, copies), (_, batch))) = item.zip(sent.last_mut()) {
                let out = Outlet::new(self.run, passage.position, batch);
                if !out.is_halted() {
                    (passage.body)(item, copies, out);
                }
                // Batches that are let in while this one waits must already be small if its outputs are large.
                if batch.weight() >= MOST_BYTES {
                    self.run.pace.hoarded(passage.position.stage(), batch.len(), batch.weight());
                }
            }
        }
        passage.sent.get().append(&mut sent);
        *passage.time.get() += started.elapsed().saturating_sub(waited);
        waited
    }

    /// `None` once every item has started. While a carrier waits, it lets further batches in, which may have other keys.
    fn next_granted(
        &self,
        group: u64,
        lane: usize,
        is_carrier: bool,
        waited: &mut Duration,
    ) -> Option<(usize, Hold<'_>)> {
        let (mut table, mut since, mut let_in, mut lets_in) = (self.locks.lock(), None, 0, is_carrier);
        let next = loop {
            if !table.is_open(group) || self.run.has_panicked() {
                break None;
            }
            if let Some(next) = self.locks.start(&mut table, group) {
                break Some(next);
            }
            if lets_in && since.get_or_insert_with(Instant::now).elapsed() > PATIENCE * (let_in + 1) {
                lets_in = self.let_batch_in(lane);
                let_in += 1;
            }
            table = self.locks.sleep(table, lets_in.then_some(PATIENCE));
        };
        drop(table);
        *waited += since.map_or(Duration::ZERO, |since| since.elapsed());
        self.take_back(lane, let_in);
        next.map(|(index, request)| (index, Hold(self, request)))
    }
}
