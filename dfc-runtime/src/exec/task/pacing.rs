//! How an async firing keeps to its `rate` and its `timeout`.

use core::fmt;
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use core::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::ops::throttle::Throttle;

/// The error of an async node that took longer than its `timeout`.
///
/// The node's future has been dropped. This error converts into `dfc_runtime::Error`, `String` and `std::io::Error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedOut {
    /// The timeout that was exceeded.
    pub after: Duration,
}

/// The turns that a rate gives out, and what else a node's firings share about time.
pub struct Ticks {
    interval: Mutex<Option<Interval>>,
    /// How many attempts wait for one.
    queued: AtomicUsize,
    /// The nanoseconds in which no firing could go on. They do not count towards a time-out.
    excused: AtomicU64,
}

struct Queued<'t>(&'t AtomicUsize);

impl Ticks {
    pub const fn new() -> Self {
        Self { interval: Mutex::const_new(None), queued: AtomicUsize::new(0), excused: AtomicU64::new(0) }
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Throttle {
    #[inline]
    pub(super) fn has_rate(&self) -> bool {
        !self.period.is_zero()
    }

    #[inline]
    pub(super) fn is_held_back(&self) -> bool {
        self.ticks.queued.load(Relaxed) > 0
    }

    /// Waits until the rate lets an attempt begin. The future is small, since each firing has room for one.
    #[inline]
    pub async fn turn(&self) {
        if self.has_rate() {
            std::boxed::Box::pin(self.next_tick()).await;
        }
    }

    async fn next_tick(&self) {
        self.ticks.queued.fetch_add(1, Relaxed);
        let _queued = Queued(&self.ticks.queued);
        let mut interval = self.ticks.interval.lock().await;
        let interval = interval.get_or_insert_with(|| tokio::time::interval(self.period));
        interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
        interval.tick().await;
    }

    pub(super) fn excuse(&self, absence: Duration) {
        self.ticks.excused.fetch_add(u64::try_from(absence.as_nanos()).unwrap_or(u64::MAX), Relaxed);
    }

    /// What `attempt` gives, unless that takes too long.
    ///
    /// # Errors
    ///
    /// Its own, or [`TimedOut`].
    #[inline]
    pub async fn in_time<T, E: From<TimedOut>>(&self, attempt: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let (mut attempt, mut left) = (core::pin::pin!(attempt), self.timeout);
        let (start, excused_before) = (Instant::now(), self.ticks.excused.load(Relaxed));
        loop {
            if let Ok(outcome) = tokio::time::timeout(left, &mut attempt).await {
                return outcome;
            }
            let excused = Duration::from_nanos(self.ticks.excused.load(Relaxed).wrapping_sub(excused_before));
            left = self.timeout.saturating_sub(start.elapsed().saturating_sub(excused));
            if left.is_zero() {
                return Err(TimedOut { after: self.timeout }.into());
            }
        }
    }
}

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "timed out after {:?}", self.after)
    }
}

impl core::error::Error for TimedOut {}

impl From<TimedOut> for std::string::String {
    fn from(error: TimedOut) -> Self {
        std::format!("{error}")
    }
}

impl From<TimedOut> for std::io::Error {
    fn from(error: TimedOut) -> Self {
        Self::new(std::io::ErrorKind::TimedOut, error)
    }
}
