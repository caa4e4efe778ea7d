//! What tells one kind of row from another.

use super::BadRow;
use super::cursor::{Cursor, Row};
use super::line_feeds::count_lines;

/// How far the search for the end of one row has come.
#[derive(Clone, Copy, Default)]
pub struct Scan {
    /// How many bytes have no end in them.
    pub searched: usize,
    pub is_in_quotes: bool,
    /// The position after the last closing quote.
    pub after_quotes: Option<usize>,
}

/// Knows where a row ends, and which rows are given to the flow. The defaults are those of plain lines.
pub trait Format: Copy {
    /// Whether each line is a row, and what is done with it depends on no other.
    const IS_PLAIN: bool = true;

    /// The position of the LF or the CR that ends the row at the start of `bytes`.
    #[inline]
    fn find(self, bytes: &[u8], scan: &mut Scan) -> Option<usize> {
        memchr::memchr2(b'\n', b'\r', &bytes[scan.searched..]).map(|length| scan.searched + length)
    }

    /// How many of `bytes`, which begin with a row, are whole rows with their endings.
    fn whole_rows(self, bytes: &[u8]) -> usize {
        memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1)
    }

    /// Whether a row has nothing in it, and is left out.
    #[inline(always)]
    fn is_blank(self, _row: &[u8]) -> bool {
        false
    }

    /// Says whether a row that is not blank is given. It is called until it has settled the `cursor`.
    fn begin(self, cursor: &mut Cursor, _: &Row, _bytes: &[u8]) -> Result<bool, BadRow> {
        cursor.is_settled = true;
        Ok(true)
    }
}

/// Each line is a row.
#[derive(Clone, Copy)]
pub struct Lines;

impl Format for Lines {}

impl Scan {
    /// How many line breaks are inside `row`, which it has seen whole.
    #[inline]
    pub fn inner_breaks(self, row: &[u8]) -> u64 {
        self.after_quotes.map_or(0, |end| count_lines(&row[..end.min(row.len())]))
    }

    /// Why the row cannot end here, if it cannot.
    pub fn unfinished(self) -> Option<&'static str> {
        self.is_in_quotes.then_some("a quote is never closed")
    }
}
