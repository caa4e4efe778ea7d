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

/// The first cell of `text` without its quotes, and the other cells if there are any.
#[inline]
pub fn first_cell(text: &str, separator: u8) -> Result<(Cow<'_, str>, Option<&str>), &'static str> {
    let (cell, rest) = if let Some(quoted) = text.strip_prefix('"') {
        unquote(quoted)?
    } else {
        let (cell, rest) = text.split_at(position(text.as_bytes(), separator));
        (cell.into(), rest)
    };
    match rest.bytes().next() {
        None => Ok((cell, None)),
        Some(byte) if byte == separator => Ok((cell, Some(&rest[1..]))),
        Some(_) => Err("text follows a closing quote; a quote inside a cell is written twice"),
    }
}

/// Where the first `wanted` is, or else the length. Cells are too short for a vector search to pay, so it reads words.
#[inline]
fn position(bytes: &[u8], wanted: u8) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, rest) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ (ONES * u64::from(wanted));
        let found = others.wrapping_sub(ONES) & !others & (ONES << 7);
        if found != 0 {
            return 8 * index + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().position(|&byte| byte == wanted).unwrap_or(rest.len())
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
