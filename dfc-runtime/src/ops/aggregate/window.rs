//! Slides any aggregate over the last `N` entries, with a constant number of merges for each on average.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::fmt::Debug;
use core::ops::DerefMut;

use super::functions::WideSum;
use super::{Aggregate, Overflow};

/// A window on the heap, which grows with its entries.
#[cfg(feature = "alloc")]
pub type Last<A, const N: usize> = Sliding<A, Vec<A>, N>;

/// A window that needs no heap.
pub type LastInPlace<A, const N: usize> = Sliding<A, heapless::Vec<A, N>, N>;

/// The two stacks of a queue, in one ring.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Sliding<A, S, const N: usize> {
    /// Before `next`, one entry of this lap each. From `next` on, the rest of the last lap from that entry on.
    slots: S,
    next: usize,
    /// All the entries of this lap.
    lap: A,
}

impl<A: Aggregate, S: DerefMut<Target = [A]>, const N: usize> Sliding<A, S, N> {
    /// The entries from slot `first` of the last lap on.
    #[inline]
    fn since(&self, first: usize) -> A {
        let mut all = A::default();
        self.slots.get(first).into_iter().chain([&self.lap]).for_each(|part| all.merge(part));
        all
    }

    fn start_lap(&mut self) {
        for index in (1..N).rev() {
            let (earlier, later) = self.slots.split_at_mut(index);
            earlier[index - 1].merge(&later[0]);
        }
        (self.next, self.lap) = (0, A::default());
    }
}

impl<A: Aggregate, S: DerefMut<Target = [A]> + Extend<A>, const N: usize> Sliding<A, S, N> {
    /// Takes in an entry, and lets the oldest go if the window is full.
    #[inline]
    pub fn add(&mut self, input: &A::Input) {
        let mut entry = A::default();
        entry.add(input);
        self.lap.merge(&entry);
        match self.slots.get_mut(self.next) {
            Some(slot) => *slot = entry,
            None => self.slots.extend([entry]),
        }
        self.next += 1;
        if self.next == N {
            self.start_lap();
        }
    }

    /// The result for the entries in the window.
    #[inline]
    pub fn value(&self) -> A::Output {
        self.since(self.next).value()
    }
}

impl<T, S, const N: usize> Sliding<WideSum<T>, S, N>
where
    T: Copy + Debug + Default + Into<i128> + TryFrom<i128>,
    S: DerefMut<Target = [WideSum<T>]>,
{
    /// Says whether `x` can be added.
    ///
    /// # Errors
    ///
    /// If the sum of the window would then overflow.
    #[inline]
    pub fn check(&self, x: T) -> Result<(), Overflow> {
        self.since(self.next + 1).check(x)
    }

    /// Whether the sum of the window is in the range of its type.
    #[inline]
    pub fn fits(&self) -> bool {
        self.since(self.next).fits()
    }
}
