//! Times each firing, less what a splay's successors take inside it.

use super::Firing;
use core::cell::Cell;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::time::Duration;
use std::time::Instant;

use super::{Instruments, lock};

/// A trace with more takes too long to open.
const MOST_FIRINGS: usize = 1_000_000;

static THREADS: AtomicU32 = AtomicU32::new(1);

std::thread_local! {
    /// How long the innermost firing of this thread has been paused.
    static PAUSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static THREAD: u32 = THREADS.fetch_add(1, Relaxed);
}

pub struct Timer<'i> {
    instruments: &'i Instruments,
    node: usize,
    /// A helper's time is its node's, but it is not another firing.
    firings: u64,
    outer_pause: Duration,
    started: Instant,
}

pub struct Pause(Instant);

/// An async firing from its first poll until it ends or is dropped.
#[cfg(feature = "tokio")]
struct Awaited<'i> {
    instruments: &'i Instruments,
    node: usize,
    started: Instant,
    worked: Duration,
}

#[cfg(feature = "tokio")]
impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        let (length, counts) = (self.started.elapsed(), &self.instruments.0.nodes[self.node]);
        counts.firings.fetch_add(1, Relaxed);
        counts.waiting.fetch_add(crate::core::clock::nanoseconds(length.saturating_sub(self.worked)), Relaxed);
        self.instruments.record(self.node, None, self.started, length);
    }
}

impl Instruments {
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn time(&self, node: usize, firings: u64) -> Timer<'_> {
        Timer { instruments: self, node, firings, outer_pause: PAUSED.take(), started: Instant::now() }
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn pause(&self) -> Pause {
        Pause(Instant::now())
    }

    /// Times each poll of an async `firing` as work, and the rest as waiting.
    #[doc(hidden)]
    #[cfg(feature = "tokio")]
    pub async fn watch<T>(&self, node: usize, firing: impl Future<Output = T>) -> T {
        let mut firing = core::pin::pin!(firing);
        let mut whole = Awaited { instruments: self, node, started: Instant::now(), worked: Duration::ZERO };
        core::future::poll_fn(|cx| {
            let timer = self.time(node, 0);
            let poll = firing.as_mut().poll(cx);
            whole.worked += timer.started.elapsed();
            poll
        })
        .await
    }

    fn record(&self, node: usize, thread: Option<u32>, started: Instant, length: Duration) {
        if self.0.is_tracing.load(Relaxed) {
            let mut trace = lock(&self.0.trace);
            if trace.firings.len() < MOST_FIRINGS {
                trace.firings.push(Firing { node, thread, start: started - self.0.started, length });
            } else {
                trace.left_out += 1;
            }
        }
    }
}

impl Timer<'_> {
    /// Ends the call, which has given `result`.
    #[inline]
    pub fn during<T>(self, result: T) -> T {
        drop(self);
        result
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let (length, shared) = (self.started.elapsed(), &self.instruments.0);
        let (own, counts) = (length.saturating_sub(PAUSED.replace(self.outer_pause)), &shared.nodes[self.node]);
        counts.firings.fetch_add(self.firings, Relaxed);
        counts.nanoseconds.fetch_add(own.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
        self.instruments.record(self.node, Some(THREAD.with(|thread| *thread)), self.started, length);
    }
}

impl Drop for Pause {
    #[inline]
    fn drop(&mut self) {
        PAUSED.set(PAUSED.get() + self.0.elapsed());
    }
}
