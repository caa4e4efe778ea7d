use alloc::vec::Vec;
use core::hash::Hash;

use super::hashed::Hashed;
use super::key::offset;
use super::short::{Short, Shorts};
use super::{Integer, Key, PARTITIONS, Spelled};

/// The dense part has at most this many slots for each key, beyond the first few.
const SLOTS_PER_KEY: usize = 8;
const FREE_SLOTS: usize = 64;

/// A map in which small integer keys are indexes, short texts are held in place, and all others are hashed.
///
/// The dense part grows only as the number of keys does, so one large key costs nothing.
pub struct Table<K, V> {
    /// A key whose index is within this is never in `hashed`.
    dense: Vec<Option<V>>,
    dense_len: usize,
    hashed: Hashed<K, V>,
    numbering: Option<Numbering<K>>,
    /// With a `spelling`, a key that is short enough is never in `hashed`.
    shorts: Shorts<V>,
    spelling: Option<Spelling<K>>,
}

/// How keys and their bytes correspond.
struct Spelling<K> {
    bytes: fn(&K) -> &[u8],
    key: fn(Vec<u8>) -> K,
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
        Self {
            dense: Vec::new(),
            dense_len: 0,
            hashed: Hashed::new(),
            numbering: None,
            shorts: Shorts::new(),
            spelling: None,
        }
    }

    /// Lets small keys be indexes. `partition` is set if the table holds only that one.
    pub const fn number_keys(&mut self, partition: Option<usize>)
    where
        K: Integer,
    {
        let (number, key) = (|key: &K| key.number(), |number| K::try_from(number).ok());
        self.numbering = Some(Numbering { number, key, partition });
    }

    /// Holds short keys in place. Every lookup then has to be by a `Text`.
    pub const fn spell_keys(&mut self)
    where
        K: Spelled,
    {
        self.spelling = Some(Spelling { bytes: K::as_ref, key: K::from_bytes });
    }

    pub fn len(&self) -> usize {
        self.dense_len + self.hashed.len() + self.shorts.len()
    }

    /// What makes a key from its bytes, if short keys are held in place.
    pub fn speller(&self) -> Option<fn(Vec<u8>) -> K> {
        self.spelling.as_ref().map(|it| it.key)
    }

    pub fn short(&self, key: &K) -> Option<Short> {
        Short::new((self.spelling.as_ref()?.bytes)(key))
    }

    fn spelled(&self, key: Short) -> Option<K> {
        self.speller().map(|spell| spell(key.padded().to_vec()))
    }
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    /// `parts` is how many partitions there are. An integer key must be given by value.
    #[inline(always)]
    pub fn get_mut(&mut self, key: impl Key<K>, parts: usize) -> Option<&mut V> {
        if let Some(short) = key.short()
            && self.spelling.is_some()
        {
            return self.shorts.get_mut(short);
        }
        match slot(&mut self.dense, key, parts) {
            Some(slot) => slot.as_mut(),
            None => self.hashed.get_mut(key),
        }
    }

    /// `key` may be of another partition.
    pub fn get(&self, key: &K) -> Option<&V> {
        if let Some(short) = self.short(key) {
            return self.shorts.get(short);
        }
        let is_here =
            |numbering: &Numbering<K>| numbering.index(key).filter(|&at| numbering.key_at(at).as_ref() == Some(key));
        let slot = self.numbering.as_ref().and_then(is_here).and_then(|index| self.dense.get(index));
        slot.map_or_else(|| self.hashed.get(key), Option::as_ref)
    }

    /// As [`get_mut`](Self::get_mut), for a key of this partition as the table keeps it.
    #[cfg(feature = "threads")]
    pub fn get_own_mut(&mut self, key: &K) -> Option<&mut V> {
        if let Some(short) = self.short(key) {
            return self.shorts.get_mut(short);
        }
        match self.index(key).and_then(|index| self.dense.get_mut(index)) {
            Some(slot) => slot.as_mut(),
            None => self.hashed.get_mut(key),
        }
    }

    /// `key` must be new.
    pub fn add(&mut self, key: impl Key<K>, value: V) {
        match key.short().filter(|_| self.spelling.is_some()) {
            Some(short) => self.shorts.insert(short, value),
            None => self.insert(key.to_key(), value),
        }
    }

    /// The same for a key as the table keeps it.
    pub fn insert(&mut self, key: K, value: V) {
        if let Some(short) = self.short(&key) {
            return self.shorts.insert(short, value);
        }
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
        if let Some(short) = key.short()
            && self.spelling.is_some()
        {
            return self.shorts.remove(short);
        }
        match slot(&mut self.dense, key, parts) {
            Some(slot) => self.dense_len -= usize::from(slot.take().is_some()),
            None => drop(self.hashed.remove(key)),
        }
    }

    /// In an order that differs from run to run.
    pub fn for_each(&self, mut visit: impl FnMut(K, &V)) {
        self.short_entries()
            .filter_map(|(key, value)| Some((self.spelled(*key)?, value)))
            .for_each(|(key, value)| visit(key, value));
        self.for_each_long(visit);
    }

    pub fn short_entries(&self) -> impl Iterator<Item = &(Short, V)> {
        self.shorts.iter()
    }

    /// The entries that are not among the [`short_entries`](Self::short_entries).
    pub fn for_each_long(&self, mut visit: impl FnMut(K, &V)) {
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
    /// The partition of a key as the table keeps it.
    pub fn partition(&self, key: &K) -> usize
    where
        K: Hash + Eq + Clone,
    {
        match (self.numbering.as_ref().and_then(|it| (it.number)(key)), self.short(key)) {
            (Some(number), _) => super::partition::<u64>(number),
            (_, Some(short)) => super::key::partition_of_short(short),
            _ => super::partition::<K>(key),
        }
    }

    /// An empty table for all the keys of this one's kind.
    #[cfg(feature = "threads")]
    pub fn alike(&self) -> Self {
        let numbering = self.numbering.as_ref().map(|it| Numbering { partition: None, ..*it });
        Self { numbering, spelling: self.spelling.as_ref().map(|it| Spelling { ..*it }), ..Self::new() }
    }

    #[cfg(feature = "threads")]
    pub fn shorts(&mut self) -> &mut Shorts<V> {
        &mut self.shorts
    }

    pub fn take_all(&mut self) -> Vec<(K, V)> {
        let shorts = self.shorts.take_all().filter_map(|(key, value)| Some((self.spelled(key)?, value)));
        let mut all: Vec<(K, V)> = shorts.collect();
        let numbering = self.numbering.as_ref();
        let dense = self
            .dense
            .iter_mut()
            .enumerate()
            .filter_map(|(index, slot)| slot.take().and_then(|value| Some((numbering?.key_at(index)?, value))));
        self.dense_len = 0;
        all.extend(dense.chain(self.hashed.extract(|_| true)));
        all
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
