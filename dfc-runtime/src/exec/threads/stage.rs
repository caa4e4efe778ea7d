//! What the runtime needs of the struct that the compiler generates for a stage.

use std::vec::Vec;

use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::copies::Copies;
use super::guards::Claim;
use super::outlet::Outlet;

/// An enum of items, whatever the lifetime of what they borrow.
pub trait Cargo: 'static {
    /// The enum, for items that borrow for `'batch`.
    type Item<'batch>;
}

/// An item that goes into the stage `S`.
pub type ItemIn<'batch, S> = <<S as Stage>::In as Cargo>::Item<'batch>;
/// An item that the stage `S` sends on.
pub type ItemOut<'batch, S> = <<S as Stage>::Out as Cargo>::Item<'batch>;

/// One stage of the line.
pub trait Stage {
    /// The items that it gets. Some may be for later stages.
    type In: Cargo;
    /// The items that it sends on.
    type Out: Cargo;
    /// Where it keeps the values that later stages borrow.
    type Arenas: Default;

    /// Whether results of detached nodes may have to get past it, by [`Self::pass`].
    const LETS_PASS: bool = false;

    /// Fires its nodes for each of `items`. What it sends to `out` may borrow from `kept`.
    fn fire<'item: 'batch, 'batch>(
        &mut self,
        items: impl IntoIterator<Item = ItemIn<'item, Self>>,
        kept: (&'batch Copies, &'batch Self::Arenas),
        out: Outlet<'_, ItemOut<'batch, Self>>,
    ) where
        Self: 'batch;

    /// Whether the item is for a later stage.
    #[must_use]
    fn passes(_: &ItemIn<'_, Self>) -> bool {
        false
    }

    /// Sends such an item on.
    fn pass<'item: 'batch, 'batch>(
        _: ItemIn<'item, Self>,
        _: &'batch Copies,
        _: &mut Outlet<'_, ItemOut<'batch, Self>>,
    ) {
    }

    /// In a keyed stage, the partition of the item.
    #[must_use]
    fn partition(_: &ItemIn<'_, Self>) -> usize {
        0
    }

    /// In a guarded stage, the keys that the item has to hold.
    #[must_use]
    fn claims(_: &ItemIn<'_, Self>) -> Option<Vec<Claim>> {
        None
    }
}

/// Keeps values in place for as long as their batch, so that later stages can borrow from them.
pub struct Arena<T>(boxcar::Vec<T>);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(boxcar::Vec::new())
    }
}

impl<T> Arena<T> {
    /// Keeps `value`.
    #[inline]
    pub fn keep(&self, value: T) -> &T {
        &self.0[self.0.push(value)]
    }
}

/// A value in an [`Arena`] that is lent once, and mutably.
pub type Unique<T> = SpinMutex<T>;

impl<T> Arena<Unique<T>> {
    /// Keeps `value`, for the caller alone.
    pub fn keep_mut(&self, value: T) -> &mut T {
        SpinMutexGuard::leak(self.keep(SpinMutex::new(value)).lock())
    }
}
