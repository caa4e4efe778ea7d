//! `quantile(x, q)`, from counts of the entries rounded to seven significant bits.
//!
//! The crate `sketches-ddsketch` works the same way, but cannot take an entry out, and scans its buckets for each answer.

use alloc::collections::btree_map::Entry;
use alloc::collections::{BTreeMap, VecDeque};
use core::ops::Bound::{Excluded, Unbounded};

/// A bucket is a rounded value, as an integer with the same order. NaNs come last.
type Bucket = i64;
const NAN: Bucket = Bucket::MAX;

/// Rounding to this many bits moves a value by at most 1/128 of itself.
const BITS: u32 = 7;

/// The quantile of the last `N` entries, or with 0 of all.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Quantile<const N: usize = 0> {
    counts: BTreeMap<Bucket, u64>,
    window: VecDeque<Bucket>,
    total: u64,
    /// Where the quantile is, and how many entries are before that. An update moves it by a bucket or two.
    at: Bucket,
    before: u64,
}

impl<const N: usize> Quantile<N> {
    /// Takes in an entry, and lets the oldest go if the window is full.
    pub fn add(&mut self, &(x, q): &(f64, f64)) {
        let added = bucket(x);
        *self.counts.entry(added).or_default() += 1;
        (self.total, self.before) = (self.total + 1, self.before + u64::from(added < self.at));
        if N > 0 {
            if self.window.len() == N {
                self.remove_oldest();
            }
            self.window.push_back(added);
        }
        self.move_to(rank(q, self.total));
    }

    /// The entry of rank `ceil(q * count)`, rounded.
    #[must_use]
    pub fn value(&self) -> f64 {
        if self.counts.contains_key(&NAN) {
            return f64::NAN;
        }
        let size = f64::from_bits(self.at.unsigned_abs());
        if self.at < 0 { -size } else { size }
    }

    fn remove_oldest(&mut self) {
        let Some(Entry::Occupied(mut count)) = self.window.pop_front().map(|oldest| self.counts.entry(oldest)) else {
            return;
        };
        (self.total, self.before) = (self.total - 1, self.before - u64::from(*count.key() < self.at));
        *count.get_mut() -= 1;
        if *count.get() == 0 {
            count.remove();
        }
    }

    fn move_to(&mut self, rank: u64) {
        if self.before >= rank {
            for (&bucket, &count) in self.counts.range((Unbounded, Excluded(self.at))).rev() {
                (self.at, self.before) = (bucket, self.before - count);
                if self.before < rank {
                    return;
                }
            }
        }
        for (&bucket, &count) in self.counts.range(self.at..) {
            self.at = bucket;
            if self.before + count >= rank {
                return;
            }
            self.before += count;
        }
    }
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    clippy::cast_sign_loss,
    reason = "it is clamped"
)]
fn rank(q: f64, total: u64) -> u64 {
    // The factor keeps 0.07 * 100 from being just over 7.
    let exact = q * total as f64 * (1.0 - 2.0 * f64::EPSILON);
    (exact as u64).saturating_add(1).clamp(1, total)
}

fn bucket(x: f64) -> Bucket {
    if x.is_nan() {
        return NAN;
    }
    let bits = x.abs().to_bits();
    // A subnormal number has fewer significant bits.
    let dropped = (u64::BITS - bits.leading_zeros()).min(f64::MANTISSA_DIGITS).saturating_sub(BITS);
    let rounded = (bits + (1 << dropped >> 1)) >> dropped << dropped;
    let size = if x.is_finite() { rounded.min(f64::MAX.to_bits()) } else { bits }.cast_signed();
    if x < 0.0 { -size } else { size }
}
