use std::cell::RefCell;

use csv::{DeserializeErrorKind, StringRecord};
use serde::de::DeserializeOwned;

use super::cells::split;
use super::dialect::needs_escape;
use crate::io::BadRow;

thread_local! {
    /// The cells of the row that this thread decodes. Keeping them saves three allocations for each row.
    static CELLS: RefCell<StringRecord> = RefCell::default();
}

/// What it takes to decode a row of one file.
#[derive(Clone)]
pub struct Layout {
    pub(super) separator: u8,
    pub(super) escapes_formulas: bool,
    pub(super) header: Option<StringRecord>,
    /// How many cells a row has.
    pub(super) width: usize,
    /// Whether the file's lines end with CR or CRLF. Those inside a cell then become LF, as if the whole file had that.
    pub(super) has_cr: bool,
    /// It is false in the copy that goes with a row whose text was repaired.
    pub(super) is_utf8: bool,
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
        CELLS.with_borrow_mut(|cells| {
            self.split(text, cells).map_err(|why| BadRow::new(number, why))?;
            if cells.len() != self.width {
                return Err(self.ragged(number, cells.len()));
            }
            cells.deserialize(self.header.as_ref()).map_err(|error| BadRow::new(number, self.explain(&error, cells)))
        })
    }

    pub(super) fn split(&self, text: &str, cells: &mut StringRecord) -> Result<(), &'static str> {
        cells.clear();
        let repaired = (self.has_cr && memchr::memchr(b'\r', text.as_bytes()).is_some())
            .then(|| text.replace("\r\n", "\n").replace('\r', "\n"));
        split(repaired.as_deref().unwrap_or(text), self.separator, |cell| {
            cells.push_field(
                cell.strip_prefix('\'').filter(|_| self.escapes_formulas && needs_escape(cell)).unwrap_or(cell),
            );
        })
    }

    #[cold]
    fn ragged(&self, number: u64, width: usize) -> BadRow {
        let (plural, first) =
            (if width == 1 { "" } else { "s" }, if self.header.is_some() { "header" } else { "first row" });
        BadRow::new(number, format!("the row has {width} cell{plural}, but the {first} has {}", self.width))
    }

    #[cold]
    fn explain(&self, error: &csv::Error, cells: &StringRecord) -> String {
        let csv::ErrorKind::Deserialize { err: error, .. } = error.kind() else { return error.to_string() };
        let index = error.field().and_then(|index| usize::try_from(index).ok());
        let Some((index, cell)) = index.and_then(|index| Some((index, cells.get(index)?))) else {
            return error.kind().to_string();
        };
        let column =
            self.header.as_ref().map_or_else(|| (index + 1).to_string(), |header| format!("{:?}", &header[index]));
        match error.kind() {
            DeserializeErrorKind::UnexpectedEndOfRow => "the row has too few cells".to_owned(),
            cause => format!("column {column} has {:?}: {cause}", cell.chars().take(60).collect::<String>()),
        }
    }
}
