use crate::cause::Cause;
use crate::report::Course;
use crate::run_error::{Fault, FaultKind};
use crate::{Count, CountKind, Report, RunError};

/// How far a run has come, and the failure that it will end with.
pub struct Progress {
    started: bool,
    finished: bool,
    fault: Option<Fault>,
    course: Course,
    /// What earlier runs and other processes add to each of the flow's own counts.
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) offsets: alloc::vec::Vec<u64>,
}

impl Progress {
    /// A run that has not started.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            started: false,
            finished: false,
            fault: None,
            course: Course { is_stopped: false, is_resumed: false },
            #[cfg(any(feature = "cluster", feature = "persist"))]
            offsets: alloc::vec::Vec::new(),
        }
    }

    /// Whether `initial` nodes fire now: true only once.
    #[inline]
    pub fn start(&mut self) -> bool {
        !core::mem::replace(&mut self.started, true)
    }

    /// Ends the input, and says whether it was open until now.
    pub fn finish(&mut self) -> bool {
        !core::mem::replace(&mut self.finished, true)
    }

    /// Whether the input has ended.
    #[inline]
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Whether a source stopped before the end of its input.
    #[must_use]
    pub fn is_incomplete(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.kind != FaultKind::Unhandled)
    }

    /// Refuses an event that `final` nodes would never account for.
    ///
    /// # Panics
    ///
    /// If the input has ended.
    #[inline]
    #[track_caller]
    pub fn admit(&self, door: &str) {
        // With an empty pool the event is dropped, and `finish` says why.
        let has_empty_pool = || self.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::EmptyPool);
        assert!(
            !self.finished || has_empty_pool(),
            "an event was pushed through door {door} after the flow had finished"
        );
    }

    /// Refuses a setting that would come too late to have an effect.
    ///
    /// # Panics
    ///
    /// If the flow has started.
    #[track_caller]
    pub fn refuse_late(&self, method: &str) {
        assert!(!self.started, "`{method}` was called after the flow had started");
    }

    /// Notes a failure with no handler.
    #[inline]
    pub fn unhandled(&mut self, node: &'static str, cause: impl FnOnce() -> Cause) {
        if self.fault.is_none() {
            // There is nothing to drop, and a call to find that out would take a pointer.
            #[allow(clippy::forget_non_drop, reason = "it has a destructor only where there is a heap")]
            core::mem::forget(self.fault.replace(first_failure(node, cause)));
        }
    }

    /// Notes that a source with no handler failed.
    #[cold]
    pub fn source_failed(&mut self, node: &'static str, cause: Cause) {
        self.source_stopped(Fault { node, kind: FaultKind::SourceFailed, cause });
    }

    /// Notes that a source with a handler failed too often in a row.
    #[cold]
    pub fn source_kept_failing(&mut self, node: &'static str, cause: Cause) {
        self.source_stopped(Fault { node, kind: FaultKind::SourceKeptFailing, cause });
    }

    /// Takes over a fault that was noted on another thread.
    #[cfg(feature = "threads")]
    pub(crate) fn note(&mut self, fault: Fault) {
        match fault.kind {
            FaultKind::Unhandled => self.unhandled(fault.node, || fault.cause),
            FaultKind::Panicked | FaultKind::BrokenOff => self.fault = Some(fault),
            _ => self.source_stopped(fault),
        }
    }

    /// Ends the flow, before anything more fires, because this pool has no items.
    #[cold]
    pub fn empty_pool(&mut self, pool: &'static str) {
        if !core::mem::replace(&mut self.finished, true) {
            self.fault = Some(Fault { node: pool, kind: FaultKind::EmptyPool, cause: Cause::default() });
        }
    }

    /// Notes that a `Stop` has ended the input.
    pub fn note_stopped(&mut self) {
        self.course.is_stopped = true;
    }

    /// Whether [`Self::note_stopped`] has been called.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.course.is_stopped
    }

    /// Notes that the run goes on from an earlier run's commit.
    pub fn note_resumed(&mut self) {
        self.course.is_resumed = true;
    }

    /// Notes that a `Stop` has left the run without a result, so that `final` nodes do not fire.
    pub fn interrupt(&mut self) {
        self.note_stopped();
        self.source_stopped(Fault { node: "", kind: FaultKind::Interrupted, cause: Cause::default() });
    }

    fn source_stopped(&mut self, fault: Fault) {
        if !self.is_incomplete() {
            self.fault = Some(fault);
        }
    }

    /// The result of the run so far.
    ///
    /// # Errors
    ///
    /// If a failure had no handler, or a source stopped because it failed.
    #[cfg_attr(not(feature = "alloc"), expect(clippy::result_large_err, reason = "there is no heap to box it on"))]
    pub fn outcome(&self, counts: &[Count]) -> Result<Report, RunError> {
        #[cfg(any(feature = "cluster", feature = "persist"))]
        let counts =
            if self.offsets.is_empty() { counts } else { &self.whole_counts(counts).collect::<alloc::vec::Vec<_>>() };
        let report = Report::new(counts, self.course);
        let Some(fault) = &self.fault else { return Ok(report) };
        let is_failure = |count: &&Count| matches!(count.kind, CountKind::Handled | CountKind::Unhandled);
        // A keyed join can have both kinds.
        let failures = counts.iter().filter(is_failure).filter(|count| count.node == fault.node);
        let failures = failures.max_by_key(|count| count.kind == CountKind::Unhandled);
        Err(RunError::new(fault.clone(), failures.map_or(0, |failures| failures.count), report))
    }
}

#[cfg(any(feature = "cluster", feature = "persist"))]
impl Progress {
    pub(crate) fn whole_counts(&self, own: &[Count]) -> impl Iterator<Item = Count> {
        let offsets = self.offsets.iter().chain(core::iter::repeat(&0));
        own.iter().zip(offsets).map(|(own, offset)| Count { count: own.count.wrapping_add(*offset), ..*own })
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    pub(crate) fn set_fault(&mut self, fault: Fault) {
        self.fault = Some(fault);
    }

    /// Notes that the disk or the cluster has failed.
    pub(crate) fn break_off(&mut self, trouble: &str) {
        self.source_stopped(Fault {
            node: "",
            kind: FaultKind::BrokenOff,
            cause: Cause::from_text(format_args!("{trouble}")),
        });
    }
}

/// It takes no pointer into the flow, which would keep the caller's loop from holding the flow's parts in registers.
#[cold]
#[inline(never)]
fn first_failure(node: &'static str, cause: impl FnOnce() -> Cause) -> Fault {
    Fault { node, kind: FaultKind::Unhandled, cause: cause() }
}
