//! A stage that can run on several threads at once has a copy, or *lane*, for each.

use std::vec;
use std::vec::Vec;

use crate::core::streak::Streak;

/// How the work of a stage can be divided within one process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Division {
    /// Not at all.
    Whole,
    /// Each lane has some of so many partitions.
    Partitions(usize),
    /// It has no state, so any lane takes any packet. The lanes pass their outputs on in the order of the packets.
    Packets,
}

/// The lanes of one stage.
pub struct Lanes {
    pub division: Division,
    pub count: usize,
    /// How many partitions each has, counting those of other processes.
    pub width: usize,
    /// The number of the stage's first block. It has one for each queue and then each process.
    pub first_block: usize,
    /// The number of the block for each partition, or for each process if the stage is not divided by partitions.
    pub routes: Vec<usize>,
}

impl Lanes {
    /// For a process with so many `threads`. All processes divide partitions alike, for the `most_threads` that any has.
    pub fn of(divisions: &[Division], processes: usize, threads: usize, most_threads: usize) -> Vec<Self> {
        let mut blocks = 0;
        let lanes = |&division| {
            let partitions = if let Division::Partitions(count) = division { count } else { processes };
            let width = partitions.div_ceil(most_threads).next_multiple_of(processes);
            // The stand-in can be in a stage beside all threads.
            let count = if division == Division::Packets { threads + 1 } else { partitions.div_ceil(width) };
            let routes = (0..partitions).map(|it| blocks + it / width * processes + it % processes).collect();
            let lanes = Self { division, count, width, first_block: blocks, routes };
            blocks += lanes.queues() * processes;
            lanes
        };
        divisions.iter().map(lanes).collect()
    }

    /// How many queues its packets wait in.
    pub fn queues(&self) -> usize {
        if self.division == Division::Packets { 1 } else { self.count }
    }
}

/// A node's streak for each lane. They become the flow's own again when this is dropped.
pub struct Streaks<'flow> {
    own: &'flow mut Streak,
    lanes: Vec<Streak>,
}

impl<'flow> Streaks<'flow> {
    /// So many copies of `own`.
    pub fn new(own: &'flow mut Streak, lanes: usize) -> Self {
        Self { lanes: vec![*own; lanes], own }
    }

    /// One for each lane.
    pub fn each(&mut self) -> core::slice::IterMut<'_, Streak> {
        self.lanes.iter_mut()
    }
}

impl Drop for Streaks<'_> {
    fn drop(&mut self) {
        *self.own = Streak::shortest(&self.lanes);
    }
}
