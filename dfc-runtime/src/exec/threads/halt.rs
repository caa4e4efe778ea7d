//! Finds the earliest of the faults that end a run, and which work comes after it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::sync::unpoisoned;
use crate::core::fault::Fault;

/// A batch at a stage, ordered by how early its events would be in a sequential run.
///
/// A later lane holds what earlier events have led to, so it comes first. Within a ticket a later stage comes first,
/// because it only gets what the stage before it gave before any fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(u64);

const LANE_BITS: u32 = 9;
const STAGE_BITS: u32 = 10;
const LAST_TICKET: u64 = (1 << (u64::BITS - LANE_BITS - STAGE_BITS)) - 1;

impl Position {
    pub fn new(lane: usize, ticket: u64, stage: usize) -> Self {
        let (lane, stage) = ((1 << LANE_BITS) - 2 - lane as u64, (1 << STAGE_BITS) - 1 - stage as u64);
        Self(lane << (u64::BITS - LANE_BITS) | ticket << STAGE_BITS | stage)
    }

    /// Before all the work of a ticket.
    pub fn before(lane: usize, ticket: u64) -> Self {
        Self::new(lane, ticket, (1 << STAGE_BITS) - 1)
    }

    /// That of what has yet to enter a lane.
    pub fn entering(lane: usize) -> Self {
        Self::new(lane, LAST_TICKET, 0)
    }

    pub fn stage(self) -> usize {
        (!self.0 & ((1 << STAGE_BITS) - 1)) as usize
    }

    pub fn lane(self) -> usize {
        (1 << LANE_BITS) - 2 - (self.0 >> (u64::BITS - LANE_BITS)) as usize
    }
}

/// The earliest fault so far that ends the run.
pub(super) struct Halt {
    /// Its position, or all ones if there is none. It changes only under the lock.
    position: AtomicU64,
    fault: Mutex<Option<Fault>>,
}

impl Halt {
    pub fn new() -> Self {
        Self { position: AtomicU64::new(u64::MAX), fault: Mutex::new(None) }
    }

    pub fn note(&self, position: Position, fault: Fault) {
        let mut earliest = unpoisoned(self.fault.lock());
        if !self.precedes(position) {
            self.position.store(position.0, Relaxed);
            *earliest = Some(fault);
        }
    }

    /// Whether the work at `position` comes after the fault. The turns of an ordered stage make that visible in time.
    #[inline]
    pub fn precedes(&self, position: Position) -> bool {
        self.position.load(Relaxed) <= position.0
    }

    pub fn fault(&self) -> Option<Fault> {
        unpoisoned(self.fault.lock()).clone()
    }
}
