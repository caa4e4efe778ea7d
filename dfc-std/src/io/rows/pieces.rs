//! Takes whole lines off the front of the buffer, for another thread to go through.

use std::ops::Range;

use super::{Ends, Leftover, LineEnds, READ_BYTES, Row, Rows};
use crate::io::BadRow;
use crate::io::line_feeds::count_lines;

/// The most bytes in a piece, unless its first line has more. It stays in the second-level cache.
const PIECE_BYTES: usize = 1 << 18;

impl Rows {
    /// How many bytes a piece of so many `lines` should have.
    pub fn piece_bytes(&self, lines: u64) -> usize {
        usize::try_from(lines).unwrap_or(usize::MAX).saturating_mul(self.line_bytes).clamp(1, PIECE_BYTES)
    }

    /// Takes about so many `bytes` of whole lines, and says how many lines they are. `None` if the buffer has no whole line.
    pub fn take_lines(&mut self, bytes: usize, searched: &mut usize) -> Option<(Self, u64)> {
        self.line_feeds.forget();
        self.skip_leftover();
        let unread = &self.buffer[self.unread.clone()];
        let (wanted, fresh) = (unread.len().min(bytes).max(*searched), std::mem::replace(searched, unread.len()));
        let last = memchr::memrchr2(b'\n', b'\r', &unread[fresh..wanted]).map(|at| fresh + at);
        let length = last.or_else(|| LineEnds.find(unread, wanted))? + 1;
        let (lines, ends_in_cr) = (count_lines(&unread[..length]), unread[length - 1] == b'\r');
        let mut piece = self.take_bytes(length);
        piece.number = self.number;
        (self.number, self.line_bytes) =
            (self.number + lines, length.div_ceil(usize::try_from(lines).unwrap_or(length)));
        self.leftover = if ends_in_cr { Leftover::LineFeed } else { Leftover::Nothing };
        Some((piece, lines))
    }

    /// Takes the start of a line that is too long, if it can be wrapped.
    pub fn take_start(&mut self) -> Result<Self, BadRow> {
        let (start, Row { number, range }) = (self.unread.start, self.too_long(&LineEnds)?);
        let buffer = [&self.buffer[start..range.end], b"\n"].concat();
        Ok(Self { unread: 0..buffer.len(), buffer, number, ..Self::new(self.limit) })
    }

    /// Takes the line that has no ending, at the end of a part.
    pub fn take_rest(&mut self) -> Self {
        Self { number: self.number, ..self.take_bytes(self.unread.len()) }
    }

    pub fn unread_bytes(&self) -> usize {
        self.unread.len()
    }

    /// The piece gets the buffer if that leaves less to copy.
    fn take_bytes(&mut self, length: usize) -> Self {
        let (Range { start, end }, mut piece) =
            (self.unread.clone(), Self { wraps: self.wraps, ..Self::new(self.limit) });
        if 2 * length < end - start || length < READ_BYTES / 8 {
            (piece.buffer, piece.unread) = (self.buffer[start..start + length].to_vec(), 0..length);
            self.unread.start += length;
        } else {
            let rest = self.buffer[start + length..end].to_vec();
            (piece.unread, self.unread) = (start..start + length, 0..rest.len());
            piece.buffer = std::mem::replace(&mut self.buffer, rest);
        }
        piece
    }
}
