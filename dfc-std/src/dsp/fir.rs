//! Filters with a finite impulse response, for each type of sample.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Simd, dispatch};

use super::{Complex32, across, along, q15, widest};

/// A sample type that FIR filters accept: `f32`, [`Complex32`], a frame `[f32; 1]` or `[f32; 2]`, or Q15 `i16`.
#[diagnostic::on_unimplemented(note = "a filter takes `f32`, `Complex32`, `[f32; 1]`, `[f32; 2]` or `i16`")]
pub trait Sample: Kernels<Self::Tap> + Copy + Default {
    /// The type of the filter's taps: `i16` in Q15 fixed point for `i16` samples, and `f32` for all others.
    type Tap: Copy + Default;
}

/// No other crate can name it, so none can implement [`Sample`].
pub trait Kernels<Tap>: Sized {
    /// A sample that has `tap` in each of its parts.
    fn spread(tap: Tap) -> Self;

    /// Writes the product of `weights` and each `step`th window of `x` to each `stride`th place of `out`.
    fn products(simd: impl Simd, x: &[Self], weights: &[Self], step: usize, out: &mut [Self], stride: usize);

    /// Filters `x` if there is a better way than [`products`](Self::products), and says whether there was.
    fn filter(simd: impl Simd, x: &[Self], taps: &[Tap], step: usize, out: &mut [Self]) -> bool;

    /// The same on a processor that has no vectors.
    fn filter_without_vectors<const TAPS: usize>(
        _x: &[Self],
        _taps: &[Tap; TAPS],
        _step: usize,
        _out: &mut [Self],
    ) -> bool {
        false
    }
}

macro_rules! float_samples {
    ($($ty:ty: $parts:literal),*) => {$(
        impl Sample for $ty {
            type Tap = f32;
        }

        impl Kernels<f32> for $ty {
            #[inline(always)]
            fn spread(tap: f32) -> Self {
                bytemuck::cast([tap; $parts])
            }

            #[inline(always)]
            fn products(simd: impl Simd, x: &[Self], weights: &[Self], step: usize, out: &mut [Self], stride: usize) {
                along::products::<_, $parts>(simd, cast_slice(x), cast_slice(weights), step, cast_slice_mut(out), stride);
            }

            #[inline(always)]
            fn filter(simd: impl Simd, x: &[Self], taps: &[f32], step: usize, out: &mut [Self]) -> bool {
                if step == 1 {
                    across::filter::<_, $parts>(simd, cast_slice(x), taps, cast_slice_mut(out));
                }
                step == 1
            }
        }
    )*};
}

float_samples!(f32: 1, Complex32: 2, [f32; 1]: 1, [f32; 2]: 2);

impl Sample for i16 {
    type Tap = i16;
}

impl Kernels<i16> for i16 {
    #[inline(always)]
    fn spread(tap: i16) -> Self {
        tap
    }

    #[inline(always)]
    fn products(_: impl Simd, x: &[Self], weights: &[Self], step: usize, out: &mut [Self], stride: usize) {
        q15::products(x, weights, step, out, stride);
    }

    #[inline(always)]
    fn filter(_: impl Simd, _: &[Self], _: &[i16], _: usize, _: &mut [Self]) -> bool {
        false
    }

    /// Turning the taps round first would only cost time.
    #[inline(always)]
    fn filter_without_vectors<const TAPS: usize>(
        x: &[Self],
        taps: &[i16; TAPS],
        step: usize,
        out: &mut [Self],
    ) -> bool {
        q15::filter(x, taps, step, out);
        true
    }
}

/// Applies an FIR filter to `x`, and keeps every `STEP`th output.
///
/// `out[n]` is set to the sum over `k` of `taps[k] * x[n * STEP + TAPS - 1 - k]`. For `i16` samples, the sum is rounded
/// and saturates.
///
/// ```
/// let mut out = [0.0; 2];
/// dfc_std::dsp::fir::<f32, 2, 2>(&[1.0, 2.0, 3.0, 4.0], &[1.0, 10.0], &mut out);
/// assert_eq!(out, [12.0, 34.0]);
/// ```
///
/// # Panics
///
/// Panics if `x` is too short to fill `out`.
#[inline]
pub fn fir<T: Sample, const TAPS: usize, const STEP: usize>(x: &[T], taps: &[T::Tap; TAPS], out: &mut [T]) {
    dispatch!(widest(), simd => {
        if !(simd.level().is_fallback() && T::filter_without_vectors(x, taps, STEP, out) || T::filter(simd, x, taps, STEP, out)) {
            phase(simd, x, taps, [0, 1, STEP], &mut [T::default(); TAPS], out);
        }
    });
}

/// Resamples `x` with a polyphase FIR filter, producing `UP` outputs for every `DOWN` inputs.
///
/// `WIDTH` must be `TAPS / UP`, rounded up. `x` must begin with the `WIDTH - 1` samples that precede the new input.
///
/// # Panics
///
/// Panics if `x` is too short to fill `out`.
#[inline]
pub fn resample<T: Sample, const UP: usize, const DOWN: usize, const TAPS: usize, const WIDTH: usize>(
    x: &[T],
    taps: &[T::Tap; TAPS],
    out: &mut [[T; UP]],
) {
    const { assert!(WIDTH == TAPS.div_ceil(UP)) };
    dispatch!(widest(), simd => phases(simd, x, taps, [UP, DOWN], &mut [T::default(); WIDTH], out.as_flattened_mut()));
}

#[inline(always)]
pub(super) fn phases<T: Sample>(
    simd: impl Simd,
    x: &[T],
    taps: &[T::Tap],
    [up, down]: [usize; 2],
    weights: &mut [T],
    out: &mut [T],
) {
    for output in 0..up.min(out.len()) {
        phase(simd, &x[output * down / up..], taps, [output * down % up, up, down], weights, &mut out[output..]);
    }
}

/// Writes each `up`th output, all of which use the same taps: each `up`th from `first` on. `weights` is room for those.
#[inline(always)]
pub(super) fn phase<T: Sample>(
    simd: impl Simd,
    x: &[T],
    taps: &[T::Tap],
    [first, up, down]: [usize; 3],
    weights: &mut [T],
    out: &mut [T],
) {
    for (index, weight) in weights.iter_mut().rev().enumerate() {
        *weight = T::spread(taps.get(first + index * up).copied().unwrap_or_default());
    }
    T::products(simd, x, weights, down, out, up);
}
