use alloc::vec::{self, Vec};
use core::fmt;
use core::hash::Hash;

use crate::Key;
use crate::ops::keyed::Hashed;

/// The map that holds the entries of an `exclusive`, `readwrite` or `free` guard.
///
/// Each such guard is a field of the flow's `State`, so you can fill the map before a run and read it afterwards. `K`
/// is a tuple if the guard's key has several parts, and `()` if the guard has no key.
///
/// ```
/// let mut stock = dfc_runtime::GuardMap::<String, u32>::new();
/// stock.insert("pears".to_owned(), 2);
/// stock.insert("apples".to_owned(), 1);
///
/// assert_eq!(stock.get("pears"), Some(&2));
/// assert!(stock.iter().map(|(name, _)| name).eq(["apples", "pears"]));
/// ```
pub struct GuardMap<K, T>(pub(crate) Hashed<K, T>);

impl<K, T> GuardMap<K, T> {
    /// Creates an empty map.
    #[must_use]
    pub const fn new() -> Self {
        Self(Hashed::new())
    }

    /// Returns the number of entries.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns `true` if the map has no entries.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns an iterator over the entries, sorted by key.
    #[must_use]
    pub fn iter(&self) -> vec::IntoIter<(&K, &T)>
    where
        K: Ord,
    {
        sorted(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<K: Clone + Eq + Hash, T> GuardMap<K, T> {
    /// Returns a reference to the value for `key`, if there is one.
    pub fn get(&self, key: impl Key<K>) -> Option<&T> {
        self.0.get(key)
    }

    /// Returns a mutable reference to the value for `key`, if there is one.
    pub fn get_mut(&mut self, key: impl Key<K>) -> Option<&mut T> {
        self.0.get_mut(key)
    }

    /// Sets the value for `key`, and returns the previous value if there was one.
    pub fn insert(&mut self, key: K, value: T) -> Option<T> {
        if let Some(old) = self.0.get_mut(&key) {
            return Some(core::mem::replace(old, value));
        }
        self.0.insert(key, value);
        None
    }

    /// Removes the entry for `key`, and returns its value if there was one.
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
