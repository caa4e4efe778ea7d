//! The failure that a run ends with.

use core::fmt;

use crate::core::cause::Cause;
use crate::core::source::FAILURES_IN_A_ROW;

/// The failure that a [`RunError`](crate::RunError) is about.
#[derive(Clone)]
pub struct Fault {
    pub(crate) node: &'static str,
    pub(crate) kind: FaultKind,
    pub(crate) cause: Cause,
}

/// Manifests store it by its number, so new kinds go at the end.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    /// A node that is not a source failed too often in a row with no handler.
    KeptFailing,
    /// A failure reached the built-in `stop`.
    Fatal,
    /// The flow was used again after a panic had passed through it, or the future of its run was dropped.
    Poisoned,
}

impl Fault {
    /// A source with no handler has failed.
    #[must_use]
    pub fn source_failed(node: &'static str, cause: Cause) -> Self {
        Self { node, kind: FaultKind::SourceFailed, cause }
    }

    /// A source with a handler has failed too often in a row.
    #[must_use]
    pub fn source_kept_failing(node: &'static str, cause: Cause) -> Self {
        Self { node, kind: FaultKind::SourceKeptFailing, cause }
    }

    /// A failure of `node` has reached the built-in `stop`.
    #[must_use]
    pub fn fatal(node: &'static str, cause: Cause) -> Self {
        Self { node, kind: FaultKind::Fatal, cause }
    }

    /// A `Stop` has left the run without a result.
    #[must_use]
    pub fn interrupted() -> Self {
        Self::without_node(FaultKind::Interrupted)
    }

    /// The disk or the cluster has failed.
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) fn broken_off(trouble: &str) -> Self {
        Self { node: "", kind: FaultKind::BrokenOff, cause: Cause::from_text(format_args!("{trouble}")) }
    }

    pub(crate) fn without_node(kind: FaultKind) -> Self {
        Self { node: "", kind, cause: Cause::default() }
    }

    /// A failure with no handler. It ends the run if it is one too many.
    pub(crate) fn unhandled(node: &'static str, is_too_many: bool, cause: Cause) -> Self {
        Self { node, kind: if is_too_many { FaultKind::KeptFailing } else { FaultKind::Unhandled }, cause }
    }

    /// The fault that a run ends with, if it has `self` first and then `later`.
    pub(crate) fn followed_by(self, later: Self) -> Self {
        match (self.kind, later.kind) {
            // The error to keep is the node's first.
            (FaultKind::Unhandled, FaultKind::KeptFailing) if self.node == later.node => {
                Self { cause: self.cause, ..later }
            }
            _ if later.kind.gravity() > self.kind.gravity() => later,
            _ => self,
        }
    }

    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) fn text(&self) -> alloc::string::String {
        self.cause.get().map(alloc::string::ToString::to_string).unwrap_or_default()
    }

    pub(crate) fn write_cause(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause.get() {
            Some(error) => write!(f, ": {error}"),
            None => f.write_str(": an error that is not kept without a heap"),
        }
    }
}

impl FaultKind {
    /// Whether nothing more may fire. After a source has failed, the other sources and the events under way go on.
    pub(crate) fn halts(self) -> bool {
        !matches!(self, Self::Unhandled | Self::SourceFailed | Self::SourceKeptFailing)
    }

    /// A fault replaces an earlier one only if it is graver.
    fn gravity(self) -> u8 {
        match self {
            Self::Unhandled => 0,
            // A failure often makes the program stop the run, and is then the better explanation.
            Self::Interrupted => 1,
            Self::SourceFailed | Self::SourceKeptFailing => 2,
            Self::KeptFailing | Self::Fatal | Self::EmptyPool | Self::BrokenOff | Self::Poisoned => 3,
            Self::Panicked => 4,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = self.node;
        match self.kind {
            FaultKind::Unhandled => write!(f, "node {node} failed with no handler")?,
            FaultKind::KeptFailing => {
                write!(f, "node {node} failed {FAILURES_IN_A_ROW} times in a row with no handler")?;
            }
            FaultKind::Fatal => write!(f, "node {node} failed")?,
            FaultKind::BrokenOff => f.write_str("the job broke off")?,
            FaultKind::Panicked => write!(f, "node {node} panicked")?,
            FaultKind::SourceFailed => write!(f, "source {node} failed with no handler and stopped")?,
            FaultKind::SourceKeptFailing => {
                write!(f, "source {node} stopped after {FAILURES_IN_A_ROW} failures in a row, last with")?;
            }
            FaultKind::EmptyPool => return write!(f, "pool {node} is empty: put items in it before the run"),
            FaultKind::Interrupted => return f.write_str("the run was stopped before its work was done"),
            FaultKind::Poisoned => {
                return f.write_str(
                    "the flow cannot go on after a panic or a dropped run, which lost the events under way",
                );
            }
        }
        self.write_cause(f)
    }
}
