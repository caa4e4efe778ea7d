//! CSV as RFC 4180 has it, for the nodes of `csv.df`. The crate `csv` converts between cells and the user's types.
//!
//! Rows are found here, since a source gives the text of each row and leaves the decoding to any thread.

mod cells;
mod dialect;
mod header;
mod layout;
mod reader;
mod writer;

#[doc(hidden)]
pub use {dialect::Dialect, layout::Layout, reader::Reader, writer::Writer};
