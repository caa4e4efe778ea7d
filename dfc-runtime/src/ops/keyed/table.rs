use alloc::vec::Vec;
use core::hash::Hash;

use super::hashed::Hashed;
use super::key::offset;
use super::{Integer, Key, PARTITIONS};

/// The dense part has at most this many slots for each key, beyond the first few.
const SLOTS_PER_KEY: usize = 8;
const FREE_SLOTS: usize = 64;

/// A map in which small integer keys are indexes, and all others are hashed.
///
/// The dense part grows only as the number of keys does, so one large key costs nothing.
pub struct Table<K, V> {
    /// A key whose index is within this is never in `hashed`.
    dense: Vec<Option<V>>,
    dense_len: usize,
    hashed: Hashed<K, V>,
    numbering: Option<Numbering<K>>,
}

/// How integer keys and indexes correspond.
struct Numbering<K> {
    number: fn(&K) -> Option<u64>,
    key: fn(u64) -> Option<K>,
    /// Set if the table holds only this partition.
    partition: Option<usize>,
}

impl<K, V> Table<K, V> {
    pub const fn new() -> Self {
        Self { dense: Vec::new(), dense_len: 0, hashed: Hashed::new(), numbering: None }
    }

    /// Lets small keys be indexes. `partition` is set if the table holds only that one.
    pub const fn number_keys(&mut self, partition: Option<usize>)
    where
        K: Integer,
    {
        let (number, key) = (|key: &K| key.number(), |number| K::try_from(number).ok());
        self.numbering = Some(Numbering { number, key, partition });
    }

    pub fn len(&self) -> usize {
        self.dense_len + self.hashed.len()
    }
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    /// `parts` is how many partitions there are. An integer key must be given by value.
    #[inline(always)]
    pub fn get_mut(&mut self, key: impl Key<K>, parts: usize) -> Option<&mut V> {
        match slot(&mut self.dense, key, parts) {
            Some(slot) => slot.as_mut(),
            None => self.hashed.get_mut(key),
        }
    }

    /// `key` may be of another partition.
    pub fn get(&self, key: &K) -> Option<&V> {
        let is_here =
            |numbering: &Numbering<K>| numbering.index(key).filter(|&at| numbering.key_at(at).as_ref() == Some(key));
        let slot = self.numbering.as_ref().and_then(is_here).and_then(|index| self.dense.get(index));
        slot.map_or_else(|| self.hashed.get(key), Option::as_ref)
    }

    /// As [`get_mut`](Self::get_mut), for a key of this partition as the table keeps it.
    #[cfg(feature = "cluster")]
    pub fn get_own_mut(&mut self, key: &K) -> Option<&mut V> {
        match self.index(key).and_then(|index| self.dense.get_mut(index)) {
            Some(slot) => slot.as_mut(),
            None => self.hashed.get_mut(key),
        }
    }

    /// `key` must be new.
    pub fn insert(&mut self, key: K, value: V) {
        let room = FREE_SLOTS + SLOTS_PER_KEY * self.len();
        let fits = |&index: &usize| index < self.dense.len() || index < room && (index + 1).next_power_of_two() <= room;
        let Some(index) = self.index(&key).filter(fits) else {
            self.hashed.insert(key, value);
            return;
        };
        if index >= self.dense.len() {
            self.grow((index + 1).next_power_of_two());
        }
        self.dense[index] = Some(value);
        self.dense_len += 1;
    }

    pub fn remove(&mut self, key: impl Key<K>, parts: usize) {
        match slot(&mut self.dense, key, parts) {
            Some(slot) => self.dense_len -= usize::from(slot.take().is_some()),
            None => drop(self.hashed.remove(key)),
        }
    }

    /// In an order that differs from run to run.
    pub fn for_each(&self, mut visit: impl FnMut(K, &V)) {
        for (index, value) in self.dense.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.as_ref()?))) {
            self.numbering.iter().filter_map(|numbering| numbering.key_at(index)).for_each(|key| visit(key, value));
        }
        self.hashed.iter().for_each(|(key, value)| visit(key.clone(), value));
    }

    fn index(&self, key: &K) -> Option<usize> {
        self.numbering.as_ref()?.index(key)
    }

    fn grow(&mut self, slots: usize) {
        self.dense.resize_with(slots, || None);
        let index = |key: &K| self.numbering.as_ref()?.index(key).filter(|&index| index < slots);
        for (key, value) in self.hashed.extract(|key| index(key).is_some()) {
            self.dense[index(&key).unwrap_or_default()] = Some(value);
            self.dense_len += 1;
        }
        self.hashed.shrink();
    }
}

#[inline]
fn slot<K, V>(dense: &mut [V], key: impl Key<K>, parts: usize) -> Option<&mut V> {
    dense.get_mut(usize::try_from(key.number()? / parts as u64).ok()?)
}

#[cfg(any(feature = "serde", feature = "threads"))]
impl<K, V> Table<K, V> {
    /// What `Key::number` gives for an integer key.
    pub fn number(&self, key: &K) -> Option<u64> {
        (self.numbering.as_ref()?.number)(key)
    }

    pub fn take_all(&mut self) -> Vec<(K, V)> {
        let numbering = self.numbering.as_ref();
        let dense = self
            .dense
            .iter_mut()
            .enumerate()
            .filter_map(|(index, slot)| slot.take().and_then(|value| Some((numbering?.key_at(index)?, value))));
        self.dense_len = 0;
        dense.chain(self.hashed.extract(|_| true)).collect()
    }

    #[cfg(feature = "serde")]
    pub fn clear(&mut self) {
        self.take_all();
    }
}

impl<K> Numbering<K> {
    fn index(&self, key: &K) -> Option<usize> {
        let parts = self.partition.map_or(1, |_| PARTITIONS as u64);
        usize::try_from((self.number)(key)? / parts).ok()
    }

    fn key_at(&self, index: usize) -> Option<K> {
        let (index, parts) = (index as u64, PARTITIONS as u64);
        let number = |partition: usize| index * parts + (partition as u64).wrapping_sub(offset(index)) % parts;
        (self.key)(self.partition.map_or(index, number))
    }
}
