//! How events get through the doors of an async flow.

use core::convert::Infallible;
use core::task::{Context, Poll};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::Closed;
use crate::core::fault::Fault;
use crate::core::poison::unpoisoned;
use crate::exec::own_pushes::{DoorsId, Overflow, size_of_event};

/// How many events wait at the doors before a push does.
const MOST_EVENTS: usize = 64;

/// The senders' side.
pub struct TaskGate<T> {
    events: Sender<T>,
    own: Arc<Mutex<OwnEvents<T>>>,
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
    /// The two kinds of event take turns.
    is_own_turn: bool,
}

/// What the flow's own nodes have pushed. They do that while the flow is polled, so nothing has to wake it.
struct OwnEvents<T> {
    /// Each with its size in bytes, and the sum of those.
    events: VecDeque<(T, usize)>,
    bytes: u64,
    is_closed: bool,
    overflow: Overflow,
}

impl<T> OwnEvents<T> {
    fn push(&mut self, door: &'static str, bytes: usize, event: T) -> Result<(), Closed> {
        if self.is_closed || !self.overflow.admits(door, self.events.len(), self.bytes) {
            return Err(Closed);
        }
        self.events.push_back((event, bytes));
        self.bytes += bytes as u64;
        Ok(())
    }
}

impl<T> Channels<T> {
    fn own(&self) -> std::sync::MutexGuard<'_, OwnEvents<T>> {
        unpoisoned(self.first.own.lock())
    }

    fn next_own(&self) -> Option<T> {
        let mut own = self.own();
        let (event, bytes) = own.events.pop_front()?;
        own.bytes -= bytes as u64;
        Some(event)
    }

    fn next_other(&mut self, cx: &mut Context<'_>) -> Option<T> {
        // Busy firings may have used up tokio's budget. The flow's own slice ends a long run of events.
        let receive = tokio::task::unconstrained(core::future::poll_fn(|cx| self.events.poll_recv(cx)));
        let Poll::Ready(event) = core::pin::pin!(receive).poll(cx) else { return None };
        self.is_drained = event.is_none();
        event
    }
}

/// A handle can outlive the run, and must not keep its events.
impl<T> Drop for Channels<T> {
    fn drop(&mut self) {
        self.own().is_closed = true;
        let left = core::mem::take(&mut self.own().events);
        drop(left);
    }
}

impl<T> TaskGate<T> {
    /// A gate that does not keep the doors open.
    #[must_use]
    pub fn weak(&self) -> Self {
        Self { events: self.events.clone(), own: self.own.clone(), keeps_open: None }
    }

    /// Sends an event for `door` that owns `heap_bytes`, once there is room for it.
    ///
    /// # Errors
    ///
    /// If the doors have closed.
    pub async fn push(&self, door: &'static str, heap_bytes: usize, event: T) -> Result<(), Closed> {
        if DoorsId::of(&self.own).is_served() {
            return unpoisoned(self.own.lock()).push(door, size_of_event::<T>(heap_bytes), event);
        }
        self.events.send(event).await.map_err(|_| Closed)
    }
}

impl<T> Clone for TaskGate<T> {
    fn clone(&self) -> Self {
        Self { keeps_open: self.keeps_open.clone(), ..self.weak() }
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
            let own = OwnEvents { events: VecDeque::new(), bytes: 0, is_closed: false, overflow: Overflow::default() };
            Channels {
                first: TaskGate { events: sender, own: Arc::new(own.into()), keeps_open: Some(keeps_open) },
                events,
                handles,
                is_drained: false,
                is_own_turn: false,
            }
        });
        channels.first.clone()
    }

    /// What a node serves while it is polled, if the doors may have to wait for it.
    #[must_use]
    pub fn id(&self) -> DoorsId {
        self.0.as_ref().map_or(DoorsId::NONE, |channels| DoorsId::of(&channels.first.own))
    }

    /// The fault that ends the run, if nodes have pushed too many events.
    #[must_use]
    pub fn overflow(&self) -> Option<Fault> {
        self.0.as_ref()?.own().overflow.fault()
    }

    /// Whether nodes have pushed more events than any other task could. The sources then wait.
    #[must_use]
    pub fn is_overfull(&self) -> bool {
        self.0.as_ref().is_some_and(|channels| channels.own().events.len() > MOST_EVENTS)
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

    /// Takes no more events after a `Stop`, and none from other tasks once the sources have ended and no handle keeps the doors open.
    pub fn close_if_over(&mut self, cx: &mut Context<'_>, is_stopped: bool, has_sources: bool) {
        self.0.iter().filter(|_| is_stopped).for_each(|channels| channels.own().is_closed = true);
        let Some(Channels { events, handles, .. }) = &mut self.0 else { return };
        if !events.is_closed() && (is_stopped || !has_sources && handles.poll_recv(cx).is_ready()) {
            events.close();
        }
    }

    /// The next event, if there is one now.
    pub fn next(&mut self, cx: &mut Context<'_>) -> Option<T> {
        let channels = self.0.as_mut()?;
        channels.is_own_turn ^= true;
        let own = channels.is_own_turn.then(|| channels.next_own()).flatten();
        own.or_else(|| channels.next_other(cx)).or_else(|| channels.next_own())
    }

    /// Whether an event can still come.
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_some_and(|channels| !channels.is_drained || !channels.own().events.is_empty())
    }
}
