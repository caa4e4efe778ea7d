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

/// A custom function for an `aggregate` node, to use alongside the built-in `count`, `sum` and others.
///
/// In the flow, write the type's name like a function call: `longest = Longest(route)`.
///
/// `Default` must return the state for no entries. With a `last` clause, dfc builds the sliding window by
/// [merging](Self::merge) partial results. You never have to subtract an entry, and an entry that has left the window
/// has no effect on the result.
///
/// ```
/// use dfc_runtime::Aggregate;
///
/// #[derive(Default)]
/// struct Longest(usize);
///
/// impl Aggregate for Longest {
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
///
/// let (mut earlier, mut later) = (Longest::default(), Longest::default());
/// earlier.add("/");
/// later.add("/index");
/// earlier.merge(&later);
/// assert_eq!(earlier.value(), 6);
/// ```
pub trait Aggregate: Default {
    /// The type of the function's argument, or a tuple if it has several arguments.
    type Input: ?Sized;
    /// The type of the function's result.
    type Output: Clone + fmt::Debug;

    /// Adds one entry.
    fn add(&mut self, input: &Self::Input);

    /// Adds all the entries of `later`, as if each had been passed to [`add`](Self::add) in order.
    ///
    /// Either `self` or `later` may have no entries.
    fn merge(&mut self, later: &Self);

    /// Returns the result for the entries added so far. The flow calls this only when there is at least one entry.
    fn value(&self) -> Self::Output;
}

/// The state that an aggregate keeps for one key.
///
/// dfc implements this trait for the type `NameQueue` that it generates for `aggregate Name`.
pub trait Summary: Default {
    /// The owned type of the key: a tuple if the `by` clause has several parts, and `()` if there is no `by`.
    type Key: Clone + Hash + Ord;
    /// The generated struct that holds the aggregate's values for one key.
    type Values;

    /// Returns the current values for this key.
    fn values(&self) -> Self::Values;
}

/// The error of an aggregate when an event would make an integer `sum` overflow.
///
/// The event is left out of all the values for its key.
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
