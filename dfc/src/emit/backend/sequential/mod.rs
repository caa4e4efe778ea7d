//! `run()`: everything on the calling thread. Every build has it.

mod checkpoints;
mod doors;
mod events;
mod flow;
mod lifecycle;

use super::executor::Target;
use crate::emit::emitter::Host;
use crate::plan::{Saved, Vectors};

pub struct Sequential {
    pub target: Target,
    pub vectors: Vectors,
    /// Whether other threads can send events through its doors.
    pub has_handles: bool,
    /// Whether `run_threads` uses its routines too.
    pub relays: bool,
    pub saved: Saved,
}

impl Host for Sequential {
    fn blames(&self) -> bool {
        self.relays
    }

    fn relays(&self) -> bool {
        self.relays
    }
}
