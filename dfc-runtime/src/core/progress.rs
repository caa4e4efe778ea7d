#![expect(clippy::inline_always, reason = "a call would take a pointer into the flow; see `Progress::update`")]

use core::mem;

#[cfg(feature = "alloc")]
use crate::core::announcer::Listener;
use crate::core::announcer::{Announcer, OTHERS_GO_ON, RUN_GOES_ON};
use crate::core::cause::Cause;
use crate::core::fault::{Fault, FaultKind};
use crate::core::report::Course;
use crate::core::streak::{Streak, Verdict};
use crate::{Count, CountKind, Report, RunError, Stop};

/// How far a run has come, and the failure that it will end with.
pub struct Progress {
    started: bool,
    phase: Phase,
    faults: Option<Boxed<Faults>>,
    /// The flow's nodes and choices. It is `None` at first, so that a new flow can be all zeros, and take no room in a program's file.
    names: Option<&'static str>,
    is_stopped: bool,
    is_resumed: bool,
    /// What earlier runs and other processes add to each of the flow's own counts.
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) offsets: alloc::vec::Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The flow is between events, and takes more.
    Open,
    /// Nodes are firing. A method of the flow finds it in this phase only after a panic.
    Firing,
    /// A fault has ended the run, and nothing more fires.
    Halted,
    Finished,
}

#[derive(Default)]
struct Faults {
    gravest: Option<Fault>,
    announcer: Announcer,
}

/// One word moves in and out of a cold call with so little code that the loop around it is still optimised well.
#[cfg(feature = "alloc")]
type Boxed<T> = alloc::boxed::Box<T>;
#[cfg(not(feature = "alloc"))]
use super::in_place::InPlace as Boxed;

