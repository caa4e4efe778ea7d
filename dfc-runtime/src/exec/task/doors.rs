//! How events get through the doors of an async flow.

use core::convert::Infallible;
use core::task::{Context, Poll};

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Semaphore;
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver, UnboundedSender};

use crate::Closed;
use crate::core::fault::Fault;
use crate::exec::own_pushes::{DoorsId, Overflow};

/// How many events wait at the doors before a push does.
const MOST_EVENTS: usize = 64;

/// The senders' side.
pub struct TaskGate<T> {
    events: UnboundedSender<(T, Admission)>,
    room: Arc<Room>,
    /// Nothing is ever sent on it. The flow sees that channel close when the last handle that is not weak is dropped.
    keeps_open: Option<Sender<Infallible>>,
}

/// The flow's side. It has nothing until the first handle is made.
pub struct TaskDoorway<T>(Option<Channels<T>>);

struct Channels<T> {
    /// The handle that all others are cloned from. It is weak once the run has started.
    first: TaskGate<T>,
    events: UnboundedReceiver<(T, Admission)>,
    handles: Receiver<Infallible>,
    is_drained: bool,
}

struct Room {
    places: Semaphore,
    /// How many events that nodes have pushed are waiting, and their bytes.
    own_events: AtomicUsize,
    own_bytes: AtomicUsize,
    overflow: Overflow,
}

/// What an event takes of the [`Room`].
enum Admission {
    Place,
    Own { bytes: usize },
}

/// A sender that waits for room must not outlive the flow.
impl<T> Drop for Channels<T> {
    fn drop(&mut self) {
        self.first.room.places.close();
    }
}

impl<T> TaskGate<T> {
    /// A gate that does not keep the doors open.
    #[must_use]
    pub fn weak(&self) -> Self {
        Self { events: self.events.clone(), room: self.room.clone(), keeps_open: None }
    }

    /// Sends an event for `door` that owns `heap_bytes`, once there is room for it.
    ///
    /// # Errors
    ///
    /// If the doors have closed.
    pub async fn push(&self, door: &'static str, heap_bytes: usize, event: T) -> Result<(), Closed> {
        let Room { places, own_events, own_bytes, overflow } = &*self.room;
        let admission = if DoorsId::served() == DoorsId::of(&self.room) {
            let bytes = heap_bytes.saturating_add(size_of::<T>());
            let has_room = overflow.admits(door, own_events.fetch_add(1, Relaxed), own_bytes.fetch_add(bytes, Relaxed));
            has_room.then_some(Admission::Own { bytes }).ok_or(Closed)?
        } else {
            places.acquire().await.map_err(|_| Closed)?.forget();
            Admission::Place
        };
        self.events.send((event, admission)).map_err(|_| Closed)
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
            let ((sender, events), (keeps_open, handles)) = (mpsc::unbounded_channel(), mpsc::channel(1));
            let (own_events, own_bytes, overflow) = Default::default();
            let room = Arc::new(Room { places: Semaphore::new(MOST_EVENTS), own_events, own_bytes, overflow });
            Channels {
                first: TaskGate { events: sender, room, keeps_open: Some(keeps_open) },
                events,
                handles,
                is_drained: false,
            }
        });
        channels.first.clone()
    }

    /// What a node serves while it is polled, if the doors may have to wait for it.
    #[must_use]
    pub fn id(&self) -> DoorsId {
        self.0.as_ref().map_or(DoorsId::NONE, |channels| DoorsId::of(&channels.first.room))
    }

    /// The fault that ends the run, if nodes have pushed too many events.
    #[must_use]
    pub fn overflow(&self) -> Option<Fault> {
        self.0.as_ref()?.first.room.overflow.fault()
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
        let Some(Channels { first, events, handles, .. }) = &mut self.0 else { return };
        if !events.is_closed() && (is_stopped || !has_sources && handles.poll_recv(cx).is_ready()) {
            events.close();
            first.room.places.close();
        }
    }

    /// The next event, if there is one now.
    pub fn next(&mut self, cx: &mut Context<'_>) -> Option<T> {
        let channels = self.0.as_mut()?;
        // Busy firings may have used up tokio's budget. The flow's own slice ends a long run of events.
        let receive = tokio::task::unconstrained(core::future::poll_fn(|cx| channels.events.poll_recv(cx)));
        let Poll::Ready(event) = core::pin::pin!(receive).poll(cx) else { return None };
        channels.is_drained = event.is_none();
        let ((event, admission), room) = (event?, &channels.first.room);
        match admission {
            Admission::Place => room.places.add_permits(1),
            Admission::Own { bytes } => {
                _ = (room.own_events.fetch_sub(1, Relaxed), room.own_bytes.fetch_sub(bytes, Relaxed))
            }
        }
        Some(event)
    }

    /// Whether an event can still come.
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_some_and(|channels| !channels.is_drained)
    }
}
