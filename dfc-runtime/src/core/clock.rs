use core::fmt;
use core::time::Duration;
#[cfg(feature = "std")]
use std::{
    sync::{Arc, LazyLock},
    time::{Instant, SystemTime},
};

use super::word::Word;

/// The source of time for a flow's timers, batches, and windows that have no `at` clause.
///
/// A clock never goes backwards. A flow uses the system clock unless you call `Flow::set_clock`. Without the `std`
/// feature, a flow starts with a manual clock.
///
/// ```
/// use std::time::Duration;
///
/// let clock = dfc_runtime::Clock::manual();
/// let in_flow = clock.clone(); // Pass this clone to `Flow::set_clock`.
///
/// clock.advance(Duration::from_secs(90));
/// assert_eq!(in_flow.since_epoch(), Duration::from_secs(90));
/// ```
#[cfg_attr(feature = "std", derive(Clone))]
pub struct Clock {
    /// The time of a manual clock, in nanoseconds.
    #[cfg(feature = "std")]
    manual: Option<Arc<Word>>,
    #[cfg(not(feature = "std"))]
    manual: Option<Word>,
    /// In an async flow: one moment by tokio's clock, which a test can pause, and the time at that moment.
    #[cfg(feature = "tokio")]
    task: Option<(tokio::time::Instant, u64)>,
}

/// The system's time of day is read once. From then on only the time that has passed counts.
#[cfg(feature = "std")]
static SYSTEM: LazyLock<(Instant, u64)> =
    LazyLock::new(|| (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanoseconds)));

/// No clock gets this far, so that `u64::MAX` can mean "never".
const LATEST: u64 = u64::MAX - 1;

impl Clock {
    /// Returns the system clock. All flows that use it agree on the time.
    #[cfg(feature = "std")]
    #[must_use]
    pub const fn system() -> Self {
        Self {
            manual: None,
            #[cfg(feature = "tokio")]
            task: None,
        }
    }

    /// The clock that a new flow has.
    #[cfg(feature = "std")]
    pub(crate) const fn first() -> Self {
        Self::system()
    }

    #[cfg(not(feature = "std"))]
    pub(crate) const fn first() -> Self {
        Self { manual: Some(Word::new(0)) }
    }

    /// Creates a clock that starts at the Unix epoch and moves only when you advance it.
    ///
    /// Clones of the clock share the same time.
    #[must_use]
    #[cfg_attr(not(feature = "std"), expect(clippy::useless_conversion, reason = "with `std` it is shared"))]
    pub fn manual() -> Self {
        Self {
            manual: Some(Word::new(0).into()),
            #[cfg(feature = "tokio")]
            task: None,
        }
    }

    /// Advances a manual clock by the given duration.
    ///
    /// The flow sees the new time at its next step, push or period.
    ///
    /// # Panics
    ///
    /// Panics if this is the system clock.
    #[track_caller]
    pub fn advance(&self, by: Duration) {
        self.hand().update(|now| now.saturating_add(nanoseconds(by)).min(LATEST));
    }

    /// Advances a manual clock to the given time since the Unix epoch.
    ///
    /// Does nothing if the clock is already past that time.
    ///
    /// # Panics
    ///
    /// Panics if this is the system clock.
    #[track_caller]
    pub fn advance_to(&self, since_epoch: Duration) {
        self.hand().update(|now| now.max(nanoseconds(since_epoch)).min(LATEST));
    }

    /// Returns the clock's current time, measured from the Unix epoch.
    #[must_use]
    pub fn since_epoch(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds())
    }

    #[track_caller]
    fn hand(&self) -> &Word {
        self.manual.as_ref().expect("only a clock from `Clock::manual` can be advanced")
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn follow_tokio(&mut self) {
        self.task = (!self.is_manual()).then(|| (tokio::time::Instant::now(), self.nanoseconds()));
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.manual.is_some()
    }

    #[inline]
    pub(crate) fn nanoseconds(&self) -> u64 {
        #[cfg(feature = "tokio")]
        if let Some((moment, time)) = self.task {
            return time.saturating_add(nanoseconds(moment.elapsed()));
        }
        #[cfg(feature = "std")]
        if self.manual.is_none() {
            return SYSTEM.1.saturating_add(nanoseconds(SYSTEM.0.elapsed()));
        }
        self.hand().get()
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clock").field("since_epoch", &self.since_epoch()).field("is_manual", &self.is_manual()).finish()
    }
}

#[inline]
pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
