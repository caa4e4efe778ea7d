//! Puts together, in the sequential order, the failures in a row that workers have counted for their own batches.

use std::collections::BTreeMap;
use std::vec::Vec;

use crate::core::streak::Streak;

/// The streak of each node with no handler, by its number, over some consecutive events.
#[derive(Clone, Default)]
pub(super) struct Streaks(pub Vec<Streak>);

impl Streaks {
    /// Adds later firings, and gives the first node that has then failed too often in a row.
    pub fn extend(&mut self, later: impl IntoIterator<Item = (usize, Streak)>) -> Option<usize> {
        later.into_iter().fold(None, |first, (node, streak)| {
            self.0.resize(self.0.len().max(node + 1), Streak::new());
            let is_too_many = self.0[node].append(streak);
            first.or(is_too_many.then_some(node))
        })
    }
}

/// The streaks of a lane's batches, which finish in any order. Neighbours are joined at once, so there is at most one
/// stretch for each batch that is under way.
pub(super) struct Ledger {
    /// Each stretch of tickets, by the first ticket after it. The one before ticket 0 is what came before the workers.
    stretches: BTreeMap<u64, Stretch>,
}

struct Stretch {
    first: Option<u64>,
    streaks: Streaks,
}

impl Ledger {
    pub fn new(before: Streaks) -> Self {
        Self { stretches: [(0, Stretch { first: None, streaks: before })].into() }
    }

    /// Adds a batch, and gives a node that has now failed too often in a row.
    pub fn add(&mut self, ticket: u64, streaks: Streaks) -> Option<usize> {
        let empty = || Stretch { first: Some(ticket), streaks: Streaks::default() };
        let mut stretch = self.stretches.remove(&ticket).unwrap_or_else(empty);
        let (mut end, mut node) = (ticket + 1, stretch.streaks.extend(streaks.0.into_iter().enumerate()));
        let next = self.stretches.range(end..).next().filter(|(_, next)| next.first == Some(end)).map(|(&end, _)| end);
        if let Some((next_end, next)) = next.and_then(|end| self.stretches.remove_entry(&end)) {
            (end, node) = (next_end, node.or(stretch.streaks.extend(next.streaks.0.into_iter().enumerate())));
        }
        self.stretches.insert(end, stretch);
        node
    }

    /// The streaks from the start up to the first batch that is still under way.
    pub fn settled(&mut self) -> &mut Streaks {
        let first = self.stretches.values_mut().next();
        &mut first.unwrap_or_else(|| unreachable!("the first stretch is only ever replaced")).streaks
    }
}
