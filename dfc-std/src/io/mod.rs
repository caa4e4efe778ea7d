//! The files and streams that this crate's reader nodes read from and its writer nodes write to.

#![expect(clippy::inline_always, reason = "taking a row is the head of the user's loop")]

mod bad_row;
mod block;
mod claim;
mod cursor;
mod decode;
mod encoding;
mod file;
mod format;
mod input;
mod line_feeds;
mod output;
mod part;
mod piece;
mod pump;
mod rotation;
mod rows;
mod tail;
mod utf8;

pub use bad_row::BadRow;
pub use encoding::{Encoding, Raw};
pub use input::Input;
pub use output::Output;

#[cfg(feature = "wav")]
pub(crate) use input::Progress;

#[cfg(any(feature = "csv", feature = "json"))]
pub(crate) use format::Format;
#[cfg(feature = "csv")]
pub(crate) use {
    cursor::{Cursor, FirstRow, Row},
    format::{Lines, Scan},
    line_feeds::BYTE_ORDER_MARK,
};
