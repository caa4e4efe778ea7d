//! Where the readers of this crate read from, and where its writers write to.

mod bad_row;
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
#[cfg_attr(not(feature = "csv"), allow(unused_imports))]
pub(crate) use rows::{BYTE_ORDER_MARK, Ends, LineEnds, Row};
