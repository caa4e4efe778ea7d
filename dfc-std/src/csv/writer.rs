use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};
use serde::Serialize;

use super::cells::{RowEnds, split};
use super::dialect::{Dialect, is_blank, needs_escape};
use crate::io::{Ends, Output};

/// Turns rows into text. It is made at the first row, when the dialect is known.
#[derive(Default)]
pub struct Writer(Option<csv::Writer<Text>>);

/// The text of one row, and before the first that of the header. `csv::Writer` lends it only through a shared reference.
#[derive(Default)]
struct Text(RefCell<Vec<u8>>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer {
    /// # Errors
    ///
    /// If `row` is not a flat list of cells as long as the first, or the write fails.
    pub fn write<T: ?Sized + Serialize>(&mut self, row: &T, dialect: Dialect, output: &mut Output) -> io::Result<()> {
        let separator = dialect.separator()?;
        let new =
            || WriterBuilder::new().delimiter(separator).has_headers(dialect.has_header).from_writer(Text::default());
        let writer = self.0.get_or_insert_with(new);
        writer.serialize(row)?;
        writer.flush()?;
        let mut text = writer.get_ref().0.borrow_mut();
        let written = output.append(|buffer| {
            let mut rest = &text[..];
            while let Some(length) = RowEnds::new(separator).find(rest, 0) {
                add_row(&rest[..length], separator, dialect.escapes_formulas, buffer)?;
                rest = &rest[length + 1..];
            }
            Ok(())
        });
        text.clear();
        written
    }
}

/// Writes the row again if it has a formula, or if a reader would take it for a blank line.
fn add_row(row: &[u8], separator: u8, escapes_formulas: bool, buffer: &mut Vec<u8>) -> io::Result<()> {
    let (text, mut has_formula) = (str::from_utf8(row).map_err(io::Error::other)?, false);
    if escapes_formulas {
        split(text, separator, |cell| has_formula |= needs_escape(cell)).map_err(io::Error::other)?;
    }
    if !has_formula && !is_blank(row, separator) {
        buffer.extend_from_slice(row);
        buffer.push(b'\n');
        return Ok(());
    }
    let mut cells = csv::StringRecord::new();
    let add = |cell: &str| {
        cells.push_field(&if has_formula && needs_escape(cell) { format!("'{cell}").into() } else { Cow::from(cell) });
    };
    split(text, separator, add).map_err(io::Error::other)?;
    let style = if has_formula { QuoteStyle::Necessary } else { QuoteStyle::Always };
    let mut writer =
        WriterBuilder::new().delimiter(separator).quote_style(style).buffer_capacity(256).from_writer(buffer);
    writer.write_record(&cells)?;
    writer.flush()
}
