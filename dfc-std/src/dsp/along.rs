//! A filter that skips outputs. The lanes of a vector lie along one window, and are added up at the end.
//!
//! The number of lanes depends only on the length of the window, so every processor adds in the same order.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, f64x2};

/// How many windows share each load of weights, and each step of adding up.
const TOGETHER: usize = 4;

/// A sample has `PARTS` floats, each with a sum of its own. `step` and `stride` count samples.
#[inline(always)]
pub fn products<S: Simd, const PARTS: usize>(
    simd: S,
    x: &[f32],
    weights: &[f32],
    step: usize,
    out: &mut [f32],
    stride: usize,
) {
    let (count, [step, stride]) = ((out.len() / PARTS).div_ceil(stride), [step * PARTS, stride * PARTS]);
    match weights.len() {
        32.. => in_lanes::<S, f32x16<S>, PARTS>(
            simd,
            x,
            weights,
            [count, step, stride],
            out,
            #[inline(always)]
            |sums| {
                let (low, high) = sums.split();
                let (low, high) = (low + high).split();
                low + high
            },
        ),
        // rustc takes several outputs at a time through a short filter, if they lie side by side.
        length @ 4.. if length >= 12 || stride > PARTS => in_lanes::<S, f32x4<S>, PARTS>(
            simd,
            x,
            weights,
            [count, step, stride],
            out,
            #[inline(always)]
            |sums| sums,
        ),
        _ => {
            for output in 0..count {
                let (window, mut sums) = (&x[output * step..][..weights.len()], [0.0; PARTS]);
                for index in 0..weights.len() {
                    sums[index % PARTS] += window[index] * weights[index];
                }
                out[output * stride..][..PARTS].copy_from_slice(&sums);
            }
        }
    }
}

/// `fold` adds the lanes of a vector up into four.
#[inline(always)]
fn in_lanes<S: Simd, V: SimdFloat<S, Element = f32>, const PARTS: usize>(
    simd: S,
    x: &[f32],
    weights: &[f32],
    [count, step, stride]: [usize; 3],
    out: &mut [f32],
    fold: impl Fn(V) -> f32x4<S>,
) {
    // Loads that are not aligned set the pace. Windows that are whole vectors apart and overlap can share theirs.
    let apart = V::LEN >> step.trailing_zeros().min(V::LEN.trailing_zeros());
    let apart = if apart * step + V::LEN <= weights.len() { apart } else { 1 };
    let (weights, whole) = (Weights::<S, V>::new(simd, weights), count - count % (TOGETHER * apart));
    for tile in 0..whole / (TOGETHER * apart) {
        for first in (0..apart).map(|column| tile * TOGETHER * apart + column) {
            let totals = totals::<S, PARTS>(weights.sums(simd, &x[first * step..], apart * step, &fold));
            let out = &mut out[first * stride..][..(TOGETHER - 1) * apart * stride + PARTS];
            for output in 0..TOGETHER {
                out[output * apart * stride..][..PARTS].copy_from_slice(&totals[output * PARTS..][..PARTS]);
            }
        }
    }
    for output in whole..count {
        let [only] = weights.sums(simd, &x[output * step..], step, &fold);
        out[output * stride..][..PARTS].copy_from_slice(&totals::<S, PARTS>([only; TOGETHER])[..PARTS]);
    }
}

/// The weights of a window, with those that do not fill a vector.
struct Weights<'w, S: Simd, V> {
    all: &'w [f32],
    /// Each ends with the window, and gives no weight to what the whole vectors have covered. The short one is used if it will do.
    long_end: V,
    short_end: f32x4<S>,
}

impl<'w, S: Simd, V: SimdFloat<S, Element = f32>> Weights<'w, S, V> {
    #[inline(always)]
    fn new(simd: S, all: &'w [f32]) -> Self {
        let covered = all.len() - all.len() % V::LEN;
        let weight = |index: usize| if index < covered { 0.0 } else { all[index] };
        let long_end = V::from_fn(
            simd,
            #[inline(always)]
            |lane| weight(all.len() - V::LEN + lane),
        );
        Self {
            all,
            long_end,
            short_end: f32x4::from_fn(
                simd,
                #[inline(always)]
                |lane| weight(all.len() - 4 + lane),
            ),
        }
    }

    /// The products with some windows of `x` that are `step` apart, each added up into four lanes.
    #[inline(always)]
    fn sums<const WINDOWS: usize>(
        &self,
        simd: S,
        x: &[f32],
        step: usize,
        fold: &impl Fn(V) -> f32x4<S>,
    ) -> [f32x4<S>; WINDOWS] {
        let length = self.all.len();
        let (x, mut sums) = (&x[..(WINDOWS - 1) * step + length], [V::splat(simd, 0.0); WINDOWS]);
        for vector in 0..length / V::LEN {
            let weights = V::from_slice(simd, &self.all[vector * V::LEN..][..V::LEN]);
            for (window, sum) in sums.iter_mut().enumerate() {
                *sum = V::from_slice(simd, &x[window * step + vector * V::LEN..][..V::LEN]).mul_add(weights, *sum);
            }
        }
        let mut folded = [self.short_end; WINDOWS];
        for (window, (folded, sum)) in folded.iter_mut().zip(sums).enumerate() {
            let x = &x[..window * step + length];
            *folded = match length % V::LEN {
                0 => fold(sum),
                1..=4 => f32x4::from_slice(simd, &x[x.len() - 4..]).mul_add(self.short_end, fold(sum)),
                _ => fold(V::from_slice(simd, &x[x.len() - V::LEN..]).mul_add(self.long_end, sum)),
            };
        }
        folded
    }
}

/// The samples that the lanes of four vectors add up to, one after another.
#[inline(always)]
fn totals<S: Simd, const PARTS: usize>([a, b, c, d]: [f32x4<S>; TOGETHER]) -> [f32; 2 * TOGETHER] {
    let (first, second) = (halves_added(a, b), halves_added(c, d));
    let first = if PARTS == 1 { first.unzip_low(second) + first.unzip_high(second) } else { first };
    *first.combine(second)
}

#[inline(always)]
fn halves_added<S: Simd>(one: f32x4<S>, other: f32x4<S>) -> f32x4<S> {
    let (one, other): (f64x2<S>, f64x2<S>) = (one.bitcast(), other.bitcast());
    one.zip_low(other).bitcast::<f32x4<S>>() + one.zip_high(other).bitcast::<f32x4<S>>()
}
