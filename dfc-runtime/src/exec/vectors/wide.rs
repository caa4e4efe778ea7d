//! Runs a flow's hot loop with the widest vector instructions that the processor has.
//!
//! The loop is compiled once for each width. Rust never fuses or reorders float operations, so all give the same result.
#![expect(clippy::inline_always, reason = "only what is inlined into a copy is compiled for its width")]

/// Calls `work`, which must be `#[inline(always)]`, on `part`.
///
/// As a parameter of each copy, `part` is known to overlap nothing else.
#[inline(always)]
pub fn at_full_width<T: ?Sized>(part: &mut T, work: impl FnOnce(&mut T)) {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    x86::Width::detected().run(part, work);
    #[cfg(not(all(feature = "std", target_arch = "x86_64")))]
    work(part);
}

#[cfg(all(feature = "std", target_arch = "x86_64"))]
#[expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Vectors\"")]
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
