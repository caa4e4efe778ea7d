//! Where the readers of this crate read from, and where its writers write to.

mod bad_row;
mod claim;
mod decode;
mod file;
mod input;
mod output;
mod part;
mod pump;
mod rows;

pub use bad_row::BadRow;
pub use input::Input;
pub use output::Output;
#[cfg(feature = "json")]
pub(crate) use rows::LineEnds;
#[cfg(feature = "csv")]
pub(crate) use rows::{BYTE_ORDER_MARK, Ends, Row};
