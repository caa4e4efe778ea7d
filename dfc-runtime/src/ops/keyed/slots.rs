//! A seeded hash map for packed keys, which can fetch the entries for a block of keys ahead of time.

use core::hash::Hash;
use core::ops::Range;

use hashbrown::HashTable;

use super::seed::Seed;

/// The most keys that are hashed and fetched together.
pub const BLOCK: usize = 128;

/// A table with so many entries grows fourfold, since moving them is much of a short run and the room is little.
const QUICK_GROWTH: Range<usize> = 7..512;

/// It has the alignment of `A`.
struct Slot<K, V, A>(K, V, [A; 0]);

pub struct Slots<K, V, A> {
    entries: HashTable<Slot<K, V, A>>,
    seed: Seed,
}

impl<K: Copy + Eq + Hash, V, A> Slots<K, V, A> {
    pub const fn new() -> Self {
        Self { entries: HashTable::new(), seed: Seed::FIXED }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn room(&self) -> usize {
        self.entries.num_buckets()
    }

    pub fn bytes(&self) -> usize {
        self.entries.allocation_size()
    }

    /// In an order that differs from run to run.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.entries.iter().map(|Slot(key, value, _)| (*key, value))
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V, A> {
        core::mem::take(&mut self.entries).into_iter().map(|Slot(key, value, _)| (key, value))
    }

    /// Empties it. It keeps room for as many entries as it had, so that the next emptying costs no more than its entries.
    pub fn drain(&mut self, mut take: impl FnMut(K, V)) {
        let count = self.entries.len();
        self.entries.drain().for_each(|Slot(key, value, _)| take(key, value));
        self.entries.shrink_to(2 * count, |_| 0);
    }

    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.entries.find(self.seed.hash(key), |slot| slot.0 == key)?.1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        Some(&mut self.entries.find_mut(self.seed.hash(key), |slot| slot.0 == key)?.1)
    }

    /// The hash of each of up to [`BLOCK`] keys. If it `prefetches`, their entries are on their way into the cache then.
    #[inline(always)]
    pub fn prepare<E>(&self, entries: &[(K, E)], prefetches: bool) -> [u64; BLOCK] {
        let mut hashes = [0; BLOCK];
        hashes.iter_mut().zip(entries).for_each(|(hash, (key, _))| *hash = self.seed.hash(key));
        if prefetches {
            for &hash in &hashes[..entries.len()] {
                // This reads only the table's tags, which are far smaller than its entries.
                let Some(slot) = self.entries.find(hash, |_| true) else { continue };
                let (first, size) = (core::ptr::from_ref(slot).cast::<u8>(), size_of_val(slot));
                prefetch(first);
                // It may reach into the next cache line.
                if size > align_of_val(slot) {
                    prefetch(first.wrapping_add(size - 1));
                }
            }
        }
        hashes
    }

    /// It may miss `key` if the table has been empty since it gave `hash`.
    #[inline(always)]
    pub fn get_hashed(&mut self, key: &K, hash: u64) -> Option<&mut V> {
        Some(&mut self.entries.find_mut(hash, |slot| slot.0 == *key)?.1)
    }

    /// `key` must be new.
    pub fn insert(&mut self, key: K, value: V) -> &mut V {
        if self.entries.capacity() == 0 {
            self.seed = Seed::random();
        }
        let (seed, len) = (self.seed, self.len());
        let hash_of = |slot: &Slot<K, V, A>| seed.hash(slot.0);
        if len == self.entries.capacity() && QUICK_GROWTH.contains(&len) {
            self.entries.reserve(3 * len, hash_of);
        }
        &mut self.entries.insert_unique(seed.hash(key), Slot(key, value, []), hash_of).into_mut().1
    }

    /// Calls `change` on the value of `key`, if there is one. The entry is removed if `change` returns `true`.
    #[inline(always)]
    pub fn change(&mut self, key: K, change: impl FnOnce(&mut V) -> bool) {
        let Ok(mut entry) = self.entries.find_entry(self.seed.hash(key), |slot| slot.0 == key) else { return };
        if change(&mut entry.get_mut().1) {
            entry.remove();
        }
    }

    pub fn remove(&mut self, key: K) {
        drop(
            self.entries
                .find_entry(self.seed.hash(key), |slot| slot.0 == key)
                .map(hashbrown::hash_table::OccupiedEntry::remove),
        );
    }
}

#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Keys\""))]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, which is only a hint and faults at no address.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    _ = address;
}

#[cfg(test)]
mod tests {
    use super::Slots;

    #[test]
    fn prefetching_changes_no_lookup() {
        let mut slots = Slots::<u64, u64, ()>::new();
        (0..50).for_each(|key| _ = slots.insert(2 * key, key));
        let entries: [_; 100] = core::array::from_fn(|key| (key as u64, ()));
        for (hash, (key, ())) in slots.prepare(&entries, true).into_iter().zip(entries) {
            assert_eq!(slots.get_hashed(&key, hash).copied(), (key % 2 == 0).then_some(key / 2));
        }
    }
}
