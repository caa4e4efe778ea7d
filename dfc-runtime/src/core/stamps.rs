//! What a node can ask about its window besides the elements: a field of the first event, that of every event, and its index.
#![expect(clippy::missing_panics_doc, reason = "a panic here is a fault of the compiler")]

use heapless::Deque;

use super::queue::{OVERFLOW, UNDERFLOW};
use crate::VArray;

/// Keeps a field of each event while the event's elements are queued.
pub trait Rides<T> {
    /// Notes that an event with this value has added `elements` to the stream.
    fn push(&mut self, value: T, elements: usize);
}

/// A plain field beside a stream.
pub struct Stamps<T, const CAPACITY: usize> {
    /// Each event's value, with how many of that event's elements are still queued.
    pub(crate) events: Deque<(T, usize), CAPACITY>,
    /// How many of the next elements lie between two windows.
    pub(crate) skipped: usize,
}

impl<T, const CAPACITY: usize> Rides<T> for Stamps<T, CAPACITY> {
    #[inline]
    fn push(&mut self, value: T, elements: usize) {
        let skipped = elements.min(self.skipped);
        self.skipped -= skipped;
        assert!(elements == skipped || self.events.push_back((value, elements - skipped)).is_ok(), "{OVERFLOW}");
    }
}

impl<T, const CAPACITY: usize> Stamps<T, CAPACITY> {
    /// No stamps.
    #[must_use]
    pub const fn new() -> Self {
        Self { events: Deque::new(), skipped: 0 }
    }

    /// The value for a window that is the only one to start in its event, and moves past `step` elements.
    #[inline]
    pub fn take(&mut self, step: usize) -> T {
        let (value, elements) = self.events.pop_front().expect(UNDERFLOW);
        self.skip(step - elements);
        value
    }

    /// A clone of the value for the next window, and moves past `step` elements.
    #[inline]
    pub fn share(&mut self, step: usize) -> T
    where
        T: Clone,
    {
        let value = self.events.front().expect(UNDERFLOW).0.clone();
        self.skip(step);
        value
    }

    /// Goes with [`Queue::abandon`](super::queue::Queue::abandon) of the stream.
    pub fn clear(&mut self) {
        *self = Self::new();
    }

    #[inline]
    fn skip(&mut self, mut count: usize) {
        while let Some((_, elements)) = self.events.front_mut().filter(|_| count > 0) {
            let skipped = count.min(*elements);
            (*elements, count) = (*elements - skipped, count - skipped);
            if *elements == 0 {
                self.events.pop_front();
            }
        }
        self.skipped = count;
    }
}

/// A `gather` field beside a stream.
pub struct Tags<T, const CAPACITY: usize> {
    /// Each event's value, with the place of that event's first element in the stream.
    pub(crate) events: Deque<(T, u64), CAPACITY>,
    /// The places of the next element to arrive, and of the next window.
    pub(crate) end: u64,
    pub(crate) start: u64,
}

impl<T, const CAPACITY: usize> Rides<T> for Tags<T, CAPACITY> {
    #[inline]
    fn push(&mut self, value: T, elements: usize) {
        assert!(elements == 0 || self.events.push_back((value, self.end)).is_ok(), "{OVERFLOW}");
        self.delay(elements);
    }
}

impl<T, const CAPACITY: usize> Tags<T, CAPACITY> {
    /// No tags.
    #[must_use]
    pub const fn new() -> Self {
        Self { events: Deque::new(), end: 0, start: 0 }
    }

    /// Notes `elements` that no event has supplied.
    #[inline]
    pub fn delay(&mut self, elements: usize) {
        self.end += elements as u64;
    }

    /// The values of all events that start before the first `consumed` elements of the next window end. It moves on by `step`.
    #[inline]
    pub fn gather(&mut self, consumed: usize, step: usize) -> impl Iterator<Item = T> {
        let end = self.start + consumed as u64;
        self.start += step as u64;
        core::iter::from_fn(move || self.events.pop_front_if(|(_, place)| *place < end).map(|(value, _)| value))
    }

    /// As [`Stamps::clear`].
    pub fn clear(&mut self) {
        *self = Self::new();
    }
}

/// The tags of one window, of which there are at most `N`.
#[inline]
pub fn bounded<T, const N: usize>(tags: impl Iterator<Item = T>) -> VArray<T, N> {
    let mut all = VArray::new();
    tags.for_each(|tag| assert!(all.push(tag).is_ok(), "{OVERFLOW}"));
    all
}

/// Counts the windows of a node.
pub struct WindowIndex(pub(crate) u64);

impl WindowIndex {
    /// The count before the first window.
    #[must_use]
    pub const fn new() -> Self {
        Self(0)
    }

    /// The index of the next window.
    #[inline]
    pub fn take(&mut self) -> u64 {
        self.0 += 1;
        self.0 - 1
    }
}

/// Hands a block's values of one field to their [`Stamps`] or [`Tags`], no sooner than the windows need them, since those
/// have room for few.
pub struct Rider<'b, T: Copy, R: Rides<T>> {
    kept: &'b mut R,
    values: core::slice::Iter<'b, T>,
    per_event: usize,
    /// How many more elements the next window needs than `kept` knows of.
    lacking: isize,
}

impl<'b, T: Copy, R: Rides<T>> Rider<'b, T, R> {
    /// Each of `values` came with `per_event` elements. The first window needs `lacking` of those.
    pub fn new(kept: &'b mut R, values: &'b [T], per_event: usize, lacking: isize) -> Self {
        Self { kept, values: values.iter(), per_event, lacking }
    }

    /// Prepares for a window, after which the stream moves on by `step`.
    #[inline]
    pub fn window(&mut self, step: usize) -> &mut R {
        while self.lacking > 0 {
            self.kept.push(*self.values.next().expect(UNDERFLOW), self.per_event);
            self.lacking -= self.per_event.cast_signed();
        }
        self.lacking += step.cast_signed();
        self.kept
    }

    /// Hands over the values that later windows will need.
    pub fn finish(self) {
        self.values.for_each(|&value| self.kept.push(value, self.per_event));
    }
}
