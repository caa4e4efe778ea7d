//! Cuts the bytes of one part into rows, which are lent from the buffer that they were read into.

mod pieces;

use std::io;
use std::ops::Range;

use super::BadRow;
use super::line_feeds::{BYTE_ORDER_MARK, LineFeeds};

/// The least that one read asks for.
const READ_BYTES: usize = 1 << 16;

/// Knows where a row ends.
pub trait Ends {
    /// The position of the LF or the CR that ends the row at the start of `bytes`. It has seen the first `searched` of them.
    fn find(&mut self, bytes: &[u8], searched: usize) -> Option<usize>;

    /// How many line breaks are inside `row`, which it has seen whole.
    fn inner_breaks(&self, _row: &[u8]) -> u64 {
        0
    }

    /// Why the row that it has seen cannot end where that does, if it cannot.
    fn unfinished(&self) -> Option<&'static str> {
        None
    }
}

/// Each line is a row.
pub struct LineEnds;

impl Ends for LineEnds {
    #[inline]
    fn find(&mut self, bytes: &[u8], searched: usize) -> Option<usize> {
        memchr::memchr2(b'\n', b'\r', &bytes[searched..]).map(|length| searched + length)
    }
}

pub struct Row {
    /// The line that it starts on.
    pub number: u64,
    /// Where it is in the buffer, without its ending.
    pub range: Range<usize>,
}

/// What the last row has left to be skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leftover {
    Nothing,
    /// The LF of a CRLF. The row does not wait to see whether one comes.
    LineFeed,
    /// The rest of a line that was too long.
    Line,
}

pub struct Rows {
    pub buffer: Vec<u8>,
    unread: Range<usize>,
    /// The line that `unread` starts on.
    number: u64,
    leftover: Leftover,
    /// The ends of the next lines, once [`Self::look_ahead`] has found them.
    line_feeds: LineFeeds,
    /// How long the lines of the last piece were on average.
    line_bytes: usize,
    pub limit: usize,
    pub wraps: bool,
}

impl Rows {
    pub fn new(limit: usize) -> Self {
        Self {
            buffer: Vec::new(),
            unread: 0..0,
            number: 1,
            leftover: Leftover::Nothing,
            line_feeds: LineFeeds::new(),
            line_bytes: 1,
            limit,
            wraps: false,
        }
    }

    /// Forgets the part that was being read.
    pub fn restart(&mut self) {
        (self.unread, self.number, self.leftover) = (0..0, 1, Leftover::Nothing);
        self.line_feeds.forget();
    }

    /// The next line, if its end has been found already.
    #[inline]
    pub fn known_line(&mut self) -> Option<Row> {
        let (end, next) = self.line_feeds.next()?;
        self.number += 1;
        Some(Row { number: self.number - 1, range: std::mem::replace(&mut self.unread.start, next)..end })
    }

    /// Finds the ends of the next lines, as far as none of those can be too long.
    pub fn look_ahead(&mut self) {
        let has_returns = self.follows_cr();
        self.skip_leftover();
        let unread = &self.buffer[self.unread.clone()];
        self.line_feeds.search(&unread[..unread.len().min(self.limit)], self.unread.start, has_returns);
    }

    /// The next row, if the buffer has all of it. `searched` counts the bytes of it that `ends` has seen.
    #[inline]
    pub fn next(&mut self, ends: &mut impl Ends, searched: &mut usize) -> Result<Option<Row>, BadRow> {
        self.line_feeds.forget();
        if self.leftover != Leftover::Nothing {
            self.skip_leftover();
        }
        let unread = &self.buffer[self.unread.clone()];
        match ends.find(unread, *searched) {
            Some(length) if length <= self.limit => {
                self.leftover = if unread[length] == b'\r' { Leftover::LineFeed } else { Leftover::Nothing };
                Ok(Some(self.take(ends, length, 1)))
            }
            _ if unread.len() > self.limit => self.too_long(ends).map(Some),
            _ => {
                *searched = unread.len();
                Ok(None)
            }
        }
    }

    /// The row that has no ending, at the end of a part.
    pub fn last(&mut self, ends: &impl Ends) -> Result<Option<Row>, BadRow> {
        let row = (!self.unread.is_empty()).then(|| self.take(ends, self.unread.len(), 0));
        match (row, ends.unfinished()) {
            (Some(row), Some(why)) => Err(BadRow::new(row.number, why)),
            (row, _) => Ok(row),
        }
    }

    /// Whether the last row has ended with a CR or a CRLF.
    pub fn follows_cr(&self) -> bool {
        self.leftover == Leftover::LineFeed
    }

    /// Adds what `read` puts into room for so many `bytes` or more, and gives its result.
    pub fn fill(
        &mut self,
        bytes: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<Option<usize>>,
    ) -> io::Result<Option<usize>> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let room = self.unread.end..self.unread.end + bytes.max(READ_BYTES);
        self.buffer.resize(self.buffer.len().max(room.end), 0);
        read(&mut self.buffer[room]).inspect(|count| self.unread.end += count.unwrap_or(0))
    }

    /// Files that were joined with `cat` can have a byte order mark before any line.
    #[inline]
    fn take(&mut self, ends: &impl Ends, length: usize, ending: usize) -> Row {
        let (number, start) = (self.number, self.unread.start);
        let bytes = &self.buffer[start..start + length];
        self.number += 1 + ends.inner_breaks(bytes);
        self.unread.start += length + ending;
        Row {
            number,
            range: start + if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }..start + length,
        }
    }

    #[inline]
    fn skip_leftover(&mut self) {
        if self.leftover == Leftover::Line {
            self.skip_line();
        }
        if self.leftover == Leftover::LineFeed && !self.unread.is_empty() {
            self.unread.start += usize::from(self.buffer[self.unread.start] == b'\n');
            self.leftover = Leftover::Nothing;
        }
    }

    #[cold]
    fn skip_line(&mut self) {
        let unread = &self.buffer[self.unread.clone()];
        let length = LineEnds.find(unread, 0);
        self.leftover = length
            .map_or(Leftover::Line, |it| if unread[it] == b'\r' { Leftover::LineFeed } else { Leftover::Nothing });
        self.unread.start += length.map_or(unread.len(), |length| length + 1);
    }

    /// The first piece of the row, if that can be wrapped.
    #[cold]
    fn too_long(&mut self, ends: &impl Ends) -> Result<Row, BadRow> {
        let (number, limit) = (self.number, self.limit);
        let space = memchr::memrchr2(b' ', b'\t', &self.buffer[self.unread.start..][..=limit]);
        if let Some(length) = space.filter(|_| self.wraps) {
            let piece = self.take(ends, length, 1);
            self.number = number;
            return Ok(piece);
        }
        (self.leftover, self.number) = (Leftover::Line, number + 1);
        let cause = if self.wraps {
            " without a space".to_owned()
        } else {
            ends.unfinished().map(|why| format!("; perhaps {why}")).unwrap_or_default()
        };
        Err(BadRow::new(number, format!("it has more than the limit of {limit} bytes{cause}")))
    }
}
