//! Finds the end of a row, and its cells. Both know a quote only at the start of a cell.

use std::borrow::Cow;

use crate::io::{BYTE_ORDER_MARK, Scan};

/// The position of the LF or the CR that ends the row at the start of `bytes`.
#[inline]
pub fn row_end(bytes: &[u8], separator: u8, scan: &mut Scan) -> Option<usize> {
    let mut searched = scan.searched;
    loop {
        if scan.is_in_quotes {
            searched += memchr::memchr(b'"', &bytes[searched..])? + 1;
            (scan.is_in_quotes, scan.after_quotes) = (false, Some(searched));
        }
        let found = searched + memchr::memchr3(b'\n', b'\r', b'"', &bytes[searched..])?;
        if bytes[found] != b'"' {
            return Some(found);
        }
        // A quote just after a closing one is the second of a pair.
        let before = &bytes[..found];
        scan.is_in_quotes = before.last().is_none_or(|&it| it == separator)
            || scan.after_quotes == Some(found)
            || before == BYTE_ORDER_MARK;
        searched = found + 1;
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
