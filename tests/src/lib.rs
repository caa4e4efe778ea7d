//! What the tests share: values that tell on their own use, crates to build, and random flows.

pub mod job;
mod large;
mod ports;
mod probes;
pub mod random;
mod scratch;
mod seeds;
pub mod timed;

pub use large::{large_graph, multirate_graph};
pub use ports::free_ports;
pub use probes::{Counted, Guard, Joined, Log, Opaque, Tracked, Unwritable, ns};
pub use scratch::{Scratch, source_with_std, workspace};
pub use seeds::chosen_seeds;
