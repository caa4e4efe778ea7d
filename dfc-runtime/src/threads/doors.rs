//! How events get through a door from other threads while a run is on.

use core::fmt;
use core::time::Duration;
use std::sync::{Arc, Mutex, Weak};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::run::Run;
use super::sync::unpoisoned;
use crate::Stop;

/// How many events wait in the doors before a push does.
const WAITING: usize = 1024;
/// How often an idle door looks for a stop or a panic.
const LOOK_AROUND: Duration = Duration::from_millis(20);

/// The error of pushing through a door after the run has ended or has seen a `Stop`. The event was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// The senders' side. The doors close when the last clone is dropped.
pub struct Gate<T>(Arc<Mutex<Option<Sender<T>>>>);

/// The flow's side.
pub struct Doorway<T>(Option<Open<T>>);

struct Open<T> {
    gate: Weak<Mutex<Option<Sender<T>>>>,
    events: Receiver<T>,
}

impl<T> Gate<T> {
    /// Sends an event, once there is room for it.
    ///
    /// # Errors
    ///
    /// If the doors have closed.
    pub fn push(&self, event: T) -> Result<(), Closed> {
        let sender = unpoisoned(self.0.lock()).clone();
        sender.ok_or(Closed)?.send(event).map_err(|_| Closed)
    }
}

impl<T> Clone for Gate<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Doorway<T> {
    /// Doors that nobody has a handle to.
    #[must_use]
    pub const fn new() -> Self {
        Self(None)
    }

    /// A handle. If all earlier ones have been dropped, what they sent is kept.
    pub fn gate(&mut self) -> Gate<T> {
        Gate(self.0.as_ref().and_then(|open| open.gate.upgrade()).unwrap_or_else(|| {
            let (sender, events) = crossbeam_channel::bounded(WAITING);
            self.0.iter().flat_map(|old| old.events.try_iter()).for_each(|event| drop(sender.send(event)));
            let gate = Arc::new(Mutex::new(Some(sender)));
            self.0 = Some(Open { gate: Arc::downgrade(&gate), events });
            gate
        }))
    }

    /// Whether there has been a handle.
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// One turn of the feeder that has the doors. `fire` gets an event, or `None` to fire the feeder's sources and say
    /// whether any is left. The result says whether there can be more.
    pub fn feed(&self, run: &Run, periods: u64, mut fire: impl FnMut(Option<T>) -> bool) -> bool {
        for turn in 0..periods {
            let has_sources = fire(None);
            match self.next(run, !has_sources && turn == 0) {
                Ok(Some(event)) => _ = fire(Some(event)),
                _ if has_sources => {}
                nothing => return nothing.is_ok(),
            }
        }
        true
    }

    /// The next event, if there is one now or, with `waits`, soon. The error says that there will be no more.
    fn next(&self, run: &Run, waits: bool) -> Result<Option<T>, Closed> {
        let open = self.0.as_ref().ok_or(Closed)?;
        run.leave_if_panicked();
        if run.stop.as_ref().is_some_and(Stop::is_stopped) {
            open.refuse_more();
        }
        match open.events.recv_timeout(if waits { LOOK_AROUND } else { Duration::ZERO }) {
            Ok(event) => Ok(Some(event)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Closed),
        }
    }

    /// Takes no more events, and drops those that a panic has left.
    pub fn discard(&mut self) {
        self.close().for_each(drop);
    }

    /// Takes no more events, and gives those that were sent before. A push that is under way counts as sent.
    pub fn close(&mut self) -> impl Iterator<Item = T> + use<T> {
        self.0.take().into_iter().flat_map(|open| {
            open.refuse_more();
            open.events
        })
    }
}

impl<T> Open<T> {
    fn refuse_more(&self) {
        self.gate.upgrade().into_iter().for_each(|gate| *unpoisoned(gate.lock()) = None);
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the flow takes no more events")
    }
}

impl core::error::Error for Closed {}
