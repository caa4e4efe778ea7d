//! Takes locks even after a panic.
//!
//! Only a user's code can panic under one of the runtime's locks. That either ends the run or, as in a `Debug` for a
//! trace, leaves nothing half done that matters.

use std::sync::{LockResult, Mutex, MutexGuard, PoisonError};

#[inline]
pub fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    unpoisoned(mutex.lock())
}
