//! Short texts as keys that are held in place, so that a lookup follows no pointer and reads one cache line.

use alloc::vec::Vec;
use core::hash::{Hash, Hasher};

use super::seed::Seed;

const MOST_BYTES: usize = 31;

/// A table with fewer slots than this is kept sparse, since a probe that goes on is a mispredicted branch.
const SPARSE_SLOTS: usize = 1 << 12;

/// A text of up to [`MOST_BYTES`]: its first and last four bytes, three words from between those, and its length.
///
/// The parts overlap, so making them takes no branch on the length, which would be hard to predict.
#[derive(Clone, Copy)]
pub struct Short([u64; 4]);

/// Where the three words of a text with at least 8 bytes start. The first byte of the last gives way to the length.
#[inline(always)]
fn word_starts(length: usize) -> [usize; 3] {
    let last = length - 8;
    [last.min(4), last.saturating_sub(4), last / 2]
}

impl Short {
    #[inline(always)]
    pub fn new(text: &[u8]) -> Option<Self> {
        let length = text.len();
        if !(4..=MOST_BYTES).contains(&length) {
            let bytes = [*text.first().filter(|_| length < 4)?, text[length / 2], text[length - 1], 0];
            return Some(Self([u32::from_le_bytes(bytes).into(), 0, 0, length as u64]));
        }
        let [start, end] = [text.first_chunk()?, text.last_chunk()?].map(|it| u64::from(u32::from_le_bytes(*it)));
        let long = core::hint::select_unpredictable(length >= 8, text, &[0; 8]);
        let word = |at: usize| Some(u64::from_le_bytes(*long.get(at..at + 8)?.first_chunk()?));
        let [early, late, middle] = word_starts(long.len());
        Some(Self([start | end << 32, word(early)?, word(late)?, word(middle)? & !0xff | length as u64]))
    }

    pub fn padded(self) -> Padded {
        let [ends, early, late, middle] = self.0.map(u64::to_le_bytes);
        let (length, mut text) = (usize::from(middle[0]), [0; MOST_BYTES + 1]);
        if length >= 8 {
            let words = word_starts(length).into_iter().zip([early, late, middle]);
            words.rev().for_each(|(at, word)| text[at..at + 8].copy_from_slice(&word));
        }
        text[..4].copy_from_slice(&ends[..4]);
        if length >= 4 {
            text[length - 4..length].copy_from_slice(&ends[4..]);
        } else {
            text[length..4].fill(0);
        }
        text[MOST_BYTES] = middle[0];
        Padded(core::array::from_fn(|word| u64::from_be_bytes(text.as_chunks().0[word])))
    }

    /// A derived `==` would go through memory, where it stalls on the words that have just been written there.
    #[inline(always)]
    fn is(&self, other: Self) -> bool {
        (0..4).fold(0, |differs, index| differs | (self.0[index] ^ other.0[index])) == 0
    }
}

/// A short text with zeros and then its length after it. These are ordered as their texts are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Padded([u64; 4]);

impl Padded {
    pub fn to_vec(self) -> Vec<u8> {
        let words = self.0.map(u64::to_be_bytes);
        words.as_flattened()[..usize::from(words[3][7])].to_vec()
    }
}

impl Hash for Short {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|&word| hasher.write_u64(word));
    }
}

#[repr(align(64))]
struct Slot<V>(Option<(Short, V)>);

/// A seeded hash map with linear probing. Unlike hashbrown's, it has no array of tags, which would be a second cache miss.
pub struct Shorts<V> {
    /// Its length is 0 or a power of two, and some slot is empty.
    slots: Vec<Slot<V>>,
    len: usize,
    seed: Seed,
}

