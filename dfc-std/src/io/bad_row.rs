use std::{fmt, io};

/// Why a row could not be read. It is what the `error` of a bad row's handler holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadRow {
    number: u64,
    reason: String,
}

impl BadRow {
    pub(crate) fn new(number: u64, reason: impl Into<String>) -> Self {
        Self { number, reason: reason.into() }
    }

    pub(crate) fn not_utf8(number: u64) -> Self {
        Self::new(number, "the text is not UTF-8")
    }

    /// The line of its file that the row starts on, from 1.
    #[must_use]
    pub fn number(&self) -> u64 {
        self.number
    }

    /// What is wrong with the row.
    #[must_use]
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.number, self.reason)
    }
}

impl std::error::Error for BadRow {}

impl From<BadRow> for io::Error {
    fn from(row: BadRow) -> Self {
        Self::new(io::ErrorKind::InvalidData, row)
    }
}

/// `error` with the name of its file before its text, if the file has a name.
pub fn named(name: &str, error: io::Error) -> io::Error {
    if name.is_empty() { error } else { io::Error::new(error.kind(), format!("{name}: {error}")) }
}
