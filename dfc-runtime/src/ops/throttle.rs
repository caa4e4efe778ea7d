//! The `limit`, `rate` and `timeout` of a node, and how a thread keeps to the first two.

use core::time::Duration;
use std::sync::{Condvar, Mutex};
use std::time::Instant;

use super::retry::STOP_POLL;
use crate::StopFlag;
use crate::core::poison::{lock, unpoisoned};

/// No rate is slower than one firing in this time, so that a clock can add it.
const LONGEST_PERIOD: Duration = Duration::from_secs(36_500 * 86_400);

/// The settings of one node, and what its firings share.
pub struct Throttle {
    pub(crate) limit: Option<usize>,
    /// The time from the start of one attempt to that of the next. With no rate, it is zero.
    pub(crate) period: Duration,
    pub(crate) timeout: Duration,
    running: Mutex<usize>,
    freed: Condvar,
    next_start: Mutex<Option<Instant>>,
    #[cfg(feature = "tokio")]
    pub(crate) ticks: crate::exec::task::Ticks,
}

/// One firing's share of the limit.
pub struct Permit<'t>(&'t Throttle);

impl Throttle {
    /// `period` and `timeout` are in nanoseconds.
    #[must_use]
    pub const fn new(limit: Option<usize>, period: u64, timeout: u64) -> Self {
        Self {
            limit,
            period: Duration::from_nanos(period),
            timeout: Duration::from_nanos(timeout),
            running: Mutex::new(0),
            freed: Condvar::new(),
            next_start: Mutex::new(None),
            #[cfg(feature = "tokio")]
            ticks: crate::exec::task::Ticks::new(),
        }
    }

    /// Sets how many firings can be under way.
    ///
    /// # Panics
    ///
    /// If `limit` is 0.
    #[track_caller]
    pub fn set_limit(&mut self, limit: usize) {
        assert!(limit > 0, "a node's limit is at least 1");
        self.limit = Some(limit);
    }

    /// Sets how many attempts can begin in a second.
    ///
    /// # Panics
    ///
    /// Unless that is above 0.
    #[track_caller]
    pub fn set_rate(&mut self, per_second: f64) {
        assert!(per_second > 0.0, "a node's rate is above 0");
        self.period = Duration::from_secs_f64(per_second.recip().min(LONGEST_PERIOD.as_secs_f64()));
    }

    /// Sets how long an attempt can take.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// Blocks until fewer firings than the limit are under way.
    pub fn enter(&self) -> Permit<'_> {
        let is_full = |running: &mut usize| self.limit.is_some_and(|limit| *running >= limit);
        *unpoisoned(self.freed.wait_while(lock(&self.running), is_full)) += 1;
        Permit(self)
    }

    /// Blocks until the rate lets an attempt begin. An abort ends the wait.
    pub fn wait_for_turn(&self, stop: StopFlag<'_>) {
        let start = {
            let (mut next, now) = (lock(&self.next_start), Instant::now());
            let start = next.map_or(now, |next| next.max(now));
            *next = Some(start + self.period);
            start
        };
        while let Some(left) = start.checked_duration_since(Instant::now()).filter(|_| !stop.is_aborted()) {
            std::thread::sleep(left.min(STOP_POLL));
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.running) -= 1;
        self.0.freed.notify_one();
    }
}
