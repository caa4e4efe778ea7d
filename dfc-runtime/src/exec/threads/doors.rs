//! How the threads of a run wait at the doors.

use core::time::Duration;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::halt::Position;
use super::run::Run;
use crate::Stop;
use crate::exec::doors::Doorway;

/// How often an idle door looks for a stop or a panic.
const LOOK_AROUND: Duration = Duration::from_millis(20);
/// The most events that one thread fires before it sees that they have turned slow, and how long it lets that many gather.
const MOST_GATHERED: usize = 512;
const GATHER_TIME: Duration = Duration::from_micros(20);

impl<T> Doorway<T> {
    /// One turn of the feeder that has the doors. `fire` gets an event, or `None` to fire the feeder's sources and say
    /// whether any is left. The result is the periods that were run, or `None` if there can be no more.
    pub fn feed(&self, run: &Run, periods: u64, mut fire: impl FnMut(Option<T>) -> bool) -> Option<u64> {
        let _serving = run.doors.serve();
        let mut has_sources = fire(None);
        run.leave_if_panicked();
        self.overflow().into_iter().for_each(|fault| run.halt(Position::entering(0), fault));
        let is_behind = run.doors_are_overfull.load(Relaxed);
        let most = usize::try_from(periods).ok().filter(|_| !is_behind).unwrap_or(usize::MAX);
        let patience = (!has_sources).then(|| run.pace.door_patience(LOOK_AROUND));
        let events = self.next(most, patience, run.stop(), has_sources || run.live_feeders.load(Relaxed) > 1);
        let events = events.or(has_sources.then(VecDeque::new))?;
        let mut done = u64::from(has_sources).max(events.len() as u64).min(periods);
        for event in events {
            if run.drops(Position::entering(0)) {
                break;
            }
            fire(Some(event));
        }
        // If nodes have filled the queue again, their next push says so.
        is_behind.then(|| run.doors_are_overfull.store(false, Relaxed));
        let bell = self.bell();
        while has_sources && done < periods && !bell.has_rung() && !run.due.holds_up() {
            has_sources = fire(None);
            done += 1;
        }
        Some(done)
    }

    /// Up to `most` events for one thread that serves a flow with no source. `None` says that there will be no more.
    #[must_use]
    pub fn gather(&self, stop: &Stop, most: u64) -> Option<VecDeque<T>> {
        let most = usize::try_from(most).unwrap_or(usize::MAX).min(MOST_GATHERED);
        // Taking events one by one from a busy sender would cost both threads more than the events do.
        let until = self.is_trickling(most).then(|| Instant::now() + GATHER_TIME);
        while until.is_some_and(|until| Instant::now() < until) {
            std::thread::yield_now();
        }
        self.next(most, Some(LOOK_AROUND), stop, false)
    }

    /// The events that come soon, once the sources have ended. `None` says that there will be no more.
    #[must_use]
    pub fn wait(&self, stop: &Stop) -> Option<VecDeque<T>> {
        self.next(usize::MAX, Some(LOOK_AROUND), stop, false)
    }
}
