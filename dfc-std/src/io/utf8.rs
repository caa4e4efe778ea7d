//! Checks many rows for UTF-8 at once, which is far faster than a check for each.

use std::ops::Range;

/// How many bytes after a row are checked with it.
const AHEAD: usize = 1 << 13;

pub struct Utf8<'b> {
    buffer: &'b [u8],
    /// The text that has been checked last, and where it starts in `buffer`.
    valid: &'b str,
    start: usize,
    /// It is 0 for the first row, which may be the only one that is wanted.
    ahead: usize,
}

impl<'b> Utf8<'b> {
    #[inline(always)]
    pub fn new(buffer: &'b [u8]) -> Self {
        Self { buffer, valid: "", start: usize::MAX, ahead: 0 }
    }

    #[inline(always)]
    pub fn get(&mut self, range: Range<usize>) -> Option<&'b str> {
        if let Some(start) = range.start.checked_sub(self.start)
            && let Some(text) = self.valid.get(start..range.end - self.start)
        {
            return Some(text);
        }
        self.valid = valid_start(&self.buffer[range.start..], range.len() + self.ahead);
        (self.start, self.ahead) = (range.start, AHEAD);
        self.valid.get(..range.len())
    }
}

/// The first `length` of `bytes`, or as many of them as are UTF-8.
#[inline]
fn valid_start(bytes: &[u8], length: usize) -> &str {
    let bytes = &bytes[..length.min(bytes.len())];
    str::from_utf8(bytes).or_else(|error| str::from_utf8(&bytes[..error.valid_up_to()])).unwrap_or_default()
}
