//! Runs the passes in order, and writes what they give.

mod build_script;
mod compiler;
mod cost;
mod executors;
mod explain;
mod output;
mod rerun;

pub use build_script::Build;
pub use compiler::{Compiler, Milestone, Output, on_large_stack};
pub use executors::Analysis;
pub use explain::{CloneInfo, Explanation, Latency, QueueInfo, StageInfo};
pub use output::{write_generated, write_own};
