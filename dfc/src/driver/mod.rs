//! Runs the passes in order, and writes what they give.

mod build_script;
mod compiler;
mod cost;
mod explain;
mod output;
mod rerun;

pub use build_script::Build;
pub use compiler::{Compiler, Output};
#[cfg(feature = "cli")]
pub use compiler::{Milestone, on_large_stack};
pub use explain::{CloneInfo, Explanation, Latency, QueueInfo, StageInfo, StageKind};
pub use output::write_generated;
#[cfg(feature = "cli")]
pub use output::write_own;
