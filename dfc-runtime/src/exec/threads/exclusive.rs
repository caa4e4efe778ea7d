//! What workers take turns at.

use super::sync::{Mutex, MutexGuard, unpoisoned};
use crate::core::period::Join;

/// An ordered stage or a feeder. Only the worker whose turn it is asks for it.
pub struct Exclusive<T: ?Sized>(Mutex<T>);

impl<T> Exclusive<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }
}

impl<T: ?Sized> Exclusive<T> {
    /// The value, once no other worker has it.
    pub fn get(&self) -> MutexGuard<'_, T> {
        unpoisoned(self.0.lock())
    }

    pub(super) fn try_get(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// A counter of the flow, to which each worker adds its own.
pub struct Total<'flow, T>(Exclusive<&'flow mut T>);

impl<'flow, T> Total<'flow, T> {
    /// Shares `counter`.
    pub fn new(counter: &'flow mut T) -> Self {
        Self(Exclusive::new(counter))
    }
}

impl Total<'_, u64> {
    /// Adds a worker's count.
    #[inline]
    pub fn add(&self, count: &u64) {
        if *count > 0 {
            **self.0.get() += count;
        }
    }
}

impl Total<'_, Join> {
    /// Adds the events that a worker's join has dropped.
    #[inline]
    pub fn add(&self, join: &Join) {
        if join.dropped() > 0 {
            self.0.get().add(join);
        }
    }
}
