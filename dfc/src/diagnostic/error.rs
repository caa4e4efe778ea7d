use std::fmt;

use super::diagnostics::Diagnostics;

/// Why nothing was compiled.
///
/// `Debug` shows the same rendered text as `Display`, so `?` and `unwrap` in a build script read well.
#[non_exhaustive]
pub enum Error {
    /// The flow is faulty.
    Flow(Diagnostics),
    /// The call is wrong: a file cannot be read or written, or an option does not fit the flow.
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
