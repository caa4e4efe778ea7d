use core::fmt;
#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicU64 as Counter;
#[cfg(not(target_has_atomic = "64"))]
use core::sync::atomic::AtomicUsize as Counter;
use core::sync::atomic::Ordering;

/// An identifier for one cell of a [`Region`](super::Region).
///
/// A handle is valid in the region that created it, and in any clone made while the cell existed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Handle {
    pub(super) index: usize,
    pub(super) stamp: Stamp,
}

/// No two cells that were inserted separately have the same stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Stamp {
    series: u64,
    number: u64,
}

/// Gives out stamps. A clone starts a series of its own, so that the cells added to each side differ.
pub struct Stamper(Option<Stamp>);

impl Stamper {
    pub const fn new() -> Self {
        Self(None)
    }

    pub fn stamp(&mut self) -> Stamp {
        static SERIES: Counter = Counter::new(0);
        #[allow(clippy::unnecessary_cast, reason = "the counter is narrower on some targets")]
        let last = self.0.get_or_insert_with(|| Stamp {
            series: SERIES.fetch_add(1, Ordering::Relaxed) as u64 ^ origin(),
            number: 0,
        });
        last.number += 1;
        *last
    }
}

impl Clone for Stamper {
    fn clone(&self) -> Self {
        Self::new()
    }
}

/// The error returned when an operation on a [`Region`](super::Region) fails. The region is left unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionError {
    /// The handle's cell has been removed, or belongs to another region.
    NoSuchCell,
    /// The region has a fixed capacity, and the new cells do not fit.
    Full,
    /// The list is circular, so it has no end.
    Circular,
}

impl fmt::Display for RegionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSuchCell => "the handle is stale, or belongs to another region",
            Self::Full => "the region is full",
            Self::Circular => "the list is circular",
        })
    }
}

impl core::error::Error for RegionError {}

/// Regions can come from other processes, whose handles must not fit here by chance.
fn origin() -> u64 {
    #[cfg(feature = "serde")]
    return core::hash::BuildHasher::hash_one(
        &foldhash::fast::SeedableRandomState::with_seed(0, foldhash::SharedSeed::global_random()),
        0,
    );
    #[cfg(not(feature = "serde"))]
    0
}
