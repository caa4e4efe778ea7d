use alloc::vec::Vec;
use core::hash::Hash;

use super::form::offset;
use super::hashed::Hashed;
use super::slots::Slots;
use super::{Form, Key};

/// The dense part has at most this many slots for each key, beyond the first few.
const SLOTS_PER_KEY: usize = 8;
const FREE_SLOTS: usize = 64;

/// The entries of a table with more bytes than this, in all its partitions, are seldom in the nearest caches.
const CACHED_BYTES: usize = 1 << 22;

/// A map in which small integer keys are indexes, packed keys are held in place, and all others are in a plain hash map.
///
/// The dense part grows only as the number of keys does, so one large key costs nothing. The table has one of `PARTS` partitions.
pub struct Table<K, V, F: Form<K>, const PARTS: usize = 1, const MOVES: bool = false> {
    /// A key whose index is within this is never in `slots`.
    dense: Vec<Option<V>>,
    dense_len: usize,
    /// The position of the first slot of `dense`.
    base: u64,
    /// How many more keys go into `slots` before the table looks whether all keys would fit a dense part with another base.
    until_rebase: usize,
    slots: Slots<F::Packed, V, F::Alignment>,
    hashed: Hashed<K, V>,
    pub partition: usize,
}

/// A table whose dense part moves to wherever the keys lie close together, as the newest ids do.
///
/// That costs a subtraction in each lookup, which is a tenth of a plain aggregate's update.
pub type MovingTable<K, V, F> = Table<K, V, F, 1, true>;

