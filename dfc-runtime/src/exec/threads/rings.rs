//! Lets a feeder send plain items with no lock, though its source may block at any time.
//!
//! The items go into a ring, which the feeder empties into the batch now and then. If it is late, an idle worker does that, and
//! shuts the ring, so that the next item takes the lock and wakes a worker again.

use core::time::Duration;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rtrb::{Consumer, Producer, RingBuffer};

use super::batch::Batch;
use super::exclusive::Exclusive;

/// How long events wait for their batch to fill before an idle worker takes them.
pub(super) const LINGER: Duration = Duration::from_micros(500);

/// A ring that has been shut is still looked at, less and less often, for an item that went in at that very moment.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// A ring stays in the first-level cache. A lock costs little beside a larger item.
const RING_BYTES: usize = 1 << 14;
const LARGEST_ITEM: usize = 256;

/// The feeder's end. It is written for each item, so it has cache lines of its own.
#[repr(align(128))]
pub(super) struct RingEntry<T> {
    pub producer: Exclusive<Producer<T>>,
    is_shut: AtomicBool,
}

/// The other end, which is on the board.
pub(super) struct RingExit<T> {
    consumer: Consumer<T>,
    /// When the feeder was last given room, unless its turn has ended.
    opened: Option<Instant>,
}

pub(super) fn ring<T>() -> (RingEntry<T>, RingExit<T>) {
    let (producer, consumer) =
        RingBuffer::new(if size_of::<T>() > LARGEST_ITEM { 0 } else { RING_BYTES / size_of::<T>().max(1) });
    (
        RingEntry { producer: Exclusive::new(producer), is_shut: AtomicBool::new(false) },
        RingExit { consumer, opened: None },
    )
}

impl<T> RingEntry<T> {
    #[inline]
    pub fn is_shut(&self) -> bool {
        self.is_shut.load(Ordering::Relaxed)
    }
}

impl<T> RingExit<T> {
    /// Says how many items fit. It must be empty.
    pub fn open(&mut self, entry: &RingEntry<T>) -> usize {
        entry.is_shut.store(false, Ordering::Relaxed);
        self.opened = Some(Instant::now());
        self.consumer.buffer().capacity()
    }

    pub fn close(&mut self) {
        self.opened = None;
    }

    pub fn is_empty(&self) -> bool {
        self.consumer.is_empty()
    }

    /// Moves its items to `batch`, or with none drops them.
    pub fn empty_into(&mut self, batch: Option<&mut Batch<T>>) {
        let Ok(items) = self.consumer.read_chunk(self.consumer.slots()) else { return };
        match batch {
            Some(batch) => batch.extend(items.into_iter()),
            None => items.commit_all(),
        }
    }

    /// Shuts it if the feeder is late. Says whether it has, and when to look again, if the ring is in use.
    pub fn look(&self, entry: &RingEntry<T>) -> Option<(bool, Duration)> {
        let age = self.opened?.elapsed();
        let Some(early) = LINGER.checked_sub(age) else {
            entry.is_shut.store(true, Ordering::SeqCst);
            return Some((true, age.min(LONGEST_BETWEEN_LOOKS)));
        };
        Some((false, early))
    }
}
