//! Runs a flow's hot loop with the widest vector instructions that the processor has.
//!
//! The loop is compiled once for each width. Rust never fuses or reorders float operations, so all give the same result.
#![expect(clippy::inline_always, reason = "only what is inlined into a copy is compiled for its width")]
#![expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Vectors\"")]

use core::mem::ManuallyDrop;

/// A larger flow would not fit in registers anyway.
const MOST_BYTES_MOVED: usize = 512;

/// Calls `work`, which must be `#[inline(always)]`, on `flow`.
#[inline(always)]
pub fn widest<T>(flow: &mut T, work: impl FnOnce(&mut T)) {
    at_full_width(
        flow,
        #[inline(always)]
        |flow| on_stack(flow, work),
    );
}

/// As a parameter of each copy, `part` is known to overlap nothing else.
#[inline(always)]
pub(crate) fn at_full_width<T: ?Sized>(part: &mut T, work: impl FnOnce(&mut T)) {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    x86::Width::detected().run(part, work);
    #[cfg(not(all(feature = "std", target_arch = "x86_64")))]
    work(part);
}

/// LLVM keeps a state that only some events change in a register, and so can vectorise the loop, only if it is a local.
#[inline(always)]
fn on_stack<T>(part: &mut T, work: impl FnOnce(&mut T)) {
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

/// One field of each event in a block.
#[inline(always)]
#[must_use]
pub fn lanes<T: Copy + Default, const N: usize>() -> [T; N] {
    [T::default(); N]
}

#[cfg(all(feature = "std", target_arch = "x86_64"))]
mod x86 {
    use std::is_x86_feature_detected as has;
    use std::sync::LazyLock;

    /// Invariant: the processor has the features of any `Width` that is run.
    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    pub(super) enum Width {
        Baseline,
        Avx2,
        Avx512,
    }

    impl Width {
        #[inline]
        pub(super) fn detected() -> Self {
            static WIDTH: LazyLock<Width> = LazyLock::new(|| {
                let avx2 =
                    has!("avx2") && has!("bmi1") && has!("bmi2") && has!("fma") && has!("lzcnt") && has!("popcnt");
                // Processors from before VBMI2 lower their clock for 512-bit instructions.
                let avx512 = has!("avx512bw") && has!("avx512dq") && has!("avx512vl") && has!("avx512vbmi2");
                match (avx2, avx512) {
                    (true, true) => Width::Avx512,
                    (true, false) => Width::Avx2,
                    (false, _) => Width::Baseline,
                }
            });
            *WIDTH
        }

        #[inline(always)]
        pub(super) fn run<T: ?Sized>(self, part: &mut T, work: impl FnOnce(&mut T)) {
            match self {
                Self::Baseline => work(part),
                // SAFETY: the invariant of `Width`.
                Self::Avx2 => unsafe { with_avx2(part, work) },
                // SAFETY: the same.
                Self::Avx512 => unsafe { with_avx512(part, work) },
            }
        }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
    fn with_avx2<T: ?Sized>(part: &mut T, work: impl FnOnce(&mut T)) {
        work(part);
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt,avx512bw,avx512dq,avx512vl")]
    fn with_avx512<T: ?Sized>(part: &mut T, work: impl FnOnce(&mut T)) {
        work(part);
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::{boxed::Box, rc::Rc, vec, vec::Vec};

    use super::widest;

    #[test]
    fn what_was_done_before_a_panic_is_kept() {
        let token = Rc::new(());
        let mut flow = vec![token.clone()];
        let grow = |flow: &mut Vec<_>| {
            flow.resize(100, token.clone());
            resume_unwind(Box::new(()));
        };
        assert!(catch_unwind(AssertUnwindSafe(|| widest(&mut flow, grow))).is_err());
        assert_eq!((flow.len(), Rc::strong_count(&token)), (100, 101));
    }
}
