//! A short list for the state of one key.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};
use core::slice;

/// A `Vec` that holds a single element without allocating, because most keys of a large table get only one entry.
#[derive(Clone)]
pub enum Few<T> {
    One(T),
    Other(Vec<T>),
}

impl<T> Default for Few<T> {
    fn default() -> Self {
        Self::Other(Vec::new())
    }
}

impl<T: Copy> Few<T> {
    pub fn push(&mut self, element: T) {
        match self {
            Self::One(first) => *self = Self::Other(vec![*first, element]),
            Self::Other(elements) if elements.is_empty() => *self = Self::One(element),
            Self::Other(elements) => {
                // The list stays short, so doubling would waste more than it saves.
                if elements.len() == elements.capacity() {
                    elements.reserve_exact(2);
                }
                elements.push(element);
            }
        }
    }
}

impl<T: Copy> FromIterator<T> for Few<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        let mut few = Self::default();
        elements.into_iter().for_each(|element| few.push(element));
        few
    }
}

impl<T> Deref for Few<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(element) => slice::from_ref(element),
            Self::Other(elements) => elements,
        }
    }
}

impl<T> DerefMut for Few<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::One(element) => slice::from_mut(element),
            Self::Other(elements) => elements,
        }
    }
}
