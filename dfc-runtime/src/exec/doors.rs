//! How events get through a door from other threads while a run is on.

use core::time::Duration;
use core::{fmt, mem};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Instant;

use super::own_pushes::{DoorsId, Overflow, Serving, size_of_event};
use crate::Stop;
use crate::core::fault::Fault;
use crate::core::poison::unpoisoned;

/// How many events, and during a run how many bytes, wait in the doors before a push does.
const MOST_EVENTS: usize = 1024;
const MOST_WAITING_BYTES: usize = 16 << 20;
const LARGEST_EVENT: usize = MOST_WAITING_BYTES / 4;
/// All the events that wait are still fired after a `Stop`. So a run that has one keeps this much work, or these few events.
const STOPPABLE_WAIT: Duration = Duration::from_millis(100);
const FEWEST_EVENTS: usize = 16;

/// The error returned when pushing an event through a door after the run has ended or has seen a `Stop`.
///
/// The flow did not accept the event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// The senders' side. The doors close when the last clone that is not weak is dropped, and the sources have ended.
pub struct Gate<T> {
    shared: Arc<Shared<T>>,
    is_weak: bool,
}

/// The flow's side. It has nothing until the first handle is made.
pub struct Doorway<T>(Option<Arc<Shared<T>>>);

/// Tells the loop of the sources, at the cost of one load, that an event has been pushed.
pub struct Bell<T>(Option<Arc<Shared<T>>>);

/// See [`Doorway::overfull_flag`].
pub type OverfullFlag = Arc<AtomicBool>;

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    has_events: AtomicBool,
    is_overfull: OverfullFlag,
    overflow: Overflow,
    /// The flow waits on the first, and senders on the second.
    pushed: Condvar,
    taken: Condvar,
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent of one another")]
struct Queue<T> {
    /// They are not boxed, since memory that one thread allocates and another frees would cost more than all else here.
    events: VecDeque<T>,
    /// The size of each event in bytes, and the sum of those. In the second sum, no event counts so much that it waits alone.
    sizes: VecDeque<usize>,
    whole_bytes: u64,
    bytes: usize,
    /// How many events may wait during a run. If that has a `Stop`, it follows the pace since the last were taken.
    limit: usize,
    taken_at: Option<Instant>,
    last_taken: usize,
    gates: usize,
    has_weak_gate: bool,
    was_pushed_to: bool,
    /// Whether it takes no more from other threads, and whether it takes no more from the flow's own nodes either.
    is_closed: bool,
    is_sealed: bool,
    /// Before a run on threads nothing may make room, so only the count of events is limited.
    has_begun: bool,
    has_stop: bool,
    /// Whether anyone waits on each condition variable. Waking nobody would still be a system call.
    flow_waits: bool,
    senders_wait: bool,
}

impl<T> Queue<T> {
    fn is_overfull(&self) -> bool {
        self.events.len() > MOST_EVENTS || self.bytes > 2 * MOST_WAITING_BYTES
    }

    fn is_full(&self) -> bool {
        self.events.len() >= self.limit || self.has_begun && self.bytes >= MOST_WAITING_BYTES
    }
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        unpoisoned(self.queue.lock())
    }

    fn take(&self, queue: &mut Queue<T>, most: usize) -> VecDeque<T> {
        let count = most.min(queue.events.len());
        if let Some(taken_at) =
            queue.taken_at.replace(Instant::now()).filter(|_| queue.has_stop && queue.last_taken > 0)
        {
            let fitting = STOPPABLE_WAIT.as_micros() * queue.last_taken as u128 / taken_at.elapsed().as_micros().max(1);
            queue.limit =
                usize::try_from(fitting).unwrap_or(usize::MAX).clamp(FEWEST_EVENTS, MOST_EVENTS.min(2 * queue.limit));
        }
        queue.last_taken = count;
        for size in queue.sizes.drain(..count) {
            (queue.whole_bytes, queue.bytes) = (queue.whole_bytes - size as u64, queue.bytes - size.min(LARGEST_EVENT));
        }
        // An event may be large, and this way none passes through the stack.
        queue.events.rotate_left(count);
        let events = queue.events.split_off(queue.events.len() - count);
        self.has_events.store(!queue.events.is_empty(), Relaxed);
        if mem::take(&mut queue.senders_wait) {
            self.taken.notify_all();
        }
        events
    }
}

