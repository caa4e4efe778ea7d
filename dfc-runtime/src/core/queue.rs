//! The queues of `stream` inputs and of joins. Their sizes are proved by the compiler, and none uses the heap.
#![expect(clippy::missing_panics_doc, reason = "a panic here is a fault of the compiler")]

use heapless::{Deque, Vec};

const OVERFLOW: &str = "dfc sized a queue too small";
const UNDERFLOW: &str = "dfc fired a node before its operands were there";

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
    elements: Vec<T, CAPACITY>,
    /// The elements before this have been consumed. They stay until their room is needed.
    head: usize,
    abandoned: u64,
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
        self.elements.drain(..self.head);
        self.head = 0;
    }

    #[inline]
    fn len(&self) -> usize {
        self.elements.len() - self.head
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

/// Views a window as `ROWS` arrays.
#[inline]
pub fn rows<T, const ROWS: usize, const COLUMNS: usize>(elements: &[T]) -> &[[T; COLUMNS]; ROWS] {
    elements.as_chunks().0.first_chunk().expect(UNDERFLOW)
}

/// Gives its elements away, `SIZE` for each firing.
pub struct Fifo<T, const CAPACITY: usize, const SIZE: usize> {
    elements: Deque<T, CAPACITY>,
    abandoned: u64,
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

/// A plain field beside a stream: each event's value, with how many of that event's elements are still queued.
pub struct Stamps<T, const CAPACITY: usize>(Deque<(T, usize), CAPACITY>);

impl<T, const CAPACITY: usize> Stamps<T, CAPACITY> {
    /// No stamps.
    #[must_use]
    pub const fn new() -> Self {
        Self(Deque::new())
    }

    /// Notes that an event with this value has added `elements` to the stream.
    #[inline]
    pub fn push(&mut self, value: T, elements: usize) {
        assert!(elements == 0 || self.0.push_back((value, elements)).is_ok(), "{OVERFLOW}");
    }

    /// The value for a window that is the only one to start in its event, and moves past `step` elements.
    #[inline]
    pub fn take(&mut self, step: usize) -> T {
        let (value, elements) = self.0.pop_front().expect(UNDERFLOW);
        self.skip(step - elements);
        value
    }

    /// A clone of the value for the next window, and moves past `step` elements.
    #[inline]
    pub fn share(&mut self, step: usize) -> T
    where
        T: Clone,
    {
        let value = self.0.front().expect(UNDERFLOW).0.clone();
        self.skip(step);
        value
    }

    /// Goes with [`Queue::abandon`] of the stream.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    fn skip(&mut self, mut count: usize) {
        while count > 0 {
            let (_, elements) = self.0.front_mut().expect(UNDERFLOW);
            let skipped = count.min(*elements);
            (*elements, count) = (*elements - skipped, count - skipped);
            if *elements == 0 {
                self.0.pop_front();
            }
        }
    }
}
