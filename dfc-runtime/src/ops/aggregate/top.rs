//! `top N`: keeps the keys with the greatest values.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// Puts keys that close together in the order in which they leave. It holds little more than those that do leave.
pub struct Top<K, V, R> {
    rows: Vec<(K, V)>,
    /// With 0, all keys leave, in key order.
    count: usize,
    /// How two values compare.
    rank: R,
    /// Once this is set, the row at `count - 1` is the least that can still leave.
    is_pruned: bool,
    next_pruning: usize,
}

impl<K: Ord, V, R: Fn(&V, &V) -> Ordering> Top<K, V, R> {
    pub fn new(count: usize, rank: R) -> Self {
        let next_pruning = if count == 0 { usize::MAX } else { count.saturating_mul(2) };
        Self { rows: Vec::new(), count, rank, is_pruned: false, next_pruning }
    }

    pub fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
    }

    #[inline]
    pub fn offer(&mut self, key: impl FnOnce() -> K, value: V) {
        if self.is_pruned && (self.rank)(&value, &self.rows[self.count - 1].1).is_lt() {
            return;
        }
        self.rows.push((key(), value));
        if self.rows.len() >= self.next_pruning {
            self.prune();
        }
    }

    #[inline(never)]
    fn prune(&mut self) {
        let rank = &self.rank;
        let (_, last, rest) = self.rows.select_nth_unstable_by(self.count - 1, |one, other| rank(&other.1, &one.1));
        let mut tied = 0;
        for index in 0..rest.len() {
            if rank(&rest[index].1, &last.1).is_eq() {
                rest.swap(tied, index);
                tied += 1;
            }
        }
        self.rows.truncate(self.count + tied);
        (self.is_pruned, self.next_pruning) = (true, 2 * self.rows.len());
    }

    pub fn finish(mut self) -> Vec<(K, V)> {
        if self.count > 0 && self.rows.len() > self.count {
            self.prune();
        }
        self.rows.sort_unstable_by(|one, other| (self.rank)(&other.1, &one.1).then_with(|| one.0.cmp(&other.0)));
        self.rows
    }
}

/// The `count` of `rows` that have the greatest values and any that are tied with the last, greatest first.
pub fn top<K: Ord, V>(
    rows: impl Iterator<Item = (K, V)>,
    count: usize,
    rank: impl Fn(&V, &V) -> Ordering,
) -> impl Iterator<Item = (K, V)> {
    let mut top = Top::new(count, rank);
    rows.for_each(|(key, value)| top.offer(|| key, value));
    top.finish().into_iter()
}

/// How two values compare for `top`. One that is not even equal to itself, such as a NaN, is the least.
#[inline]
pub fn rank<T: PartialOrd>(one: &T, other: &T) -> Ordering {
    one.partial_cmp(other).unwrap_or_else(|| one.partial_cmp(one).is_some().cmp(&other.partial_cmp(other).is_some()))
}
