//! Puts overlapping frames together again.

use super::Complex32;

/// Reassembles a signal from overlapping frames of `N` samples that start `STEP` samples apart.
///
/// Each frame of `x` is added to `sums`. The first `STEP` sums are then complete, and are shifted out into `out`.
#[inline]
pub fn overlap_add<const N: usize, const STEP: usize>(
    x: &[Complex32],
    sums: &mut [Complex32; N],
    out: &mut [[Complex32; STEP]],
) {
    const { assert!(STEP <= N, "the `STEP` of `dsp::OverlapAdd` is at most its `N`") };
    for (frame, out) in x.as_chunks::<N>().0.iter().zip(out) {
        sums.iter_mut().zip(frame).for_each(|(sum, sample)| *sum += sample);
        out.copy_from_slice(&sums[..STEP]);
        sums.copy_within(STEP.., 0);
        sums[N - STEP..].fill(Complex32::ZERO);
    }
}
