//! The routines of a plan as Rust methods. They are the same for every executor, but for what its `Host` says.

mod ahead;
mod attempts;
mod blocks;
mod call;
mod choice;
mod context;
mod fire;
mod gather;
mod gauges;
mod halting;
mod halts;
mod instrument;
mod join;
mod looping;
mod path;
mod period;
mod queue;
mod routine;
mod source;
mod steps;
mod time;
mod waits;

pub use gauges::Gauges;
pub use halts::Halts;
pub use path::Path;
