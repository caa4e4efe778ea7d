mod early;
#[cfg(feature = "persist")]
mod saved;

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::hash::Hash;
use core::{array, fmt};

use self::early::Early;
pub use self::early::{Lead, Pacing};
use super::{Form, Key, MovingTable};

/// How many operands can wait in a keyed join, unless the program sets another limit.
const DEFAULT_LIMIT: usize = 1_000_000;

/// The error of a keyed join that has too many operands waiting for a match.
///
/// The join drops the operand that has waited longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableFull {
    /// The maximum number of operands that can wait.
    pub limit: usize,
}

/// The operands of a keyed join with `N` inputs, first in first out for each key.
pub struct Matcher<K, F: Form<K>, T, const N: usize> {
    lines: MovingTable<K, [Line<T>; N], F>,
    waiting: usize,
    limit: usize,
    /// Whether its inputs have had feeders of their own.
    is_paced: bool,
    early: Early<N>,
    arrivals: u64,
    /// For each [`Age`]: the round, the arrival number and the key of operands that were waiting at the last scan, oldest last.
    ///
    /// It is filled only once the oldest is asked for, so a join whose operands are matched does not pay for an order by age.
    by_age: [Vec<(u64, u64, K)>; 2],
    dropped: Option<K>,
}

/// Which operand counts as the oldest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Age {
    /// The one that expires first.
    ByArrival,
    /// The one that would have come first under `run()`, which makes way in a full table.
    ByRound,
}

/// Most keys have one operand waiting, which then needs no allocation.
struct Line<T> {
    first: Option<Waiting<T>>,
    #[expect(clippy::box_collection, reason = "a smaller entry takes fewer cache lines")]
    rest: Option<Box<VecDeque<Waiting<T>>>>,
}

struct Waiting<T> {
    operand: T,
    /// Its number among all operands, and the round by which it would have come under `run()`.
    arrival: u64,
    round: u64,
}

