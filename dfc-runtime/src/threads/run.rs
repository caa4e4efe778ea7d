//! One call of `run_threads`: stretches on the workers and stretches on the calling thread, whichever is faster.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use std::vec::Vec;

use super::Threads;
use super::blame::{cancel, catch};
use super::pace::Pace;
use super::sync::unpoisoned;
use crate::progress::Progress;
use crate::run_error::Fault;
use crate::{Report, RunError, Stop};

/// What the compiler made of a flow.
#[derive(Clone, Copy)]
pub struct Shape {
    /// How many there are.
    pub feeders: usize,
    /// For each stage.
    pub stages: &'static [Order],
    /// Whether any node is detached.
    pub has_detached: bool,
    /// Whether any job of a detached node waits for guards.
    pub has_guarded_jobs: bool,
    /// Whether anything has to go on while a source is blocked, so that the flow can never run on one thread.
    pub is_concurrent: bool,
}

/// The order that a stage keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// None: it is parallel.
    Free,
    /// The sequential one.
    Total,
    /// The sequential one within each of this many partitions.
    Keyed(usize),
    /// The sequential one for each key of a guard.
    Guarded,
}

/// What `run_threads` needs of a generated flow.
pub trait Threaded {
    /// Fires what fires at the start.
    fn begin(&mut self);

    /// Runs at most `count` periods on this thread, and says whether there are more.
    fn run_periods(&mut self, count: u64) -> bool;

    /// Runs on the workers until `run` says to stop, and says whether there is more.
    fn run_stages(&mut self, run: &Run) -> bool;

    /// Starts the next phase of a flow that persists, if there is one.
    fn next_phase(&mut self) -> bool {
        false
    }

    /// Finishes the flow.
    ///
    /// # Errors
    ///
    /// As `Flow::finish`.
    fn end(&mut self) -> Result<Report, RunError>;

    /// The flow's progress.
    fn progress(&mut self) -> &mut Progress;
}

/// What all the threads of a run share.
pub struct Run {
    pub(super) threads: Threads,
    pub(super) shape: Shape,
    pub(super) pace: Pace,
    pub(super) stop: Option<Stop>,
    has_panicked: AtomicBool,
    /// Each with the ticket of its batch.
    faults: Mutex<Vec<(u64, Fault)>>,
    /// How many threads are helping with large batches.
    pub(super) helpers: AtomicUsize,
}

/// Runs `flow` to its end.
///
/// # Errors
///
/// As `Flow::run`, or if a node panics.
pub fn run_threads(
    flow: &mut impl Threaded,
    shape: Shape,
    stop: Option<Stop>,
    threads: Threads,
) -> Result<Report, RunError> {
    let mut run = Run::new(shape, stop, threads);
    let outcome = catch(|| {
        flow.begin();
        let mut goes_on = !flow.progress().is_finished();
        while goes_on {
            goes_on = run.pace.is_alone() || flow.run_stages(&run);
            run.report_to(flow.progress());
            goes_on = goes_on && !run.has_panicked() && run.pace.run_alone(|count| flow.run_periods(count));
            goes_on = goes_on || !run.has_panicked() && flow.next_phase();
        }
        flow.end()
    });
    outcome.unwrap_or_else(|fault| {
        fault.into_iter().for_each(|fault| run.end_with(fault));
        run.report_to(flow.progress());
        flow.end()
    })
}

impl Run {
    pub(super) fn new(shape: Shape, stop: Option<Stop>, threads: Threads) -> Self {
        let (has_panicked, faults, helpers) = Default::default();
        Self { threads, shape, pace: Pace::new(shape, threads), stop, has_panicked, faults, helpers }
    }

    pub(super) fn report_to(&self, progress: &mut Progress) {
        let mut faults = core::mem::take(&mut *unpoisoned(self.faults.lock()));
        faults.sort_by_key(|&(ticket, _)| ticket);
        faults.into_iter().for_each(|(_, fault)| progress.note(fault));
    }

    /// Of failures with no handler, only the earliest is kept.
    pub(super) fn note(&self, ticket: u64, fault: Fault) {
        let mut faults = unpoisoned(self.faults.lock());
        match faults.iter_mut().find(|(_, known)| known.kind == fault.kind) {
            Some(known) if ticket < known.0 => *known = (ticket, fault),
            Some(_) => {}
            None => faults.push((ticket, fault)),
        }
    }

    /// Runs `work`, and ends the run if it panics.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch(work).map_err(|fault| fault.map(|fault| self.end_with(fault))).ok()
    }

    fn end_with(&self, panic: Fault) {
        self.note(0, panic);
        self.has_panicked.store(true, Ordering::Relaxed);
        // Its callback is the only way to wake a source that is blocked.
        self.stop.iter().for_each(|stop| drop(catch(|| stop.stop())));
    }

    #[inline]
    pub(super) fn has_panicked(&self) -> bool {
        self.has_panicked.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn leave_if_panicked(&self) {
        if self.has_panicked() {
            cancel();
        }
    }
}
