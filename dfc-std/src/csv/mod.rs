//! CSV as RFC 4180 has it, for the nodes of `csv.df`. The crate `csv` writes the rows.
//!
//! They are read here, since a source gives the text of each row and leaves the decoding to any thread. Decoding that text
//! in place is also faster than copying it into the cells of that crate.

mod cells;
mod decoder;
mod dialect;
mod header;
mod layout;
mod reader;
mod writer;

#[doc(hidden)]
pub use {dialect::Dialect, layout::Layout, reader::Reader, writer::Writer};
