//! Counts the operands of a keyed join that wait only because their source has run ahead of the others.
//!
//! `run()` goes in rounds, in which each source has one period. On threads each operand is marked with the round by which it
//! would have come. It is *early* until all the join's sources have been through that round, and does not count towards the
//! limit before. So the table is full only where it would be under `run()`.

use alloc::collections::BTreeMap;

/// Where the sources of one input stand, as its next operands arrive.
#[derive(Clone, Copy)]
pub struct Pacing {
    /// The round by which those operands would have come.
    pub round: u64,
    /// The rounds that all the join's sources have been through.
    pub level: u64,
}

/// How far one input of a keyed join, or one origin of a timed table, may run ahead of the others.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    /// How many more operands or events may be early.
    pub room: u64,
    /// The table's limit.
    pub limit: u64,
    /// The rounds that all its sources are known to have been through.
    pub level: u64,
}

pub(super) struct Early<const N: usize> {
    pub level: u64,
    inputs: [Input; N],
    /// How many operands wait for each round, other than the recent ones, and their sum.
    by_round: BTreeMap<u64, u64>,
    older: u64,
}

#[derive(Clone, Copy)]
struct Input {
    round: u64,
    /// How many operands wait for that round, and how many may.
    recent: u64,
    room: u64,
}

impl<const N: usize> Early<N> {
    pub const fn new() -> Self {
        Self { level: 0, inputs: [Input { round: 0, recent: 0, room: 0 }; N], by_round: BTreeMap::new(), older: 0 }
    }

    pub fn count(&self) -> u64 {
        self.older + self.inputs.iter().map(|input| input.recent).sum::<u64>()
    }

    /// Beyond `most` operands for each round, the further ones are not early. So an endless splay cannot use up the memory.
    pub fn pace(&mut self, input: usize, Pacing { round, level }: Pacing, most: u64) {
        self.level = self.level.max(level);
        for index in 0..N {
            let own = self.inputs[index];
            if own.round <= self.level || index == input && own.round != round {
                self.inputs[index] = Input { recent: 0, room: 0, ..own };
                self.add_older(own.round, own.recent);
            }
        }
        while let Some(first) = self.by_round.first_entry().filter(|first| *first.key() <= self.level) {
            self.older -= first.remove();
        }
        let room = most.saturating_mul(round.saturating_sub(self.level));
        self.inputs[input] = Input { round, room, ..self.inputs[input] };
    }

    pub fn add_older(&mut self, round: u64, count: u64) {
        if round > self.level && count > 0 {
            *self.by_round.entry(round).or_default() += count;
            self.older += count;
        }
    }

    /// Gives the round of an operand that arrives.
    #[inline(always)]
    pub fn add(&mut self, input: usize) -> u64 {
        let input = &mut self.inputs[input];
        if input.recent >= input.room {
            return self.level;
        }
        input.recent += 1;
        input.round
    }

    #[inline(always)]
    pub fn remove(&mut self, input: usize, round: u64) {
        if round > self.level {
            match &mut self.inputs[input] {
                input if input.round == round && input.recent > 0 => input.recent -= 1,
                _ => self.remove_older(round),
            }
        }
    }

    #[inline(never)]
    fn remove_older(&mut self, round: u64) {
        let Some(count) = self.by_round.get_mut(&round) else { return };
        (*count, self.older) = (*count - 1, self.older - 1);
        if *count == 0 {
            self.by_round.remove(&round);
        }
    }

    /// Forgets all operands.
    pub fn clear(&mut self) {
        (self.by_round, self.older) = (BTreeMap::new(), 0);
        self.inputs.iter_mut().for_each(|input| input.recent = 0);
    }
}
