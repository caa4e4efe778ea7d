//! What has gone wrong in this process, until the flow's progress takes it over.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;
use std::sync::Mutex;
use std::time::Instant;
use std::vec::Vec;

use super::lock;
use crate::core::announcer::Announcer;
use crate::core::fault::{Fault, FaultKind};
use crate::core::progress::Progress;
use crate::exec::threads::blame::catch;

/// How long a fault that ends the job may go unreported, while a node that is blocked keeps the run from returning.
pub const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Faults {
    noted: Mutex<Vec<Fault>>,
    /// When the first of them that ends the job was noted, until it has been announced or taken over.
    unannounced: Mutex<Option<(Instant, Fault)>>,
    pub announcer: Mutex<Announcer>,
    /// Set once a barrier has shown a failure in any process, so that no later one counts as the first.
    pub is_first_known: AtomicBool,
}

impl Faults {
    pub fn note(&self, fault: Fault) {
        if fault.kind.halts() {
            lock(&self.unannounced).get_or_insert_with(|| (Instant::now(), fault.clone()));
        }
        if fault.kind != FaultKind::Unhandled || !self.is_first_known.load(Relaxed) {
            lock(&self.noted).push(fault);
        }
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.noted).is_empty()
    }

    pub fn hand_over(&self, progress: &mut Progress) {
        lock(&self.unannounced).take();
        core::mem::take(&mut *lock(&self.noted)).into_iter().for_each(|fault| progress.fail(fault));
    }

    /// Announces the fault that has ended the job, if the run has been too long in returning it.
    pub fn announce_overdue(&self) {
        let overdue = lock(&self.unannounced).take_if(|(noted_at, _)| noted_at.elapsed() > PATIENCE);
        overdue.into_iter().for_each(|(_, fault)| self.announce_end(&fault));
    }

    /// The listener is the user's, and its panic must not hide the fault.
    pub fn announce_end(&self, fault: &Fault) {
        drop(catch(|| lock(&self.announcer).announce(fault, "the run ends once its nodes have returned")));
    }
}
