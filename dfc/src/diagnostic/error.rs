use std::fmt;

use super::diagnostics::Diagnostics;

/// The error returned when a flow cannot be loaded or compiled.
///
/// `Debug` prints the same rendered text as `Display`, so `?` and `unwrap` in a build script give readable messages.
///
/// ```
/// let Err(dfc::Error::Flow(diagnostics)) = dfc::to_rust("node Hello () => ();\ninitial Hello ->;") else {
///     panic!("the flow has a syntax error");
/// };
/// let message = diagnostics.messages().next().unwrap();
/// assert!(message.is_error);
/// assert_eq!(message.labels[0].location.start.line, 2);
/// ```
#[non_exhaustive]
pub enum Error {
    /// The flow has errors, which the diagnostics describe.
    Flow(Diagnostics),
    /// The problem is outside the flow's text: a file cannot be read or written, or an option is invalid for the flow.
    Call(String),
}

impl Error {
    pub(crate) fn call(message: impl Into<String>) -> Self {
        Self::Call(message.into())
    }
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Flow(diagnostics)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flow(diagnostics) => write!(f, "{diagnostics}"),
            Self::Call(message) => write!(f, "error: {message}"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rust prints "Error: " first, which would shift the first line against the rest.
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
