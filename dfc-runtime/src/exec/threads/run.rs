//! One call of `run_threads`: stretches on the workers and stretches on the calling thread, whichever is faster.

use core::mem;
use std::boxed::Box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::vec::Vec;

use super::Threads;
use super::blame::{cancel, catch};
use super::feeders::Feeders;
use super::halt::{Halt, Position};
use super::pace::Pace;
use super::shape::{DoorUse, Shape};
use super::sync::{self, thread::Scope, unpoisoned};
use crate::core::announcer::{Announcer, RUN_GOES_ON};
use crate::core::cause::Cause;
use crate::core::due::Due;
use crate::core::fault::{Fault, FaultKind};
use crate::core::progress::Progress;
use crate::exec::doors::OverfullFlag;
use crate::exec::own_pushes::Served;
use crate::ops::aggregate::internal::deferring;
use crate::{Report, RunError, Stop};

/// What becomes of a run that has failed while some thread is still in a node.
const WAITS_FOR_NODES: &str = "the run ends once every node has returned; `Stop::on_stop` can wake a source that waits";

/// What `run_threads` needs of a generated flow.
pub trait Threaded {
    /// Fires what fires at the start.
    fn begin(&mut self);

    /// Runs at most `count` periods on this thread, and says whether there are more.
    fn run_periods(&mut self, count: u64) -> bool;

    /// Lets the entries of aggregates wait for a block to fill, or adds those that do.
    fn set_deferring(&mut self, _is_on: bool) {}

    /// Runs on the workers until `run` says to stop, and says whether there is more.
    fn run_stages(&mut self, run: &Run) -> bool;

    /// Starts the next phase of a flow that persists, if there is one.
    fn next_phase(&mut self) -> bool {
        false
    }

    /// What says when the flow's job wants a checkpoint.
    fn due(&self) -> Due {
        Due::default()
    }
    /// Takes a checkpoint if one is due. No entries of aggregates wait afterwards.
    fn take_checkpoint(&mut self) {}
    /// Whether a handle has sent an event through a door.
    fn was_pushed_to(&self) -> bool {
        false
    }
    /// Whether events wait at the doors. Nodes can push some after the doors' feeder has ended.
    fn has_pushed_events(&self) -> bool {
        false
    }
    /// As `Doorway::overfull_flag`.
    fn overfull_flag(&self) -> OverfullFlag {
        Arc::default()
    }
    /// Waits a little for events from the handles, and fires them. It gives their number and when it began to fire, or
    /// `None` at the end.
    fn fire_pushed(&mut self, _: &Stop, _most: u64) -> Option<(u64, Instant)> {
        None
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
    /// The flow's, or else one of its own, since a fault uses it to end the other threads' work.
    stop: Stop,
    pub(super) doors: Served,
    pub(super) doors_are_overfull: OverfullFlag,
    has_panicked: AtomicBool,
    halt: Halt,
    /// The faults that do not end the run, and panics. Each comes with the ticket of its batch.
    faults: Mutex<Vec<(u64, Fault)>>,
    /// The flow's, while the workers run.
    announcer: Mutex<Announcer>,
    /// How many threads are helping with large batches.
    pub(super) helpers: AtomicUsize,
    /// How many feeders have not ended in this stretch on the workers.
    pub(super) live_feeders: AtomicUsize,
    /// Whether a feeder has nothing left but the alarm, and so no longer counts among those.
    pub(super) is_attending: AtomicBool,
    pub(super) due: Due,
    /// The feeders, while the workers pause for a checkpoint.
    pub(super) feeders: Mutex<Option<Feeders>>,
    /// Whether the workers pause for a checkpoint. They then go on with the same feeders.
    pub(super) is_paused: AtomicBool,
}

/// Runs `flow` to its end.
///
/// # Errors
///
/// As `Flow::run`, or if a node panics.
pub fn run_threads<F: Threaded>(
    flow: &mut F,
    shape: Shape,
    stop: Option<Stop>,
    threads: Threads,
) -> Result<Report, RunError> {
    let mut run = Run { due: flow.due(), doors_are_overfull: flow.overfull_flag(), ..Run::new(shape, stop, threads) };
    let outcome = catch(|| {
        flow.begin();
        let mut goes_on = true;
        while goes_on && !flow.progress().is_finished() {
            goes_on = run.pace.is_alone() || run.on_workers(flow);
            if run.is_paused.load(Ordering::Relaxed) {
                flow.take_checkpoint();
            } else if goes_on && !flow.progress().is_finished() {
                goes_on = run.on_this_thread(flow);
            }
            goes_on = goes_on || !flow.progress().is_finished() && (flow.has_pushed_events() || flow.next_phase());
        }
        if flow.progress().is_halted() {
            run.trigger_stop();
        }
        flow.end()
    });
    outcome.unwrap_or_else(|panic| {
        panic.into_iter().for_each(|panic| flow.progress().fail(panic));
        run.trigger_stop();
        flow.end()
    })
}

impl Run {
    pub(super) fn new(shape: Shape, stop: Option<Stop>, threads: Threads) -> Self {
        let (has_panicked, faults, announcer, helpers, live_feeders, is_attending, due, feeders, is_paused) =
            Default::default();
        let (pace, halt) = (Pace::new(shape, threads, stop.is_some()), Halt::new());
        Self {
            threads,
            shape,
            pace,
            stop: stop.unwrap_or_default(),
            doors: Served::by_this_thread(),
            doors_are_overfull: Arc::default(),
            has_panicked,
            halt,
            faults,
            announcer,
            helpers,
            live_feeders,
            is_attending,
            due,
            feeders,
            is_paused,
        }
    }

