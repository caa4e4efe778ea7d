//! Which partition an event goes to, and which share of the input a source reads.

use core::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The share of the input that a `sharded` source should read in this process.
///
/// Outside a cluster, a source gets [`Shard::WHOLE`].
///
/// ```
/// use dfc_runtime::Shard;
///
/// // The second of three processes reads every third file.
/// let shard = Shard { index: 1, count: 3 };
/// let own: Vec<usize> = (0..6).filter(|&file| shard.owns(file)).collect();
/// assert_eq!(own, [1, 4]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// The index of this process, from 0 to `count - 1`.
    pub index: usize,
    /// The number of processes.
    pub count: usize,
}

impl Shard {
    /// The shard that covers all the input: index 0 of 1.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Returns `true` if item `number` belongs to this shard when items are assigned round-robin.
    ///
    /// The partitions of a shuffle are assigned to processes by the same rule.
    #[must_use]
    pub const fn owns(self, number: usize) -> bool {
        self.count > 0 && number % self.count == self.index
    }
}

/// Returns the partition that `shuffle ... by hash(key) into partitions` assigns to `key`.
///
/// The result is the same in every run. It is `hash * partitions / 2^64`, where `hash` is a 64-bit XXH3. Each piece
/// that the key's `Hash` implementation writes is hashed with the previous hash as its seed, starting from 0. An
/// integer is written as 8 little-endian bytes, or 16 if its value needs them, so the width of its type does not
/// matter.
///
/// Numbers, strings and tuples of them get the same partition on every machine. The `Hash` of a path or of a slice of
/// integers depends on the word size or the byte order, so processes that differ in either refuse to form a cluster.
///
/// ```
/// use dfc_runtime::partition_of;
///
/// assert_eq!(partition_of(&7_u8, 16), partition_of(&7_i64, 16));
/// assert_eq!(partition_of("word", 16), partition_of(&String::from("word"), 16));
/// ```
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "it is less than `partitions`")]
pub fn partition_of(key: &(impl Hash + ?Sized), partitions: usize) -> usize {
    let mut hasher = Stable(0);
    key.hash(&mut hasher);
    ((u128::from(hasher.0) * partitions as u128) >> 64) as usize
}

/// The partition of `key` under `range`: how many of the ascending `bounds` it has reached.
#[inline]
pub fn partition_in<K: PartialOrd<B> + ?Sized, B: ?Sized>(key: &K, bounds: &[&B]) -> usize {
    bounds.partition_point(|bound| key >= *bound)
}

/// It differs between two programs whose standard libraries hash in different ways. Manifests store it.
#[cfg(any(feature = "cluster", feature = "persist"))]
pub(crate) fn sample() -> usize {
    partition_of(&("sample", 'c', true, Some(1_u32), &[2_u16][..]), 1 << 30)
}

/// As [`sample`], and it also differs between platforms on which a path or a slice of `usize` hashes in different ways.
#[cfg(any(feature = "cluster", feature = "persist"))]
pub(crate) fn platform_sample() -> u128 {
    let mut hasher = Stable(0);
    (sample(), std::path::Path::new("a/b.c"), &[3_usize][..]).hash(&mut hasher);
    hasher.0.into()
}

struct Stable(u64);

macro_rules! integers {
    ($($method:ident $integer:ty),*) => {$(
        #[inline]
        #[allow(clippy::cast_lossless, clippy::cast_possible_wrap, reason = "one cast serves every width")]
        fn $method(&mut self, number: $integer) {
            self.write_i128(number as i128);
        }
    )*};
}

impl Hasher for Stable {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    #[inline]
    fn write_i128(&mut self, number: i128) {
        let (bytes, is_short) = (number.to_le_bytes(), (i64::MIN.into()..=u64::MAX.into()).contains(&number));
        if is_short { self.write(&bytes[..8]) } else { self.write(&bytes) }
    }

    integers!(write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_u128 u128, write_usize usize);
    integers!(write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_isize isize);

    fn finish(&self) -> u64 {
        self.0
    }
}
