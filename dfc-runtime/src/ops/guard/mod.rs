//! Guards: what they hold between runs, and how one firing gets at it.

#[cfg(any(feature = "threads", feature = "tokio"))]
pub mod claims;
mod held;
mod map;
#[cfg(any(feature = "threads", feature = "tokio"))]
mod shared;

use core::fmt;

pub use map::GuardMap;

/// The error when a node cannot acquire its guards. The node fails without being called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GuardError {
    /// The node asked for the same key of the named guard twice, at least once for writing.
    SameKey(&'static str),
    /// An expression applied `->` or `*` to the named guard, which had no value.
    Absent(&'static str),
}

impl fmt::Display for GuardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SameKey(guard) => write!(f, "one key of guard {guard} was asked for twice"),
            Self::Absent(guard) => write!(f, "guard {guard} has no value for `->` or `*` to use"),
        }
    }
}

impl core::error::Error for GuardError {}

impl From<GuardError> for alloc::string::String {
    fn from(error: GuardError) -> Self {
        alloc::format!("{error}")
    }
}

#[cfg(feature = "std")]
impl From<GuardError> for std::io::Error {
    fn from(error: GuardError) -> Self {
        Self::other(error)
    }
}

/// Checks two keys of `guard`, each of which is `None` if its `if` did not hold.
///
/// # Errors
///
/// If they are equal.
pub fn distinct<K: PartialEq>(guard: &'static str, one: Option<&K>, other: Option<&K>) -> Result<(), GuardError> {
    if one.is_some() && one == other { Err(GuardError::SameKey(guard)) } else { Ok(()) }
}

/// What C takes as a test, for an expression whose type dfc cannot tell.
pub trait Truth {
    /// Whether it is `true`, or not 0.
    fn is_true(&self) -> bool;
}

macro_rules! truths {
    ($($ty:ty)*) => {$(
        impl Truth for $ty {
            #[inline]
            fn is_true(&self) -> bool {
                *self != Self::default()
            }
        }
    )*};
}

truths!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

pub mod internal {
    pub use super::held::{Held, Items, Readers, Reading, Unlocked, Writers};
    pub use super::{Truth, distinct};
    #[cfg(any(feature = "threads", feature = "tokio"))]
    pub use super::{
        claims::{Claim, Mode},
        shared::{Moved, SharedEntries, SharedMap, SharedPool},
    };
}
