//! Takes one row after another from a buffer: lines whose ends are known already at once, and all others by a search.

use std::io;

use super::bad_row::named;
use super::cursor::{Cursor, Row};
use super::format::Format;
use super::line_feeds::{LineFeeds, Window};

pub struct Rows {
    /// It stays at the start of the lines in `line_feeds`.
    cursor: Cursor,
    line_feeds: LineFeeds,
    /// The name of the part.
    pub name: String,
    /// What the next search gives in place of a row.
    pub failure: Option<io::Error>,
}

impl Rows {
    pub fn new(cursor: Cursor) -> Self {
        Self { cursor, line_feeds: LineFeeds::new(), name: String::new(), failure: None }
    }

    /// The cursor, after the last row that has been taken.
    #[inline]
    pub fn cursor(&mut self) -> &mut Cursor {
        let window = std::mem::take(&mut self.line_feeds.window);
        if window.taken > 0 {
            self.cursor.unread.start = self.line_feeds.start_of(window, window.taken);
            self.cursor.number += window.taken as u64;
        }
        &mut self.cursor
    }

    #[inline(always)]
    pub fn window(&self) -> Window {
        self.line_feeds.window
    }

    /// The next row of `window`, which is a copy of [`Self::window`].
    #[inline(always)]
    pub fn known<F: Format>(&mut self, window: &mut Window, buffer: &[u8], format: F) -> Option<Row> {
        while F::IS_PLAIN
            && let Some(range) = self.line_feeds.next(window)
        {
            if !format.is_blank(buffer.get(range.clone()).unwrap_or_default()) {
                return Some(Row { number: self.cursor.number + window.taken as u64 - 1, range });
            }
        }
        None
    }

    /// The next row, if `buffer` has all of it. It also finds the lines after it, as far as none of those can be too long.
    #[inline(never)]
    pub fn search<F: Format>(&mut self, buffer: &[u8], format: F) -> Option<io::Result<Row>> {
        if self.failure.is_some() {
            return self.failure.take().map(Err);
        }
        let row = self.cursor().next(buffer, format).map_err(|row| self.fault(row));
        if F::IS_PLAIN && matches!(row, Ok(Some(_))) {
            let (has_returns, cursor) = (self.cursor.follows_cr(), &mut self.cursor);
            cursor.skip_leftover(buffer);
            let unread = &buffer[cursor.unread.clone()];
            self.line_feeds.search(&unread[..unread.len().min(cursor.limit.bytes)], cursor.unread.start, has_returns);
        }
        row.transpose()
    }

    /// `error` with the name of the part.
    #[cold]
    pub fn fault(&self, error: impl Into<io::Error>) -> io::Error {
        named(&self.name, error.into())
    }
}
