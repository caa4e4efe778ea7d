//! The queues of `stream` inputs and of joins. Their sizes are proved by the compiler, and none uses the heap.
#![expect(clippy::missing_panics_doc, reason = "a panic here is a fault of the compiler")]

use heapless::{Deque, Vec};

use super::lane::Lane;

pub(super) const OVERFLOW: &str = "dfc sized a queue too small";
pub(super) const UNDERFLOW: &str = "dfc fired a node before its operands were there";

/// What a schedule needs to know of a queue.
pub trait Queue {
    /// How often its node could fire.
    fn firings(&self) -> usize;

    /// How many more elements fit.
    fn room(&self) -> usize;

    /// How many elements it holds or has abandoned.
    fn left(&self) -> u64;

    /// Drops the elements, which its node will never take, and says whether there were any.
    fn abandon(&mut self) -> bool;
}

/// Lends out `SIZE` elements at a time as one slice, and moves on by `STEP`.
pub struct Window<T, const CAPACITY: usize, const SIZE: usize, const STEP: usize> {
    pub(crate) elements: Vec<T, CAPACITY>,
    /// The elements before this have been consumed. They stay until their room is needed. If the step is longer than the
    /// window, some of them may have yet to arrive.
    pub(crate) head: usize,
    pub(crate) abandoned: u64,
}

impl<T, const CAPACITY: usize, const SIZE: usize, const STEP: usize> Window<T, CAPACITY, SIZE, STEP> {
    /// An empty queue.
    #[must_use]
    pub const fn new() -> Self {
        Self { elements: Vec::new(), head: 0, abandoned: 0 }
    }

    /// Adds one element.
    #[inline]
    pub fn push(&mut self, element: T) {
        if let Err(element) = self.elements.push(element) {
            self.compact();
            assert!(self.elements.push(element).is_ok(), "{OVERFLOW}");
        }
    }

    /// Adds copies of `elements`.
    #[inline]
    pub fn copy_from(&mut self, elements: &[T])
    where
        T: Copy,
    {
        if self.elements.extend_from_slice(elements).is_err() {
            self.compact();
            assert!(self.elements.extend_from_slice(elements).is_ok(), "{OVERFLOW}");
        }
    }

    /// The next window.
    #[inline]
    pub fn window(&mut self) -> &[T; SIZE] {
        self.advance(1).first_chunk().expect(UNDERFLOW)
    }

    /// Moves past `firings` windows, and gives all elements from the start of the first.
    #[inline]
    pub(crate) fn advance(&mut self, firings: usize) -> &[T] {
        let head = self.head;
        self.head += firings * STEP;
        self.elements.get(head..).expect(UNDERFLOW)
    }

    #[cold]
    fn compact(&mut self) {
        let consumed = self.head.min(self.elements.len());
        self.elements.drain(..consumed);
        self.head -= consumed;
    }

    #[inline]
    fn len(&self) -> usize {
        if STEP > SIZE { self.elements.len().saturating_sub(self.head) } else { self.elements.len() - self.head }
    }
}

impl<T, const CAPACITY: usize, const SIZE: usize, const STEP: usize> Queue for Window<T, CAPACITY, SIZE, STEP> {
    #[inline]
    fn firings(&self) -> usize {
        (self.len() + STEP).saturating_sub(SIZE) / STEP
    }

    #[inline]
    fn room(&self) -> usize {
        CAPACITY - self.len()
    }

    fn left(&self) -> u64 {
        self.abandoned + self.len() as u64
    }

    fn abandon(&mut self) -> bool {
        let had_any = self.len() > 0;
        (self.abandoned, self.head) = (self.left(), 0);
        self.elements.clear();
        had_any
    }
}

/// The `SIZE` elements from `start` on.
#[inline(always)]
#[expect(clippy::inline_always, reason = "only what is inlined into a vector loop is compiled for its width")]
pub fn window_at<T, const SIZE: usize>(elements: &[T], start: usize) -> &[T; SIZE] {
    elements[start..start + SIZE].first_chunk().expect(UNDERFLOW)
}

