#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// Up to `N` items in place or, if `N` is 0, any number on the heap.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Block<T, const N: usize> {
    fixed: heapless::Vec<T, N>,
    #[cfg(feature = "alloc")]
    heap: Vec<T>,
}

impl<T, const N: usize> Block<T, N> {
    pub const fn new() -> Self {
        const {
            assert!(
                N > 0 || cfg!(feature = "alloc"),
                "without the `alloc` feature a region needs a size: `Region<T, N>`"
            );
        };
        Self {
            fixed: heapless::Vec::new(),
            #[cfg(feature = "alloc")]
            heap: Vec::new(),
        }
    }

    pub fn push(&mut self, item: T) -> Result<(), T> {
        #[cfg(feature = "alloc")]
        if N == 0 {
            self.heap.push(item);
            return Ok(());
        }
        self.fixed.push(item)
    }
}

impl<T, const N: usize> Deref for Block<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        #[cfg(feature = "alloc")]
        if N == 0 {
            return &self.heap;
        }
        &self.fixed
    }
}

impl<T, const N: usize> DerefMut for Block<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        #[cfg(feature = "alloc")]
        if N == 0 {
            return &mut self.heap;
        }
        &mut self.fixed
    }
}
