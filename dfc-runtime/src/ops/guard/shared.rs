//! The values of guards while several firings are under way. Their locks are only ever held to move a value in or out.

use core::hash::Hash;
use core::mem;
use core::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};
use std::vec::Vec;

use super::GuardMap;
use super::held::{Items, Readers, Reading, Writers};
use crate::core::poison::unpoisoned;

/// A guard that has been moved out of `State`, where it returns when this is dropped.
pub struct Moved<'s, G: Default, X: Aside<G>> {
    home: &'s mut G,
    shared: Shared<G, X>,
}

/// `X` is what it keeps besides the guard.
pub struct Shared<G, X>(Mutex<(G, X)>);

/// What a shared guard keeps some of its values in.
pub trait Aside<G>: Default {
    /// Moves them back.
    fn restore(self, guard: &mut G);
}

impl<G> Aside<G> for () {
    fn restore(self, _: &mut G) {}
}

impl<K: Clone + Eq + Hash, T> Aside<GuardMap<K, T>> for GuardMap<K, Arc<T>> {
    fn restore(mut self, guard: &mut GuardMap<K, T>) {
        guard.extend(self.drain().filter_map(|(key, value)| Some((key, Arc::into_inner(value)?))));
    }
}

/// An `exclusive` guard.
pub type SharedMap<K, T> = Shared<GuardMap<K, T>, ()>;

/// A `readwrite` guard. An entry is behind an `Arc` from its first reader until its next writer.
pub type SharedEntries<K, T> = Shared<GuardMap<K, T>, GuardMap<K, Arc<T>>>;

/// A pool.
pub type SharedPool<T> = Shared<Vec<T>, ()>;

impl<'s, G: Default, X: Aside<G>> Moved<'s, G, X> {
    /// Moves `home` out.
    pub fn new(home: &'s mut G) -> Self {
        Self { shared: Shared(Mutex::new((mem::take(home), X::default()))), home }
    }

    /// What the firings use.
    pub fn shared(&self) -> &Shared<G, X> {
        &self.shared
    }
}

impl<G: Default, X: Aside<G>> Drop for Moved<'_, G, X> {
    fn drop(&mut self) {
        let (guard, aside) = mem::take(&mut *self.shared.lock());
        *self.home = guard;
        aside.restore(self.home);
    }
}

impl<G, X> Shared<G, X> {
    fn lock(&self) -> MutexGuard<'_, (G, X)> {
        unpoisoned(self.0.lock())
    }
}

impl<K: Clone + Eq + Hash, T> Writers<K, T> for SharedMap<K, T> {
    fn take(&self, key: &K) -> (Option<T>, Option<usize>) {
        self.lock().0.lend(key)
    }

    fn put(&self, key: K, value: Option<T>, bucket: Option<usize>) {
        self.lock().0.give_back(key, value, bucket);
    }
}

impl<K: Clone + Eq + Hash, T> Writers<K, T> for SharedEntries<K, T> {
    /// A writer is granted its key only when no reader has a clone of the `Arc`.
    fn take(&self, key: &K) -> (Option<T>, Option<usize>) {
        let (entries, lent) = &mut *self.lock();
        match entries.lend(key) {
            (_, None) => (lent.remove(key).and_then(Arc::into_inner), None),
            found => found,
        }
    }

    fn put(&self, key: K, value: Option<T>, bucket: Option<usize>) {
        self.lock().0.give_back(key, value, bucket);
    }
}

impl<T> Items<T> for SharedPool<T> {
    fn with<R>(&self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        change(&mut self.lock().0)
    }
}

impl<K: Clone + Eq + Hash, T> Readers<K, T> for SharedEntries<K, T> {
    fn read(&self, key: K) -> Reading<impl Deref<Target = T>> {
        let (entries, lent) = &mut *self.lock();
        Reading(lent.get(&key).cloned().or_else(|| {
            let value = Arc::new(entries.remove(&key)?);
            lent.insert(key, value.clone());
            Some(value)
        }))
    }
}