    /// What the workers watch.
    #[must_use]
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// One stretch on the calling thread. It says whether there is more input.
    fn on_this_thread<F: Threaded>(&mut self, flow: &mut F) -> bool {
        let Self { pace, due, stop, shape: Shape { doors, .. }, .. } = self;
        let has_sources = *doors != DoorUse::Only;
        let run_periods = |flow: &mut F, count| {
            if due.is_due() {
                flow.take_checkpoint();
                flow.set_deferring(has_sources);
            }
            if flow.progress().is_finished() || *doors == DoorUse::BesideSources && flow.was_pushed_to() {
                return None;
            }
            let began = Instant::now();
            if has_sources { flow.run_periods(count).then_some((count, began)) } else { flow.fire_pushed(stop, count) }
        };
        let mut alone = |flow: &mut F| pace.run_alone(|count| run_periods(flow, count));
        (if has_sources { deferring(flow, F::set_deferring, alone) } else { alone(flow) }) || pace.wait_for_doors()
    }

    /// One stretch on the workers. It says whether there is more input.
    fn on_workers(&self, flow: &mut impl Threaded) -> bool {
        let swap_announcer = |progress: &mut Progress| {
            mem::swap(progress.announcer(), &mut *unpoisoned(self.announcer.lock()));
        };
        swap_announcer(flow.progress());
        let goes_on = flow.run_stages(self);
        swap_announcer(flow.progress());
        let mut faults = mem::take(&mut *unpoisoned(self.faults.lock()));
        faults.sort_by_key(|&(ticket, _)| ticket);
        faults
            .into_iter()
            .map(|(_, fault)| fault)
            .chain(self.halt.fault())
            .for_each(|fault| flow.progress().fail(fault));
        // Not every fault that halts the workers finishes the flow: the failure of a source in pieces does not.
        goes_on && self.halt.fault().is_none()
    }

    /// Starts a thread whose stack fits the flow's fields.
    pub(super) fn spawn<'s>(&self, scope: &'s Scope<'s, '_>, work: impl FnOnce() + Send + 's) {
        self.spawn_boxed(scope, Box::new(work));
    }

    /// It is not generic, so that rustc compiles the start of a thread once.
    fn spawn_boxed<'s>(&self, scope: &'s Scope<'s, '_>, work: Box<dyn FnOnce() + Send + 's>) {
        let doors = self.doors.clone();
        sync::spawn(scope, self.threads.stack_bytes(self.shape.field_bytes), move || {
            let _serving = doors.serve();
            work();
        });
    }

    /// Of each kind of fault, only the earliest is kept.
    pub(super) fn note(&self, ticket: u64, fault: Fault) {
        let mut faults = unpoisoned(self.faults.lock());
        match faults.iter_mut().find(|(_, known)| known.kind == fault.kind) {
            Some(known) if ticket < known.0 => *known = (ticket, fault),
            Some(_) => {}
            None => faults.push((ticket, fault)),
        }
    }

    /// Ends the run if a merge of the aggregate `node` has been left out, since any number of events went with it. It gives
    /// the `count` of those merges back.
    pub fn note_overflows(&self, node: &'static str, count: u64) -> u64 {
        if count > 0 {
            self.halt(Position::entering(0), Fault::fatal(node, crate::cause!(crate::Overflow)));
        }
        count
    }

    pub(super) fn announce(&self, fault: &Fault, outlook: &str) {
        unpoisoned(self.announcer.lock()).announce(fault, outlook);
    }

    pub(super) fn has_announced(&self, node: &str) -> bool {
        unpoisoned(self.announcer.lock()).earlier(node, FaultKind::Unhandled).is_some()
    }

    /// The fault for the first failure with no handler that a worker has seen of `node`.
    pub(super) fn first_failure(&self, node: &'static str, cause: Cause) -> Fault {
        let fault = Fault::unhandled(node, false, cause);
        self.announce(&fault, RUN_GOES_ON);
        fault
    }

    /// Ends the run at `position`. The work before that goes on.
    pub(super) fn halt(&self, position: Position, fault: Fault) {
        self.halt.note(position, fault);
        self.trigger_stop();
    }

    /// The same, because the node with this number has failed too often in a row over several batches.
    pub(super) fn halt_for_streak(&self, position: Position, node: usize) {
        let node = self.shape.unhandled[node];
        let first = unpoisoned(self.announcer.lock()).earlier(node, FaultKind::Unhandled).map(|it| it.cause.clone());
        self.halt(position, Fault::unhandled(node, true, first.unwrap_or_default()));
    }

    /// Says whether a fault has ended the run. If it `was_halted` a while ago too, the user hears of it now.
    pub(super) fn announce_halt(&self, was_halted: bool) -> bool {
        self.halt.fault().inspect(|fault| _ = was_halted.then(|| self.announce(fault, WAITS_FOR_NODES))).is_some()
    }

    /// Whether the work at `position` must not begin, because of an earlier fault or an abort.
    #[inline]
    pub(super) fn drops(&self, position: Position) -> bool {
        self.halt.precedes(position) || self.stop.is_aborted()
    }

    /// Runs `work`, and ends the run if it panics.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch(work).map_err(|panic| panic.map(|panic| self.end_with(&panic))).ok()
    }

    fn end_with(&self, panic: &Fault) {
        self.has_panicked.store(true, Ordering::Relaxed);
        self.note(0, panic.clone());
        drop(catch(|| self.announce(panic, WAITS_FOR_NODES)));
        self.trigger_stop();
    }

    /// Its callbacks are the only way to wake a source that is blocked. One that panics must not hide the fault.
    fn trigger_stop(&self) {
        drop(catch(|| self.stop.stop()));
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
