use alloc::collections::VecDeque;
use core::hash::Hash;
use core::{array, fmt};

use super::Key;
use super::hashed::Hashed;

/// How many operands can wait in a keyed join, unless the program sets another limit.
const DEFAULT_LIMIT: usize = 1_000_000;

/// The failure of a keyed join whose table is at its limit. The operand that would have had to wait is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableFull {
    /// The most operands that can wait.
    pub limit: usize,
}

/// The operands of a keyed join with `N` inputs, first in first out for each key.
pub struct Matcher<K, T, const N: usize> {
    lines: Hashed<K, [Line<T>; N]>,
    waiting: usize,
    limit: usize,
}

/// Most keys have one operand waiting, which then needs no allocation.
struct Line<T> {
    first: Option<T>,
    rest: VecDeque<T>,
}

impl<K: Hash, T, const N: usize> Matcher<K, T, N> {
    /// An empty table with the default limit.
    #[must_use]
    pub const fn new() -> Self {
        Self { lines: Hashed::new(), waiting: 0, limit: DEFAULT_LIMIT }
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

    /// Adds an operand of input number `input`, and gives one of each input if that completes a set.
    ///
    /// # Errors
    ///
    /// If the operand would have to wait, and the table is at its limit.
    pub fn offer(&mut self, key: impl Key<K>, input: usize, operand: T) -> Result<[Option<T>; N], TableFull> {
        let lines = self.lines.get_mut(key);
        let completes = |lines: &&mut [Line<T>; N]| (0..N).all(|other| other == input || lines[other].first.is_some());
        if !lines.as_ref().is_some_and(completes) && self.waiting >= self.limit {
            return Err(TableFull { limit: self.limit });
        }
        let lines = match lines {
            Some(lines) => lines,
            None => self.lines.insert(key.to_key(), array::from_fn(|_| Line { first: None, rest: VecDeque::new() })),
        };
        lines[input].push(operand);
        self.waiting += 1;
        if lines.iter().any(|line| line.first.is_none()) {
            return Ok([const { None }; N]);
        }
        let operands = lines.each_mut().map(Line::pop);
        self.waiting -= N;
        if lines.iter().all(|line| line.first.is_none()) {
            self.lines.remove(key);
        }
        Ok(operands)
    }
}

impl<T> Line<T> {
    fn push(&mut self, operand: T) {
        if self.first.is_some() {
            self.rest.push_back(operand);
        } else {
            self.first = Some(operand);
        }
    }

    fn pop(&mut self) -> Option<T> {
        core::mem::replace(&mut self.first, self.rest.pop_front())
    }
}

impl fmt::Display for TableFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the join's table is at its limit of {} waiting operands", self.limit)
    }
}

impl core::error::Error for TableFull {}
