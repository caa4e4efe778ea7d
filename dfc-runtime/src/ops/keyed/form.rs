//! How a table holds its keys. The compiler chooses that by their type.

use alloc::string::String;
use alloc::vec::Vec;
use core::hash::{BuildHasher, Hash};

use super::Key;
use super::short::{Padded, Short};

/// The parts of a keyed aggregate on threads.
pub const PARTITIONS: usize = 16;

/// A way to pack keys of type `K` into a few words, so that a lookup follows no pointer.
pub trait Form<K>: 'static {
    /// A key as a slot holds it.
    type Packed: Copy + Eq + Hash + Send + Sync;
    /// A type with the alignment of a slot.
    type Alignment: Send + Sync;
    /// A packed key in a form that is ordered as the keys are.
    type Sortable: Copy + Ord + Send + Sync;

    /// `None` if this key stays as it is.
    fn pack(key: impl Key<K>) -> Option<Self::Packed>;

    /// The same for an owned key.
    fn pack_own(key: &K) -> Option<Self::Packed>;

    /// What an owned key is looked up by.
    #[inline]
    fn probe(key: &K) -> impl Key<K>
    where
        K: Clone + Eq + Hash,
    {
        key
    }

    /// The first half of unpacking.
    fn sortable(key: Self::Packed) -> Self::Sortable;

    /// The second half.
    fn key(key: Self::Sortable) -> K;

    /// Set if the key can be the index of its own entry.
    #[inline]
    #[must_use]
    fn number(_: Self::Packed) -> Option<u64> {
        None
    }

    /// The key that has this number.
    #[must_use]
    fn numbered(_: u64) -> Option<Self::Packed> {
        None
    }

    /// The partition of a key, the same in every run. Only the parallelism depends on how evenly keys spread.
    #[inline(always)]
    fn partition(key: impl Key<K>) -> usize {
        Self::pack(key).map_or_else(|| spread(key), Self::partition_of_packed)
    }

    /// The same for an owned key.
    fn partition_of_own(key: &K) -> usize
    where
        K: Hash,
    {
        Self::pack_own(key).map_or_else(|| spread(key), Self::partition_of_packed)
    }

    /// The same for a packed key.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "only the low bits are kept")]
    fn partition_of_packed(key: Self::Packed) -> usize {
        let rotated = |number: u64| number.wrapping_add(offset(number / PARTITIONS as u64)) as usize % PARTITIONS;
        Self::number(key).map_or_else(|| spread(key), rotated)
    }
}

#[inline(always)]
fn spread(key: impl Hash) -> usize {
    (foldhash::fast::FixedState::default().hash_one(key) >> 32) as usize % PARTITIONS
}

/// Each run of `PARTITIONS` numbers is rotated by this, so that multiples of a power of two spread too.
#[inline]
pub fn offset(run: u64) -> u64 {
    run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60
}

/// For one integer, which is an index while it is small.
pub struct AsInteger;

/// For any other key that has only primitives in it.
pub struct AsPrimitives;

/// For a `String` or a `Vec<u8>`, which is packed if it is short. Every lookup has to be by a `Text`.
pub struct AsShortText;

/// For all other keys, none of which is packed.
pub struct OnHeap;

macro_rules! packed_as_it_is {
    () => {
        type Packed = K;
        type Alignment = ();
        type Sortable = K;

        #[inline(always)]
        fn pack(key: impl Key<K>) -> Option<K> {
            Some(key.to_key())
        }

        #[inline]
        fn pack_own(key: &K) -> Option<K> {
            Some(*key)
        }

        #[inline]
        fn sortable(key: K) -> K {
            key
        }

        #[inline]
        fn key(key: K) -> K {
            key
        }
    };
}

impl<K: Copy + Hash + Ord + Send + Sync> Form<K> for AsPrimitives {
    packed_as_it_is!();
}

impl<K: Copy + Hash + Ord + Send + Sync + TryFrom<u64> + TryInto<u64>> Form<K> for AsInteger {
    packed_as_it_is!();

    #[inline(always)]
    fn number(key: K) -> Option<u64> {
        key.try_into().ok()
    }

    #[inline]
    fn numbered(number: u64) -> Option<K> {
        number.try_into().ok()
    }
}

/// A key that is nothing but its bytes, and is ordered by them.
pub trait Spelled: AsRef<[u8]> {
    /// The key that has given these bytes.
    fn from_bytes(bytes: Vec<u8>) -> Self;
}

impl Spelled for Vec<u8> {
    #[inline]
    fn from_bytes(bytes: Vec<u8>) -> Self {
        bytes
    }
}

impl Spelled for String {
    #[inline]
    fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::from_utf8(bytes).unwrap_or_else(|_| unreachable!("they are those of a `String`"))
    }
}

#[repr(align(64))]
pub struct CacheLine;

impl<K: Spelled> Form<K> for AsShortText {
    type Packed = Short;
    type Alignment = CacheLine;
    type Sortable = Padded;

    #[inline(always)]
    fn pack(key: impl Key<K>) -> Option<Short> {
        key.short()
    }

    #[inline]
    fn pack_own(key: &K) -> Option<Short> {
        Short::new(key.as_ref())
    }

    #[inline]
    fn probe(key: &K) -> impl Key<K>
    where
        K: Clone + Eq + Hash,
    {
        super::key::Text(key)
    }

    #[inline]
    fn sortable(key: Short) -> Padded {
        key.padded()
    }

    #[inline]
    fn key(key: Padded) -> K {
        K::from_bytes(key.to_vec())
    }
}

impl<K> Form<K> for OnHeap {
    type Packed = ();
    type Alignment = ();
    type Sortable = ();

    #[inline(always)]
    fn pack(_: impl Key<K>) -> Option<()> {
        None
    }

    #[inline]
    fn pack_own(_: &K) -> Option<()> {
        None
    }

    fn sortable((): ()) {}

    fn key((): ()) -> K {
        unreachable!("no key is packed")
    }
}