impl<T> Gate<T> {
    /// A gate that does not keep the doors open.
    #[must_use]
    pub fn weak(&self) -> Self {
        self.shared.lock().has_weak_gate = true;
        Self { shared: self.shared.clone(), is_weak: true }
    }

    /// Sends an event for `door` that owns `heap_bytes`, once there is room for it.
    ///
    /// # Errors
    ///
    /// If the doors have closed.
    pub fn push(&self, door: &'static str, heap_bytes: usize, event: T) -> Result<(), Closed> {
        let is_own = DoorsId::of(&self.shared).is_served();
        let must_wait = |queue: &mut Queue<T>| {
            let is_full = !is_own && queue.is_full();
            queue.senders_wait |= is_full;
            is_full && !queue.is_closed
        };
        let mut queue = unpoisoned(self.shared.taken.wait_while(self.shared.lock(), must_wait));
        let admits_own =
            || !queue.is_sealed && self.shared.overflow.admits(door, queue.events.len(), queue.whole_bytes);
        let is_admitted = if is_own { admits_own() } else { !queue.is_closed };
        if !is_admitted {
            return Err(Closed);
        }
        let bytes = size_of_event::<T>(heap_bytes);
        queue.events.push_back(event);
        queue.sizes.push_back(bytes);
        (queue.whole_bytes, queue.bytes) = (queue.whole_bytes + bytes as u64, queue.bytes + bytes.min(LARGEST_EVENT));
        queue.was_pushed_to = true;
        self.shared.has_events.store(true, Relaxed);
        queue.is_overfull().then(|| self.shared.is_overfull.store(true, Relaxed));
        if mem::take(&mut queue.flow_waits) {
            self.shared.pushed.notify_one();
        }
        Ok(())
    }
}

impl<T> Clone for Gate<T> {
    fn clone(&self) -> Self {
        self.shared.lock().gates += usize::from(!self.is_weak);
        Self { shared: self.shared.clone(), is_weak: self.is_weak }
    }
}

impl<T> Drop for Gate<T> {
    fn drop(&mut self) {
        let mut queue = self.shared.lock();
        queue.gates -= usize::from(!self.is_weak);
        if queue.gates == 0 {
            self.shared.pushed.notify_one();
        }
    }
}

impl<T> Bell<T> {
    /// Whether an event is waiting.
    #[inline]
    #[must_use]
    pub fn has_rung(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| shared.has_events.load(Relaxed))
    }
}

impl<T> Doorway<T> {
    /// Doors that nobody has a handle to.
    #[must_use]
    pub const fn new() -> Self {
        Self(None)
    }

    /// A handle.
    pub fn gate(&mut self) -> Gate<T> {
        let shared = self.0.get_or_insert_with(|| {
            let queue = Mutex::new(Queue {
                events: VecDeque::new(),
                sizes: VecDeque::new(),
                whole_bytes: 0,
                bytes: 0,
                limit: MOST_EVENTS,
                taken_at: None,
                last_taken: 0,
                gates: 0,
                has_weak_gate: false,
                was_pushed_to: false,
                is_closed: false,
                is_sealed: false,
                has_begun: false,
                has_stop: false,
                flow_waits: false,
                senders_wait: false,
            });
            Arc::new(Shared {
                queue,
                has_events: AtomicBool::new(false),
                is_overfull: Arc::default(),
                overflow: Overflow::default(),
                pushed: Condvar::new(),
                taken: Condvar::new(),
            })
        });
        shared.lock().gates += 1;
        Gate { shared: shared.clone(), is_weak: false }
    }

