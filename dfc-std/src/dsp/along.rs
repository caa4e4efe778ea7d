//! A filter that skips outputs. The lanes of a vector lie along one window, and are added up at the end.
//!
//! The number of lanes depends only on the length of the window, so every processor adds in the same order.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, f64x2};

/// How many windows share each load of weights, and each step of adding up.
const TOGETHER: usize = 4;

/// A sample has `PARTS` floats, each with a sum of its own. `step` and `stride` count samples.
#[inline(always)]
pub fn products<S: Simd, const PARTS: usize>(simd: S, x: &[f32], weights: &[f32], step: usize, out: &mut [f32], stride: usize) {
    let (count, [step, stride]) = ((out.len() / PARTS).div_ceil(stride), [step * PARTS, stride * PARTS]);
    match weights.len() {
        32.. => in_lanes::<S, f32x16<S>, PARTS>(simd, x, weights, [count, step, stride], out, #[inline(always)] |sums| {
            let (low, high) = sums.split();
            let (low, high) = (low + high).split();
            low + high
        }),
        4.. => in_lanes::<S, f32x4<S>, PARTS>(simd, x, weights, [count, step, stride], out, #[inline(always)] |sums| sums),
        _ => {
            for (output, part) in (0..count).flat_map(|output| (0..PARTS).map(move |part| (output, part))) {
                let pairs = x[output * step..].iter().zip(weights).skip(part).step_by(PARTS);
                out[output * stride + part] = pairs.map(|(x, weight)| x * weight).sum();
            }
        }
    }
}

/// `fold` adds the lanes of a vector up into four.
#[inline(always)]
fn in_lanes<S: Simd, V: SimdFloat<S, Element = f32>, const PARTS: usize>(simd: S, x: &[f32], weights: &[f32], [count, step, stride]: [usize; 3], out: &mut [f32], fold: impl Fn(V) -> f32x4<S>) {
    // The last vector ends with the window. Its lanes that the one before has covered get no weight.
    let (covered, last) = (weights.len().next_multiple_of(V::LEN) - weights.len(), weights.len() - V::LEN);
    let last_weights = V::from_fn(simd, #[inline(always)] |lane| if lane < covered { 0.0 } else { weights[last + lane] });
    for first in (0..count - count % TOGETHER).step_by(TOGETHER) {
        let [a, b, c, d] = sums::<S, V, TOGETHER>(simd, &x[first * step..], weights, last_weights, step);
        let (totals, out) = (totals::<S, PARTS>([fold(a), fold(b), fold(c), fold(d)]), &mut out[first * stride..][..(TOGETHER - 1) * stride + PARTS]);
        for output in 0..TOGETHER {
            out[output * stride..][..PARTS].copy_from_slice(&totals[output * PARTS..][..PARTS]);
        }
    }
    for output in count - count % TOGETHER..count {
        let [only] = sums::<S, V, 1>(simd, &x[output * step..], weights, last_weights, step);
        out[output * stride..][..PARTS].copy_from_slice(&totals::<S, PARTS>([fold(only); TOGETHER])[..PARTS]);
    }
}

#[inline(always)]
fn sums<S: Simd, V: SimdFloat<S, Element = f32>, const WINDOWS: usize>(simd: S, x: &[f32], weights: &[f32], last_weights: V, step: usize) -> [V; WINDOWS] {
    let (x, mut sums) = (&x[..(WINDOWS - 1) * step + weights.len()], [last_weights; WINDOWS]);
    for (window, sum) in sums.iter_mut().enumerate() {
        *sum *= V::from_slice(simd, &x[window * step + weights.len() - V::LEN..][..V::LEN]);
    }
    for vector in 0..(weights.len() - 1) / V::LEN {
        let weights = V::from_slice(simd, &weights[vector * V::LEN..][..V::LEN]);
        for (window, sum) in sums.iter_mut().enumerate() {
            *sum = V::from_slice(simd, &x[window * step + vector * V::LEN..][..V::LEN]).mul_add(weights, *sum);
        }
    }
    sums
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