impl Progress {
    /// A run that has not started.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            started: false,
            phase: Phase::Open,
            faults: None,
            names: None,
            is_stopped: false,
            is_resumed: false,
            #[cfg(any(feature = "cluster", feature = "persist"))]
            offsets: alloc::vec::Vec::new(),
        }
    }

    /// Tells it the `names` of the flow's nodes and choices, with commas between them.
    pub fn of(&mut self, names: &'static str) -> &mut Self {
        self.names = Some(names);
        self
    }

    /// Whether `initial` nodes fire now: true only once.
    #[inline]
    pub fn start(&mut self) -> bool {
        !mem::replace(&mut self.started, true)
    }

    /// Says whether nodes may fire. If so, [`Self::leave`] must follow, or the flow counts as broken by a panic.
    #[inline]
    pub fn enter(&mut self) -> bool {
        let is_open = self.phase == Phase::Open;
        if is_open {
            self.phase = Phase::Firing;
        }
        is_open
    }

    /// Notes that the nodes have returned.
    #[inline]
    pub fn leave(&mut self) {
        if self.phase == Phase::Firing {
            self.phase = Phase::Open;
        }
    }

    /// As [`Self::enter`], for an event that is pushed through `door`.
    ///
    /// # Panics
    ///
    /// If the flow has finished or has been broken by a panic, since `final` nodes would never account for the event.
    #[inline]
    #[track_caller]
    pub fn admit(&mut self, door: &str) -> bool {
        self.enter() || {
            self.refuse(door);
            false
        }
    }

    #[cold]
    #[track_caller]
    fn refuse(&mut self, door: &str) {
        assert!(self.phase != Phase::Firing, "an event was pushed through door {door} after a node had panicked");
        assert!(self.phase != Phase::Finished, "an event was pushed through door {door} after the flow had finished");
        if let Faults { gravest: Some(fault), announcer } = self.faults() {
            announcer.announce(fault, "the run has ended, so its doors drop their events");
        }
    }

    /// Says whether `Flow::finish` still has work to do. If so, [`Self::finish`] must follow.
    pub fn begin_to_finish(&mut self) -> bool {
        if self.phase == Phase::Firing {
            self.fail(Fault::without_node(FaultKind::Poisoned));
            self.finish();
        }
        self.enter() || self.is_halted()
    }

    /// Notes what `stop` has done to the input, and says whether `final` nodes fire.
    ///
    /// A `Stop` that has ended the input must not cut the work of those nodes short, so this disarms it.
    pub fn end_input(&mut self, stop: &mut Option<Stop>) -> bool {
        // A fault on threads triggers the `Stop` too.
        match stop.as_ref().filter(|_| !self.is_halted()) {
            Some(stop) if stop.is_aborted() => self.interrupt(),
            Some(stop) if stop.is_stopped() => self.note_stopped(),
            _ => {}
        }
        *stop = stop.as_ref().and_then(Stop::for_final_nodes);
        !self.is_incomplete()
    }

    /// Notes whether `stop` has cut the work of the `final` nodes short.
    pub fn end_final_nodes(&mut self, stop: Option<&Stop>) {
        if stop.is_some_and(Stop::has_cut_final_nodes) {
            self.interrupt();
        }
    }

    /// Ends the flow, and says whether it had not ended until now.
    pub fn finish(&mut self) -> bool {
        mem::replace(&mut self.phase, Phase::Finished) != Phase::Finished
    }

    /// Whether the flow takes no more events: it has finished, or a fault or a panic has ended its run.
    #[inline]
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.phase != Phase::Open
    }

    /// Whether a fault has ended the run, so that nothing more may fire.
    #[inline]
    #[must_use]
    pub fn is_halted(&self) -> bool {
        self.phase == Phase::Halted
    }

    /// Lets the events that were ahead of a fault go on, or ends them. Nodes have to be firing.
    #[cfg(feature = "tokio")]
    pub(crate) fn set_halted(&mut self, is_halted: bool) {
        self.phase = if is_halted { Phase::Halted } else { Phase::Firing };
    }

    /// Whether the run will not get through its input.
    #[must_use]
    pub fn is_incomplete(&self) -> bool {
        self.fault().is_some_and(|fault| fault.kind != FaultKind::Unhandled)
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

    /// Gives failures to `listener`, instead of printing them.
    #[cfg(feature = "alloc")]
    pub fn listen(&mut self, listener: Listener) {
        self.announcer().listener = Some(listener);
    }

    /// Notes a failure with no handler.
    #[inline(always)]
    pub fn unhandled(&mut self, node: &'static str, streak: &mut Streak, cause: impl FnOnce() -> Cause) {
        let (faults, halts);
        (faults, *streak, halts) = with_failure(self.faults.take(), *streak, node, cause);
        self.update(faults, halts);
    }

    /// Notes a fault that makes the run incomplete.
    #[inline(always)]
    pub fn fail(&mut self, fault: Fault) {
        let (halts, faults) = (fault.kind.halts(), self.faults.take());
        self.update(Some(with_fault(faults, fault, None)), halts);
    }

    /// The same for the fault of a source, where other entries may keep the run going for long.
    #[inline(always)]
    pub fn fail_aloud(&mut self, fault: Fault) {
        let faults = self.faults.take();
        self.update(Some(with_fault(faults, fault, Some(OTHERS_GO_ON))), false);
    }

    /// Takes back the faults. They go to a cold function by value, because a pointer into the flow would keep the caller's
    /// loop from holding the flow's parts in registers.
    #[inline(always)]
    fn update(&mut self, faults: Option<Boxed<Faults>>, halts: bool) {
        // There is nothing to drop, and a call to find that out would take a pointer too.

        mem::forget(mem::replace(&mut self.faults, faults));
        if halts && self.phase != Phase::Finished {
            self.phase = Phase::Halted;
        }
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.faults.as_ref()?.gravest.as_ref()
    }

    fn faults(&mut self) -> &mut Faults {
        self.faults.get_or_insert_default()
    }

    #[cfg(feature = "alloc")]
    pub(crate) fn announcer(&mut self) -> &mut Announcer {
        &mut self.faults().announcer
    }

    /// Ends the run, before anything more fires, because this pool has no items.
    #[cold]
    pub fn empty_pool(&mut self, pool: &'static str) {
        if self.phase == Phase::Open {
            self.fail(Fault { node: pool, kind: FaultKind::EmptyPool, cause: Cause::default() });
        }
    }

    /// Notes that a `Stop` has ended the input.
    pub fn note_stopped(&mut self) {
        self.is_stopped = true;
    }

    /// Whether [`Self::note_stopped`] has been called.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Notes that the run goes on from an earlier run's commit.
    pub fn note_resumed(&mut self) {
        self.is_resumed = true;
    }

    /// Notes that a `Stop` has left the run without a result, so that `final` nodes do not fire.
    pub fn interrupt(&mut self) {
        self.note_stopped();
        self.fail(Fault::interrupted());
    }

    /// The result of the run so far.
    ///
    /// # Errors
    ///
    /// If a failure had no handler, or the run is incomplete.
    #[cfg_attr(not(feature = "alloc"), expect(clippy::result_large_err, reason = "there is no heap to box it on"))]
    pub fn outcome(&self, counts: &[Count]) -> Result<Report, RunError> {
        #[cfg(any(feature = "cluster", feature = "persist"))]
        let counts =
            if self.offsets.is_empty() { counts } else { &self.whole_counts(counts).collect::<alloc::vec::Vec<_>>() };
        let course =
            Course { names: self.names.unwrap_or_default(), is_stopped: self.is_stopped, is_resumed: self.is_resumed };
        let Some(fault) = self.fault() else { return Ok(Report::new(counts, course)) };
        let is_stopped = self.is_stopped || fault.kind == FaultKind::Interrupted;
        let report = Report::new(counts, Course { is_stopped, ..course });
        let is_failure = |count: &&Count| matches!(count.kind, CountKind::Handled | CountKind::Unhandled);
        // A keyed join can have both kinds.
        let failures = counts.iter().filter(is_failure).filter(|count| count.node == fault.node);
        let failures =
            failures.max_by_key(|count| (count.kind == CountKind::Unhandled) != (fault.kind == FaultKind::Fatal));
        Err(RunError::new(fault.clone(), failures.map_or(0, |failures| failures.count), report))
    }
}

