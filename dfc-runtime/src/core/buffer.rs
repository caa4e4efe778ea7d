use alloc::vec::{Drain, Vec};
use core::mem;

/// Items that wait within one event. The allocation is kept from one event to the next.
pub struct Buffer<T>(Vec<T>);

impl<T> Buffer<T> {
    /// An empty buffer that has not allocated.
    #[must_use]
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Moves the allocation into a local, so that the flow stays free to use and a panic drops the items.
    #[inline]
    #[must_use]
    pub fn take(&mut self) -> Self {
        Self(mem::take(&mut self.0))
    }

    /// Takes the allocation back, without the items.
    #[inline]
    pub fn keep(&mut self, mut used: Self) {
        used.0.clear();
        *self = used;
    }

    /// An empty buffer with the same allocation, for items that differ only in their lifetimes.
    #[inline]
    #[must_use]
    pub fn recycle<U>(self) -> Buffer<U> {
        Buffer(recycle(self.0))
    }

    /// The items, with their allocation.
    #[inline]
    #[must_use]
    pub fn into_vec(self) -> Vec<T> {
        self.0
    }

    /// The items.
    #[inline]
    #[must_use]
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    /// Adds an item.
    #[inline]
    pub fn collect(&mut self, item: T) {
        self.0.push(item);
    }

    /// Drops the items.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The items, oldest first.
    #[inline]
    pub fn drain(&mut self) -> Drain<'_, T> {
        self.0.drain(..)
    }
}

/// `collect` uses the allocation again, since the two types have one layout.
#[inline]
pub fn recycle<T, U>(mut used: Vec<T>) -> Vec<U> {
    used.clear();
    used.into_iter().map(|_| unreachable!()).collect()
}
