//! Takes a batch through a stage whose state is partitioned by key.
//!
//! Each partition has turns of its own, so a batch can be at one while the batch before it is at the next.

use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use super::batch::{Batch, Copies, Outlet, Piece};
use super::board::Pipeline;
use super::stages::{Exclusive, Ticket};
use crate::run_error::Fault;

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Runs `body` on each item with the state of its partition, and gives what it sends in the items' order.
    pub fn keyed_stage<'b, I, O, S>(
        &self,
        stage: usize,
        ticket: Ticket<'_>,
        pieces: Vec<Piece<'b, I>>,
        states: &[Exclusive<S>],
        partition_of: impl Fn(&I) -> usize,
        body: impl Fn(I, &'b Copies, &mut S, Outlet<'_, O>),
    ) -> Batch<O> {
        let (mut started, mut time) = (Instant::now(), Duration::ZERO);
        let mut buckets: Vec<Vec<(usize, I, &Copies)>> = states.iter().map(|_| Vec::new()).collect();
        let (mut count, mut first_fault): (usize, Option<(usize, Fault)>) = (0, None);
        for Piece { fault, items, copies } in pieces {
            first_fault = first_fault.or(fault.map(|fault| (count, fault)));
            for item in items {
                buckets[partition_of(&item)].push((count, item, copies));
                count += 1;
            }
        }
        let (mut made, mut spans) = (Batch::with_capacity(count), vec![0..0; count]);
        for (partition, (bucket, state)) in buckets.into_iter().zip(states).enumerate() {
            time += started.elapsed();
            self.turns.wait(stage, partition, ticket, self.run);
            self.run.leave_if_panicked();
            started = Instant::now();
            let mut state = state.get();
            for (index, item, copies) in bucket {
                let start = made.len();
                body(item, copies, &mut state, Outlet { batch: &mut made, limit: usize::MAX, flush: None });
                spans[index] = start..made.len();
                let fault = made.take_fault().filter(|_| first_fault.as_ref().is_none_or(|&(at, _)| index < at));
                first_fault = fault.map(|fault| (index + 1, fault)).or(first_fault);
            }
            drop(state);
            self.turns.pass(stage, partition, ticket);
        }
        let batch = made.rearranged(&spans, first_fault);
        self.run.pace.worked(stage, count, time + started.elapsed());
        batch
    }
}
