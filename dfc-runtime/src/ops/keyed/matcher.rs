use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::hash::Hash;
use core::{array, fmt};

use super::{Form, Key, Table};

/// How many operands can wait in a keyed join, unless the program sets another limit.
const DEFAULT_LIMIT: usize = 1_000_000;

/// The failure of a keyed join whose table is at its limit. The operand that has waited longest is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableFull {
    /// The most operands that can wait.
    pub limit: usize,
}

/// The operands of a keyed join with `N` inputs, first in first out for each key.
pub struct Matcher<K, F: Form<K>, T, const N: usize> {
    lines: Table<K, [Line<T>; N], F>,
    waiting: usize,
    limit: usize,
    /// How many operands have come, in all and by input.
    arrivals: u64,
    offered: [u64; N],
    /// For each input, how many of its operands had come up to the newest one that has been matched.
    matched_up_to: [u64; N],
    /// The arrival number and the key of operands that were waiting at the last scan, oldest last.
    ///
    /// It is filled only once the table is full, so a join that stays below its limit does not pay for an order by age.
    by_age: Vec<(u64, K)>,
    dropped: Option<K>,
}

/// How far one input of a keyed join has run ahead of the others.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    /// Its operands that came after the newest one that has been matched. Older ones may never be, so they do not count.
    pub ahead: u64,
    /// All its operands so far.
    pub offered: u64,
    /// The join's limit.
    pub limit: u64,
}

/// Most keys have one operand waiting, which then needs no allocation.
struct Line<T> {
    first: Option<Waiting<T>>,
    rest: VecDeque<Waiting<T>>,
}

struct Waiting<T> {
    operand: T,
    /// Its number among all operands, and among those of its input.
    arrival: u64,
    number: u64,
}

impl<K: Clone + Eq + Hash, F: Form<K>, T, const N: usize> Matcher<K, F, T, N> {
    /// An empty table with the default limit.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            lines: Table::new(),
            waiting: 0,
            limit: DEFAULT_LIMIT,
            arrivals: 0,
            offered: [0; N],
            matched_up_to: [0; N],
            by_age: Vec::new(),
            dropped: None,
        }
    }

    /// Sets how many operands can wait.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// How many operands are waiting.
    #[must_use]
    pub fn left(&self) -> u64 {
        self.waiting as u64
    }

    /// How far input number `input` has run ahead.
    #[must_use]
    pub fn lead(&self, input: usize) -> Lead {
        let offered = self.offered[input];
        Lead { ahead: offered - self.matched_up_to[input], offered, limit: self.limit as u64 }
    }

    /// Adds an operand of input number `input`, and gives one of each input if that completes a set.
    ///
    /// # Errors
    ///
    /// If the operand has to wait, and the oldest one has been dropped to make room.
    pub fn offer(&mut self, key: impl Key<K>, input: usize, operand: T) -> Result<[Option<T>; N], TableFull> {
        let lines = match self.lines.get_mut(key) {
            Some(lines) => lines,
            None => self.lines.add(key, array::from_fn(|_| Line { first: None, rest: VecDeque::new() })),
        };
        self.arrivals += 1;
        self.offered[input] += 1;
        lines[input].push(Waiting { operand, arrival: self.arrivals, number: self.offered[input] });
        self.waiting += 1;
        if lines.iter().any(|line| line.first.is_none()) {
            if self.waiting > self.limit {
                self.drop_oldest();
                return Err(TableFull { limit: self.limit });
            }
            return Ok([const { None }; N]);
        }
        let operands = array::from_fn(|input| {
            let Waiting { operand, number, .. } = lines[input].pop()?;
            self.matched_up_to[input] = self.matched_up_to[input].max(number);
            Some(operand)
        });
        self.waiting -= N;
        if lines.iter().all(|line| line.first.is_none()) {
            self.lines.remove(key);
        }
        Ok(operands)
    }

    /// After [`Self::offer`] has failed: the key of the operand that was dropped, and the error.
    pub fn take_dropped(&mut self) -> Option<(K, TableFull)> {
        Some((self.dropped.take()?, TableFull { limit: self.limit }))
    }

    /// Each operand that a scan lists is dropped or matched before the next scan, which pays for that scan.
    #[cold]
    fn drop_oldest(&mut self) {
        loop {
            let Some((arrival, key)) = self.by_age.pop() else {
                self.scan();
                continue;
            };
            let is_oldest = |line: &&mut Line<T>| line.first.as_ref().is_some_and(|first| first.arrival == arrival);
            let Some(lines) = self.lines.get_own_mut(&key) else { continue };
            let Some(line) = lines.iter_mut().find(is_oldest) else { continue };
            drop(line.pop());
            if lines.iter().all(|line| line.first.is_none()) {
                self.lines.remove_own(&key);
            }
            self.dropped = Some(key);
            self.waiting -= 1;
            return;
        }
    }

    fn scan(&mut self) {
        for (key, lines) in self.lines.iter() {
            let all = lines.iter().flat_map(|line| line.first.iter().chain(&line.rest));
            self.by_age.extend(all.map(|waiting| (waiting.arrival, key.clone())));
        }
        self.by_age.sort_unstable_by_key(|&(arrival, _)| Reverse(arrival));
    }
}

impl<T> Line<T> {
    fn push(&mut self, waiting: Waiting<T>) {
        if self.first.is_some() {
            self.rest.push_back(waiting);
        } else {
            self.first = Some(waiting);
        }
    }

    fn pop(&mut self) -> Option<Waiting<T>> {
        core::mem::replace(&mut self.first, self.rest.pop_front())
    }
}

impl fmt::Display for TableFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the join's table is at its limit of {} waiting operands, so the oldest was dropped", self.limit)
    }
}

impl core::error::Error for TableFull {}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::super::AsInteger;
    use super::Matcher;

    #[test]
    fn a_full_table_behaves_like_a_list_that_loses_its_oldest_operand() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut matcher, mut list, limit) = (Matcher::<u8, AsInteger, u32, 2>::new(), Vec::new(), rng.usize(..12));
            matcher.set_limit(limit);
            for operand in 0..500 {
                let (key, input) = (rng.u8(..10), rng.usize(..2));
                let outcome = matcher.offer(key, input, operand);
                if let Some(at) = list.iter().position(|&(own, side, _)| own == key && side != input) {
                    let mut pair = [Some(list.remove(at).2); 2];
                    pair[input] = Some(operand);
                    assert_eq!(outcome, Ok(pair));
                } else {
                    list.push((key, input, operand));
                    let dropped = (list.len() > limit).then(|| list.remove(0).0);
                    assert_eq!(outcome.ok(), dropped.is_none().then_some([None; 2]));
                    assert_eq!(matcher.take_dropped().map(|(key, _)| key), dropped);
                }
                assert_eq!(matcher.left(), list.len() as u64);
            }
        }
    }
}
