//! The threaded executor.
//!
//! The compiler cuts a flow into feeders, which fire sources, and a line of stages. A worker takes a turn at a feeder to
//! fill a batch, then carries that batch through every stage. At an ordered stage, batches go in the order of their
//! tickets. Each stage puts what an item gives in that item's place, so every stage sees the sequential order.

mod batch;
pub mod blame;
mod board;
mod doors;
mod guards;
mod jobs;
mod options;
mod pace;
mod partitions;
mod run;
mod share;
mod stages;
#[cfg(test)]
mod tests;

pub use doors::Closed;
pub use options::Threads;

/// Under test, shuttle stands in for the standard library and tries many interleavings.
mod sync {
    #[cfg(not(test))]
    pub use std::{
        sync::{Condvar, Mutex, MutexGuard},
        thread,
    };

    #[cfg(test)]
    pub use shuttle::{
        sync::{Condvar, Mutex, MutexGuard},
        thread,
    };

    /// A panic ends the whole run, so nothing relies on what it leaves behind.
    pub fn unpoisoned<T>(result: std::sync::LockResult<T>) -> T {
        result.unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

pub mod internal {
    pub use super::batch::{Anchor, Batch, Copied, Copies, Outlet};
    pub use super::blame::Blame;
    pub use super::board::{Inlet, Pipeline};
    pub use super::doors::{Doorway, Gate};
    pub use super::guards::{Claim, Lock, Mode, Moved, SharedEntries, SharedMap, SharedPool};
    pub use super::run::{Order, Run, Shape, Threaded, run_threads};
    pub use super::stages::{Exclusive, Ticket};
}
