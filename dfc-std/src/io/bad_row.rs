use std::{fmt, io};

/// The error for a row of input that could not be read, with its line number and the reason.
///
/// The error handler of `csv::Read` or `json::Read` can downcast its `error` to this type.
///
/// ```
/// use dfc_runtime::{Error, Shard, StopFlag};
/// use dfc_std::io::{BadRow, Input};
///
/// fn line_of(error: &Error) -> Option<u64> {
///     error.downcast_ref::<BadRow>().map(BadRow::number)
/// }
///
/// // The second line is not UTF-8.
/// let mut input = Input::new(&b"good\n\xff\n"[..]);
/// let error = input.text_lines(Shard::WHOLE, StopFlag::NONE).unwrap().find_map(Result::err).unwrap();
/// assert_eq!(line_of(&error.into_inner().unwrap()), Some(2));
/// ```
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

    /// Returns the number of the line on which the row starts, counting from 1 in each file.
    #[must_use]
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Returns a description of what is wrong with the row.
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