impl<K: Clone + Eq + Hash, F: Form<K>, T, const N: usize> Matcher<K, F, T, N> {
    /// An empty table with the default limit.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            lines: MovingTable::new(),
            waiting: 0,
            limit: DEFAULT_LIMIT,
            is_paced: false,
            early: Early::new(),
            arrivals: 0,
            by_age: [Vec::new(), Vec::new()],
            dropped: None,
        }
    }

    /// Sets how many operands can wait.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Notes where the sources stand for the next operands of input number `input`.
    pub fn pace(&mut self, input: usize, pacing: Pacing) {
        self.pace_beside_kept(input, pacing, false);
    }

    /// A period that leaves more than twice the limit waiting overfills the table in any order, unless one operand that
    /// `is_kept` at another input could match them all.
    pub(crate) fn pace_beside_kept(&mut self, input: usize, pacing: Pacing, is_kept: bool) {
        let most = if is_kept { u64::MAX } else { (self.limit.max(1) as u64).saturating_mul(2) };
        self.is_paced = true;
        self.early.pace(input, pacing, most);
    }

    /// How many operands are waiting.
    #[must_use]
    pub fn left(&self) -> u64 {
        self.waiting as u64
    }

    /// The same, under the name that every table has for what it holds.
    #[must_use]
    pub fn held(&self) -> u64 {
        self.left()
    }

    /// How far any input may run ahead. Operands that would fit the table never make a source wait.
    #[must_use]
    pub fn lead(&self, _input: usize) -> Lead {
        let limit = self.limit as u64;
        Lead { room: limit.saturating_add(1).saturating_sub(self.early.count()), limit, level: self.early.level }
    }

    /// Adds an operand of input number `input`, and gives one of each input if that completes a set.
    ///
    /// # Errors
    ///
    /// If the operand has to wait, and the oldest one has been dropped to make room.
    #[inline(always)]
    pub fn offer(&mut self, key: impl Key<K>, input: usize, operand: T) -> Result<[Option<T>; N], TableFull> {
        if let Some(operands) = self.meet(key, Some((input, operand)), |_, _| None) {
            return Ok(operands);
        }
        if self.is_over_limit() {
            self.dropped = self.take_oldest(Age::ByRound).map(|(key, _)| key);
            return Err(self.full());
        }
        Ok([const { None }; N])
    }

    pub(crate) fn full(&self) -> TableFull {
        TableFull { limit: self.limit }
    }

    #[inline]
    pub(crate) fn is_over_limit(&self) -> bool {
        self.waiting > self.limit && (!self.is_paced || self.on_time() > self.limit.saturating_mul(2) as u64)
    }

    /// How many of the operands are not early.
    ///
    /// Rounds are known only to within a turn. So twice the limit can be on time, which keeps any that `run()` would.
    fn on_time(&self) -> u64 {
        self.left() - self.early.count()
    }

    /// Adds an operand with the number of its input, if one is given. Then it gives a set of `key`, if that has a whole one.
    ///
    /// `share` gives a copy of an operand that stays, and `None` for one that is taken.
    #[inline(always)]
    pub(crate) fn meet(
        &mut self,
        key: impl Key<K>,
        operand: Option<(usize, T)>,
        share: impl Fn(usize, &mut T) -> Option<T>,
    ) -> Option<[Option<T>; N]> {
        const { assert!(N > 1, "the first operand of a key completes no set") };
        let mut arrived = operand.map(|(input, operand)| {
            (self.arrivals, self.waiting) = (self.arrivals + 1, self.waiting + 1);
            (input, Waiting { operand, arrival: self.arrivals, round: self.early.add(input) })
        });
        let mut operands = None;
        self.lines.change(
            key,
            #[inline(always)]
            |lines| {
                arrived.take().into_iter().for_each(|(input, waiting)| lines[input].push(waiting));
                if lines.iter().any(|line| line.first.is_none()) {
                    return false;
                }
                operands = Some(array::from_fn(|input| {
                    let first = lines[input].first.as_mut()?;
                    let round = first.round;
                    share(input, &mut first.operand).or_else(|| {
                        self.waiting -= 1;
                        self.early.remove(input, round);
                        Some(lines[input].pop()?.operand)
                    })
                }));
                lines.iter().all(|line| line.first.is_none())
            },
        );
        if let Some((input, waiting)) = arrived {
            self.lines.add(key, array::from_fn(|_| Line { first: None, rest: None }))[input].first = Some(waiting);
        }
        operands
    }

    /// Takes out the first operand of one input of `key`. The caller has to add another, since the key stays.
    pub(crate) fn take_first(&mut self, key: impl Key<K>, input: usize) -> Option<T> {
        let first = self.lines.get_mut(key)?[input].pop()?;
        self.waiting -= 1;
        self.early.remove(input, first.round);
        Some(first.operand)
    }

    /// After [`Self::offer`] has failed: the key of the operand that was dropped, and the error.
    pub fn take_dropped(&mut self) -> Option<(K, TableFull)> {
        Some((self.dropped.take()?, self.full()))
    }

    /// The lines and the input of the operand that has waited longest, which is then the last of `by_age`.
    ///
    /// Each operand that a scan lists is dropped or matched before the next scan, which pays for that scan.
    fn find_oldest(&mut self, age: Age) -> Option<(&mut [Line<T>; N], usize)> {
        while self.waiting > 0 {
            let Some((_, arrival, key)) = self.by_age[age as usize].last() else {
                self.scan(age);
                continue;
            };
            let is_oldest = |line: &Line<T>| line.first.as_ref().is_some_and(|first| first.arrival == *arrival);
            if let Some(input) = self.lines.get(key).and_then(|lines| lines.iter().position(is_oldest)) {
                return Some((self.lines.get_own_mut(key)?, input));
            }
            self.by_age[age as usize].pop();
        }
        None
    }

    pub(crate) fn oldest(&mut self) -> Option<&T> {
        let (lines, input) = self.find_oldest(Age::ByArrival)?;
        Some(&lines[input].first.as_ref()?.operand)
    }

    #[cold]
    pub(crate) fn take_oldest(&mut self, age: Age) -> Option<(K, T)> {
        let age = if self.is_paced { age } else { Age::ByArrival };
        let (lines, input) = self.find_oldest(age)?;
        let (oldest, is_last) = (lines[input].pop()?, lines.iter().all(|line| line.first.is_none()));
        let (.., key) = self.by_age[age as usize].pop()?;
        if is_last {
            self.lines.remove_own(&key);
        }
        self.waiting -= 1;
        self.early.remove(input, oldest.round);
        Some((key, oldest.operand))
    }

    /// Drops all operands, and gives how many of them `counts`.
    pub(crate) fn clear(&mut self, counts: impl Fn(&T) -> bool) -> u64 {
        let mut count = 0;
        self.lines
            .drain(|_, lines| count += lines.iter().flat_map(Line::iter).filter(|it| counts(&it.operand)).count());
        (self.waiting, self.by_age) = (0, [Vec::new(), Vec::new()]);
        self.early.clear();
        count as u64
    }

    fn scan(&mut self, age: Age) {
        self.lines.shrink_if_sparse();
        let (on_time, by_age) = (self.on_time(), &mut self.by_age[age as usize]);
        for (key, lines) in self.lines.iter() {
            for line in lines {
                // Merged sources can put an early operand first, and then those behind it wait with it.
                let mut round = 0;
                for waiting in line.iter() {
                    round = if age == Age::ByArrival { 0 } else { waiting.round.max(round) };
                    by_age.push((round, waiting.arrival, key.clone()));
                }
            }
        }
        by_age.sort_unstable_by_key(|&(round, arrival, _)| Reverse((round, arrival)));
        // Operands that are yet to come may be older than the early ones. But enough must be left to pay for the scan.
        let early = by_age.partition_point(|&(round, ..)| round > self.early.level);
        if (by_age.len() - early) as u64 > on_time / 2 {
            by_age.drain(..early);
        }
    }
}

