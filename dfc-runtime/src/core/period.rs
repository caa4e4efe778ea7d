//! The parts of a static schedule that do not depend on the flow.

use crate::core::queue::Queue;

/// The order in which joined sources fire in one period: always the one that is furthest behind its share.
pub struct Turns<const SOURCES: usize> {
    repetitions: [u32; SOURCES],
    fired: [u32; SOURCES],
}

impl<const SOURCES: usize> Turns<SOURCES> {
    /// One period of sources with these repetitions.
    #[must_use]
    pub const fn new(repetitions: [u32; SOURCES]) -> Self {
        Self { repetitions, fired: [0; SOURCES] }
    }
}

impl<const SOURCES: usize> Iterator for Turns<SOURCES> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let scaled = |source: usize, by: usize| u64::from(self.fired[source]) * u64::from(self.repetitions[by]);
        let next = (0..SOURCES).min_by(|&one, &other| scaled(one, other).cmp(&scaled(other, one)))?;
        (self.fired[next] < self.repetitions[next]).then(|| {
            self.fired[next] += 1;
            next
        })
    }
}

/// Finds, after the input has ended, the nodes that will never fire again.
///
/// A node may have its operands but no room, because it feeds one of those. Emptying their queues lets it fire.
pub struct Ending<const NODES: usize> {
    is_done: [bool; NODES],
    has_changed: bool,
}

impl<const NODES: usize> Ending<NODES> {
    /// The first `sources` nodes are the sources.
    #[must_use]
    pub fn new(sources: usize) -> Self {
        Self { is_done: core::array::from_fn(|node| node < sources), has_changed: true }
    }

    /// Whether another round of firing and visiting could change anything.
    pub fn goes_on(&mut self) -> bool {
        core::mem::take(&mut self.has_changed)
    }

    /// Looks at the queue from `producer` to `consumer`, and says whether it was emptied.
    pub fn visit(&mut self, queue: &mut dyn Queue, producer: usize, consumer: usize) -> bool {
        let is_starved = self.is_done[producer] && queue.firings() == 0 && !self.is_done[consumer];
        self.is_done[consumer] |= is_starved;
        let is_emptied = self.is_done[consumer] && queue.abandon();
        self.has_changed |= is_starved || is_emptied;
        is_emptied
    }
}

/// Counts the events for which a join got some of its operands, but not all.
pub struct Join {
    is_waiting: bool,
    dropped: u64,
}

impl Join {
    /// A join that has dropped nothing.
    #[must_use]
    pub const fn new() -> Self {
        Self { is_waiting: false, dropped: 0 }
    }

    /// An event has reached the fork.
    #[inline]
    pub fn open(&mut self) {
        self.is_waiting = false;
    }

    /// An operand has arrived without the rest. The event counts as dropped unless the join fires after all.
    #[inline]
    pub fn wait(&mut self) {
        self.dropped += u64::from(!self.is_waiting);
        self.is_waiting = true;
    }

    /// All the operands have arrived.
    #[inline]
    pub fn fire(&mut self) {
        self.dropped -= u64::from(self.is_waiting);
    }

    /// Adds what another thread has counted.
    #[cfg(feature = "threads")]
    pub(crate) fn add(&mut self, other: &Self) {
        self.dropped += other.dropped;
    }

    /// How many events were dropped.
    #[must_use]
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}