impl<K, V, F: Form<K>, const PARTS: usize, const MOVES: bool> Table<K, V, F, PARTS, MOVES> {
    pub const fn new() -> Self {
        Self {
            dense: Vec::new(),
            dense_len: 0,
            base: 0,
            until_rebase: FREE_SLOTS,
            slots: Slots::new(),
            hashed: Hashed::new(),
            partition: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.dense_len + self.slots.len() + self.hashed.len()
    }

    #[inline(always)]
    fn position(key: F::Packed) -> Option<u64> {
        Some(F::number(key)? / PARTS as u64)
    }

    #[inline(always)]
    fn index(&self, key: F::Packed) -> Option<usize> {
        usize::try_from(Self::position(key)?.wrapping_sub(if MOVES { self.base } else { 0 })).ok()
    }

    /// What gives the key of a slot of the dense part as it is now.
    fn key_at(&self) -> impl Fn(usize) -> Option<F::Packed> + use<K, V, F, PARTS, MOVES> {
        let (base, partition, parts) = (self.base, self.partition as u64, PARTS as u64);
        move |index| {
            let position = base.wrapping_add(index as u64);
            F::numbered(position.wrapping_mul(parts) + partition.wrapping_sub(offset(position)) % parts)
        }
    }

    /// Whether [`update_block`](Self::update_block) is faster than a lookup for each key. The processor overlaps the lookups
    /// of one word by itself, unless they go all the way to memory.
    pub fn gains_by_blocks(&self) -> bool {
        size_of::<F::Packed>() > size_of::<u64>() || self.is_large()
    }

    fn is_large(&self) -> bool {
        self.slots.bytes() > CACHED_BYTES / PARTS
    }

    /// Whether `key` is an index.
    #[inline(always)]
    pub fn is_dense(&self, key: F::Packed) -> bool {
        self.index(key).is_some_and(|index| index < self.dense.len())
    }

    /// The entries whose keys are packed, in an order that differs from run to run.
    pub fn packed(&self) -> impl Iterator<Item = (F::Packed, &V)> {
        let (key_at, dense) = (self.key_at(), self.dense.iter().enumerate());
        let dense = dense.filter_map(move |(index, slot)| Some((key_at(index)?, slot.as_ref()?)));
        dense.chain(self.slots.iter())
    }

    /// All the others.
    pub fn unpacked(&self) -> impl Iterator<Item = &(K, V)> {
        self.hashed.iter()
    }

    /// Takes out the entries whose keys are packed.
    #[cfg(feature = "threads")]
    pub fn take_packed(&mut self) -> impl Iterator<Item = (F::Packed, V)> + use<K, V, F, PARTS, MOVES> {
        self.take_dense().chain(self.slots.take_all())
    }

    fn take_dense(&mut self) -> impl Iterator<Item = (F::Packed, V)> + use<K, V, F, PARTS, MOVES> {
        let (key_at, dense) = (self.key_at(), core::mem::take(&mut self.dense).into_iter().enumerate());
        (self.dense_len, self.base, self.until_rebase) = (0, 0, FREE_SLOTS);
        dense.filter_map(move |(index, slot)| Some((key_at(index)?, slot?)))
    }

    #[cfg(any(feature = "serde", feature = "threads"))]
    pub fn take_all(&mut self) -> Vec<(K, V)> {
        let mut all = Vec::with_capacity(self.len());
        self.drain(|key, value| all.push((key, value)));
        self.slots = Slots::new();
        all
    }

    /// Empties it, in an order that differs from run to run.
    pub fn drain(&mut self, mut take: impl FnMut(K, V)) {
        let key = |packed| F::key(F::sortable(packed));
        self.take_dense().for_each(|(packed, value)| take(key(packed), value));
        self.slots.drain(|packed, value| take(key(packed), value));
        core::mem::replace(&mut self.hashed, Hashed::new()).extract(|_| true).for_each(|(key, value)| take(key, value));
    }

    #[inline(always)]
    pub fn get_packed(&mut self, key: F::Packed) -> Option<&mut V> {
        match self.index(key).and_then(|index| self.dense.get_mut(index)) {
            Some(slot) => slot.as_mut(),
            None => self.slots.get_mut(key),
        }
    }

    /// `key` must be new.
    #[inline(always)]
    pub fn insert_packed(&mut self, key: F::Packed, value: V) -> &mut V {
        let known = self.index(key).filter(|&index| index < self.dense.len());
        let Some(index) = known.or_else(|| self.make_room(key)) else { return self.slots.insert(key, value) };
        self.dense_len += 1;
        self.dense[index].insert(value)
    }

    /// The index of `key`, if the dense part can grow or move to hold it. A key that is in that part stays there.
    #[inline(never)]
    fn make_room(&mut self, key: F::Packed) -> Option<usize> {
        let (position, room) = (Self::position(key)?, FREE_SLOTS + SLOTS_PER_KEY * self.len());
        let slots_for = |index: usize| index.checked_add(1)?.checked_next_power_of_two().filter(|&slots| slots <= room);
        if let Some(slots) = self.index(key).and_then(slots_for) {
            self.dense.resize_with(slots, || None);
            let strays = self.slots.take_all();
            self.place(strays);
            return self.index(key);
        }
        self.until_rebase = self.until_rebase.saturating_sub(1);
        if !MOVES || self.until_rebase > 0 {
            return None;
        }
        // The keys that come before the next look pay for it.
        self.until_rebase = FREE_SLOTS + self.len() + self.dense.len();
        let positions = self.packed().filter_map(|(key, _)| Self::position(key));
        let (least, most) = positions.fold((position, position), |(least, most), it| (least.min(it), most.max(it)));
        // Keys that came in no order may have neighbours below them, and ids that count up have more above.
        let base = least.saturating_sub((most - least) / 4);
        let slots = slots_for(usize::try_from(most - base).ok()?)?;
        let all = self.take_dense().chain(self.slots.take_all());
        self.dense.resize_with(slots, || None);
        self.base = base;
        self.place(all);
        self.until_rebase = FREE_SLOTS + self.slots.len() + slots / SLOTS_PER_KEY;
        self.index(key)
    }

    fn place(&mut self, entries: impl Iterator<Item = (F::Packed, V)>) {
        for (key, value) in entries {
            match self.index(key).and_then(|index| self.dense.get_mut(index)) {
                Some(slot) => (*slot, self.dense_len) = (Some(value), self.dense_len + 1),
                None => _ = self.slots.insert(key, value),
            }
        }
    }

    /// Calls `update` for each of up to [`BLOCK`](super::BLOCK) entries in turn, with the value of its key. If there is none, it calls `missing`.
    ///
    /// All the keys are hashed first, so that their cache misses overlap.
    #[inline(always)]
    pub fn update_block<E>(
        &mut self,
        entries: &[(F::Packed, E)],
        mut update: impl FnMut(&mut V, &E),
        mut missing: impl FnMut(&mut Self, F::Packed, &E),
    ) {
        let hashes = self.slots.prepare(entries, self.is_large());
        for (&hash, (key, entry)) in hashes.iter().zip(entries) {
            match self.slots.get_hashed(key, hash) {
                Some(value) => update(value, entry),
                None => match self.get_elsewhere(*key) {
                    Some(value) => update(value, entry),
                    None => missing(self, *key, entry),
                },
            }
        }
    }

    #[inline(never)]
    fn get_elsewhere(&mut self, key: F::Packed) -> Option<&mut V> {
        self.get_packed(key)
    }
}

impl<K: Hash + Eq + Clone, V, F: Form<K>, const PARTS: usize, const MOVES: bool> Table<K, V, F, PARTS, MOVES> {
    #[inline(always)]
    pub fn get_mut(&mut self, key: impl Key<K>) -> Option<&mut V> {
        self.get_as(F::pack(key), key)
    }

