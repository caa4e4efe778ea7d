//! When the flow gives its task up to others, and when it has to be polled again.

use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;
use std::boxed::Box;

use tokio::time::{Instant, Sleep};

use crate::StopFlag;
use crate::core::alarm::Alarm;
use crate::core::cut_off::GRACE;
use crate::core::due::{Due, Leg};
use crate::core::progress::Progress;
use crate::ops::retry::STOP_POLL;

/// For about this long the flow runs its nodes before other tasks get a turn.
const SLICE: Duration = Duration::from_micros(500);
/// The most turns between two looks at the clock.
const LONGEST_STRIDE: u32 = 64;
/// A source that has nothing is asked again at once this often, then each millisecond, and in the end at the longest interval.
const EAGER_POLLS: u32 = 16;
const LONGEST_SOURCE_POLL: Duration = Duration::from_millis(8);
/// How long an async source that has just fired waits for a checkpoint.
const OWN_PAUSE: Duration = Duration::from_millis(100);

/// The state of the loop that takes a flow through one phase of its run.
#[expect(clippy::struct_excessive_bools, reason = "they are independent of one another")]
pub struct TaskTurns<'s> {
    stop: StopFlag<'s>,
    due: Due,
    leg: Leg,
    /// Whether this round lets what is under way finish, for a checkpoint. The first never does, so that each leg gets on.
    is_pausing: bool,
    has_had_round: bool,
    /// When it last began a pause that the job was no longer waiting for.
    insisted_at: Option<Instant>,
    stopped_at: Option<Instant>,
    has_halted: bool,
    /// When the flow last returned to the reader of its exit, if it has not been polled since.
    left_at: Option<Instant>,
    /// The slice goes by the real time, even if tokio's clock is paused.
    slice_start: std::time::Instant,
    stride: u32,
    until_look: u32,
    is_spent: bool,
    /// How many nodes are owed a turn.
    owed: usize,
    /// How long the flow may sleep after this round.
    patience: Duration,
    /// How often in a row a source has had nothing, and whether one has in this round.
    empty_polls: u32,
    has_idle_source: bool,
    sleep: Option<Pin<Box<Sleep>>>,
}

impl<'s> TaskTurns<'s> {
    /// For a phase that starts now.
    #[must_use]
    pub fn new(stop: StopFlag<'s>) -> Self {
        Self {
            stop,
            due: Due::default(),
            leg: Leg::First,
            is_pausing: false,
            has_had_round: false,
            insisted_at: None,
            stopped_at: None,
            has_halted: false,
            left_at: None,
            slice_start: std::time::Instant::now(),
            stride: 1,
            until_look: 1,
            is_spent: false,
            owed: 0,
            patience: Duration::MAX,
            empty_polls: 0,
            has_idle_source: false,
            sleep: None,
        }
    }

    /// Makes it one `leg` of a phase, which ends early when a checkpoint is `due`.
    #[must_use]
    pub fn until(self, due: Due, leg: Leg) -> Self {
        Self { due, leg, ..self }
    }

    /// Whether no event starts, and the events that a checkpoint saves stay where they wait.
    #[inline]
    #[must_use]
    pub fn is_pausing(&self) -> bool {
        self.is_pausing
    }

    /// Whether the events at the doors wait too. After a `Stop` they could not wait for the next run.
    #[inline]
    #[must_use]
    pub fn holds_doors(&self) -> bool {
        self.is_pausing && !self.stop.is_set()
    }

    /// Begins a pause if a checkpoint is due and it has not tried that lately. Says whether it has.
    pub(super) fn insist_on_pause(&mut self) -> bool {
        let insists = self.due.is_due() && self.insisted_at.is_none_or(|at| at.elapsed() > 10 * OWN_PAUSE);
        if insists {
            (self.insisted_at, self.is_pausing) = (Some(Instant::now()), true);
        }
        insists
    }

    pub(super) fn is_job(&self) -> bool {
        self.due.exists()
    }

    /// Notes that tokio has polled the flow.
    #[inline]
    pub fn resume(&mut self) {
        (self.slice_start, self.is_spent, self.left_at) = (std::time::Instant::now(), false, None);
    }

    /// Notes that the flow returns to the reader of its exit, and stands still until that asks for more.
    #[inline]
    pub fn leave(&mut self) {
        self.left_at = Some(Instant::now());
    }

    pub(super) fn absence(&self) -> Option<Duration> {
        self.left_at.map(|it| it.elapsed())
    }

