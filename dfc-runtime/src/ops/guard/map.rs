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
pub struct GuardMap<K, T> {
    /// A value is `None` only while a firing has it. Its key stays, so that the firing needs one lookup.
    entries: Hashed<K, Option<T>>,
}

impl<K, T> GuardMap<K, T> {
    /// Creates an empty map.
    #[must_use]
    pub const fn new() -> Self {
        Self { entries: Hashed::new() }
    }

    /// Returns the number of entries.
    #[must_use]
    pub fn len(&self) -> usize {
        self.entries.len()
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
        sorted(self.unsorted())
    }

    /// In an order that differs from run to run.
    pub(crate) fn unsorted(&self) -> impl Iterator<Item = (&K, &T)> {
        self.entries.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (K, T)> {
        self.entries.extract(|_| true).filter_map(|(key, value)| Some((key, value?)))
    }
}

impl<K: Clone + Eq + Hash, T> GuardMap<K, T> {
    /// Returns a reference to the value for `key`, if there is one.
    pub fn get(&self, key: impl Key<K>) -> Option<&T> {
        self.entries.get(key)?.as_ref()
    }

    /// Returns a mutable reference to the value for `key`, if there is one.
    pub fn get_mut(&mut self, key: impl Key<K>) -> Option<&mut T> {
        self.entries.get_mut(key)?.as_mut()
    }

    /// Sets the value for `key`, and returns the previous value if there was one.
    pub fn insert(&mut self, key: K, value: T) -> Option<T> {
        if let Some(old) = self.entries.get_mut(&key) {
            return old.replace(value);
        }
        self.entries.insert(key, Some(value));
        None
    }

    /// Removes the entry for `key`, and returns its value if there was one.
    pub fn remove(&mut self, key: impl Key<K>) -> Option<T> {
        self.entries.remove(key)?
    }

    /// Where the value of `key` is. If that is left empty, [`Self::add_or_remove`] has to follow.
    #[inline]
    pub(super) fn place_of(&mut self, key: &K) -> Option<&mut Option<T>> {
        self.entries.get_mut(key)
    }

    /// Moves the value of `key` out until [`Self::give_back`], which needs the number that comes with it.
    #[inline]
    pub(super) fn lend(&mut self, key: &K) -> (Option<T>, Option<usize>) {
        self.entries.find_bucket(key).map_or((None, None), |(bucket, value)| (value.take(), Some(bucket)))
    }

    /// Another key may have been added since [`Self::lend`], and that may have moved this one.
    #[inline]
    pub(super) fn give_back(&mut self, key: K, value: Option<T>, bucket: Option<usize>) {
        match bucket.filter(|_| value.is_some()).and_then(|bucket| self.entries.get_in_bucket(bucket, &key)) {
            Some(place) => *place = value,
            None => self.add_or_remove(key, value, bucket.is_some()),
        }
    }

    #[inline(never)]
    pub(super) fn add_or_remove(&mut self, key: K, value: Option<T>, has_key: bool) {
        match (value, has_key) {
            (None, false) => {}
            (None, true) => drop(self.remove(&key)),
            (value, false) => _ = self.entries.insert(key, value),
            (Some(value), true) => drop(self.insert(key, value)),
        }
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
        sorted(self.drain())
    }
}

impl<K: fmt::Debug + Ord, T: fmt::Debug> fmt::Debug for GuardMap<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::GuardMap;

    #[test]
    fn a_value_that_is_lent_comes_back_after_the_table_has_grown() {
        let mut map: GuardMap<u32, u32> = [(1, 10), (2, 20)].into_iter().collect();
        let [(one, first), (two, second), (three, third)] = [1, 2, 3].map(|key| map.lend(&key));
        assert_eq!([one, two, three], [Some(10), Some(20), None]);
        (100..1000).for_each(|key| map.give_back(key, Some(key), None));
        map.give_back(1, Some(11), first);
        map.give_back(2, None, second);
        map.give_back(3, None, third);
        assert_eq!((map.get(1), map.get(2), map.len(), map.iter().count()), (Some(&11), None, 901, 901));
    }
}