    /// The same for a key that has been `packed` already, if it can be.
    #[inline(always)]
    pub fn get_as(&mut self, packed: Option<F::Packed>, key: impl Key<K>) -> Option<&mut V> {
        match packed {
            Some(packed) => self.get_packed(packed),
            None => self.hashed.get_mut(key),
        }
    }

    /// The same for an owned key.
    pub fn get_own_mut(&mut self, key: &K) -> Option<&mut V> {
        self.get_as(F::pack_own(key), key)
    }

    /// `key` may be of another partition.
    pub fn get(&self, key: &K) -> Option<&V> {
        let Some(key) = F::pack_own(key) else { return self.hashed.get(key) };
        let index = self.index(key).filter(|&index| self.key_at()(index) == Some(key));
        index.and_then(|index| self.dense.get(index)).map_or_else(|| self.slots.get(key), Option::as_ref)
    }

    /// `key` must be new.
    #[inline(always)]
    pub fn add(&mut self, key: impl Key<K>, value: V) -> &mut V {
        match F::pack(key) {
            Some(packed) => self.insert_packed(packed, value),
            None => self.hashed.insert(key.to_key(), value),
        }
    }

    /// Gives back the room of a table that has lost most of its keys, so that going through it costs no more than they do.
    pub fn shrink_if_sparse(&mut self) {
        if self.dense.len() + self.slots.room() + self.hashed.room() > 4 * (FREE_SLOTS + SLOTS_PER_KEY * self.len()) {
            let mut old = core::mem::replace(self, Self { partition: self.partition, ..Self::new() });
            old.drain(|key, value| self.insert(key, value));
        }
    }

    /// As [`add`](Self::add), for an owned key.
    pub fn insert(&mut self, key: K, value: V) {
        match F::pack_own(&key) {
            Some(packed) => self.insert_packed(packed, value),
            None => self.hashed.insert(key, value),
        };
    }

    /// Calls `change` on the value of `key`, if there is one. The entry is removed if `change` returns `true`.
    #[inline(always)]
    pub fn change(&mut self, key: impl Key<K>, change: impl FnOnce(&mut V) -> bool) {
        let Some(packed) = F::pack(key) else {
            if self.hashed.get_mut(key).is_some_and(change) {
                self.hashed.remove(key);
            }
            return;
        };
        match self.index(packed).and_then(|index| self.dense.get_mut(index)) {
            Some(slot) => self.dense_len -= usize::from(slot.take_if(change).is_some()),
            None => self.slots.change(packed, change),
        }
    }

    pub fn remove(&mut self, key: impl Key<K>) {
        self.remove_as(F::pack(key), key);
    }

    /// The same for an owned key.
    pub fn remove_own(&mut self, key: &K) {
        self.remove_as(F::pack_own(key), key);
    }

