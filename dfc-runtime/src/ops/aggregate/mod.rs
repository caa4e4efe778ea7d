//! Aggregates: the functions, the window that slides them, and where each key's queue is kept.

#[cfg(feature = "threads")]
mod combined;
mod converged;
#[cfg(feature = "alloc")]
mod deferred;
#[cfg(feature = "alloc")]
mod few;
mod functions;
#[cfg(feature = "threads")]
mod merging;
#[cfg(feature = "alloc")]
mod quantile;
#[cfg(feature = "alloc")]
mod read;
#[cfg(feature = "alloc")]
mod rows;
#[cfg(feature = "persist")]
mod saved;
mod single;
#[cfg(feature = "threads")]
mod splittable;
#[cfg(feature = "alloc")]
mod store;
#[cfg(all(test, feature = "threads"))]
mod tests;
#[cfg(feature = "alloc")]
mod top;
#[cfg(feature = "serde")]
mod transfer;
mod watched;
mod widen;
mod window;

use core::fmt;
use core::hash::Hash;

#[cfg(feature = "alloc")]
pub use read::Values;
#[cfg(feature = "std")]
pub use read::Watch;
#[cfg(feature = "alloc")]
pub(crate) use {read::Readable, top::Top, watched::Watched};

/// A function of your own for an `aggregate`. Write its type's name like a call: `longest = Longest(route)`.
///
/// `Default` is the aggregate of no entries. Under `last`, the window is built from parts with [`merge`](Self::merge), so
/// nothing is ever subtracted, and an entry that has left has no effect.
///
/// ```
/// #[derive(Default)]
/// struct Longest(usize);
///
/// impl dfc_runtime::Aggregate for Longest {
///     type Input = str;
///     type Output = usize;
///
///     fn add(&mut self, text: &str) {
///         self.0 = self.0.max(text.len());
///     }
///
///     fn merge(&mut self, later: &Self) {
///         self.0 = self.0.max(later.0);
///     }
///
///     fn value(&self) -> usize {
///         self.0
///     }
/// }
/// ```
pub trait Aggregate: Default {
    /// The argument, or a tuple of several.
    type Input: ?Sized;
    /// The result.
    type Output: Clone + fmt::Debug;

    /// Takes in one more entry.
    fn add(&mut self, input: &Self::Input);

    /// Takes in the entries of `later`, as if each had been added in turn. Either side may have none.
    fn merge(&mut self, later: &Self);

    /// The result for the entries so far, of which there is at least one.
    fn value(&self) -> Self::Output;
}

/// What an aggregate keeps for one key. dfc implements it for each `NameQueue`.
pub trait Summary: Default {
    /// The owned key: a tuple if `by` has several parts, and `()` if there is no `by`.
    type Key: Clone + Hash + Ord;
    /// The generated struct of values.
    type Values;

    /// The current values.
    fn values(&self) -> Self::Values;
}

/// The failure of an aggregate whose integer `sum` would overflow. The event is left out of all the key's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Overflow;

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the sum overflows")
    }
}

impl core::error::Error for Overflow {}

pub mod internal {
    pub use super::converged::Converged;
    #[cfg(feature = "alloc")]
    pub use super::converged::KeyedConverged;
    #[cfg(feature = "alloc")]
    pub use super::deferred::{ByKey, Defer, deferring};
    pub use super::functions::{Ewma, Max, Mean, Min, Sum, Tally, Variance, WideSum};
    #[cfg(feature = "alloc")]
    pub use super::quantile::{MergedQuantile, Quantile, RecentQuantile};
    #[cfg(feature = "alloc")]
    pub use super::read::Entries;
    pub use super::single::Single;
    #[cfg(feature = "threads")]
    pub use super::splittable::Splittable;
    #[cfg(feature = "alloc")]
    pub use super::store::{Keyed, Partition, Queues};
    #[cfg(feature = "alloc")]
    pub use super::top::{rank, top};
    pub use super::widen::widen;
    #[cfg(feature = "alloc")]
    pub use super::window::Last;
    pub use super::window::LastInPlace;
    #[cfg(feature = "threads")]
    pub use super::{
        combined::{Combined, Local},
        merging::{Combine, CombinedSingle, LocalSingle},
    };
}
