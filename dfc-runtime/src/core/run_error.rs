#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::error::Error;
use core::fmt;

use crate::core::fault::{Fault, FaultKind};
use crate::{CountKind, Report};

/// A run in which a failure had no handler, or that did not get through its input.
///
/// `Debug` shows the same text as `Display`, so that `?` in `main` reads well.
#[derive(Clone)]
pub struct RunError(#[cfg(feature = "alloc")] Box<Details>, #[cfg(not(feature = "alloc"))] Details);

#[derive(Clone)]
struct Details {
    fault: Fault,
    count: u64,
    report: Report,
}

impl RunError {
    #[cfg_attr(not(feature = "alloc"), expect(clippy::useless_conversion, reason = "it boxes when there is a heap"))]
    pub(crate) fn new(fault: Fault, count: u64, report: Report) -> Self {
        Self(Details { fault, count, report }.into())
    }

    /// The node that ended the run, or else the source that stopped, or else the first node that failed with no handler.
    /// It is empty if no node is to blame, as when a disk has failed.
    #[must_use]
    pub fn node(&self) -> &'static str {
        self.0.fault.node
    }

    /// How often that node failed.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.0.count
    }

    /// That node's first error, or the error that stopped the source. `None` without a heap.
    ///
    /// An error that is `Error + Send + Sync` and borrows nothing can be downcast. Of any other, and of one that a
    /// handler got, the text is kept.
    #[must_use]
    pub fn first_error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.fault.cause.get()
    }

    /// Whether the run did not get through its input, in which case `final` nodes have not fired or not finished.
    #[must_use]
    pub fn is_incomplete(&self) -> bool {
        self.0.fault.kind != FaultKind::Unhandled
    }

    /// The counts of the whole run.
    #[must_use]
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (node, count) = (self.node(), self.count());
        let fault = &self.0.fault;
        if fault.kind == FaultKind::Unhandled {
            let (s, first) = if count == 1 { ("", "") } else { ("s", ", first with") };
            write!(f, "node {node} failed {count} time{s} with no handler{first}")?;
            fault.write_cause(f)?;
        } else {
            write!(f, "{fault}")?;
        }
        let mut others =
            self.report().counts().filter(|other| other.kind == CountKind::Unhandled && other.node != node);
        others.try_for_each(|other| write!(f, "; {other}"))
    }
}

impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for RunError {
    // `Display` already shows the first error, so the chain goes on with what caused that.
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.first_error()?.source()
    }
}
