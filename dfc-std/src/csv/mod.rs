//! Support for the nodes `csv::Read` and `csv::Write`, which read and write CSV as specified by RFC 4180.
//!
//! These nodes do not use the `csv` crate, for two reasons. The source must emit the text of each row, so that any
//! thread can decode it. And that crate's writer puts cells under the wrong column names when serde skips a field.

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
