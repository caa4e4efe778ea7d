//! Persisted shuffles: blocks on disk, and the manifest from which a job resumes.
//!
//! A run has phases. The first fires the sources, and each later one replays the blocks of some shuffles. After each
//! phase but the last, every process commits a manifest. A rerun resumes from the latest commit that all have.

mod blocks;
mod canonical;
mod description;
mod files;
mod input;
mod journal;
mod manifest;
mod optional;
mod resume;
mod shared;

pub use manifest::Manifest;

pub mod internal {
    pub use super::blocks::{Reader, Writer};
    pub use super::description::Description;
    pub use super::input::{AsFiles, AsItems, AsUnknown, AsValue, Input};
    pub use super::journal::{Journal, Persisted, Spool, close, complete, next_phase, open};
    pub use super::optional::{Optional, Saved, Unsaved};
    pub use super::resume::resume;
    pub use super::shared::{Replaced, WrittenThrough};
}
