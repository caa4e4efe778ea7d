//! The threaded executor.
//!
//! The compiler cuts a flow into feeders, which fire sources, and a line of stages. A worker takes a turn at a feeder to
//! fill a batch, then carries that batch through every stage. At an ordered stage, batches go in the order of their
//! tickets. Each stage puts what an item gives in that item's place, so every stage sees the sequential order.
//!
//! What a detached node gives goes through the stages again, in a lane of batches with tickets of its own.

mod batch;
pub mod blame;
mod board;
mod copies;
mod doors;
mod exclusive;
mod feeders;
mod guards;
mod halt;
mod inlet;
mod job_queue;
mod jobs;
mod line;
mod options;
mod origins;
mod outlet;
mod pace;
mod partitions;
mod parts;
mod pipeline;
mod relay;
mod rings;
mod run;
mod shape;
mod share;
mod stage;
mod stages;
mod standstill;
mod streaks;
#[cfg(test)]
mod tests;
mod ticket;
mod timers;
mod turns;

pub use options::Threads;

/// Under test, shuttle stands in for the standard library and tries many interleavings.
pub mod sync {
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

    pub use crate::core::poison::unpoisoned;

    /// Starts a thread with a stack of this size.
    #[cfg(not(test))]
    pub fn spawn<'s>(scope: &'s thread::Scope<'s, '_>, stack_bytes: usize, work: impl FnOnce() + Send + 's) {
        if let Err(error) = thread::Builder::new().stack_size(stack_bytes).spawn_scoped(scope, work) {
            panic!("cannot start a thread with a stack of {stack_bytes} bytes: {error}");
        }
    }

    #[cfg(test)]
    pub fn spawn<'s>(scope: &'s thread::Scope<'s, '_>, _: usize, work: impl FnOnce() + Send + 's) {
        scope.spawn(work);
    }
}

pub mod internal {
    pub use super::batch::Batch;
    pub use super::blame::Blame;
    pub use super::copies::{Copied, Copies};
    pub use super::exclusive::{Exclusive, Total};
    pub use super::guards::Lock;
    pub use super::inlet::Inlet;
    pub use super::outlet::{Outlet, Rounds};
    pub use super::pipeline::Pipeline;
    pub use super::relay::{Baton, InTurn, Relay, Relayed, run_relay};
    pub use super::run::{Run, Threaded, run_threads};
    pub use super::shape::{DoorUse, JoinInput, Order, Shape};
    pub use super::stage::{Arena, Cargo, Stage, Unique};
    pub use super::ticket::Ticket;
    pub use crate::core::source::HeadStart;
}
