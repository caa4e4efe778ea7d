//! Persisted shuffles: blocks on disk, and the manifest from which a job resumes.
//!
//! A run has phases. The first fires the sources, and each later one replays the blocks of some shuffles. After each
//! phase but the last, every process commits a manifest. A rerun resumes from the latest commit that all have.

mod blocks;
mod canonical;
mod description;
mod files;
mod folder;
mod input;
mod job;
mod journal;
mod manifest;
mod optional;
mod resume;
mod shared;

pub use job::Job;

pub mod internal {
    pub use super::blocks::{Reader, Writer};
    pub use super::description::Description;
    pub use super::input::{AsFiles, AsItems, AsUnknown, AsValue, Input};
    pub use super::journal::{Journal, Persisted, Spool, close, complete, next_phase, open};
    pub use super::optional::{Optional, Saved, Unsaved};
    pub use super::resume::resume;
    pub use super::shared::{Replaced, WrittenThrough};
}

/// How a block or a manifest begins: four letters, and the version of its format.
const fn header([a, b, c, d]: [u8; 4], format: u16) -> [u8; 6] {
    let [low, high] = format.to_le_bytes();
    [a, b, c, d, low, high]
}
