//! Keeps the small parts of a flow in local variables while its hot loop runs.
//!
//! LLVM keeps a value that only some events change in a register, and so can vectorise the loop, only if it is a local.
//! Any state that could have a buffer inside it stays where it is, because its address may have been given to a device.
#![expect(clippy::inline_always, reason = "only what is inlined into a copy is compiled for its width")]
#![expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Vectors\"")]

use core::iter::{Cloned, Copied, Enumerate};
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut, Range, RangeFrom, RangeInclusive};
use core::slice;

/// A larger value would not fit in registers anyway.
const MOST_BYTES_MOVED: usize = 512;

/// Takes a `&mut` to a state, and gives a [`Local`] if its type is [`Small`], or else the reference itself.
///
/// rustc makes the choice, so it sees through type aliases: it tries an inherent method before that of a trait.
#[doc(hidden)]
#[macro_export]
macro_rules! local {
    ($state:expr) => {{
        #[allow(unused_imports)]
        use $crate::internal::InPlace as _;
        $crate::internal::Home($state).hold()
    }};
}

/// A single number, or a position in a range or in a slice that is stored elsewhere.
pub trait Plain: Clone {}

macro_rules! plain {
    ($($ty:ty)*) => {$(impl Plain for $ty {})*};
}

plain!(bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl<T: Plain> Plain for Option<T> {}
impl<T: Plain> Plain for Range<T> {}
impl<T: Plain> Plain for RangeFrom<T> {}
impl<T: Plain> Plain for RangeInclusive<T> {}
impl<T> Plain for &[T] {}
impl<T> Plain for slice::Iter<'_, T> {}
impl<I: Plain> Plain for Cloned<I> {}
impl<I: Plain> Plain for Copied<I> {}
impl<I: Plain> Plain for Enumerate<I> {}

/// A state that can leave its place in the flow at no cost.
pub trait Small {
    /// Its value. What stays behind is not used.
    fn lift(&mut self) -> Self;
}

impl<T: Plain> Small for T {
    #[inline(always)]
    fn lift(&mut self) -> Self {
        self.clone()
    }
}

/// Their buffers stay where they are.
macro_rules! heads {
    ($($ty:ty)*) => {$(
        #[cfg(feature = "alloc")]
        impl<T> Small for $ty {
            #[inline(always)]
            fn lift(&mut self) -> Self {
                core::mem::take(self)
            }
        }
    )*};
}

heads!(alloc::vec::Vec<T> alloc::vec::IntoIter<T> alloc::collections::VecDeque<T>);

/// The place of a state in the flow.
pub struct Home<'home, T>(pub &'home mut T);

impl<'home, T: Small> Home<'home, T> {
    /// Takes the state out.
    #[inline(always)]
    #[must_use]
    pub fn hold(self) -> Local<'home, T> {
        Local { value: self.0.lift(), home: self.0 }
    }
}

/// What [`local!`] does with a state that is not `Small`.
pub trait InPlace<'home, T> {
    /// Leaves the state where it is.
    fn hold(self) -> &'home mut T;
}

impl<'home, T> InPlace<'home, T> for Home<'home, T> {
    #[inline(always)]
    fn hold(self) -> &'home mut T {
        self.0
    }
}

/// A state that is written back when it is dropped, also by a panic.
pub struct Local<'home, T: Small> {
    value: T,
    home: &'home mut T,
}

impl<T: Small> Deref for Local<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Small> DerefMut for Local<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Small> Drop for Local<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.home = self.value.lift();
    }
}

/// Moves two of the flow's own parts to the stack while `work` runs. Never use it for the user's state or nodes.
#[inline(always)]
pub fn on_stack<A, B>(one: &mut A, other: &mut B, work: impl FnOnce(&mut A, &mut B)) {
    with_moved(
        one,
        #[inline(always)]
        |one| {
            with_moved(
                other,
                #[inline(always)]
                |other| work(one, other),
            );
        },
    );
}

#[inline(always)]
fn with_moved<T>(part: &mut T, work: impl FnOnce(&mut T)) {
    /// Invariant: `value` was moved out of `home`, which nothing uses until `drop` has moved it back.
    struct Moved<'home, T> {
        value: ManuallyDrop<T>,
        home: &'home mut T,
    }

    impl<T> Drop for Moved<'_, T> {
        #[inline(always)]
        fn drop(&mut self) {
            // SAFETY: `value` is not used again, and what is in `home` must not be dropped.
            unsafe { core::ptr::write(self.home, ManuallyDrop::take(&mut self.value)) }
        }
    }

    if const { size_of::<T>() > MOST_BYTES_MOVED } {
        return work(part);
    }
    // SAFETY: `moved` holds the only borrow of `part`, and is dropped even if `work` panics.
    let mut moved = Moved { value: ManuallyDrop::new(unsafe { core::ptr::read(part) }), home: part };
    work(&mut moved.value);
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::{boxed::Box, rc::Rc, vec, vec::Vec};

    use super::with_moved;

    #[test]
    fn parts_that_hold_borrows_come_back_usable() {
        let (mut one, mut other) = (1, Box::new(2));
        let (mut lent, mut owned) = ((&mut one, 0), (&mut other, Box::new(0)));
        super::on_stack(&mut lent, &mut owned, |lent, owned| (*lent.0, *owned.1) = (**owned.0, 7));
        *lent.0 += *owned.1;
        assert_eq!(one, 9);
    }

    #[test]
    fn what_was_done_before_a_panic_is_kept() {
        let token = Rc::new(());
        let mut flow = vec![token.clone()];
        let grow = |flow: &mut Vec<_>| {
            flow.resize(100, token.clone());
            resume_unwind(Box::new(()));
        };
        assert!(catch_unwind(AssertUnwindSafe(|| with_moved(&mut flow, grow))).is_err());
        assert_eq!((flow.len(), Rc::strong_count(&token)), (100, 101));
    }
}
