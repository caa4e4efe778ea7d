//! The rows that an input has at hand, lent from its buffer.

use std::io;

use typed_arena::Arena;

use super::BadRow;
use super::cursor::Row;
use super::format::Format;
use super::line_feeds::Window;
use super::rows::Rows;
use super::utf8::Utf8;

/// It never reads. The rows that it has not given stay in the input.
pub struct Block<'i, F> {
    /// The row that has been waited for. With a destructor here, no part of the block could stay in a register.
    first: Option<Row>,
    window: Window,
    buffer: &'i [u8],
    pub rows: &'i mut Rows,
    format: F,
    utf8: Utf8<'i>,
    /// The texts of the rows that are not UTF-8.
    #[cfg_attr(not(any(feature = "csv", feature = "json")), expect(dead_code, reason = "lines are not repaired"))]
    repaired: &'i Arena<u8>,
}

impl<'i, F: Format> Block<'i, F> {
    #[inline(always)]
    pub fn new(first: Option<Row>, buffer: &'i [u8], rows: &'i mut Rows, format: F, repaired: &'i Arena<u8>) -> Self {
        Self { first, window: Window::default(), buffer, rows, format, utf8: Utf8::new(buffer), repaired }
    }

    #[inline(always)]
    fn next_row(&mut self) -> Option<io::Result<Row>> {
        if let Some(row) = self.rows.known(&mut self.window, self.buffer, self.format) {
            return Some(Ok(row));
        }
        let row = match self.first.take() {
            Some(row) => Some(Ok(row)),
            None => self.rows.search(self.buffer, self.format),
        };
        self.window = self.rows.window();
        row
    }

    /// The next row and its number.
    #[inline(always)]
    pub fn next_bytes(&mut self) -> Option<io::Result<(&'i [u8], u64)>> {
        Some(self.next_row()?.map(|Row { number, range }| (&self.buffer[range], number)))
    }

    /// The same as text. A row that is not UTF-8 is a failure.
    #[inline(always)]
    pub fn next_text(&mut self) -> Option<io::Result<(&'i str, u64)>> {
        Some(self.next_row()?.and_then(|Row { number, range }| match self.utf8.get(range) {
            Some(text) => Ok((text, number)),
            None => Err(self.rows.fault(BadRow::not_utf8(number))),
        }))
    }

    /// The number of the next row, its text with U+FFFD for each byte that is not UTF-8, and whether it had none.
    #[cfg(any(feature = "csv", feature = "json"))]
    #[inline(always)]
    pub fn next_repaired(&mut self) -> Option<io::Result<(u64, &'i str, bool)>> {
        Some(self.next_row()?.map(|Row { number, range }| match self.utf8.get(range.clone()) {
            Some(text) => (number, text, true),
            None => (number, &*self.repaired.alloc_str(&String::from_utf8_lossy(&self.buffer[range])), false),
        }))
    }
}
