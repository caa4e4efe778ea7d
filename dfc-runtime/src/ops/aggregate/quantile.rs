//! `quantile(x, q)`, from counts of the entries rounded to seven significant bits.
//!
//! The crate `sketches-ddsketch` works the same way, but cannot take an entry out, and scans its buckets for each answer.

use alloc::boxed::Box;
use alloc::collections::btree_map::Entry;
use alloc::collections::{BTreeMap, VecDeque};
use core::ops::Bound::{Excluded, Unbounded};

use super::few::Few;

/// A bucket is a rounded value, as an integer with the same order. NaNs come last.
type Bucket = i64;
const NAN: Bucket = Bucket::MAX;

/// Rounding to this many bits moves a value by at most 1/128 of itself.
const BITS: u32 = 7;

/// Up to this many entries are kept as a list, which is smaller than one node of the sketch's tree.
const MOST_LISTED: usize = 16;

/// The quantile of the last `N` entries, or with 0 of all.
pub struct Quantile<const N: usize = 0>(Form<N>);

enum Form<const N: usize> {
    /// The entries, oldest first if there is a window, and the one that is the quantile.
    Listed {
        entries: Few<Bucket>,
        at: Bucket,
    },
    Counted(Box<Sketch<N>>),
}

impl<const N: usize> Default for Quantile<N> {
    fn default() -> Self {
        Self(Form::Listed { entries: Few::default(), at: 0 })
    }
}

impl<const N: usize> Quantile<N> {
    /// Takes in an entry, and lets the oldest go if the window is full.
    pub fn add(&mut self, &(x, q): &(f64, f64)) {
        let added = bucket(x);
        match &mut self.0 {
            Form::Counted(sketch) => sketch.add(added, q),
            Form::Listed { entries, at } if N > 0 && entries.len() == N => {
                entries.copy_within(1.., 0);
                entries[N - 1] = added;
                *at = select(entries, q);
            }
            Form::Listed { entries, at } if entries.len() < MOST_LISTED => {
                entries.push(added);
                *at = select(entries, q);
            }
            Form::Listed { entries, at } => {
                let mut sketch = Box::new(Sketch::of(entries, *at));
                sketch.add(added, q);
                self.0 = Form::Counted(sketch);
            }
        }
    }

    /// The entry of rank `ceil(q * count)`, rounded.
    #[must_use]
    pub fn value(&self) -> f64 {
        let (at, has_nan) = match &self.0 {
            Form::Listed { entries, at } => (*at, entries.contains(&NAN)),
            Form::Counted(sketch) => (sketch.at, sketch.counts.contains_key(&NAN)),
        };
        if has_nan { f64::NAN } else { value_of(at) }
    }
}

#[cfg(feature = "serde")]
impl<const N: usize> serde::Serialize for Quantile<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Form::Listed { entries, at } => Sketch::<N>::of(entries, *at).serialize(serializer),
            Form::Counted(sketch) => sketch.serialize(serializer),
        }
    }
}

#[cfg(feature = "serde")]
impl<'de, const N: usize> serde::Deserialize<'de> for Quantile<N> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sketch = Sketch::<N>::deserialize(deserializer)?;
        if sketch.total > MOST_LISTED as u64 {
            return Ok(Self(Form::Counted(Box::new(sketch))));
        }
        let counted = sketch.counts.iter().flat_map(|(&bucket, &count)| (0..count).map(move |_| bucket));
        let entries = if N > 0 {
            sketch.window.iter().copied().take(MOST_LISTED).collect()
        } else {
            counted.take(MOST_LISTED).collect()
        };
        Ok(Self(Form::Listed { entries, at: sketch.at }))
    }
}

/// The quantile of the entries that have not expired.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct RecentQuantile {
    sketch: Sketch<{ usize::MAX }>,
    q: f64,
}

impl Default for RecentQuantile {
    fn default() -> Self {
        Self { sketch: Sketch::of(&[], 0), q: 0.0 }
    }
}

impl RecentQuantile {
    /// Takes in an entry.
    pub fn add(&mut self, &(x, q): &(f64, f64)) {
        self.q = q;
        self.sketch.add(bucket(x), q);
    }

    /// Lets the oldest entry go. Another must be left.
    pub fn evict(&mut self) {
        self.sketch.remove_oldest();
        self.sketch.move_to(rank(self.q, self.sketch.total));
    }

    /// As [`Quantile::value`].
    #[must_use]
    pub fn value(&self) -> f64 {
        if self.sketch.counts.contains_key(&NAN) { f64::NAN } else { value_of(self.sketch.at) }
    }
}

/// The quantile of a pane, or of several that have been merged. It is read by a scan of its buckets.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct MergedQuantile {
    counts: BTreeMap<Bucket, u64>,
    q: f64,
}

impl super::Aggregate for MergedQuantile {
    type Input = (f64, f64);
    type Output = f64;

    fn add(&mut self, &(x, q): &(f64, f64)) {
        *self.counts.entry(bucket(x)).or_default() += 1;
        self.q = q;
    }

    fn merge(&mut self, later: &Self) {
        later.counts.iter().for_each(|(&bucket, count)| *self.counts.entry(bucket).or_default() += count);
        self.q = self.q.max(later.q);
    }

    fn value(&self) -> f64 {
        let (rank, mut seen) = (rank(self.q, self.counts.values().sum()), 0);
        let found = self.counts.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        });
        found.filter(|_| !self.counts.contains_key(&NAN)).map_or(f64::NAN, |(&at, _)| value_of(at))
    }
}

fn value_of(bucket: Bucket) -> f64 {
    let size = f64::from_bits(bucket.unsigned_abs());
    if bucket < 0 { -size } else { size }
}

/// The quantile `q` of a short list.
#[expect(clippy::cast_possible_truncation, reason = "a rank is at most the length")]
fn select(entries: &[Bucket], q: f64) -> Bucket {
    let scratch = &mut [0; MOST_LISTED][..entries.len()];
    scratch.copy_from_slice(entries);
    *scratch.select_nth_unstable(rank(q, entries.len() as u64) as usize - 1).1
}

/// The number of entries in each bucket. Every quantile is stored in this form, so its fields must not change.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
struct Sketch<const N: usize> {
    counts: BTreeMap<Bucket, u64>,
    window: VecDeque<Bucket>,
    total: u64,
    /// Where the quantile is, and how many entries are before that. An update moves it by a bucket or two.
    at: Bucket,
    before: u64,
}

impl<const N: usize> Sketch<N> {
    /// The sketch of `entries`, whose quantile is `at`.
    fn of(entries: &[Bucket], at: Bucket) -> Self {
        let mut sketch = Self { counts: BTreeMap::new(), window: VecDeque::new(), total: 0, at, before: 0 };
        entries.iter().for_each(|&entry| sketch.count(entry));
        sketch
    }

    fn add(&mut self, added: Bucket, q: f64) {
        self.count(added);
        self.move_to(rank(q, self.total));
    }

    fn count(&mut self, added: Bucket) {
        *self.counts.entry(added).or_default() += 1;
        (self.total, self.before) = (self.total + 1, self.before + u64::from(added < self.at));
        if N > 0 {
            if self.window.len() == N {
                self.remove_oldest();
            }
            self.window.push_back(added);
        }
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
