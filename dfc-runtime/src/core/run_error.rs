#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::error::Error;
use core::fmt;

use crate::core::fault::{Fault, FaultKind};
use crate::{CountKind, Report};

/// The error returned when a run had an unhandled failure, or ended before it had processed all its input.
///
/// `Debug` prints the same text as `Display`, so using `?` in `main` gives a readable message.
///
/// ```
/// use dfc_runtime::RunError;
/// use std::io;
///
/// // Call with the error of `flow.run()`.
/// fn is_broken_pipe(error: &RunError) -> bool {
///     let cause = error.first_error().and_then(|cause| cause.downcast_ref::<io::Error>());
///     error.node() == "Write" && cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
/// }
/// ```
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

    /// Returns the name of the node that caused the error.
    ///
    /// This is the node that ended the run, if any did. Otherwise it is the source that stopped, or failing that, the
    /// first node with an unhandled failure. The name is empty if no node is at fault, for example after a disk
    /// failure.
    #[must_use]
    pub fn node(&self) -> &'static str {
        self.0.fault.node
    }

    /// Returns how many times the [node that caused the error](Self::node) failed.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.0.count
    }

    /// Returns the first error of the [node that caused this error](Self::node), or the error that stopped the source.
    ///
    /// You can downcast the error if its type is `Error + Send + Sync + 'static`. For any other type, and for an error
    /// that was passed to a handler, only the message is kept. Without the `alloc` feature, this returns `None`.
    #[must_use]
    pub fn first_error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.fault.cause.get()
    }

    /// Returns `true` if the run ended before it had processed all its input.
    ///
    /// In that case the `final` nodes did not fire, or did not finish.
    #[must_use]
    pub fn is_incomplete(&self) -> bool {
        self.0.fault.kind != FaultKind::Unhandled
    }

    /// Returns the [`Report`] for the whole run.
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
