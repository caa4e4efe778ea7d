//! Merges the queues of aggregates whose result cannot depend on the order, and gives each worker one where there is no `by`.

use core::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::single::Single;
use super::{Overflow, Summary};
use crate::core::poison::{lock, unpoisoned};

/// The values of one key of an aggregate whose events can be combined.
pub trait Combine: Summary {
    /// Whether the sums of `later` can be added without an overflow.
    fn has_room_for(&self, later: &Self) -> bool;

    /// Adds the events of `later`, whose sums must fit.
    fn absorb(&mut self, later: &Self);
}

/// How many merges have been left out, since a sum would overflow.
#[derive(Default)]
pub struct Overflows(AtomicU64);

impl Overflows {
    #[inline]
    pub fn note(&self, outcome: Result<(), Overflow>) {
        if outcome.is_err() {
            self.0.fetch_add(1, Relaxed);
        }
    }

    #[inline]
    pub fn absorb<Q: Combine>(&self, queue: &mut Q, later: &Q) {
        self.note(queue.has_room_for(later).then(|| queue.absorb(later)).ok_or(Overflow));
    }

    pub fn count(self) -> u64 {
        self.0.into_inner()
    }
}

/// The queue of an aggregate with no `by`, while workers run.
pub struct CombinedSingle<Q>(Mutex<Single<Q>>, Overflows);

/// A worker's queue, for one batch.
pub struct LocalSingle<'c, Q: Combine>(Single<Q>, &'c CombinedSingle<Q>);

impl<Q: Combine> CombinedSingle<Q> {
    /// Takes the queue of `single` until [`finish`](Self::finish).
    pub fn new(single: &mut Single<Q>) -> Self {
        Self(Mutex::new(core::mem::replace(single, Single::new())), Overflows::default())
    }

    /// A queue for the calling worker.
    pub fn local(&self) -> LocalSingle<'_, Q> {
        LocalSingle(Single::new(), self)
    }

    /// Gives the queue back, and says how many merges have been left out since a sum would overflow.
    pub fn finish(self, single: &mut Single<Q>) -> u64 {
        *single = unpoisoned(self.0.into_inner());
        self.1.count()
    }
}

impl<Q: Combine> Drop for LocalSingle<'_, Q> {
    fn drop(&mut self) {
        let (Some(later), CombinedSingle(shared, overflows)) = (self.0.0.own.take(), self.1) else { return };
        lock(shared).update((), |queue| (overflows.absorb(queue, &later), false));
    }
}

impl<Q: Combine> Deref for LocalSingle<'_, Q> {
    type Target = Single<Q>;

    fn deref(&self) -> &Single<Q> {
        &self.0
    }
}

impl<Q: Combine> DerefMut for LocalSingle<'_, Q> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Single<Q> {
        &mut self.0
    }
}
