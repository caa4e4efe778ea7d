//! What the tests share: values that tell on their own use, crates to build, and random flows.

mod probes;
pub mod random;
mod scratch;

pub use probes::{Guard, Log, Tracked};
pub use scratch::{Scratch, workspace};
