//! The values of guards while the workers run. Their locks are only ever held to move a value in or out.

use core::hash::Hash;
use core::mem;
use core::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};
use std::vec::Vec;

use crate::GuardMap;
use crate::guard::internal::{Items, Readers, Reading, Writers};
use crate::threads::sync::unpoisoned;

/// A guard that has been moved out of `State`, where it returns when this is dropped.
pub struct Moved<'s, G: Default, X> {
    home: &'s mut G,
    shared: Shared<G, X>,
}

/// `X` is what it keeps besides the guard.
pub struct Shared<G, X>(Mutex<(G, X)>);

/// An `exclusive` guard.
pub type SharedMap<K, T> = Shared<GuardMap<K, T>, ()>;

/// A `readwrite` guard. An entry is behind an `Arc` while it has readers.
pub type SharedEntries<K, T> = Shared<GuardMap<K, T>, GuardMap<K, Arc<T>>>;

/// A pool.
pub type SharedPool<T> = Shared<Vec<T>, ()>;

impl<'s, G: Default, X: Default> Moved<'s, G, X> {
    /// Moves `home` out.
    pub fn new(home: &'s mut G) -> Self {
        Self { shared: Shared(Mutex::new((mem::take(home), X::default()))), home }
    }

    /// What the workers use.
    pub fn shared(&self) -> &Shared<G, X> {
        &self.shared
    }
}

impl<G: Default, X> Drop for Moved<'_, G, X> {
    fn drop(&mut self) {
        *self.home = mem::take(&mut self.shared.lock().0);
    }
}

impl<G, X> Shared<G, X> {
    fn lock(&self) -> MutexGuard<'_, (G, X)> {
        unpoisoned(self.0.lock())
    }
}

impl<K: Clone + Eq + Hash, T, X> Writers<K, T> for Shared<GuardMap<K, T>, X> {
    fn take(&self, key: &K) -> Option<T> {
        self.lock().0.remove(key)
    }

    fn put(&self, key: K, value: T) {
        self.lock().0.insert(key, value);
    }
}

impl<T> Items<T> for SharedPool<T> {
    fn with<R>(&self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        change(&mut self.lock().0)
    }
}

impl<K: Clone + Eq + Hash, T> Readers<K, T> for SharedEntries<K, T> {
    fn read(&self, key: K) -> Reading<impl Deref<Target = T>> {
        let (entries, being_read) = &mut *self.lock();
        if let Some(value) = entries.remove(&key) {
            being_read.insert(key.clone(), Arc::new(value));
        }
        Reading(being_read.get(&key).cloned().map(|value| Reader { entry: Some((key, value)), home: self }))
    }
}

struct Reader<'g, K: Clone + Eq + Hash, T> {
    entry: Option<(K, Arc<T>)>,
    home: &'g SharedEntries<K, T>,
}

impl<K: Clone + Eq + Hash, T> Deref for Reader<'_, K, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.entry.as_ref().map_or_else(|| unreachable!("only `drop` takes the entry"), |(_, value)| value)
    }
}

impl<K: Clone + Eq + Hash, T> Drop for Reader<'_, K, T> {
    /// The last reader moves the value back. The count of an `Arc` changes only under the lock.
    fn drop(&mut self) {
        let (entries, being_read) = &mut *self.home.lock();
        let Some((key, value)) = self.entry.take() else { return };
        if Arc::strong_count(&value) == 2 {
            being_read.remove(&key);
        }
        entries.extend(Arc::into_inner(value).map(|value| (key, value)));
    }
}