    fn remove_as(&mut self, packed: Option<F::Packed>, key: impl Key<K>) {
        let Some(key) = packed else { return drop(self.hashed.remove(key)) };
        match self.index(key).and_then(|index| self.dense.get_mut(index)) {
            Some(slot) => self.dense_len -= usize::from(slot.take().is_some()),
            None => self.slots.remove(key),
        }
    }

    /// As [`iter`](Self::iter), with no copy of a key that is not packed.
    #[cfg(feature = "persist")]
    pub fn lend_all(&self) -> impl Iterator<Item = (alloc::borrow::Cow<'_, K>, &V)> {
        use alloc::borrow::Cow;
        let packed = self.packed().map(|(key, value)| (Cow::Owned(F::key(F::sortable(key))), value));
        packed.chain(self.unpacked().map(|(key, value)| (Cow::Borrowed(key), value)))
    }

    /// In an order that differs from run to run.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        let packed = self.packed().map(|(key, value)| (F::key(F::sortable(key)), value));
        packed.chain(self.unpacked().map(|(key, value)| (key.clone(), value)))
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;
    use alloc::vec::Vec;
    use core::fmt::Debug;
    use core::hash::Hash;

    use super::super::short::MOST_BYTES;
    use super::super::{AsInteger, AsShortText, BLOCK, Form};
    use super::MovingTable;

    fn check<K: Clone + Debug + Hash + Ord, F: Form<K>>(random_key: impl Fn(&mut fastrand::Rng) -> K) {
        let mut rng = fastrand::Rng::with_seed(17);
        let (mut table, mut plain) = (MovingTable::<K, u32, F>::new(), BTreeMap::new());
        for step in 0..30_000_u32 {
            let key = random_key(&mut rng);
            assert_eq!(table.get(&key), plain.get(&key));
            if step % 300 == 0 {
                let keys = (0..BLOCK).filter_map(|_| F::pack_own(&random_key(&mut rng)));
                let block: Vec<_> = keys.map(|key| (key, 1)).collect();
                table.update_block(&block, |sum, more| *sum += more, |table, key, _| _ = table.insert_packed(key, 1));
                block.iter().for_each(|&(key, _)| *plain.entry(F::key(F::sortable(key))).or_default() += 1);
            } else if rng.u8(..3) == 0 {
                table.remove_own(&key);
                plain.remove(&key);
            } else if plain.insert(key.clone(), step).is_some() {
                *table.get_own_mut(&key).unwrap() = step;
            } else if let Some(packed) = F::pack_own(&key) {
                table.insert_packed(packed, step);
            } else {
                table.add(&key, step);
            }
            assert_eq!(table.len(), plain.len());
        }
        assert!(table.iter().map(|(key, value)| (key, *value)).collect::<BTreeMap<_, _>>() == plain);
        let sorted: BTreeMap<_, _> = table.packed().map(|(key, value)| (F::sortable(key), value)).collect();
        assert!(sorted.into_keys().map(F::key).is_sorted());
    }

    #[test]
    fn large_keys_that_lie_close_together_become_indexes() {
        let mut table = MovingTable::<u64, (), AsInteger>::new();
        (7_000_000..7_001_000).for_each(|key| table.insert(key, ()));
        assert!((7_000_000..7_001_000).all(|key| table.is_dense(key)) && table.dense.len() <= 2048);
    }

    #[test]
    fn it_agrees_with_a_plain_map() {
        check::<i64, AsInteger>(|rng| rng.i64(-100..3000) << rng.u8(..8));
        check::<u64, AsInteger>(|rng| rng.u64(..3000).wrapping_sub(2990));
        check::<u64, AsInteger>(|rng| u64::MAX - rng.u64(..3000));
        let newest = core::cell::Cell::new(1 << 40);
        check::<u64, AsInteger>(|rng| newest.replace(newest.get() + rng.u64(..2)) - rng.u64(..100));
        // Most texts differ from another in one byte, or only in how many zeros they end with.
        check::<Vec<u8>, AsShortText>(|rng| {
            let mut text = alloc::vec![0; rng.usize(..MOST_BYTES + 3)];
            text.get_mut(rng.usize(..MOST_BYTES)).into_iter().for_each(|byte| *byte = rng.u8(..16) << 4);
            text
        });
    }
}
