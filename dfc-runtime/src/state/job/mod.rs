//! What persisted shuffles and checkpoints have in common: a job, its folder, and how a commit is known to be whole.

pub mod folder;
mod options;
pub mod seal;

pub use options::Job;
