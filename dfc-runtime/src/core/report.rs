#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::fmt;

/// How many counts a report holds without a heap.
const INLINE: usize = 16;

/// A summary of a run: how many events failed, were dropped or were left over at each node.
///
/// `Flow::run` and `Flow::finish` return a report. Its methods take a node's name as written in the flow file. The name
/// of a module instance or of an array covers all the nodes in it.
///
/// Without the `alloc` feature, a report lists only the first 16 non-zero counts. The totals still include every count,
/// and `Flow::counts` returns them all.
///
/// ```
/// use dfc_runtime::{CountKind, Report};
///
/// // Call as `check(&flow.run()?)`.
/// fn check(report: &Report) {
///     assert_eq!(report.failures("Parse"), 0, "{report}");
///     assert_eq!(report.total(CountKind::Dropped), 0, "{report}");
/// }
/// ```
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

/// One entry of a [`Report`]: how often one kind of thing happened at one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    /// The name of the node or choice, as written in the flow file.
    pub node: &'static str,
    /// What was counted.
    pub kind: CountKind,
    /// The number of failures, events, elements or retries.
    pub count: u64,
}

/// The kind of occurrence that a [`Count`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountKind {
    /// Failures that were routed to an error handler or to `drop`.
    Handled,
    /// Failures that had no error handler.
    Unhandled,
    /// Events that a choice or a join dropped, or that a `Stop` cut off in a loop or a splay.
    Dropped,
    /// Elements left in the node's queues, or operands of a keyed join that were never matched.
    Left,
    /// Retries: the attempts that the node made after a failure.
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

    /// Returns `true` if a [`Stop`](crate::Stop) ended the run, in which case some input may not have been read.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.course.is_stopped
    }

    /// Returns `true` if the run resumed from a checkpoint or a persisted shuffle that an earlier run had saved.
    #[must_use]
    pub fn is_resumed(&self) -> bool {
        self.course.is_resumed
    }

    /// Returns how many times `node` failed, counting both handled and unhandled failures.
    ///
    /// # Panics
    ///
    /// Panics if the flow has no node or choice with that name.
    #[must_use]
    #[track_caller]
    pub fn failures(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Handled) + self.sum(node, CountKind::Unhandled)
    }

    /// Returns how many events were dropped at `node`.
    ///
    /// A choice or a join can drop events. In a loop or a splay, this counts the events that a `Stop` cut off.
    ///
    /// # Panics
    ///
    /// Panics if the flow has no node or choice with that name.
    #[must_use]
    #[track_caller]
    pub fn dropped(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Dropped)
    }

    /// Returns how many elements were left in the queues of `node`.
    ///
    /// For a keyed join, this counts the operands that were never matched.
    ///
    /// # Panics
    ///
    /// Panics if the flow has no node or choice with that name.
    #[must_use]
    #[track_caller]
    pub fn left(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Left)
    }

    /// Returns how many times `node` was retried after a failure.
    ///
    /// An attempt that is retried does not count in [`failures`](Self::failures). Only a failed last attempt does.
    ///
    /// # Panics
    ///
    /// Panics if the flow has no node or choice with that name.
    #[must_use]
    #[track_caller]
    pub fn retries(&self, node: &str) -> u64 {
        self.sum(node, CountKind::Retried)
    }

    /// Returns the number of failures at all nodes, both handled and unhandled.
    #[must_use]
    pub fn total_failures(&self) -> u64 {
        self.total(CountKind::Handled) + self.total(CountKind::Unhandled)
    }

    /// Returns the sum of one kind of count over all nodes.
    #[must_use]
    pub fn total(&self, kind: CountKind) -> u64 {
        self.totals[kind as usize]
    }

    /// Returns an iterator over the non-zero counts.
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
