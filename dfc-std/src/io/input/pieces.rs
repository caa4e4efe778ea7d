//! Divides an input among workers.

use std::io;

use dfc_runtime::{Divisible, Shard, StopFlag};

use super::Input;
use crate::io::rows::Rows;

/// A piece has whole lines. So this suits a source that takes one line in each firing, and no other.
impl Divisible for Input {
    fn take_piece(&mut self, firings: u64, stop: StopFlag<'_>) -> Option<(Self, u64)> {
        Some(match self.read_lines(self.rows.piece_bytes(firings), stop) {
            Ok(lines) => lines.map(|(rows, count)| (Self::of_rows(rows, self.name.clone()), count))?,
            Err(error) => (Self { failure: Some(error), ..Self::of_rows(Rows::new(0), String::new()) }, 1),
        })
    }
}

impl Input {
    /// Reads until the buffer has a whole line, and takes about so many `bytes` of lines.
    fn read_lines(&mut self, bytes: usize, stop: StopFlag<'_>) -> io::Result<Option<(Rows, u64)>> {
        let mut searched = 0;
        loop {
            if let Some(lines) = self.rows.take_lines(bytes, &mut searched) {
                return Ok(Some(lines));
            }
            if self.rows.unread_bytes() > self.rows.limit {
                return self.rows.take_start().map(|rows| Some((rows, 1))).map_err(|row| self.fault(row));
            }
            let Some(open) = &mut self.open else {
                if self.open_next(Shard::WHOLE)? {
                    continue;
                }
                return Ok(None);
            };
            match self.rows.fill(bytes, |buffer| open.read(buffer, stop)) {
                Ok(None) => return Ok(None),
                Ok(Some(0)) => {
                    self.open = None;
                    return Ok(Some((self.rows.take_rest(), 1)));
                }
                Ok(Some(_)) => {}
                Err(error) => return Err(self.close(error)),
            }
        }
    }
}
