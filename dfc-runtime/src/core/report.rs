#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::fmt;

/// How many counts a report holds without a heap.
const INLINE: usize = 16;

/// What happened to the events that did not simply flow through: failures, drops and leftovers.
///
/// Nodes are named as in the flow file, and the name of an instance or an array stands for all its nodes.
/// Without the `alloc` feature a report lists the first 16 counts that are not
/// zero. Its totals are always whole, and `Flow::counts` has every count.
#[derive(Clone, PartialEq, Eq)]
pub struct Report {
    inline: [Option<Count>; INLINE],
    #[cfg(feature = "alloc")]
    spilled: Vec<Count>,
    totals: [u64; 5],
    course: Course,
}

/// What a report says of the run as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Course {
    /// The flow's nodes and choices, with commas between them.
    pub names: &'static str,
    pub is_stopped: bool,
    pub is_resumed: bool,
}

/// One line of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    /// The node or choice, as named in the flow file.
    pub node: &'static str,
    /// What is counted.
    pub kind: CountKind,
    /// How many.
    pub count: u64,
}

/// What a [`Count`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountKind {
    /// Failures that went to a handler, or to `drop`.
    Handled,
    /// Failures that had no handler.
    Unhandled,
    /// Events that a choice or a join dropped, or that a `Stop` cut off in a loop or a splay.
    Dropped,
    /// Elements left in the node's queues, or operands of a keyed join that were never matched.
    Left,
    /// Attempts of the node that came after a failure.
    Retried,
}

impl Count {
    #[doc(hidden)]
    #[must_use]
    pub const fn new(node: &'static str, kind: CountKind, count: u64) -> Self {
        Self { node, kind, count }
    }
}

impl Report {
    pub(crate) fn new(counts: &[Count], course: Course) -> Self {
        let mut totals = [0; 5];
        for count in counts {
            totals[count.kind as usize] += count.count;
        }
        let mut listed = counts.iter().copied().filter(|count| count.count > 0);
        Self {
            inline: core::array::from_fn(|_| listed.next()),
            #[cfg(feature = "alloc")]
            spilled: listed.collect(),
            totals,
            course,
        }
    }

    /// Whether a [`Stop`](crate::Stop) ended the run, so that some of its input may not have been read.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.course.is_stopped
    }

    /// Whether the run went on from what an earlier run of a persisted job had committed.
    #[must_use]
    pub fn is_resumed(&self) -> bool {
        self.course.is_resumed
    }

    /// How often `node` failed, with a handler or without.
    ///
    /// # Panics
    ///
    /// If the flow has nothing of that name.
    #[must_use]
    #[track_caller]
    pub fn failures(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Handled) + self.sum(node, CountKind::Unhandled)
    }

    /// How many events the choice or join `node` dropped, or a `Stop` cut off in the loop or splay `node`.
    ///
    /// # Panics
    ///
    /// If the flow has nothing of that name.
    #[must_use]
    #[track_caller]
    pub fn dropped(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Dropped)
    }

    /// How many elements were left in the queues of `node`, or how many operands of a keyed join were never matched.
    ///
    /// # Panics
    ///
    /// If the flow has nothing of that name.
    #[must_use]
    #[track_caller]
    pub fn left(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Left)
    }

    /// How often `node` was fired again after a failure. Only the last failure of a firing counts as one.
    ///
    /// # Panics
    ///
    /// If the flow has nothing of that name.
    #[must_use]
    #[track_caller]
    pub fn retries(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Retried)
    }

    /// The failures of all nodes.
    #[must_use]
    pub fn total_failures(&self) -> u64 {
        self.total(CountKind::Handled) + self.total(CountKind::Unhandled)
    }

    /// The sum of all counts of one kind.
    #[must_use]
    pub fn total(&self, kind: CountKind) -> u64 {
        self.totals[kind as usize]
    }

    /// The counts that are not zero.
    pub fn counts(&self) -> impl Iterator<Item = Count> + '_ {
        let counts = self.inline.iter().flatten();
        #[cfg(feature = "alloc")]
        let counts = counts.chain(&self.spilled);
        counts.copied()
    }

    #[track_caller]
    fn sum(&self, node: &str, kind: CountKind) -> u64 {
        // A count of 0 for a misspelt name would hide failures.
        let is_part =
            |name: &str| name.strip_prefix(node).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
        assert!(self.course.names.split(',').any(is_part), "the flow has no node or choice named `{node}`");
        self.counts().filter(|count| is_part(count.node) && count.kind == kind).map(|count| count.count).sum()
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { node, kind, count } = self;
        let s = if *count == 1 { "" } else { "s" };
        match kind {
            CountKind::Handled => write!(f, "{node}: {count} failure{s} handled"),
            CountKind::Unhandled => write!(f, "{node}: {count} failure{s} with no handler"),
            CountKind::Dropped => write!(f, "{node}: {count} event{s} dropped"),
            CountKind::Left => write!(f, "{node}: {count} element{s} left in queues"),
            CountKind::Retried => write!(f, "{node}: {count} repeated attempt{s}"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_resumed() {
            f.write_str("the run resumed an earlier run's job\n")?;
        }
        if self.is_stopped() {
            f.write_str("the run was stopped\n")?;
        }
        let mut unlisted: u64 = self.totals.iter().sum();
        if unlisted == 0 {
            return f.write_str("nothing failed, was dropped or was left over");
        }
        for (index, count) in self.counts().enumerate() {
            write!(f, "{}{count}", if index == 0 { "" } else { "\n" })?;
            unlisted -= count.count;
        }
        if unlisted > 0 {
            write!(f, "\n{unlisted} more at other nodes")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Report ")?;
        f.write_str(if self.is_resumed() { "(resumed) " } else { "" })?;
        f.write_str(if self.is_stopped() { "(stopped) " } else { "" })?;
        f.debug_list().entries(self.counts()).finish()
    }
}
