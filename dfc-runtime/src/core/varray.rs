use core::fmt;
use core::ops::{Deref, DerefMut};

/// From 0 to `N` items, with no heap. However full it is, it is one token, so an empty one keeps its place in a join.
///
/// It derefs to a slice.
///
/// ```
/// let mut peaks = dfc_runtime::VArray::<u32, 2>::new();
/// assert!(peaks.push(7).is_ok() && peaks.push(9).is_ok());
/// assert_eq!(peaks.push(11).unwrap_err().0, 11);
/// assert_eq!((peaks.len(), peaks.capacity(), &peaks[..]), (2, 2, &[7, 9][..]));
/// ```
#[derive(Clone)]
pub struct VArray<T, const N: usize>(pub(crate) heapless::Vec<T, N>);

/// The error of adding to a [`VArray`] that is full. It gives the item back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Full<T>(pub T);

impl<T, const N: usize> VArray<T, N> {
    /// The most items that it holds.
    pub const MAX: usize = N;

    /// An array with no items.
    #[must_use]
    #[inline]
    pub const fn new() -> Self {
        Self(heapless::Vec::new())
    }

    /// The most items that it holds.
    #[must_use]
    #[inline]
    pub const fn capacity(&self) -> usize {
        N
    }

    /// Whether `push` would fail.
    #[must_use]
    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.is_full()
    }

    /// Adds an item at the end.
    ///
    /// # Errors
    ///
    /// If there are `N` already.
    #[inline]
    pub fn push(&mut self, item: T) -> Result<(), Full<T>> {
        self.0.push(item).map_err(Full)
    }

    /// An array of `items`.
    ///
    /// # Errors
    ///
    /// If there are more than `N`.
    #[inline]
    pub fn try_from_iter(items: impl IntoIterator<Item = T>) -> Result<Self, Full<T>> {
        let mut array = Self::new();
        items.into_iter().try_for_each(|item| array.push(item))?;
        Ok(array)
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Keeps only the items for which `keep` is true, in their order.
    #[inline]
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    /// Keeps only the first `length` items.
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// Removes every item.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The items.
    #[must_use]
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    /// Moves the items out, and leaves it empty.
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
