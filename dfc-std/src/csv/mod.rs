//! CSV as RFC 4180 has it, for the nodes of `csv.df`.
//!
//! The crate `csv` does not fit here. A source has to give the text of each row and leave the decoding to any thread, and
//! that crate's writer moves cells under other names if serde skips a field.

mod cells;
mod decoder;
mod dialect;
mod encoder;
mod header;
mod layout;
mod reader;
mod writer;

#[doc(hidden)]
pub use {dialect::Dialect, layout::Layout, reader::rows, writer::Writer};
