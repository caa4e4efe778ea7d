//! Where the readers of this crate read from, and where its writers write to.

mod bad_row;
mod claim;
mod decode;
mod file;
mod input;
mod line_feeds;
mod output;
mod part;
mod pump;
mod rows;

pub use bad_row::BadRow;
pub use input::Input;
pub use output::Output;

#[cfg(feature = "csv")]
pub(crate) use {
    line_feeds::BYTE_ORDER_MARK,
    rows::{Ends, Row},
};