impl<V> Shorts<V> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), len: 0, seed: Seed::FIXED }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// In an order that differs from run to run.
    pub fn iter(&self) -> impl Iterator<Item = &(Short, V)> {
        self.slots.iter().filter_map(|slot| slot.0.as_ref())
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = (Short, V)> + use<V> {
        self.len = 0;
        core::mem::take(&mut self.slots).into_iter().filter_map(|slot| slot.0)
    }

    #[inline(always)]
    fn wrapped(&self, index: usize) -> usize {
        index & self.slots.len().wrapping_sub(1)
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "only the low bits are kept")]
    pub fn hash(&self, key: Short) -> usize {
        self.seed.hash(key) as usize
    }

    /// The slot of `key`, or else the empty one where it would go.
    #[inline(always)]
    fn position(&self, key: Short, hash: usize) -> usize {
        let mut index = self.wrapped(hash);
        while let Some(Slot(Some((own, _)))) = self.slots.get(index)
            && !own.is(key)
        {
            index = self.wrapped(index + 1);
        }
        index
    }

    pub fn get(&self, key: Short) -> Option<&V> {
        Some(&self.slots.get(self.position(key, self.hash(key)))?.0.as_ref()?.1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: Short) -> Option<&mut V> {
        self.get_hashed(key, self.hash(key))
    }

    #[inline(always)]
    pub fn get_hashed(&mut self, key: Short, hash: usize) -> Option<&mut V> {
        let index = self.position(key, hash);
        Some(&mut self.slots.get_mut(index)?.0.as_mut()?.1)
    }

    /// Loads the slots for `hashes` into the cache. No load depends on another, so their waits overlap.
    #[cfg(feature = "threads")]
    pub fn prefetch(&self, hashes: &[usize]) {
        // About every third probe goes on to the next slot.
        let slots = hashes
            .iter()
            .flat_map(|&hash| [hash, hash.wrapping_add(1)])
            .filter_map(|it| self.slots.get(self.wrapped(it)));
        core::hint::black_box(slots.map(|slot| usize::from(slot.0.is_some())).sum::<usize>());
    }

    /// Settles the seed, so that hashes stay the same from now on. The first entry does that too.
    pub fn draw_seed(&mut self) {
        if self.slots.is_empty() {
            self.seed = Seed::random();
            self.slots.resize_with(4, || Slot(None));
        }
    }

    /// `key` must be new.
    pub fn insert(&mut self, key: Short, value: V) {
        self.draw_seed();
        let is_sparse = self.slots.len() < SPARSE_SLOTS && size_of::<Slot<V>>() <= 128;
        if (self.len + 1) * 8 > self.slots.len() * if is_sparse { 1 } else { 5 } {
            self.grow();
        }
        self.put(key, value);
    }

    fn put(&mut self, key: Short, value: V) {
        let index = self.position(key, self.hash(key));
        (self.slots[index].0, self.len) = (Some((key, value)), self.len + 1);
    }

    #[cold]
    fn grow(&mut self) {
        let (count, entries) = (2 * self.slots.len(), self.take_all());
        self.slots.resize_with(count, || Slot(None));
        entries.for_each(|(key, value)| self.put(key, value));
    }

    /// The entries after it move up, so that no probe ends before its key.
    pub fn remove(&mut self, key: Short) {
        let mut index = self.position(key, self.hash(key));
        if self.slots.get_mut(index).and_then(|slot| slot.0.take()).is_none() {
            return;
        }
        loop {
            (index, self.len) = (self.wrapped(index + 1), self.len - 1);
            let Some((key, value)) = self.slots[index].0.take() else { return };
            self.put(key, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use super::{MOST_BYTES, Short, Shorts};

    #[test]
    fn it_agrees_with_a_plain_map() {
        let mut rng = fastrand::Rng::with_seed(17);
        let (mut table, mut plain) = (Shorts::new(), BTreeMap::new());
        for step in 0..60_000_u32 {
            // Most texts differ from another in one byte, or only in how many zeros they end with.
            let mut text = alloc::vec![0; rng.usize(..MOST_BYTES + 3)];
            text.get_mut(rng.usize(..MOST_BYTES)).into_iter().for_each(|byte| *byte = rng.u8(..16) << 4);
            let Some(key) = Short::new(&text) else {
                assert!(text.is_empty() || text.len() > MOST_BYTES);
                continue;
            };
            assert_eq!(table.get(key), plain.get(&text));
            if rng.u8(..3) == 0 {
                table.remove(key);
                plain.remove(&text);
            } else if plain.insert(text, step).is_some() {
                *table.get_mut(key).unwrap() = step;
            } else {
                table.insert(key, step);
            }
            assert_eq!(table.len(), plain.len());
        }
        let entries: BTreeMap<_, _> = table.take_all().map(|(key, value)| (key.padded(), value)).collect();
        assert!(entries.into_iter().map(|(key, value)| (key.to_vec(), value)).eq(plain));
    }
}
