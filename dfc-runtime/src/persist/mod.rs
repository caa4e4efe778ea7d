//! Persisted shuffles: blocks on disk, and the manifest from which a job resumes.
//!
//! A run has phases. The first fires the sources, and each later one replays the blocks of some shuffles. After each
//! phase but the last, every process commits a manifest. A rerun resumes from the latest commit that all have.

mod blocks;
mod folder;
mod journal;
mod manifest;
mod optional;

pub use blocks::{Reader, Writer};
pub use folder::Job;
pub use journal::{Journal, Persisted, Spool, close, complete, next_phase, open, resume};
pub use optional::{Optional, Saved, Unsaved};

/// The version of the blocks and of the manifest. What was stored with another is never read as this one.
const FORMAT: u16 = 1;

/// How a block or a manifest begins.
fn header(magic: [u8; 4]) -> std::vec::Vec<u8> {
    [&magic[..], &FORMAT.to_le_bytes()].concat()
}
