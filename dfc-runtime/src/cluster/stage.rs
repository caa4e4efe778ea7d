//! What the runtime needs of the struct that the compiler generates for a stage or a feeder.

use std::vec::Vec;

use super::pace::JoinLoad;
use super::sender::Sender;
use crate::threads::internal::Exclusive;
use crate::threads::sync::MutexGuard;
use crate::wire::{Decoder, Trouble};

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
