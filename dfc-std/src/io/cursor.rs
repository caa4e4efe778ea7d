//! Cuts the bytes of one part into rows. It holds only positions, so that the rows can be lent while it goes on.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::BadRow;
use super::format::{Format, Lines, Scan};
use super::line_feeds::BYTE_ORDER_MARK;

pub struct Row {
    /// The line that it starts on.
    pub number: u64,
    /// Where it is in the buffer, without its ending.
    pub range: Range<usize>,
}

/// What the last row has left to be skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftover {
    Nothing,
    /// The LF of a CRLF. The row does not wait to see whether one comes.
    LineFeed,
    /// The rest of a line that was too long.
    Line,
}

/// The most bytes in a row, and whether a longer one is given in parts.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    pub wraps: bool,
}

#[derive(Clone)]
pub struct Cursor {
    pub unread: Range<usize>,
    /// The line that `unread` starts on.
    pub number: u64,
    pub leftover: Leftover,
    pub scan: Scan,
    pub limit: Limit,
    /// Whether no more bytes follow `unread` in this part.
    pub is_at_end: bool,
    /// What the format has learned from the first rows, and whether that is all.
    #[cfg_attr(not(feature = "csv"), expect(dead_code, reason = "only CSV has a header"))]
    pub heading: Option<Arc<dyn Any + Send + Sync>>,
    pub is_settled: bool,
    pub first_row: Option<Arc<FirstRow>>,
}

/// The row that a format has made its heading from. After a restart, it does so again.
pub struct FirstRow {
    pub number: u64,
    pub bytes: Vec<u8>,
    pub has_cr: bool,
    /// Whether the cursor had been settled before the restart.
    pub was_settled: bool,
}

impl Cursor {
    /// At the start of a part.
    pub fn new(limit: Limit) -> Self {
        let (leftover, (scan, heading, first_row)) = (Leftover::Nothing, Default::default());
        Self { unread: 0..0, number: 1, leftover, scan, limit, is_at_end: false, heading, is_settled: false, first_row }
    }

    /// The next row that `format` gives, if `buffer` has all of it.
    #[inline]
    pub fn next(&mut self, buffer: &[u8], format: impl Format) -> Result<Option<Row>, BadRow> {
        while let Some(row) = self.cut(buffer, format)? {
            let bytes = &buffer[row.range.clone()];
            if !format.is_blank(bytes) && (self.is_settled || format.begin(self, &row, bytes)?) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    #[inline]
    fn cut(&mut self, buffer: &[u8], format: impl Format) -> Result<Option<Row>, BadRow> {
        self.skip_leftover(buffer);
        let unread = &buffer[self.unread.clone()];
        match format.find(unread, &mut self.scan) {
            Some(length) if length <= self.limit.bytes => {
                self.leftover = Leftover::after(unread[length]);
                Ok(Some(self.take(buffer, length, 1)))
            }
            _ if unread.len() > self.limit.bytes => self.too_long(buffer, format).map(Some),
            _ if self.is_at_end && !unread.is_empty() => {
                let (unfinished, row) = (self.scan.unfinished(), self.take(buffer, unread.len(), 0));
                unfinished.map_or(Ok(()), |why| Err(BadRow::new(row.number, why))).map(|()| Some(row))
            }
            _ => {
                self.scan.searched = unread.len();
                Ok(None)
            }
        }
    }

    /// Whether the last row has ended with a CR or a CRLF.
    pub fn follows_cr(&self) -> bool {
        self.leftover == Leftover::LineFeed
    }

    /// Goes past `rows`, which are whole and have so many `lines`, if it has come to their start.
    pub fn skip_rows(&mut self, buffer: &[u8], rows: &Range<usize>, lines: u64) {
        self.skip_leftover(buffer);
        if self.is_settled && self.leftover == Leftover::Nothing && self.unread.start == rows.start && !rows.is_empty()
        {
            (self.unread.start, self.number) = (rows.end, self.number + lines);
            (self.leftover, self.scan) = (Leftover::after(buffer[rows.end - 1]), Scan::default());
        }
    }

    /// Files that were joined with `cat` can have a byte order mark before any line.
    #[inline]
    fn take(&mut self, buffer: &[u8], length: usize, ending: usize) -> Row {
        let (number, start) = (self.number, self.unread.start);
        let bytes = &buffer[start..start + length];
        self.number += 1 + std::mem::take(&mut self.scan).inner_breaks(bytes);
        self.unread.start += length + ending;
        let mark = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Row { number, range: start + mark..start + length }
    }

    #[inline]
    pub fn skip_leftover(&mut self, buffer: &[u8]) {
        if self.leftover == Leftover::Line {
            self.skip_line(buffer);
        }
        if self.leftover == Leftover::LineFeed && !self.unread.is_empty() {
            self.unread.start += usize::from(buffer[self.unread.start] == b'\n');
            self.leftover = Leftover::Nothing;
        }
    }

    #[cold]
    fn skip_line(&mut self, buffer: &[u8]) {
        let unread = &buffer[self.unread.clone()];
        let length = Lines.find(unread, &mut Scan::default());
        self.leftover = length.map_or(Leftover::Line, |length| Leftover::after(unread[length]));
        self.unread.start += length.map_or(unread.len(), |length| length + 1);
    }

    /// The first part of the row, if that can be wrapped.
    #[cold]
    fn too_long(&mut self, buffer: &[u8], format: impl Format) -> Result<Row, BadRow> {
        let (number, Limit { bytes: limit, wraps }) = (self.number, self.limit);
        let start = &buffer[self.unread.start..][..=limit];
        // The message must not depend on how much more has been read.
        self.scan = Scan::default();
        format.find(start, &mut self.scan);
        let space = memchr::memrchr2(b' ', b'\t', start);
        if let Some(length) = space.filter(|_| wraps) {
            let part = self.take(buffer, length, 1);
            self.number = number;
            return Ok(part);
        }
        (self.leftover, self.number) = (Leftover::Line, number + 1);
        let guess = std::mem::take(&mut self.scan).unfinished().map(|why| format!("; perhaps {why}"));
        let cause = if wraps { " without a space".to_owned() } else { guess.unwrap_or_default() };
        Err(BadRow::new(number, format!("it has more than the limit of {limit} bytes{cause}")))
    }
}

impl Leftover {
    #[inline]
    fn after(ending: u8) -> Self {
        if ending == b'\r' { Self::LineFeed } else { Self::Nothing }
    }
}