/// Views a window as `ROWS` arrays.
#[inline]
pub fn rows<T, const ROWS: usize, const COLUMNS: usize>(elements: &[T]) -> &[[T; COLUMNS]; ROWS] {
    elements.as_chunks().0.first_chunk().expect(UNDERFLOW)
}

/// Gives its elements away, `SIZE` for each firing.
pub struct Fifo<T, const CAPACITY: usize, const SIZE: usize> {
    pub(crate) elements: Deque<T, CAPACITY>,
    pub(crate) abandoned: u64,
}

impl<T, const CAPACITY: usize, const SIZE: usize> Fifo<T, CAPACITY, SIZE> {
    /// An empty queue.
    #[must_use]
    pub const fn new() -> Self {
        Self { elements: Deque::new(), abandoned: 0 }
    }

    /// Adds one element.
    #[inline]
    pub fn push(&mut self, element: T) {
        assert!(self.elements.push_back(element).is_ok(), "{OVERFLOW}");
    }

    /// Adds copies of `elements`.
    #[inline]
    pub fn copy_from(&mut self, elements: &[T])
    where
        T: Copy,
    {
        elements.iter().for_each(|&element| self.push(element));
    }

    /// The oldest element.
    #[inline]
    pub fn pop(&mut self) -> T {
        self.elements.pop_front().expect(UNDERFLOW)
    }
}

impl<T, const CAPACITY: usize, const SIZE: usize> Queue for Fifo<T, CAPACITY, SIZE> {
    #[inline]
    fn firings(&self) -> usize {
        self.elements.len() / SIZE
    }

    #[inline]
    fn room(&self) -> usize {
        CAPACITY - self.elements.len()
    }

    fn left(&self) -> u64 {
        self.abandoned + self.elements.len() as u64
    }

    fn abandon(&mut self) -> bool {
        let had_any = !self.elements.is_empty();
        self.abandoned = self.left();
        self.elements.clear();
        had_any
    }
}

/// A queue of samples, which holds what one block leaves over for the next.
pub trait Backlog<T> {
    /// How often its node could fire if `added` elements came.
    fn firings_with(&self, added: usize) -> usize;

    /// How many more elements the next firing needs. It is negative if there are some to spare.
    fn lacking(&self) -> isize;

    /// Puts the elements that it holds in front of those of `lane`, and keeps what `firings` leave of them all.
    fn exchange(&mut self, lane: &mut Lane<T>, firings: usize);
}

impl<T: Copy, const CAPACITY: usize, const SIZE: usize, const STEP: usize> Backlog<T>
    for Window<T, CAPACITY, SIZE, STEP>
{
    fn firings_with(&self, added: usize) -> usize {
        (self.elements.len() + added + STEP).saturating_sub(self.head + SIZE) / STEP
    }

    fn lacking(&self) -> isize {
        (self.head + SIZE).wrapping_sub(self.elements.len()).cast_signed()
    }

    fn exchange(&mut self, lane: &mut Lane<T>, firings: usize) {
        let (held, skipped) =
            (self.elements.get(self.head..).unwrap_or_default(), self.head.saturating_sub(self.elements.len()));
        // A long window fills over many blocks, and is not copied for each of them.
        if firings == 0 && skipped == 0 {
            return self.copy_from(lane.elements());
        }
        let (all, consumed) = (lane.follow([held, &[]], skipped), skipped + firings * STEP);
        self.elements.clear();
        self.head = consumed.saturating_sub(all.len());
        self.copy_from(all.get(consumed..).unwrap_or_default());
    }
}

impl<T: Copy, const CAPACITY: usize, const SIZE: usize> Backlog<T> for Fifo<T, CAPACITY, SIZE> {
    fn firings_with(&self, added: usize) -> usize {
        (self.elements.len() + added) / SIZE
    }

    fn lacking(&self) -> isize {
        SIZE.wrapping_sub(self.elements.len()).cast_signed()
    }

    fn exchange(&mut self, lane: &mut Lane<T>, firings: usize) {
        if firings == 0 {
            return self.copy_from(lane.elements());
        }
        let all = lane.follow(self.elements.as_slices().into(), 0);
        self.elements.clear();
        self.copy_from(&all[firings * SIZE..]);
    }
}
