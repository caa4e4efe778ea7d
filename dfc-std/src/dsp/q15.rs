//! Filters on Q15 fractions. Their sums are exact, so the order does not matter.

/// Whether two samples can be loaded as one word. Of the Cortex-M cores, those that lack atomics also need words to be aligned.
const LOADS_PAIRS: bool = cfg!(target_has_atomic = "32");

/// Reads the taps as they are, which suits a processor without vectors.
#[inline(always)]
pub fn filter<const TAPS: usize>(x: &[i16], taps: &[i16; TAPS], step: usize, out: &mut [i16]) {
    for (output, out) in out.iter_mut().enumerate() {
        *out = one_output::<TAPS, LOADS_PAIRS>(
            x[output * step..].first_chunk().expect("there is a window for each output"),
            taps,
        );
    }
}

/// Inlined into a static flow, it would build the address of each tap anew.
#[inline(never)]
pub fn one_output<const TAPS: usize, const IN_WORDS: bool>(window: &[i16; TAPS], taps: &[i16; TAPS]) -> i16 {
    let ((oldest, samples), (pairs, last)) = (window.as_rchunks::<2>(), taps.as_chunks::<2>());
    let odd: i32 = oldest.iter().zip(last).map(|(&x, &tap)| product(x, tap)).sum();
    let sum = if IN_WORDS {
        samples.iter().rev().zip(pairs).fold(odd.into(), |sum: i64, (&samples, &pair)| {
            let [[older, newer], [first, second]] = [samples, pair].map(halves);
            sum + i64::from(product(newer, first)) + i64::from(product(older, second))
        })
    } else {
        // The sum of two products can be 2^31, but its negative always fits.
        let terms = samples.iter().rev().zip(pairs).map(|(x, taps)| -product(x[1], taps[0]) - product(x[0], taps[1]));
        i64::from(odd) - terms.map(i64::from).sum::<i64>()
    };
    rounded(sum, TAPS)
}

/// Gives `pair` back, but by way of one load. A Cortex-M4 then multiplies the halves of a register.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "it takes a word apart")]
fn halves(pair: [i16; 2]) -> [i16; 2] {
    let word: i32 = bytemuck::cast(pair);
    let [low, high] = [word as i16, (word >> 16) as i16];
    if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
}

#[inline(always)]
pub fn products(x: &[i16], weights: &[i16], step: usize, out: &mut [i16], stride: usize) {
    // With a gain below 2, as nearly all filters have, no sum needs more than 32 bits.
    let is_narrow = weights.iter().map(|weight| u64::from(weight.unsigned_abs())).sum::<u64>() < 1 << 16;
    let count = out.len().div_ceil(stride);
    let Some(last) = count.checked_sub(1) else { return };
    let x = &x[..last * step + weights.len()];
    if is_narrow {
        for output in 0..count {
            let mut sum = 1 << 14;
            for (&x, &weight) in x[output * step..][..weights.len()].iter().zip(weights) {
                sum += product(x, weight);
            }
            out[output * stride] = saturated(sum >> 15);
        }
    } else {
        for output in 0..count {
            let mut sum = 0;
            for (&x, &weight) in x[output * step..][..weights.len()].iter().zip(weights) {
                sum += i64::from(product(x, weight));
            }
            out[output * stride] = rounded(sum, weights.len());
        }
    }
}

#[inline(always)]
fn product(x: i16, tap: i16) -> i32 {
    i32::from(x) * i32::from(tap)
}

/// The sample for a `sum` of so many products.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "it is clamped, or has fewer bits")]
fn rounded(sum: i64, products: usize) -> i16 {
    let whole = (sum + (1 << 14)) >> 15;
    let narrow = if products < 1 << 16 { whole as i32 } else { whole.clamp(i32::MIN.into(), i32::MAX.into()) as i32 };
    saturated(narrow)
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "it is clamped")]
fn saturated(sample: i32) -> i16 {
    sample.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