impl<K: Clone + Eq + Hash, F: Form<K>, T, const N: usize> Default for Matcher<K, F, T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Line<T> {
    fn iter(&self) -> impl Iterator<Item = &Waiting<T>> {
        self.first.iter().chain(self.rest.iter().flat_map(|rest| rest.iter()))
    }

    #[inline(always)]
    fn push(&mut self, waiting: Waiting<T>) {
        if self.first.is_some() {
            self.rest.get_or_insert_default().push_back(waiting);
        } else {
            self.first = Some(waiting);
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Waiting<T>> {
        core::mem::replace(&mut self.first, self.rest.as_mut().and_then(|rest| rest.pop_front()))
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
    use super::{Matcher, Pacing};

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

    #[test]
    fn early_operands_are_counted_apart_and_never_dropped() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut matcher, limit) = (Matcher::<u16, AsInteger, (), 2>::new(), rng.usize(..12));
            let (mut list, mut rounds) = (Vec::<(u16, usize, u64)>::new(), [0; 2]);
            matcher.set_limit(limit);
            for _ in 0..500 {
                let (key, input) = (rng.u16(..200), rng.usize(..2));
                rounds[input] += rng.u64(..2 + input as u64);
                let (round, level) = (rounds[input], rounds[0].min(rounds[1]));
                matcher.pace_beside_kept(input, Pacing { round, level }, true);
                let dropped = matcher.offer(key, input, ()).err().and_then(|_| matcher.take_dropped());
                let on_time = |list: &[(u16, usize, u64)]| list.iter().filter(|it| it.2 <= level).count();
                let mut expected = None;
                if let Some(at) = list.iter().position(|it| it.0 == key && it.1 != input) {
                    list.remove(at);
                } else {
                    list.push((key, input, round));
                    let oldest = (0..list.len()).min_by_key(|&at| list[at].2).filter(|_| on_time(&list) > 2 * limit);
                    expected = oldest.map(|at| list.remove(at).0);
                }
                assert_eq!(dropped.map(|(key, _)| key), expected, "seed {seed}");
                assert_eq!(matcher.early.count(), (list.len() - on_time(&list)) as u64, "seed {seed}");
            }
        }
    }
}