#[cfg(any(feature = "cluster", feature = "persist"))]
impl Progress {
    pub(crate) fn whole_counts(&self, own: &[Count]) -> impl Iterator<Item = Count> {
        let offsets = self.offsets.iter().chain(core::iter::repeat(&0));
        own.iter().zip(offsets).map(|(own, offset)| Count { count: own.count.wrapping_add(*offset), ..*own })
    }

    pub(crate) fn set_fault(&mut self, fault: Fault) {
        self.faults().gravest = None;
        self.fail(fault);
    }

    /// The flow's own spelling of `name`, which lasts.
    pub(crate) fn known_name(&self, name: &str) -> Option<&'static str> {
        self.names?.split(',').find(|known| *known == name)
    }

    /// Notes that the disk or the cluster has failed.
    pub(crate) fn break_off(&mut self, trouble: &str) {
        self.fail(Fault::broken_off(trouble));
    }
}

/// Adds a failure with no handler, and says whether it ends the run.
#[cold]
#[inline(never)]
fn with_failure(
    faults: Option<Boxed<Faults>>,
    mut streak: Streak,
    node: &'static str,
    cause: impl FnOnce() -> Cause,
) -> (Option<Boxed<Faults>>, Streak, bool) {
    match streak.fail() {
        Verdict::Another => (faults, streak, false),
        Verdict::First => {
            (Some(with_fault(faults, Fault::unhandled(node, false, cause()), Some(RUN_GOES_ON))), streak, false)
        }
        Verdict::TooMany => (Some(with_fault(faults, Fault::unhandled(node, true, cause()), None)), streak, true),
    }
}

/// With an `outlook`, the fault is also announced.
#[cold]
#[inline(never)]
#[cfg_attr(feature = "alloc", expect(clippy::unnecessary_box_returns, reason = "the caller keeps it boxed"))]
fn with_fault(faults: Option<Boxed<Faults>>, fault: Fault, outlook: Option<&str>) -> Boxed<Faults> {
    let mut faults = faults.unwrap_or_default();
    if let Some(outlook) = outlook {
        faults.announcer.announce(&fault, outlook);
    }
    faults.gravest = Some(match faults.gravest.take() {
        Some(earlier) => earlier.followed_by(fault),
        None => fault,
    });
    faults
}
