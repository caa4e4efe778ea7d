//! `run_threads` for a flow whose source gives blocks of samples.
//!
//! Each worker takes a block from the source and carries it through every node. Where the order matters, the blocks take
//! turns. So a chain is pipelined, and nodes with no state work on several blocks at once.

mod driver;
mod stretch;
mod trial;
mod turns;

pub use driver::{Relayed, run_relay};
pub use stretch::Relay;
pub use turns::{Baton, InTurn};
