//! What the runtime needs of the struct that the compiler generates for a stage or a feeder.

use super::hub::Hub;
use super::link::Link;
use super::outbox::{Pointers, SharedBlock};
use super::pace::Pace;
use crate::Shard;
use core::sync::atomic::AtomicBool;
use core::time::Duration;
use std::sync::Mutex;
use std::vec::Vec;

use super::pace::JoinLoad;
use crate::exec::threads::internal::Exclusive;
use crate::exec::threads::sync::MutexGuard;
use crate::state::wire::{Decoder, Trouble};

/// An empty array of these moves the next field of a struct to cache lines of its own. Processors fetch those in pairs.
#[repr(align(128))]
pub struct CacheLine;

/// One stage or feeder, in one process.
pub trait ClusterStage {
    /// Fires a stage for each event of a block.
    ///
    /// # Errors
    ///
    /// If the block is not as it was written, or the job has failed.
    fn receive(&mut self, _: &mut Decoder<'_>, _: Sender<'_>) -> Result<(), Trouble> {
        Ok(())
    }

    /// Runs this many periods of a feeder, and says whether it has more.
    fn feed(&mut self, _: u64, _: Sender<'_>) -> bool {
        false
    }

    /// Whether each source of a feeder has ended, or has given way in its last turn.
    fn is_idle(&self) -> bool {
        false
    }

    /// Fires what the flow's alarm has due, if this feeder has it, and says how long of `most` may pass until the next call.
    fn attend(&mut self, _most: Duration, _: Sender<'_>) -> Option<Duration> {
        None
    }

    /// Sends what it has combined for the stage with this index.
    fn release(&mut self, _: usize, _: Sender<'_>) {}

    /// How full its keyed joins are.
    fn join_loads(&self) -> Vec<JoinLoad> {
        Vec::new()
    }
}

/// A stage behind its lock, whatever its type.
pub trait AnyStage {
    /// The stage, once no other thread has it.
    fn lock(&self) -> MutexGuard<'_, dyn ClusterStage + '_>;
}

impl<S: ClusterStage> AnyStage for Exclusive<S> {
    fn lock(&self) -> MutexGuard<'_, dyn ClusterStage + '_> {
        Exclusive::<dyn ClusterStage>::get(self)
    }
}

/// The lanes of a stage, whatever its type.
pub trait AnyLanes {
    /// Each of them.
    fn each(&self) -> Vec<&(dyn AnyStage + Sync)>;
}

impl<S: ClusterStage + Send> AnyLanes for Exclusive<S> {
    fn each(&self) -> Vec<&(dyn AnyStage + Sync)> {
        std::vec![self]
    }
}

impl<S: ClusterStage + Send> AnyLanes for Vec<Exclusive<S>> {
    fn each(&self) -> Vec<&(dyn AnyStage + Sync)> {
        self.iter().map(|lane| lane as _).collect()
    }
}

pub struct Lane<'s> {
    pub stage: &'s (dyn AnyStage + Sync),
    /// If there are other lanes, it collects its outputs in blocks of its own. They would all fight over the hub's.
    pub blocks: Vec<SharedBlock>,
}

pub struct Stages<'s> {
    pub link: &'s Link,
    /// The lanes of each.
    pub all: Vec<Vec<Lane<'s>>>,
    pub pace: Mutex<Pace>,
    /// Held by the calling thread or the stand-in while it runs the stages, so that no source sends during a barrier.
    pub baton: Mutex<()>,
}

/// How the code at one place sends its events.
#[derive(Clone, Copy)]
pub struct Sender<'s> {
    pub(super) stages: &'s Stages<'s>,
    pub(super) hub: &'s Hub,
    pub(super) blocks: &'s [SharedBlock],
    pub(super) halted: &'s AtomicBool,
    pub(super) shard: Shard,
    /// The stages from this one on come after that place, so they can run while it waits.
    pub(super) first_later: usize,
    /// Whether it has to take the baton before it runs a stage.
    pub(super) needs_baton: bool,
    /// Set if `blocks` are those of a lane: the number of its packet.
    pub(super) ticket: Option<u64>,
    /// Those of the packet that is being run.
    pub(super) pointers: &'s Pointers,
}
