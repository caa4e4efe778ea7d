//! Keeps the order of the batches at each ordered stage.

use std::time::Instant;
use std::vec::Vec;

use super::run::Run;
use super::shape::{Order, Shape};
use super::sync::{Condvar, Mutex, unpoisoned};
use super::ticket::Ticket;

/// The ticket whose turn it is.
type Turn = (Mutex<u64>, Condvar);

/// A turn for each lane, stage and partition.
pub(super) struct Turns(Vec<Vec<Vec<Turn>>>);

impl Turns {
    pub fn new(shape: &Shape) -> Self {
        let partitions = shape.stages.iter().map(|&order| if let Order::Keyed(count) = order { count } else { 1 });
        // The jobs for detached nodes can need a turn too.
        let partitions = partitions.chain([1]);
        let stage = |count| (0..count).map(|_| (Mutex::new(0), Condvar::new())).collect();
        Self((0..=shape.detached_depth).map(|_| partitions.clone().map(stage).collect()).collect())
    }

    pub fn wake_all(&self) {
        for (turn, turned) in self.0.iter().flatten().flatten() {
            drop(turn.lock());
            turned.notify_all();
        }
    }

    pub fn wait(&self, stage: usize, partition: usize, ticket: Ticket<'_>, run: &Run) {
        let ((turn, turned), started) = (&self.0[ticket.lane][stage][partition], Instant::now());
        drop(turned.wait_while(unpoisoned(turn.lock()), |turn| *turn != ticket.number && !run.has_panicked()));
        ticket.note_wait(started.elapsed());
    }

    /// A batch keeps its turn until its last part.
    pub fn pass(&self, stage: usize, partition: usize, ticket: Ticket<'_>) {
        let (turn, turned) = &self.0[ticket.lane][stage][partition];
        if ticket.is_last {
            *unpoisoned(turn.lock()) += 1;
            turned.notify_all();
        }
    }
}