    /// Says whether another round of turns may begin. If not, [`Self::pause`] has to follow.
    #[inline]
    pub fn begin_round(&mut self) -> bool {
        (self.patience, self.has_idle_source) = (Duration::MAX, false);
        self.is_spent |= !tokio::task::coop::has_budget_remaining();
        if self.due.exists() && !self.is_spent {
            let insists = self.insisted_at.is_some_and(|at| at.elapsed() < OWN_PAUSE);
            let is_due = core::mem::replace(&mut self.has_had_round, true) && (self.due.holds_up() || insists);
            self.is_pausing = is_due || self.leg == Leg::Aside || self.stop.is_set();
        }
        !self.is_spent
    }

    /// Says whether a node may poll its firings now. All nodes share the budget that tokio gives the task, so those that found
    /// it used up come first the next time. Otherwise busy connections could keep new ones from being accepted.
    #[inline]
    pub(super) fn may_poll(&mut self, is_owed: &mut bool) -> bool {
        let has_budget = tokio::task::coop::has_budget_remaining();
        if !*is_owed && has_budget && self.owed > 0 {
            return false;
        }
        self.owed = self.owed + usize::from(!has_budget) - usize::from(*is_owed);
        *is_owed = !has_budget;
        has_budget
    }

    /// Notes a turn, and says whether the slice has time for another.
    #[inline]
    pub fn spend(&mut self) -> bool {
        self.until_look -= 1;
        if self.until_look == 0 {
            self.look_at_clock();
        }
        !self.is_spent
    }

    #[cold]
    fn look_at_clock(&mut self) {
        let elapsed = self.slice_start.elapsed();
        self.is_spent = elapsed >= SLICE;
        self.stride = if elapsed >= 2 * SLICE { 1 } else { LONGEST_STRIDE.min(self.stride + 1) };
        self.until_look = self.stride;
    }

    /// Whether sources, doors and timers may start events.
    #[inline]
    #[must_use]
    pub fn admits(&self) -> bool {
        !self.has_halted && !self.is_pausing && !self.stop.is_set()
    }

    /// Whether the run is to end at once.
    #[inline]
    #[must_use]
    pub fn is_aborted(&self) -> bool {
        self.stop.is_set() && self.stop.is_aborted()
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.stop.is_set()
    }

    /// Whether the grace after the `Stop` is over.
    pub(super) fn is_overdue(&mut self) -> bool {
        self.stopped_at.get_or_insert_with(Instant::now).elapsed() >= GRACE
    }

    pub(super) fn note_cut(&self) {
        self.stop.note_cut(false);
    }

    /// Says whether the last turn has ended the run. The events that were ahead of it still go on.
    #[inline]
    pub fn take_halt(&mut self, progress: &mut Progress) -> bool {
        let is_halted = progress.is_halted();
        if is_halted {
            progress.set_halted(false);
            self.has_halted = true;
        }
        is_halted
    }

    /// Ends the leg, and says whether it has made way for a checkpoint, after which its phase goes on.
    pub fn conclude(self, progress: &mut Progress) -> bool {
        progress.set_halted(self.has_halted);
        self.holds_doors() && !self.has_halted && self.leg != Leg::Aside
    }

    /// Notes whether a plain source that had room has given an event.
    #[inline]
    pub fn note_source(&mut self, has_given: bool) -> bool {
        if has_given {
            self.empty_polls = 0;
        }
        self.has_idle_source |= !has_given;
        has_given
    }

    /// Makes the flow wake when `alarm` is due.
    #[inline]
    pub fn watch(&mut self, alarm: &Alarm) {
        self.patience = alarm.patience(self.patience);
    }

    /// Gives the task up until there may be more to do.
    pub fn pause(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.stop.exists() || self.due.exists() {
            self.patience = self.patience.min(STOP_POLL);
        }
        if self.has_idle_source {
            self.empty_polls = self.empty_polls.saturating_add(1);
            let wait = Duration::from_millis(self.empty_polls.div_ceil(EAGER_POLLS).saturating_sub(1).into());
            self.patience = self.patience.min(wait.min(LONGEST_SOURCE_POLL));
        }
        if self.is_spent || self.patience.is_zero() || self.is_due(cx) {
            // This wakes the task only after the runtime has looked at its timers, its sockets and its other tasks.
            _ = core::pin::pin!(tokio::task::yield_now()).poll(cx);
        }
        Poll::Pending
    }

    /// Sets the timer, unless it is set for an earlier time, and says whether that has come.
    fn is_due(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(deadline) = Instant::now().checked_add(self.patience) else { return false };
        let sleep = self.sleep.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline)));
        if sleep.is_elapsed() || deadline < sleep.deadline() {
            sleep.as_mut().reset(deadline);
        }
        sleep.as_mut().poll(cx).is_ready()
    }
}
