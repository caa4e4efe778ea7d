//! Finds out how many of the feeders' batches have been through every keyed join.
//!
//! If a detached node comes before a join, that has to include the jobs of a batch and their results.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::vec::Vec;

/// Stands for one batch, and lives as long as any work that stems from it. A batch of results has the origins of its jobs.
#[derive(Clone)]
pub(super) struct Origin(Arc<Vec<Origin>>);

/// The numbers of the feeders' batches whose origins live.
#[derive(Default)]
pub(super) struct Origins(VecDeque<(u64, Weak<Vec<Origin>>)>);

impl Origin {
    pub fn of(jobs: Vec<Self>) -> Self {
        Self(Arc::new(jobs))
    }

    /// Adds it to the origins of a batch of results.
    pub fn add_to(&self, jobs: &mut Vec<Self>) {
        if jobs.last().is_none_or(|last| !Arc::ptr_eq(&last.0, &self.0)) {
            jobs.push(self.clone());
        }
    }
}

impl Origins {
    pub fn add(&mut self, batch: u64, origin: &Origin) {
        self.0.push_back((batch, Arc::downgrade(&origin.0)));
    }

    /// The number of the first batch from which any work is left.
    pub fn first(&mut self) -> Option<u64> {
        self.0.retain(|(_, origin)| origin.strong_count() > 0);
        Some(self.0.front()?.0)
    }
}
