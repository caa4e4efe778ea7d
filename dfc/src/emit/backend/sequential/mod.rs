//! `run()`: everything on the calling thread. Every build has it.

mod events;
mod flow;
mod lifecycle;

use super::executor::Target;
use crate::emit::emitter::Host;
use crate::plan::Vectors;

pub struct Sequential {
    pub target: Target,
    pub vectors: Vectors,
}

impl Host for Sequential {}
