//! Counts the failures in a row of a node that has no handler.

use crate::core::source::FAILURES_IN_A_ROW;

/// The failures at the start and at the end of some consecutive firings of one node.
///
/// A worker counts its own part of the firings, and the run puts the parts together in their order.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Streak {
    // These two are neighbours, so that a success costs one store.
    trailing: u16,
    has_succeeded: u16,
    leading: u16,
    has_failed: bool,
}

/// What a failure means for the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It is the node's first.
    First,
    /// It is only counted.
    Another,
    /// It ends the run.
    TooMany,
}

impl Streak {
    /// No firings.
    #[must_use]
    pub const fn new() -> Self {
        Self { trailing: 0, has_succeeded: 0, leading: 0, has_failed: false }
    }

    /// Notes a firing that did not fail.
    #[inline]
    pub fn succeed(&mut self) {
        (self.trailing, self.has_succeeded) = (0, 1);
    }

    /// Comes before firings that need not follow the last. Only failures with no success beside them still count.
    pub fn skip_ahead(&mut self) {
        if core::mem::take(&mut self.has_succeeded) != 0 {
            self.trailing = 0;
        }
    }

    /// What several threads that have fired one node have in common.
    #[cfg(feature = "cluster")]
    pub(crate) fn shortest(all: &[Self]) -> Self {
        let trailing = all.iter().map(|it| it.trailing).min().unwrap_or(0);
        Self { trailing, has_failed: all.iter().any(|it| it.has_failed), ..Self::new() }
    }

    /// Notes a firing that failed.
    #[inline]
    pub(crate) fn fail(&mut self) -> Verdict {
        let is_first = !self.has_failed;
        match self.append(Self { trailing: 1, has_succeeded: 0, leading: 1, has_failed: true }) {
            true => Verdict::TooMany,
            false if is_first => Verdict::First,
            false => Verdict::Another,
        }
    }

    /// Adds the firings that come next, and says whether too many failures in a row meet where the two join.
    #[inline]
    pub(crate) fn append(&mut self, later: Self) -> bool {
        let joined = self.trailing.saturating_add(later.leading);
        if self.has_succeeded == 0 {
            self.leading = joined;
        }
        self.trailing = if later.has_succeeded == 0 { joined } else { later.trailing };
        self.has_succeeded |= later.has_succeeded;
        self.has_failed |= later.has_failed;
        joined >= FAILURES_IN_A_ROW
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::{Streak, Verdict};

    #[test]
    fn the_verdict_does_not_depend_on_how_the_firings_are_split() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let runs = [rng.usize(990..1003), rng.usize(..1001), rng.usize(990..1001)];
            let firings: Vec<bool> =
                runs.iter().flat_map(|&run| std::iter::repeat_n(true, run).chain([false])).collect();
            let (mut whole, mut is_too_many) = (Streak::new(), false);
            for chunk in firings.chunks(rng.usize(1..1500)) {
                let mut part = Streak::new();
                for &fails in chunk {
                    if fails { is_too_many |= part.fail() == Verdict::TooMany } else { part.succeed() }
                }
                is_too_many |= whole.append(part);
            }
            assert_eq!(is_too_many, runs.iter().any(|&run| run >= 1000), "{runs:?}");
        }
    }
}
