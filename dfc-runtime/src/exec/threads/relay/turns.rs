//! Lets blocks use a state or a queue in the order of their tickets.

use core::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, MutexGuard};

use crate::core::poison::unpoisoned;
use crate::exec::threads::blame::cancel;

/// How often a worker looks for its turn before it sleeps. Waking it takes as long as several blocks do.
const SPINS: u32 = 4096;

/// The workers that wait for a turn which was slow to come.
#[derive(Default)]
pub(super) struct Sleepers {
    count: AtomicUsize,
    /// After a panic, some turn never comes.
    is_cancelled: AtomicBool,
    lock: Mutex<()>,
    turned: Condvar,
}

impl Sleepers {
    #[cold]
    fn sleep_until(&self, next: &AtomicU64, ticket: u64) {
        self.count.fetch_add(1, SeqCst);
        let waits = |(): &mut ()| next.load(SeqCst) != ticket && !self.is_cancelled.load(SeqCst);
        drop(self.turned.wait_while(unpoisoned(self.lock.lock()), waits));
        self.count.fetch_sub(1, SeqCst);
    }

    #[cold]
    fn wake(&self) {
        drop(self.lock.lock());
        self.turned.notify_all();
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, SeqCst);
        self.wake();
    }
}

/// A block's place in the order.
#[derive(Clone, Copy)]
pub struct Baton<'r> {
    ticket: u64,
    is_last_part: bool,
    sleepers: &'r Sleepers,
}

impl<'r> Baton<'r> {
    pub(super) fn new(ticket: u64, sleepers: &'r Sleepers) -> Self {
        Self { ticket, is_last_part: true, sleepers }
    }

    /// For a part of a large chunk that more parts follow. It keeps each turn that it takes.
    #[must_use]
    pub fn keeping(self) -> Self {
        Self { is_last_part: false, ..self }
    }
}

/// A value that each block uses in its turn. It has cache lines of its own, since the workers pass it around.
#[repr(align(128))]
pub struct InTurn<T> {
    next: AtomicU64,
    value: Mutex<T>,
}

impl<T> InTurn<T> {
    /// A value whose first turn has not been taken.
    pub fn new(value: T) -> Self {
        Self { next: AtomicU64::new(0), value: Mutex::new(value) }
    }

    /// Waits for the turn of `baton`, which lasts until the result is dropped.
    #[inline]
    pub fn wait<'t>(&'t self, baton: Baton<'t>) -> impl DerefMut<Target = T> {
        let is_due = (0..SPINS).any(|_| {
            self.next.load(SeqCst) == baton.ticket || {
                core::hint::spin_loop();
                false
            }
        });
        if !is_due {
            baton.sleepers.sleep_until(&self.next, baton.ticket);
        }
        if baton.sleepers.is_cancelled.load(SeqCst) {
            cancel();
        }
        Turn { value: unpoisoned(self.value.lock()), _passing: Passing { next: &self.next, baton } }
    }

    /// The value, once the workers are done.
    pub fn into_inner(self) -> T {
        unpoisoned(self.value.into_inner())
    }
}

/// The value is unlocked before the turn is passed on, so no worker ever waits for the lock.
struct Turn<'t, T> {
    value: MutexGuard<'t, T>,
    _passing: Passing<'t>,
}

struct Passing<'t> {
    next: &'t AtomicU64,
    baton: Baton<'t>,
}

impl Drop for Passing<'_> {
    #[inline]
    fn drop(&mut self) {
        // A state that a panic has left half changed is not used again.
        if self.baton.is_last_part && !std::thread::panicking() {
            self.next.store(self.baton.ticket + 1, SeqCst);
            if self.baton.sleepers.count.load(SeqCst) > 0 {
                self.baton.sleepers.wake();
            }
        }
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
