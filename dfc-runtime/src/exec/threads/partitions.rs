//! Takes a batch through a stage whose state is partitioned by key.
//!
//! Each partition has turns of its own, so a batch can be at one while the batch before it is at the next.

use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use super::batch::{Batch, Piece, Pieces};
use super::copies::Copies;
use super::exclusive::Exclusive;
use super::outlet::Outlet;
use super::pipeline::Pipeline;
use super::ticket::Ticket;
use crate::core::fault::Fault;

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Runs `body` on each item with the state of its partition, and gives what it sends in the items' order.
    pub(super) fn keyed_stage<'b, I, O, S>(
        &self,
        stage: usize,
        ticket: Ticket<'_>,
        mut pieces: Pieces<'b, I>,
        states: &[Exclusive<S>],
        partition_of: impl Fn(&I) -> usize,
        body: impl Fn(I, &'b Copies, &mut S, Outlet<'_, O>),
    ) -> Batch<O> {
        let (run, position, mut started, mut time) = (self.run, ticket.at(stage), Instant::now(), Duration::ZERO);
        let mut buckets: Vec<Vec<(usize, I, &Copies)>> = states.iter().map(|_| Vec::new()).collect();
        let (mut count, mut first_fault): (usize, Option<(usize, Fault)>) = (0, None);
        while let Some(Piece { fault, items, copies }) = pieces.take(usize::MAX) {
            first_fault = first_fault.or(fault.map(|fault| (count, fault)));
            for item in items {
                buckets[partition_of(&item)].push((count, item, copies));
                count += 1;
            }
        }
        let (mut made, mut spans, mut streaks) = (Batch::with_capacity(count), vec![0..0; count], vec![None; count]);
        // The items from `end` on come after a fault that ends the run.
        let (mut halt, mut end) = (None, count);
        for (partition, (bucket, state)) in buckets.into_iter().zip(states).enumerate() {
            time += started.elapsed();
            self.turns.wait(stage, partition, ticket, run);
            run.leave_if_panicked();
            started = Instant::now();
            let mut state = state.get();
            for (index, item, copies) in bucket {
                if index >= end || run.drops(position) {
                    break;
                }
                let start = made.len();
                body(item, copies, &mut state, Outlet::new(run, position, &mut made));
                (spans[index], streaks[index]) = (start..made.len(), made.notes.streaks.pop());
                let fault = made.take_fault().filter(|_| first_fault.as_ref().is_none_or(|&(at, _)| index < at));
                first_fault = fault.map(|fault| (index + 1, fault)).or(first_fault);
                if made.is_halted() {
                    (halt, end) = (made.notes.halt.take(), index + 1);
                }
            }
            drop(state);
            self.turns.pass(stage, partition, ticket);
        }
        let mut batch = made.rearranged(&spans[..end], first_fault.filter(|&(at, _)| at <= end));
        (batch.notes.halt, batch.notes.streaks) = (halt, streaks[..end].iter().flatten().copied().collect());
        run.pace.worked(stage, count, time + started.elapsed());
        run.pace.hoarded(stage, count, batch.weight().saturating_add(batch.notes.lent));
        ticket.account(run, stage, &mut batch.notes);
        batch
    }
}
