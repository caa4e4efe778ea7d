//! The next deadline of a flow, by its clock.
//!
//! A flow has one alarm. When that is due, the executor sends an event to every timer and table that goes by the clock.
//! Each of those does what is due, and sets the alarm again for its own next deadline.

use core::time::Duration;
#[cfg(feature = "std")]
use std::sync::{Condvar, Mutex};

use super::clock::Clock;
#[cfg(feature = "std")]
use super::poison::lock;
use super::word::Word;

const UNSET: u64 = u64::MAX;
/// How often a thread that waits looks at a manual clock, which tells nobody when it is advanced.
#[cfg(feature = "std")]
const MANUAL_POLL: Duration = Duration::from_millis(1);
/// The events of a block go on for about this many nanoseconds between two looks at the clock, and are at most this many.
const STRIDE_TIME: u64 = 50_000;
const LONGEST_STRIDE: u64 = 256;

/// A flow's clock, and its next deadline. All times are nanoseconds since the epoch.
pub struct Alarm {
    clock: Clock,
    /// It is due at once in a new flow, so that the timers set it.
    due: Word,
    started: Word,
    /// The time of the checkpoint that the run goes on from. The flow's time stands still until the clock has passed it.
    #[cfg(feature = "persist")]
    pub(crate) earliest: u64,
    /// The last stride in the low 16 bits, and above them the low bits of the time at which it began.
    stride: Word,
    /// Whether a thread sleeps on `bell`.
    #[cfg(feature = "std")]
    has_sleeper: Mutex<bool>,
    #[cfg(feature = "std")]
    bell: Condvar,
}

impl Alarm {
    /// That of a new flow.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            clock: Clock::first(),
            due: Word::new(0),
            // Without `std`, the first clock is manual.
            started: Word::new(if cfg!(feature = "std") { UNSET } else { 0 }),
            #[cfg(feature = "persist")]
            earliest: 0,
            stride: Word::new(1),
            #[cfg(feature = "std")]
            has_sleeper: Mutex::new(false),
            #[cfg(feature = "std")]
            bell: Condvar::new(),
        }
    }

    /// The flow's clock.
    #[must_use]
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Replaces the clock.
    ///
    /// # Panics
    ///
    /// If the flow has read its clock.
    #[track_caller]
    pub fn set_clock(&mut self, clock: Clock) {
        assert!(self.due.get() == 0, "`set_clock` was called after the flow had started");
        self.started = Word::new(if clock.is_manual() { clock.nanoseconds() } else { UNSET });
        self.clock = clock;
    }

    /// Makes the system's clock go at the pace of tokio's.
    #[cfg(feature = "tokio")]
    pub fn follow_tokio(&mut self) {
        self.clock.follow_tokio();
    }

    /// The time.
    #[inline]
    #[must_use]
    pub fn now(&self) -> u64 {
        #[cfg(feature = "persist")]
        return self.clock.nanoseconds().max(self.earliest);
        #[cfg(not(feature = "persist"))]
        self.clock.nanoseconds()
    }

    /// When the flow was given its manual clock, or else when this was first asked.
    pub(crate) fn started(&self) -> u64 {
        if self.started.get() == UNSET {
            self.started.update(|started| started.min(self.now()));
        }
        self.started.get()
    }

    /// Makes it due at `deadline`, unless it is due before that.
    pub(crate) fn set(&self, deadline: u64) {
        if deadline < self.due.get() {
            self.due.update(|due| due.min(deadline));
            #[cfg(feature = "std")]
            if *lock(&self.has_sleeper) {
                self.bell.notify_one();
            }
        }
    }

    /// Says whether it is due, and if so unsets it.
    #[inline]
    #[must_use]
    pub fn take_due(&self) -> bool {
        let due = self.due.get();
        let is_due = due != UNSET && due <= self.now();
        if is_due {
            self.due.update(|_| UNSET);
        }
        is_due
    }

    /// How long it is until it is due, if it is set.
    #[must_use]
    pub fn time_left(&self) -> Option<Duration> {
        let due = Some(self.due.get()).filter(|&due| due != UNSET)?;
        Some(Duration::from_nanos(due.saturating_sub(self.now())))
    }

    /// How many events of a block may go on before the next look at the clock.
    #[must_use]
    pub fn stride(&self) -> u64 {
        if self.clock.is_manual() {
            return 1;
        }
        let (now, last) = (self.now() << 16, self.stride.get());
        let was_quick = now.wrapping_sub(last & !0xffff) >> 16 < STRIDE_TIME;
        let stride = if was_quick { LONGEST_STRIDE.min(2 * (last & 0xffff)) } else { (last & 0xffff).div_ceil(4) };
        self.stride.update(|_| now | stride);
        stride
    }

    /// How long a thread may wait in real time, up to `most`, before it has to look at the alarm.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn patience(&self, most: Duration) -> Duration {
        match self.time_left() {
            // Even with no deadline, since whoever advances the clock may be waiting for a `step` to return.
            left if self.clock.is_manual() && left != Some(Duration::ZERO) => most.min(MANUAL_POLL),
            left => left.map_or(most, |left| left.min(most)),
        }
    }

    /// Sleeps until it is due or has been set earlier, but no longer than `most`.
    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is no way to sleep"))]
    pub fn sleep(&self, most: Duration) {
        #[cfg(feature = "std")]
        {
            let mut has_sleeper = lock(&self.has_sleeper);
            *has_sleeper = true;
            *super::poison::unpoisoned(self.bell.wait_timeout(has_sleeper, self.patience(most))).0 = false;
        }
    }
}

/// The function of the entry that the alarm fires. Only its successors do anything.
#[inline]
pub fn ring(_: &Alarm) {}