    /// Whether there has been a handle.
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Whether any handle has sent an event.
    #[must_use]
    pub fn was_pushed_to(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| shared.lock().was_pushed_to)
    }

    /// Notes that a run is about to take the events.
    pub fn begin(&self, has_stop: bool) {
        if let Some(mut queue) = self.0.as_ref().map(|shared| shared.lock()) {
            (queue.has_begun, queue.has_stop) = (true, has_stop);
            queue.limit = if has_stop { FEWEST_EVENTS } else { MOST_EVENTS };
        }
    }

    /// Notes that this thread fires the flow, until the result is dropped.
    #[inline]
    #[must_use]
    pub fn serve(&self) -> Option<Serving> {
        self.0.as_ref().map(|shared| DoorsId::of(shared).serve())
    }

    /// The fault that ends the run, if nodes have pushed too many events.
    #[inline]
    #[must_use]
    pub fn overflow(&self) -> Option<Fault> {
        self.0.as_ref()?.overflow.fault()
    }

    /// Set once nodes have pushed more events than any other thread could, and until those have been fired.
    #[must_use]
    pub fn overfull_flag(&self) -> OverfullFlag {
        self.0.as_ref().map(|shared| shared.is_overfull.clone()).unwrap_or_default()
    }

    /// For a loop that cannot borrow the doorway.
    #[must_use]
    pub fn bell(&self) -> Bell<T> {
        Bell(self.0.clone())
    }

    /// Whether an event is waiting.
    #[inline]
    #[must_use]
    pub fn has_events(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| shared.has_events.load(Relaxed))
    }

    /// The events that are waiting.
    #[must_use]
    pub fn take(&self) -> VecDeque<T> {
        self.0.as_ref().map(|shared| shared.take(&mut shared.lock(), usize::MAX)).unwrap_or_default()
    }

    /// Up to `most` events, if there are any now or within `patience`. `None` says that there will be no more.
    ///
    /// A weak handle is served for as long as the flow `has_sources`.
    #[cfg(feature = "threads")]
    pub(super) fn next(
        &self,
        most: usize,
        patience: Option<Duration>,
        stop: &Stop,
        has_sources: bool,
    ) -> Option<VecDeque<T>> {
        let shared = self.0.as_ref()?;
        let mut queue = shared.lock();
        queue.is_sealed |= stop.is_stopped();
        queue.is_closed |= queue.is_sealed || queue.has_weak_gate && queue.gates == 0 && !has_sources;
        let is_wanted = |queue: &Queue<T>| queue.gates > 0 || queue.has_weak_gate;
        let has_ended = |queue: &Queue<T>| queue.events.is_empty() && (queue.is_closed || !is_wanted(queue));
        if let Some(patience) = patience.filter(|_| queue.events.is_empty() && !has_ended(&queue)) {
            queue.flow_waits = true;
            queue = unpoisoned(shared.pushed.wait_timeout(queue, patience)).0;
            // The pace of the events before a pause says little of those after it.
            if queue.has_stop && queue.events.is_empty() {
                queue.limit = FEWEST_EVENTS;
            }
        }
        let has_ended = has_ended(&queue);
        Some(shared.take(&mut queue, most)).filter(|_| !has_ended)
    }

    /// Whether events have just been taken, and fewer than `most` have come since.
    #[cfg(feature = "threads")]
    pub(super) fn is_trickling(&self, most: usize) -> bool {
        self.0
            .as_ref()
            .map(|shared| shared.lock())
            .is_some_and(|queue| queue.last_taken > 0 && queue.events.len() < most.min(queue.limit))
    }

    /// Takes no more events, and drops those that a fault or an abort has left.
    pub fn discard(&mut self) {
        drop(self.drain(true, None));
    }

    /// Takes no more events from other threads, and gives those that are waiting.
    ///
    /// The flow's own nodes can go on pushing until none is left, unless the run `has_ended` or has seen a `stop`.
    pub fn drain(&mut self, has_ended: bool, stop: Option<&Stop>) -> Option<VecDeque<T>> {
        let shared = self.0.as_ref()?;
        let mut queue = shared.lock();
        queue.is_closed = true;
        queue.is_sealed |= has_ended || stop.is_some_and(Stop::is_stopped) || queue.events.is_empty();
        Some(shared.take(&mut queue, usize::MAX)).filter(|events| !events.is_empty())
    }
}

/// A sender that waits for room must not outlive the flow.
impl<T> Drop for Doorway<T> {
    fn drop(&mut self) {
        self.discard();
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the flow takes no more events")
    }
}

impl core::error::Error for Closed {}
