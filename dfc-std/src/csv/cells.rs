//! Finds the end of a row, and its cells. Both know a quote only at the start of a cell.

use std::borrow::Cow;

use crate::io::{BYTE_ORDER_MARK, Ends};

/// Finds the end of one row.
pub struct RowEnds {
    separator: u8,
    is_in_quotes: bool,
    /// The position after the last closing quote. A quote there is the second of a pair.
    after_quotes: Option<usize>,
}

impl RowEnds {
    #[inline]
    pub fn new(separator: u8) -> Self {
        Self { separator, is_in_quotes: false, after_quotes: None }
    }
}

impl Ends for RowEnds {
    #[inline]
    fn find(&mut self, bytes: &[u8], mut searched: usize) -> Option<usize> {
        loop {
            if self.is_in_quotes {
                searched += memchr::memchr(b'"', &bytes[searched..])? + 1;
                (self.is_in_quotes, self.after_quotes) = (false, Some(searched));
            }
            let found = searched + memchr::memchr3(b'\n', b'\r', b'"', &bytes[searched..])?;
            if bytes[found] != b'"' {
                return Some(found);
            }
            let before = &bytes[..found];
            self.is_in_quotes = before.last().is_none_or(|&it| it == self.separator)
                || self.after_quotes == Some(found)
                || before == BYTE_ORDER_MARK;
            searched = found + 1;
        }
    }

    #[inline]
    fn inner_breaks(&self, row: &[u8]) -> u64 {
        let Some(end) = self.after_quotes else { return 0 };
        let breaks = memchr::memchr2_iter(b'\n', b'\r', &row[..end.min(row.len())]);
        breaks.filter(|&at| !row[at..].starts_with(b"\r\n")).count() as u64
    }

    fn unfinished(&self) -> Option<&'static str> {
        self.is_in_quotes.then_some("a quote is never closed")
    }
}

/// Gives each cell of `row` to `add`, without its quotes.
#[inline]
pub fn split(mut row: &str, separator: u8, mut add: impl FnMut(&str)) -> Result<(), &'static str> {
    loop {
        let rest = if let Some(quoted) = row.strip_prefix('"') {
            let (cell, rest) = unquote(quoted)?;
            add(&cell);
            rest
        } else {
            // Cells are too short for a vector search to pay.
            let (cell, rest) = row.split_at(row.bytes().position(|byte| byte == separator).unwrap_or(row.len()));
            add(cell);
            rest
        };
        match rest.bytes().next() {
            None => return Ok(()),
            Some(byte) if byte == separator => row = &rest[1..],
            Some(_) => return Err("text follows a closing quote; a quote inside a cell is written twice"),
        }
    }
}

/// The cell at the start of `text`, which follows an opening quote, and what comes after the closing one.
fn unquote(text: &str) -> Result<(Cow<'_, str>, &str), &'static str> {
    let (mut end, mut has_pairs) = (0, false);
    loop {
        end += memchr::memchr(b'"', &text.as_bytes()[end..]).ok_or("a quote is never closed")?;
        let (cell, rest) = (&text[..end], &text[end + 1..]);
        if !rest.starts_with('"') {
            return Ok((if has_pairs { cell.replace("\"\"", "\"").into() } else { cell.into() }, rest));
        }
        (end, has_pairs) = (end + 2, true);
    }
}
