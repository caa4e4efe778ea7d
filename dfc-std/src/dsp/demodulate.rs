//! The angle from one sample to the next.

use core::f32::consts::{FRAC_PI_2, PI};

use fearless_simd::{Level, dispatch};

use super::{Complex32, widest};

/// The odd polynomial of degree 11 whose greatest distance from the arctangent on 0 to 1 is least: 1.7e-6.
const ARCTANGENT: [f32; 6] = [0.999_977_23, -0.332_622_83, 0.193_540_36, -0.116_426_446, 0.052_647_304, -0.011_719_117];

/// Demodulates an FM signal by setting `out[n]` to the phase difference from `x[n]` to `x[n + 1]`.
///
/// The result is in radians from -π to π, and is accurate to 1e-5. It is 0 if either sample is 0.
///
/// # Panics
///
/// Panics unless `x` is longer than `out`.
#[inline]
pub fn demodulate(x: &[Complex32], out: &mut [f32]) {
    demodulate_at(widest(), x, out);
}

#[inline]
pub(super) fn demodulate_at(level: Level, x: &[Complex32], out: &mut [f32]) {
    let (earlier, later) = (&x[..out.len()], &x[1..=out.len()]);
    dispatch!(level, _ => {
        for ((out, earlier), later) in out.iter_mut().zip(earlier).zip(later) {
            *out = angle(later * earlier.conj());
        }
    });
}

/// It has no branch, so that it vectorises.
#[inline(always)]
fn angle(Complex32 { re, im }: Complex32) -> f32 {
    let is_steep = im.abs() > re.abs();
    let (short, long) = if is_steep { (re.abs(), im.abs()) } else { (im.abs(), re.abs()) };
    let slope = short / if long == 0.0 { 1.0 } else { long };
    let ([lower @ .., highest], square) = (ARCTANGENT, slope * slope);
    let angle = slope * lower.iter().rfold(highest, |sum, coefficient| sum * square + coefficient);
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    let angle = if re < 0.0 { PI - angle } else { angle };
    angle.copysign(im)
}
