//! A place in the middle of a file, with all that an input needs to go on there. Checkpoints store it, in this order.

use std::fs::File;
use std::io;

use dfc_runtime::internal::Position;

use crate::io::cursor::{Cursor, FirstRow, Leftover, Limit};
use crate::io::file::head;
use crate::io::rotation::Stamp;
use crate::io::tail::Tail;

pub struct Mark {
    /// What has been read of the file.
    pub tail: Tail,
    /// What of that has not been given yet: bytes, which `cursor` is in, and the floats that were made of earlier ones.
    pub unread: Vec<u8>,
    pub floats: Vec<f32>,
    pub cursor: Cursor,
    pub is_text: bool,
    pub stamp: Stamp,
    /// If nothing has been read, the first bytes of the file stand in for the tail.
    pub head: Vec<u8>,
    /// What the reader of a WAV file knows.
    pub wave: Vec<u64>,
}

impl Mark {
    /// Before the first byte of a file.
    pub fn at_start(file: &File, limit: Limit) -> io::Result<Self> {
        let ((tail, unread, floats, wave), stamp) = (Default::default(), Stamp::of(&file.metadata()?));
        Ok(Self { tail, unread, floats, cursor: Cursor::new(limit), is_text: false, stamp, head: head(file)?, wave })
    }

    /// What tells its file from others.
    pub fn sample(&self) -> Tail {
        if self.tail.end == 0 {
            Tail { end: self.head.len() as u64, bytes: self.head.clone() }
        } else {
            self.tail.clone()
        }
    }

    pub fn to_position(&self, name: String) -> Position {
        let Self { tail, unread, floats, cursor, is_text, stamp, head, wave } = self;
        let first = cursor.first_row.as_deref();
        let heading =
            first.map_or([0; 3], |it| [it.number, it.has_cr.into(), (it.was_settled || cursor.is_settled).into()]);
        let place = [tail.end, cursor.number, cursor.leftover as u64, (*is_text).into()];
        let floats = floats.iter().flat_map(|float| float.to_le_bytes()).collect();
        Position {
            name,
            offset: Some(tail.end.saturating_sub(unread.len() as u64)),
            numbers: [&place[..], &heading, &stamp.identity, &[stamp.modified, stamp.length], wave].concat(),
            bytes: vec![
                tail.bytes.clone(),
                unread.clone(),
                floats,
                first.map(|it| it.bytes.clone()).unwrap_or_default(),
                head.clone(),
            ],
        }
    }

    /// `None` if `position` is not one that [`Self::to_position`] makes.
    pub fn of(position: &Position, limit: Limit) -> Option<Self> {
        let (&[end, number, leftover, is_text], rest) = position.numbers.split_first_chunk()?;
        let (&[first_number, has_cr, was_settled], rest) = rest.split_first_chunk()?;
        let (&[inode, born, modified, length], wave) = rest.split_first_chunk()?;
        let [tail, unread, floats, bytes, head] = position.bytes.clone().try_into().ok()?;
        let first = FirstRow { number: first_number, bytes, has_cr: has_cr != 0, was_settled: was_settled != 0 };
        let leftover =
            [Leftover::Nothing, Leftover::LineFeed, Leftover::Line].into_iter().find(|&it| it as u64 == leftover)?;
        let first_row = (first_number > 0).then(|| first.into());
        Some(Self {
            tail: Tail { end, bytes: tail },
            cursor: Cursor { unread: 0..unread.len(), number, leftover, first_row, ..Cursor::new(limit) },
            unread,
            floats: floats.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
            is_text: is_text != 0,
            stamp: Stamp { identity: [inode, born], modified, length },
            head,
            wave: wave.into(),
        })
    }
}
