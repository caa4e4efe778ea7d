//! Divides an input among workers.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, sync_channel};

use dfc_runtime::{Divisible, Shard, StopFlag};

use super::{Input, READ_BYTES};
use crate::io::cursor::Limit;
use crate::io::format::{Format, Scan};
use crate::io::piece::{Bytes, Carry, HEADROOM, PIECE_BYTES, Piece, Pool, receive};

/// Fewer lines than this are always counted. Each is a lot of work, and they may be far shorter than those before.
const FEW_LINES: usize = 16;

/// How an input takes part in a division.
pub enum Division {
    /// It has given pieces, the last of which will send it the cursor. Its own buffer has the bytes that come after those.
    Divided(Receiver<Carry>, Arc<Pool>),
    /// It is a piece that has not had its turn.
    Unsettled(Piece),
    /// It is a piece that has, and gives its buffer back when it is dropped.
    Settled(Arc<Pool>),
}

/// A piece knows nothing of rows until it is read. So this suits any source that takes one block of it.
impl Divisible for Input {
    fn take_piece(&mut self, firings: u64, stop: StopFlag<'_>) -> Option<(Self, u64)> {
        let (after, next) = sync_channel(1);
        let (mut before, pool) = self.divide();
        let wanted = usize::try_from(firings).unwrap_or(usize::MAX);
        let taken = self.take_bytes(wanted, &pool, stop).unwrap_or_else(|error| Some((Bytes::Failed(error), 1)));
        if std::mem::take(&mut self.has_jumped) {
            before = self.divide().0;
        }
        let nothing = || self.has_given_way(stop).then(|| (Bytes::Read(pool.buffer(0), 0), 0));
        let Some((bytes, lines)) = taken.or_else(nothing) else {
            self.division = Some(Division::Divided(before, pool));
            return None;
        };
        self.division = Some(Division::Divided(next, pool.clone()));
        let mut piece = Self::empty();
        piece.rows.name.clone_from(&self.rows.name);
        piece.division = Some(Division::Unsettled(Piece { bytes, before, after, pool }));
        Some((piece, lines as u64))
    }
}

impl Input {
    /// What the next piece gets its cursor from, and the pool.
    fn divide(&mut self) -> (Receiver<Carry>, Arc<Pool>) {
        if let Some(Division::Divided(receiver, pool)) = self.division.take() {
            return (receiver, pool);
        }
        let ((sender, receiver), mut cursor) = (sync_channel(1), self.rows.cursor().clone());
        (cursor.unread, cursor.scan, cursor.is_at_end) = (0..0, Scan::default(), false);
        _ = sender.send((Vec::new(), cursor));
        (receiver, Arc::default())
    }

    /// The bytes of about so many `lines`, and about how many lines they are.
    ///
    /// Few lines are counted out, since each may be a lot of work. Many are only measured out, and left for a worker to read.
    fn take_bytes(&mut self, lines: usize, pool: &Pool, stop: StopFlag<'_>) -> io::Result<Option<(Bytes, usize)>> {
        let Limit { bytes, wraps } = self.rows.cursor().limit;
        let longest = if wraps { bytes.max(1) } else { usize::MAX };
        let line_bytes = pool.line_bytes.load(Relaxed).clamp(1, longest);
        let wanted = lines.saturating_mul(line_bytes).min(PIECE_BYTES);
        loop {
            let cursor = self.rows.cursor();
            if !cursor.unread.is_empty() {
                let unread =
                    &self.buffer[cursor.unread.clone()][..cursor.unread.len().min(lines.saturating_mul(longest))];
                let ends = memchr::memchr2_iter(b'\n', b'\r', unread).filter(|&at| !unread[at..].starts_with(b"\r\n"));
                let (count, end) = (1..=lines).zip(ends).last().unwrap_or_default();
                let length = if count < lines { unread.len() } else { end + 1 };
                let mut buffer = pool.buffer(length);
                buffer[HEADROOM..][..length].copy_from_slice(&unread[..length]);
                cursor.unread.start += length;
                pool.line_bytes.store(length / count.max(1), Relaxed);
                return Ok(Some((Bytes::Read(buffer, length), count.max(length / longest))));
            }
            if std::mem::take(&mut cursor.is_at_end) {
                return Ok(Some((Bytes::End, 1)));
            }
            let Some(open) = self.open.as_mut().filter(|_| lines >= FEW_LINES && wanted >= READ_BYTES / 4) else {
                if self.read_more(Shard::WHOLE, stop)? {
                    continue;
                }
                return Ok(None);
            };
            if let Some(stretch) = open.skip(wanted) {
                return Ok(Some((Bytes::InFile(stretch), wanted / line_bytes)));
            }
            let mut buffer = pool.buffer(wanted);
            let count = open.read(&mut buffer[HEADROOM..][..wanted], stop);
            match self.note_read(count)? {
                None => return Ok(None),
                Some(0) => {}
                Some(length) => return Ok(Some((Bytes::Read(buffer, length), length / line_bytes))),
            }
        }
    }

    /// Gets the cursor, so that rows can be taken: a piece at its turn, and a whole from the last of its pieces.
    #[cold]
    pub(super) fn settle(&mut self, format: impl Format) -> io::Result<()> {
        let carry = match self.division.take() {
            Some(Division::Unsettled(piece)) => {
                self.division = Some(Division::Settled(piece.pool.clone()));
                // A failure that the piece was made with has the name of its part already.
                let is_named = matches!(piece.bytes, Bytes::Failed(_));
                piece.settle(format).map_err(|error| if is_named { error } else { self.rows.fault(error) })?
            }
            Some(Division::Divided(receiver, _)) => {
                let (earlier, mut cursor) = receive(&receiver).map_err(|error| self.close(error))?;
                let own = self.rows.cursor();
                let buffer = [&earlier[cursor.unread.clone()], &self.buffer[own.unread.clone()]].concat();
                (cursor.unread, cursor.is_at_end) = (0..buffer.len(), own.is_at_end);
                (buffer, cursor)
            }
            settled => {
                self.division = settled;
                return Ok(());
            }
        };
        (self.buffer, *self.rows.cursor()) = carry;
        Ok(())
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if let Some(Division::Settled(pool)) = &self.division {
            pool.give_back(std::mem::take(&mut self.buffer));
        }
    }
}
