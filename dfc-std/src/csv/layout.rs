use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::de::value::Error;

use super::decoder::Decoder;
use crate::io::BadRow;

/// What it takes to decode a row of one file.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Layout {
    pub(super) separator: u8,
    pub(super) escapes_formulas: bool,
    pub(super) header: Option<Vec<String>>,
    /// How many cells a row has.
    pub(super) width: usize,
    /// Whether the file's lines end with CR or CRLF. Those inside a cell then become LF, as if the whole file had that.
    pub(super) has_cr: bool,
    /// Whether a space follows each separator of the header. Those of the rows are then no part of the cells.
    pub(super) is_padded: bool,
    /// It is false in the copy that goes with a row whose text was repaired.
    pub(super) is_utf8: bool,
    /// The line of the header.
    pub(super) number: u64,
}

impl Layout {
    /// # Errors
    ///
    /// If the row is not a `T`.
    #[inline]
    pub fn decode<T: DeserializeOwned>(&self, number: u64, text: &str) -> Result<T, BadRow> {
        if !self.is_utf8 {
            return Err(BadRow::not_utf8(number));
        }
        let text = self.with_line_feeds(text);
        let mut decoder = self.decoder(&text);
        let row = T::deserialize(&mut decoder);
        // A tuple may leave the last cells, but they have to be there.
        while row.is_ok() && decoder.rest.is_some() && decoder.cell().is_ok() {}
        match row {
            Ok(row) if decoder.taken == self.width && decoder.rest.is_none() => Ok(row),
            row => {
                Err(BadRow::new(number, self.explain(&text, row.err(), decoder.is_in_cell.then_some(decoder.taken))))
            }
        }
    }

    pub(super) fn cells(&self, text: &str) -> Result<Vec<String>, String> {
        let text = self.with_line_feeds(text);
        let mut decoder = self.decoder(&text);
        let cells = std::iter::from_fn(|| decoder.rest.map(|_| decoder.cell().map(Cow::into_owned)));
        cells.collect::<Result<_, _>>().map_err(|error| error.to_string())
    }

    #[inline]
    fn with_line_feeds<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.has_cr && text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text.into()
        }
    }

    #[inline]
    fn decoder<'r>(&'r self, text: &'r str) -> Decoder<'r> {
        let (&Self { separator, escapes_formulas, is_padded, .. }, header) = (self, self.header.as_deref());
        Decoder { rest: Some(text), taken: 0, is_in_cell: false, header, separator, escapes_formulas, is_padded }
    }

    /// A fault in the shape of the row comes before serde's `error`, which may be about the `column` with that number.
    #[cold]
    fn explain(&self, text: &str, error: Option<Error>, column: Option<usize>) -> String {
        let cells = match self.cells(text) {
            Ok(cells) => cells,
            Err(why) => return why,
        };
        match (error.filter(|_| cells.len() == self.width), column) {
            (None, _) => {
                let plural = if cells.len() == 1 { "" } else { "s" };
                let first = if self.header.is_some() { "header" } else { "first row" };
                format!("the row has {} cell{plural}, but the {first} has {}", cells.len(), self.width)
            }
            (Some(error), None) => error.to_string(),
            (Some(error), Some(column)) => {
                let name =
                    self.header.as_ref().map_or_else(|| column.to_string(), |names| format!("{:?}", names[column - 1]));
                format!("column {name} has {:?}: {error}", cells[column - 1].chars().take(60).collect::<String>())
            }
        }
    }
}
