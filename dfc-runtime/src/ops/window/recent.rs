//! The functions of `last D`, whose entries expire one at a time.

use core::fmt::Debug;

use super::stacks::Stacks;
use crate::ops::aggregate::Aggregate;
use crate::ops::aggregate::internal::WideSum;

/// Any function over the entries that have not expired.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Recent<A>(Stacks<A>);

impl<A: Aggregate> Recent<A> {
    /// Takes in an entry.
    #[inline]
    pub fn add(&mut self, input: &A::Input) {
        let mut entry = A::default();
        entry.add(input);
        self.0.push(entry, A::merge);
    }

    /// Lets the oldest entry go.
    #[inline]
    pub fn evict(&mut self) {
        self.0.pop(A::merge);
    }

    /// The result for the entries that are left.
    #[inline]
    pub fn value(&self) -> A::Output {
        self.0.merged(A::merge).value()
    }
}

impl<T: Copy + Debug + Default + Into<i128> + TryFrom<i128>> Recent<WideSum<T>> {
    /// Whether the sum is in the range of its type.
    #[inline]
    #[must_use]
    pub fn fits(&self) -> bool {
        self.0.merged(Aggregate::merge).fits()
    }
}

/// `count()` of the entries that have not expired.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct RecentCount(u64);

impl RecentCount {
    /// Counts an entry.
    #[inline]
    pub fn add(&mut self) {
        self.0 += 1;
    }

    /// Lets an entry go.
    #[inline]
    pub fn evict(&mut self) {
        self.0 -= 1;
    }

    /// The entries that are left.
    #[inline]
    #[must_use]
    pub fn value(&self) -> u64 {
        self.0
    }
}
