//! The arrays that hold one field of each event in a block.

#![expect(clippy::inline_always, reason = "only what is inlined into a vector loop is compiled for its width")]

use core::marker::PhantomData;

/// The most bytes that an array or a queue takes for the sake of speed alone.
const MOST_BYTES: usize = 64 << 10;

/// How many values of a type whose size dfc cannot see get room: `most` if they are small, and never fewer than `least`.
#[must_use]
pub const fn room_for<T>(least: usize, most: usize) -> usize {
    match MOST_BYTES.checked_div(size_of::<T>()) {
        Some(fitting) if fitting < least => least,
        Some(fitting) if fitting < most => fitting,
        _ => most,
    }
}

/// The array for a primitive.
#[inline(always)]
#[must_use]
pub fn primitive_lanes<T: Copy + Default, const N: usize>() -> [T; N] {
    [T::default(); N]
}

/// The array for any other `Copy` type. An element is written with `into`, and read with `unwrap`.
#[doc(hidden)]
#[macro_export]
macro_rules! lanes {
    ($ty:ty, $length:expr) => {{
        use $crate::internal::{AsFilled as _, AsOptional as _};
        [(&$crate::internal::Blank::<$ty>(::core::marker::PhantomData)).blank(); $length]
    }};
}

/// Makes an element that has not been written. Method lookup takes [`AsFilled`] if it applies, and else [`AsOptional`].
pub struct Blank<T>(pub PhantomData<T>);

/// An element with no tag beside it, so that a loop over the array can vectorise.
#[derive(Clone, Copy, Default)]
pub struct Filled<T>(T);

impl<T> Filled<T> {
    /// The value.
    #[inline(always)]
    pub fn unwrap(self) -> T {
        self.0
    }
}

impl<T> From<T> for Filled<T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self(value)
    }
}

/// For a type that has a default.
pub trait AsFilled<T: Default> {
    /// The default.
    fn blank(&self) -> Filled<T> {
        Filled::default()
    }
}

impl<T: Default> AsFilled<T> for Blank<T> {}

/// For any other type.
pub trait AsOptional<T> {
    /// `None`.
    fn blank(&self) -> Option<T> {
        None
    }
}

impl<T> AsOptional<T> for &Blank<T> {}
