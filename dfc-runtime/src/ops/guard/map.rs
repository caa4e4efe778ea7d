use alloc::vec::{self, Vec};
use core::fmt;
use core::hash::Hash;

use crate::Key;
use crate::ops::keyed::Hashed;

/// The entries of an `exclusive`, `readwrite` or `free` guard, as a field of `State`.
///
/// A key of several parts is a tuple, and that of a guard with none is `()`.
///
/// ```
/// let mut cache: dfc_runtime::GuardMap<String, u32> = [("b".to_owned(), 2)].into_iter().collect();
/// cache.insert("a".to_owned(), 1);
/// assert_eq!(cache.get("b"), Some(&2));
/// assert!(cache.iter().map(|(_, value)| *value).eq([1, 2]));
/// ```
pub struct GuardMap<K, T>(pub(crate) Hashed<K, T>);

impl<K, T> GuardMap<K, T> {
    /// No entries.
    #[must_use]
    pub const fn new() -> Self {
        Self(Hashed::new())
    }

    /// How many entries there are.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries, in key order.
    #[must_use]
    pub fn iter(&self) -> vec::IntoIter<(&K, &T)>
    where
        K: Ord,
    {
        sorted(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<K: Clone + Eq + Hash, T> GuardMap<K, T> {
    /// The value of `key`.
    pub fn get(&self, key: impl Key<K>) -> Option<&T> {
        self.0.get(key)
    }

    /// The value of `key`, to change.
    pub fn get_mut(&mut self, key: impl Key<K>) -> Option<&mut T> {
        self.0.get_mut(key)
    }

    /// Sets the value of `key`, and gives the one that it had.
    pub fn insert(&mut self, key: K, value: T) -> Option<T> {
        if let Some(old) = self.0.get_mut(&key) {
            return Some(core::mem::replace(old, value));
        }
        self.0.insert(key, value);
        None
    }

    /// Takes out the value of `key`.
    pub fn remove(&mut self, key: impl Key<K>) -> Option<T> {
        self.0.remove(key)
    }
}

fn sorted<K: Ord, T>(entries: impl Iterator<Item = (K, T)>) -> vec::IntoIter<(K, T)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    entries.into_iter()
}

impl<K, T> Default for GuardMap<K, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Clone + Eq + Hash, T> Extend<(K, T)> for GuardMap<K, T> {
    fn extend<I: IntoIterator<Item = (K, T)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| drop(self.insert(key, value)));
    }
}

impl<K: Clone + Eq + Hash, T> FromIterator<(K, T)> for GuardMap<K, T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<'m, K: Ord, T> IntoIterator for &'m GuardMap<K, T> {
    type Item = (&'m K, &'m T);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K: Ord, T> IntoIterator for GuardMap<K, T> {
    type Item = (K, T);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(mut self) -> Self::IntoIter {
        sorted(self.0.extract(|_| true))
    }
}

impl<K: fmt::Debug + Ord, T: fmt::Debug> fmt::Debug for GuardMap<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}
