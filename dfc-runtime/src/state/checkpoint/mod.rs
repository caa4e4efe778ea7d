//! Checkpoints: one consistent cut of all that a flow keeps, from which a later run goes on.
//!
//! An executor brings the flow to a moment at which no event is under way. Each slot is then written to memory as a named
//! *part*, the flow goes on, and a thread commits the parts to the job's folder. On a cluster, process 0 commits those of all.

mod cut;
mod listing;
mod outline;
mod part;
mod parts;
mod queues;
mod run;
mod store;
mod ticker;

pub use part::{Loader, Part, Saver, Stored};

pub mod internal {
    pub use super::listing::list_jobs;
    pub use super::parts::{Parts, Site};
    pub use super::run::{Checkpointed, Checkpoints, Pause, begin_cut, begin_last_cut, end_job, resume_job, save_cut};
}
