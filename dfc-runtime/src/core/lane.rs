//! The values of one field for all the events of a block.

/// Whether flows take whole blocks through their nodes. Without `std` the heap may be too small for that.
pub const HAS_LANES: bool = cfg!(feature = "std");

#[cfg(feature = "std")]
type Storage<T> = std::vec::Vec<T>;
#[cfg(not(feature = "std"))]
type Storage<T> = [T; 0];

/// Vector instructions are fastest on elements that begin at a multiple of this.
const CACHE_LINE: usize = 64;

/// A block's elements, with room before them for what a queue holds from earlier blocks. So a window lies in one piece, and
/// the block is not copied for it.
pub struct Lane<T> {
    /// It only grows. The elements outside the block are left over from earlier ones.
    storage: Storage<T>,
    start: usize,
    length: usize,
    /// Where the first window begins, for the last queue that was put in front.
    first_window: usize,
}

impl<T: Copy> Lane<T> {
    /// An empty lane, with nothing on the heap.
    #[must_use]
    pub const fn new() -> Self {
        #[cfg(feature = "std")]
        let storage = Storage::new();
        #[cfg(not(feature = "std"))]
        let storage = [];
        Self { storage, start: 0, length: 0, first_window: 0 }
    }

    /// The block's elements.
    #[inline]
    #[must_use]
    pub fn elements(&self) -> &[T] {
        &self.storage[self.start..][..self.length]
    }

    /// The same, to be written.
    #[inline]
    pub(crate) fn elements_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.length]
    }

    /// All that the windows of `firings` cover, after an [`exchange`](super::queue::Backlog::exchange).
    #[inline]
    #[must_use]
    pub fn windows(&self, firings: usize, size: usize, step: usize) -> &[T] {
        if firings == 0 { &[] } else { &self.storage[self.first_window..][..(firings - 1) * step + size] }
    }

    /// Makes it a block of `length` elements with any values, and says whether there is room for that.
    #[inline]
    pub(crate) fn try_resize(&mut self, length: usize) -> bool {
        let fits = self.start + length <= self.storage.len();
        self.length = if fits { length } else { 0 };
        fits
    }

    /// Makes it a block of `length` elements for the caller to write. If it has to grow, they are all `filler`.
    #[inline]
    pub fn resize(&mut self, length: usize, filler: T) -> &mut [T] {
        if !self.try_resize(length) {
            self.grow(self.start, length, filler);
            self.length = length;
        }
        self.elements_mut()
    }

    /// Makes it a copy of `elements`.
    #[inline]
    pub fn set(&mut self, elements: &[T]) {
        match elements.first() {
            Some(&first) => self.resize(elements.len(), first).copy_from_slice(elements),
            None => self.length = 0,
        }
    }

    /// Puts `earlier` in front of the block, and gives both together. The first window begins `skipped` elements into that.
    pub(super) fn follow(&mut self, earlier: [&[T]; 2], skipped: usize) -> &[T] {
        let count = earlier[0].len() + earlier[1].len();
        if let Some(&filler) = earlier.into_iter().flatten().next().filter(|_| count > self.start) {
            self.grow(count.next_power_of_two(), self.storage.len() - self.start, filler);
        }
        let all = &mut self.storage[self.start - count..self.start + self.length];
        all[..earlier[0].len()].copy_from_slice(earlier[0]);
        all[earlier[0].len()..count].copy_from_slice(earlier[1]);
        self.first_window = self.start - count + skipped;
        all
    }

    /// Moves the block to where there is room for `before` elements and then `length`.
    #[cold]
    fn grow(&mut self, before: usize, length: usize, filler: T) {
        let slack = CACHE_LINE / size_of::<T>().max(1);
        let mut storage = filled(before + slack + length, filler);
        let start = before + storage[before..].as_ptr().align_offset(CACHE_LINE).min(slack);
        storage[start..][..self.length].copy_from_slice(self.elements());
        (self.storage, self.start) = (storage, start);
    }
}

#[cfg(feature = "std")]
fn filled<T: Copy>(length: usize, filler: T) -> Storage<T> {
    std::vec![filler; length]
}

#[cfg(not(feature = "std"))]
fn filled<T>(_: usize, _: T) -> Storage<T> {
    unreachable!("generated code asks for `HAS_LANES` first")
}
