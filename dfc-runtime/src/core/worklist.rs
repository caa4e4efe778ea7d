use alloc::vec::Vec;
use core::mem;

/// What is left to do of a loop that branches. It gives its items in the order of a depth-first walk.
pub struct Worklist<T> {
    stack: Vec<T>,
    /// The items from here on were added by the last one that was taken, in the order that they must run.
    fresh: usize,
}

impl<T> Worklist<T> {
    /// An empty list that has not allocated.
    #[must_use]
    pub const fn new() -> Self {
        Self { stack: Vec::new(), fresh: 0 }
    }

    /// Moves the allocation into a local, so that the flow stays free to use and a panic drops the items.
    #[inline]
    #[must_use]
    pub fn take(&mut self) -> Self {
        mem::replace(self, Self::new())
    }

    /// Adds an item, to run after those added since the last [`Self::pop`] and before all others.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.stack.push(item);
    }

    /// An empty list with the same allocation, for items that differ only in their lifetimes.
    #[inline]
    #[must_use]
    pub fn recycle<U>(self) -> Worklist<U> {
        Worklist { stack: crate::core::buffer::recycle(self.stack), fresh: 0 }
    }

    /// Drops the items.
    #[inline]
    pub fn clear(&mut self) {
        self.stack.clear();
        self.fresh = 0;
    }

    /// The item to run next.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.stack[self.fresh..].reverse();
        let item = self.stack.pop();
        self.fresh = self.stack.len();
        item
    }
}
