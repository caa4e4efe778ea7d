//! Filters on Q15 fractions. Their sums are exact, so the order does not matter.

/// Reads the taps as they are, which suits a processor without vectors.
#[inline(always)]
pub fn filter(x: &[i16], taps: &[i16], step: usize, out: &mut [i16]) {
    for (output, out) in out.iter_mut().enumerate() {
        let pairs = x[output * step..][..taps.len()].iter().rev().zip(taps);
        *out = rounded(pairs.map(|(&x, &tap)| i64::from(product(x, tap))).sum());
    }
}

#[inline(always)]
pub fn products(x: &[i16], weights: &[i16], step: usize, out: &mut [i16], stride: usize) {
    // With a gain below 2, as nearly all filters have, no sum needs more than 32 bits.
    let is_narrow = weights.iter().map(|weight| u64::from(weight.unsigned_abs())).sum::<u64>() < 1 << 16;
    for output in 0..out.len().div_ceil(stride) {
        let window = &x[output * step..][..weights.len()];
        let (mut narrow, mut wide) = (0, 0);
        if is_narrow {
            for (&x, &weight) in window.iter().zip(weights) {
                narrow += product(x, weight);
            }
        } else {
            for (&x, &weight) in window.iter().zip(weights) {
                wide += i64::from(product(x, weight));
            }
        }
        out[output * stride] = rounded(i64::from(narrow) + wide);
    }
}

#[inline(always)]
fn product(x: i16, tap: i16) -> i32 {
    i32::from(x) * i32::from(tap)
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "it is clamped")]
fn rounded(sum: i64) -> i16 {
    ((sum + (1 << 14)) >> 15).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
