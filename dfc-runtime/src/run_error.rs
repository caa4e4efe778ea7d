#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::error::Error;
use core::fmt;

use crate::cause::Cause;
use crate::source::FAILURES_IN_A_ROW;
use crate::{CountKind, Report};

/// A run in which a failure had no handler, a source stopped because it failed, a pool was empty, a node panicked on
/// threads or on a cluster, or a disk or a connection failed.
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

/// The failure that a [`RunError`] is about.
#[derive(Clone)]
pub(crate) struct Fault {
    pub node: &'static str,
    pub kind: FaultKind,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
/// Manifests store it by its number, so new kinds go at the end.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub(crate) enum FaultKind {
    Unhandled,
    SourceFailed,
    SourceKeptFailing,
    EmptyPool,
    #[cfg_attr(not(feature = "threads"), allow(dead_code))]
    Panicked,
    /// The disk or the cluster failed. The cause says it all.
    #[cfg_attr(not(any(feature = "cluster", feature = "persist")), allow(dead_code))]
    BrokenOff,
    /// A `Stop` left the run without a result.
    Interrupted,
}

#[cfg(any(feature = "cluster", feature = "persist"))]
impl Fault {
    pub fn text(&self) -> alloc::string::String {
        self.cause.get().map(alloc::string::ToString::to_string).unwrap_or_default()
    }
}

impl RunError {
    #[cfg_attr(not(feature = "alloc"), expect(clippy::useless_conversion, reason = "it boxes when there is a heap"))]
    pub(crate) fn new(fault: Fault, count: u64, report: Report) -> Self {
        Self(Details { fault, count, report }.into())
    }

    /// The node that panicked, or else the source that stopped, or else the first node that failed with no handler.
    /// It is empty if a disk or a connection failed.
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
        match self.0.fault.kind {
            FaultKind::Unhandled if count == 1 => write!(f, "node {node} failed 1 time with no handler")?,
            FaultKind::Unhandled => write!(f, "node {node} failed {count} times with no handler, first with")?,
            FaultKind::BrokenOff => f.write_str("the job broke off")?,
            FaultKind::Panicked => write!(f, "node {node} panicked")?,
            FaultKind::EmptyPool => return write!(f, "pool {node} is empty: put items in it before the run"),
            FaultKind::Interrupted => return f.write_str("the run was stopped before the end of its input"),
            FaultKind::SourceFailed => write!(f, "source {node} failed with no handler and stopped")?,
            FaultKind::SourceKeptFailing => {
                write!(f, "source {node} stopped after {FAILURES_IN_A_ROW} failures in a row, last with")?;
            }
        }
        match self.first_error() {
            Some(error) => write!(f, ": {error}")?,
            None => f.write_str(": an error that is not kept without a heap")?,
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
