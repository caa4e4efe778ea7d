//! How events get through the doors of an async flow.

use core::convert::Infallible;
use core::task::{Context, Poll};

use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::Closed;

/// How many events wait at the doors before a push does.
const MOST_EVENTS: usize = 64;

/// The senders' side.
pub struct TaskGate<T> {
    events: Sender<T>,
    /// Nothing is ever sent on it. The flow sees that channel close when the last handle that is not weak is dropped.
    keeps_open: Option<Sender<Infallible>>,
}

/// The flow's side. It has nothing until the first handle is made.
pub struct TaskDoorway<T>(Option<Channels<T>>);

struct Channels<T> {
    /// The handle that all others are cloned from. It is weak once the run has started.
    first: TaskGate<T>,
    events: Receiver<T>,
    handles: Receiver<Infallible>,
    is_drained: bool,
}

impl<T> TaskGate<T> {
    /// A gate that does not keep the doors open.
    #[must_use]
    pub fn weak(&self) -> Self {
        Self { events: self.events.clone(), keeps_open: None }
    }

    /// Sends an event, once there is room for it.
    ///
    /// # Errors
    ///
    /// If the doors have closed.
    pub async fn push(&self, event: T) -> Result<(), Closed> {
        self.events.send(event).await.map_err(|_| Closed)
    }
}

impl<T> Clone for TaskGate<T> {
    fn clone(&self) -> Self {
        Self { events: self.events.clone(), keeps_open: self.keeps_open.clone() }
    }
}

impl<T> TaskDoorway<T> {
    /// Doors that nobody has a handle to.
    #[must_use]
    pub const fn new() -> Self {
        Self(None)
    }

    /// A handle.
    pub fn gate(&mut self) -> TaskGate<T> {
        let channels = self.0.get_or_insert_with(|| {
            let ((sender, events), (keeps_open, handles)) = (mpsc::channel(MOST_EVENTS), mpsc::channel(1));
            Channels {
                first: TaskGate { events: sender, keeps_open: Some(keeps_open) },
                events,
                handles,
                is_drained: false,
            }
        });
        channels.first.clone()
    }

    /// Takes the doors for a run. They close when the result is dropped.
    #[must_use]
    pub fn open(&mut self) -> Self {
        let mut open = Self(self.0.take());
        open.0.iter_mut().for_each(|channels| channels.first.keeps_open = None);
        open
    }

    /// Takes no more events, and drops those that are waiting.
    pub fn discard(&mut self) {
        self.0 = None;
    }

    /// Takes no more events after a `Stop`, or once the sources have ended and no handle keeps the doors open.
    pub fn close_if_over(&mut self, cx: &mut Context<'_>, is_stopped: bool, has_sources: bool) {
        let Some(Channels { events, handles, .. }) = &mut self.0 else { return };
        if !events.is_closed() && (is_stopped || !has_sources && handles.poll_recv(cx).is_ready()) {
            events.close();
        }
    }

    /// The next event, if there is one now.
    pub fn next(&mut self, cx: &mut Context<'_>) -> Option<T> {
        let channels = self.0.as_mut()?;
        // Busy firings may have used up tokio's budget. The flow's own slice ends a long run of events.
        let receive = tokio::task::unconstrained(core::future::poll_fn(|cx| channels.events.poll_recv(cx)));
        let Poll::Ready(event) = core::pin::pin!(receive).poll(cx) else { return None };
        channels.is_drained = event.is_none();
        event
    }

    /// Whether an event can still come.
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_some_and(|channels| !channels.is_drained)
    }
}
