use core::fmt;
use core::ops::{Deref, DerefMut};

/// A vector of up to `N` items, stored inline without allocating.
///
/// A flow treats the whole array as one value, however many items it holds, so an empty array still takes its place in
/// a join. `VArray` dereferences to a slice.
///
/// ```
/// use dfc_runtime::{Full, VArray};
///
/// let mut peaks = VArray::<u32, 2>::new();
/// assert_eq!(peaks.push(7), Ok(()));
/// assert_eq!(peaks.push(9), Ok(()));
/// assert_eq!(peaks.push(11), Err(Full(11)));
/// assert_eq!(peaks.as_slice(), [7, 9]);
/// ```
#[derive(Clone)]
pub struct VArray<T, const N: usize>(pub(crate) heapless::Vec<T, N>);

/// The error returned when adding to a full [`VArray`]. It holds the item that did not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Full<T>(pub T);

impl<T, const N: usize> VArray<T, N> {
    /// The maximum number of items, `N`.
    pub const MAX: usize = N;

    /// Creates an empty array.
    #[must_use]
    #[inline]
    pub const fn new() -> Self {
        Self(heapless::Vec::new())
    }

    /// Returns the maximum number of items, `N`.
    #[must_use]
    #[inline]
    pub const fn capacity(&self) -> usize {
        N
    }

    /// Returns `true` if the array holds `N` items, so that [`push`](Self::push) would fail.
    #[must_use]
    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.is_full()
    }

    /// Appends an item to the end of the array.
    ///
    /// # Errors
    ///
    /// Returns the item in a [`Full`] if the array already holds `N` items.
    #[inline]
    pub fn push(&mut self, item: T) -> Result<(), Full<T>> {
        self.0.push(item).map_err(Full)
    }

    /// Collects `items` into a new array.
    ///
    /// # Errors
    ///
    /// Returns the first item that does not fit, in a [`Full`], if there are more than `N`.
    #[inline]
    pub fn try_from_iter(items: impl IntoIterator<Item = T>) -> Result<Self, Full<T>> {
        let mut array = Self::new();
        items.into_iter().try_for_each(|item| array.push(item))?;
        Ok(array)
    }

    /// Removes the last item and returns it, or returns `None` if the array is empty.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Keeps only the items for which `keep` returns `true`, preserving their order.
    #[inline]
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    /// Shortens the array to its first `length` items.
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// Removes all items.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Returns the items as a slice.
    #[must_use]
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    /// Moves the items into a new array, and leaves this array empty.
    #[must_use]
    #[inline]
    pub fn take(&mut self) -> Self {
        core::mem::take(self)
    }

    /// For a gather, whose bound the compiler has proved.
    #[doc(hidden)]
    #[inline]
    pub fn push_within_bound(&mut self, item: T) {
        assert!(self.push(item).is_ok(), "dfc sized a gather too small");
    }

    /// For a block, which has room for all that `items` could hold. It copies all that, so that no branch depends on their number.
    #[doc(hidden)]
    #[inline]
    #[expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Vectors\"")]
    pub fn append_within_bound<const BOUND: usize>(&mut self, items: &VArray<T, BOUND>)
    where
        T: Copy,
    {
        let room = &mut self.0.spare_capacity_mut()[..BOUND];
        // SAFETY: both buffers have `BOUND` places, the copy is untyped, and only places that held an item come to count.
        unsafe {
            core::ptr::copy_nonoverlapping(items.0.as_ptr(), room.as_mut_ptr().cast(), BOUND);
            self.0.set_len(self.0.len() + items.len());
        }
    }
}

impl<T, const N: usize> From<[T; N]> for VArray<T, N> {
    #[inline]
    fn from(items: [T; N]) -> Self {
        Self(items.into())
    }
}

impl<T, const N: usize> Default for VArray<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const N: usize> Deref for VArray<T, N> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for VArray<T, N> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T, const N: usize> IntoIterator for VArray<T, N> {
    type Item = T;
    type IntoIter = <heapless::Vec<T, N> as IntoIterator>::IntoIter;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T, const N: usize> IntoIterator for &'a VArray<T, N> {
    type Item = &'a T;
    type IntoIter = core::slice::Iter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<T: PartialEq, const N: usize> PartialEq for VArray<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.as_slice() == other.as_slice()
    }
}

impl<T: Eq, const N: usize> Eq for VArray<T, N> {}

impl<T: fmt::Debug, const N: usize> fmt::Debug for VArray<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl<T> fmt::Display for Full<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the V array is full")
    }
}

impl<T> fmt::Debug for Full<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Full").finish_non_exhaustive()
    }
}

impl<T> core::error::Error for Full<T> {}

#[cfg(test)]
mod tests {
    use super::VArray;

    #[test]
    fn a_block_takes_only_the_items_that_an_array_has() {
        let mut block = VArray::<u32, 6>::new();
        for items in [&[1][..], &[], &[2, 3], &[4, 5, 6]] {
            let mut array = VArray::<u32, 3>::new();
            items.iter().for_each(|&item| array.push_within_bound(item));
            block.append_within_bound(&array);
        }
        assert_eq!(block[..], [1, 2, 3, 4, 5, 6]);
    }
}
