//! A filter that keeps every output. Each lane of a vector is one output, so no lanes have to be added up.
//!
//! Loads that are not aligned would set the pace. So taps that are 16 floats apart are taken together: the vector that one of
//! them needs for some outputs is the one that the next needs for the 16 outputs before. That order is the same at every width.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;

/// The floats in the widest vector.
const SPAN: usize = 16;
/// How many sums are under way. With 4 taps and a sample, they fit in 16 registers.
const ROWS: usize = 8;

/// A sample has `PARTS` floats.
#[inline(always)]
pub fn filter<S: Simd, const PARTS: usize>(simd: S, x: &[f32], taps: &[f32], out: &mut [f32]) {
    if out.len() < SPAN || simd.level().is_fallback() {
        for (start, out) in out.iter_mut().enumerate() {
            *out = sums::<S, _, PARTS, 1>(
                simd,
                &x[start..],
                taps,
                1,
                #[inline(always)]
                |x| f32x4::splat(simd, x[0]),
            )[0][0];
        }
    } else if out.len() < ROWS * SPAN {
        tiles::<S, PARTS, 1>(simd, x, taps, out);
    } else {
        tiles::<S, PARTS, ROWS>(simd, x, taps, out);
    }
}

/// The last tile overlaps the one before, and writes the same values there.
#[inline(always)]
fn tiles<S: Simd, const PARTS: usize, const ROWS: usize>(simd: S, x: &[f32], taps: &[f32], out: &mut [f32]) {
    let (width, last) = (S::f32s::LEN, out.len() - ROWS * SPAN);
    for tile in 0..out.len().div_ceil(ROWS * SPAN) {
        for column in 0..SPAN / width {
            let start = last.min(tile * ROWS * SPAN) + column * width;
            let sums = sums::<S, _, PARTS, ROWS>(
                simd,
                &x[start..],
                taps,
                width,
                #[inline(always)]
                |x| S::f32s::from_slice(simd, x),
            );
            let out = &mut out[start..][..(ROWS - 1) * SPAN + width];
            for (row, sum) in sums.iter().enumerate() {
                sum.store_slice(&mut out[row * SPAN..][..width]);
            }
        }
    }
}

/// The outputs at the start of `x`, and at each `SPAN` after that. `load` makes a vector of `width` floats.
#[inline(always)]
fn sums<S: Simd, V: SimdFloat<S, Element = f32>, const PARTS: usize, const ROWS: usize>(
    simd: S,
    x: &[f32],
    taps: &[f32],
    width: usize,
    load: impl Fn(&[f32]) -> V,
) -> [V; ROWS] {
    let (apart, mut sums, mut done) = (SPAN / PARTS, [V::splat(simd, 0.0); ROWS], 0);
    macro_rules! add {
        ($group:literal, $oldest:expr) => {{
            let mut group = [V::splat(simd, 0.0); $group];
            for (index, tap) in group.iter_mut().enumerate() {
                *tap = V::splat(simd, taps[taps.len() - 1 - $oldest - index * apart]);
            }
            add_group(&mut sums, &x[$oldest * PARTS..], group, width, &load);
        }};
    }
    while taps.len() - done >= 4 * apart {
        for oldest in done..done + apart {
            add!(4, oldest);
        }
        done += 4 * apart;
    }
    if taps.len() - done >= 2 * apart {
        for oldest in done..done + apart {
            add!(2, oldest);
        }
        done += 2 * apart;
    }
    for oldest in done..taps.len() {
        add!(1, oldest);
    }
    sums
}

#[inline(always)]
fn add_group<S: Simd, V: SimdFloat<S, Element = f32>, const ROWS: usize, const GROUP: usize>(
    sums: &mut [V; ROWS],
    x: &[f32],
    taps: [V; GROUP],
    width: usize,
    load: &impl Fn(&[f32]) -> V,
) {
    let x = &x[..(ROWS + GROUP - 2) * SPAN + width];
    // rustc would keep this as a loop, with the sums in memory.
    macro_rules! unrolled {
        ($($position:literal)*) => {$(
            if $position < ROWS + GROUP - 1 {
                let samples = load(&x[$position * SPAN..][..width]);
                for (index, &tap) in taps.iter().enumerate() {
                    if let Some(sum) = sums.get_mut(usize::wrapping_sub($position, index)) {
                        *sum = samples.mul_add(tap, *sum);
                    }
                }
            }
        )*};
    }
    unrolled!(0 1 2 3 4 5 6 7 8 9 10);
}
