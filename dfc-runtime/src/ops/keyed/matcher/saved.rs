//! A keyed join as a part of a checkpoint.

use core::array;
use core::hash::Hash;

use super::{Line, Matcher, Waiting};
use crate::ops::keyed::Form;
use crate::state::checkpoint::{Loader, Part, Saver, Stored};
use crate::state::wire::Trouble;

/// A key, the number of an input, and the fields of a [`Waiting`].
type Entry<K, T> = (K, usize, T, u64, u64);

impl<K: Clone + Eq + Hash + Stored, F: Form<K>, T: Stored, const N: usize> Part for Matcher<K, F, T, N> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&self.is_paced.then_some(self.early.level));
        out.entries::<Entry<K, T>>(self.lines.lend_all().flat_map(|(key, lines)| {
            let operands = lines.iter().enumerate().flat_map(|(input, line)| line.iter().map(move |it| (input, it)));
            operands.map(move |(input, it)| (key.clone(), input, &it.operand, it.arrival, it.round))
        }));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        let owns = saved.owner();
        // A table that the workers have filled needs their room on any executor.
        if let Some(level) = saved.value::<Option<u64>>()? {
            (self.is_paced, self.early.level) = (true, self.early.level.max(level));
        }
        saved.entries(|(key, input, operand, arrival, round): Entry<K, T>| {
            if input < N && owns(&key) {
                let waiting = Waiting { operand, arrival, round };
                self.early.add_older(round, 1);
                match self.lines.get_own_mut(&key) {
                    Some(lines) => lines[input].push(waiting),
                    None => {
                        let mut lines = array::from_fn(|_| Line { first: None, rest: None });
                        lines[input].push(waiting);
                        self.lines.insert(key, lines);
                    }
                }
                (self.waiting, self.arrivals) = (self.waiting + 1, self.arrivals.max(arrival));
            }
            input < N
        })
    }

    fn is_keyed(&self) -> bool {
        true
    }
}
