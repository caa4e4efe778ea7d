//! Stands in for a `Box` where there is no heap.

use core::ops::{Deref, DerefMut};

/// It hides the unused bit patterns of its value. So the `None` of an option around it is zero, as that of a box is, and a
/// static flow can be in `.bss`.
pub struct InPlace<T>(heapless::Vec<T, 1>);

impl<T: Default> Default for InPlace<T> {
    fn default() -> Self {
        Self(heapless::Vec::from_array([T::default()]))
    }
}

impl<T> Deref for InPlace<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0[0]
    }
}

impl<T> DerefMut for InPlace<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0[0]
    }
}
