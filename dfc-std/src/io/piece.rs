//! A piece of an input: bytes that were cut off anywhere, and that a worker turns into whole rows.
//!
//! All workers read and search their pieces at once, each on the guess that its first line break ends a row. Then they take
//! turns, in order. At its turn a piece gets the cursor and the unfinished row of the piece before it, and hands on its own.
//! If the guess proves right, that takes a look at only two rows.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};

use super::cursor::Cursor;
use super::file::Stretch;
use super::format::{Format, Lines, Scan};
use super::line_feeds::count_lines;

/// The room before the bytes of a piece, for the unfinished row.
pub const HEADROOM: usize = 1 << 12;

/// The most bytes in a piece. It stays in the second-level cache.
pub const PIECE_BYTES: usize = 1 << 18;

const MOST_SPARES: usize = 16;

/// What one piece hands to the next: a buffer with the unfinished row, and a cursor into that.
pub type Carry = (Vec<u8>, Cursor);

/// What the pieces of one input share.
#[derive(Default)]
pub struct Pool {
    /// A buffer that is used again need not be zeroed, and is likely to be in the cache.
    buffers: Mutex<Vec<Vec<u8>>>,
    /// How long the lines of a recent piece were on average.
    pub line_bytes: AtomicUsize,
}

pub enum Bytes {
    /// So many, after the headroom of this buffer.
    Read(Vec<u8>, usize),
    InFile(Stretch),
    /// The part has no more.
    End,
    Failed(io::Error),
}

pub struct Piece {
    pub bytes: Bytes,
    pub before: Receiver<Carry>,
    pub after: SyncSender<Carry>,
    pub pool: Arc<Pool>,
}

impl Pool {
    /// One with room for so many `bytes` after its headroom.
    pub fn buffer(&self, bytes: usize) -> Vec<u8> {
        let mut buffer = self.buffers.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        buffer.resize(buffer.len().max(HEADROOM + bytes), 0);
        buffer
    }

    /// Keeps `buffer` for another piece, unless a long row has made it large or there are plenty.
    pub fn give_back(&self, buffer: Vec<u8>) {
        let mut buffers = self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        if (HEADROOM..=HEADROOM + PIECE_BYTES).contains(&buffer.len()) && buffers.len() < MOST_SPARES {
            buffers.push(buffer);
        }
    }
}

/// The cursor after all the pieces up to that which has the other end of `receiver`.
pub fn receive(receiver: &Receiver<Carry>) -> io::Result<Carry> {
    receiver.recv().map_err(|_| io::Error::other("a run has ended in the middle of this input"))
}

impl Piece {
    /// Takes its turn, and gives a buffer with its rows and a cursor at their start.
    pub fn settle(self, format: impl Format) -> io::Result<Carry> {
        let Self { bytes, before, after, pool } = self;
        let is_last = matches!(bytes, Bytes::End);
        let (own, length) = match bytes {
            Bytes::Read(buffer, length) => (buffer, length),
            Bytes::InFile(Stretch { mut rest, length }) => {
                let mut buffer = pool.buffer(length);
                rest.read_exact(&mut buffer[HEADROOM..][..length])?;
                (buffer, length)
            }
            Bytes::End => (pool.buffer(0), 0),
            Bytes::Failed(error) => return Err(error),
        };
        let (guess, lines) = guess_rows(&own[HEADROOM..][..length], format);
        if let Some(each) = usize::try_from(lines).ok().and_then(|lines| guess.len().checked_div(lines)) {
            pool.line_bytes.store(each, Relaxed);
        }

        let (buffer, mut cursor) = join(receive(&before)?, own, length, &pool);
        cursor.is_at_end = is_last;
        let (first, offset) = (cursor.clone(), cursor.unread.end - length);
        let guess = if guess.len() <= cursor.limit.bytes { offset + guess.start..offset + guess.end } else { 0..0 };
        loop {
            cursor.skip_rows(&buffer, &guess, lines);
            if let Ok(None) = cursor.next(&buffer, format) {
                break;
            }
        }
        if is_last {
            _ = after.send((Vec::new(), Cursor::new(cursor.limit)));
        } else if (cursor.unread.start, cursor.number) == (first.unread.start, first.number)
            && first.unread.len() > HEADROOM
        {
            // A long row is not copied again for each of its pieces.
            _ = after.send((buffer, cursor));
            return Ok((Vec::new(), Cursor::new(first.limit)));
        } else {
            let rest = buffer[cursor.unread.clone()].to_vec();
            cursor.unread = 0..rest.len();
            _ = after.send((rest, cursor));
        }
        Ok((buffer, first))
    }
}

/// The whole rows after the first line of `bytes` if that ends a row, and how many lines those have.
fn guess_rows(bytes: &[u8], format: impl Format) -> (Range<usize>, u64) {
    let Some(end) = Lines.find(bytes, &mut Scan::default()) else { return (0..0, 0) };
    let start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
    let rows = start..start + format.whole_rows(&bytes[start..]);
    (rows.clone(), count_lines(&bytes[rows]))
}

/// Puts the unfinished row before the `length` bytes of a piece, which are in `own`.
fn join((mut earlier, mut cursor): Carry, mut own: Vec<u8>, length: usize, pool: &Pool) -> Carry {
    if let Some(start) = HEADROOM.checked_sub(cursor.unread.len()) {
        own[start..HEADROOM].copy_from_slice(&earlier[cursor.unread]);
        cursor.unread = start..HEADROOM + length;
        return (own, cursor);
    }
    earlier.truncate(cursor.unread.end);
    earlier.extend_from_slice(&own[HEADROOM..][..length]);
    pool.give_back(own);
    cursor.unread.end += length;
    (earlier, cursor)
}
