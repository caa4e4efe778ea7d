use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use dfc_runtime::{Shard, StopFlag};
use serde::de::DeserializeOwned;

use super::cells::row_end;
use super::dialect::{Dialect, is_blank};
use super::header;
use super::layout::Layout;
use crate::io::{BadRow, Cursor, FirstRow, Format, Input, Lines, Row, Scan};

/// The number and the text of each row that is at hand and not blank, and how to decode that.
///
/// An input that cannot be read and a header that does not fit `T` are errors.
#[inline]
pub fn rows<'i, T: DeserializeOwned>(
    input: &'i mut Input,
    dialect: Dialect,
    shard: Shard,
    stop: StopFlag<'_>,
) -> Option<impl Iterator<Item = io::Result<(u64, &'i str, Arc<Layout>)>> + use<'i, T>> {
    let csv = |separator| Csv::<T> { dialect, separator, row: PhantomData };
    let mut block = dialect.separator().map(|it| input.block(csv(it), shard, stop)).map_err(Some).transpose()?;
    let (mut own, mut is_first) = (None, true);
    Some(std::iter::from_fn(move || {
        let block = match &mut block {
            Ok(block) => block,
            Err(error) => return error.take().map(Err),
        };
        Some(block.next_repaired()?.map(|(number, text, is_utf8)| {
            let mut shared =
                || layout_of(block.rows.cursor()).unwrap_or_else(|| unreachable!("the first row has left one"));
            // All workers would fight over the count of one `Arc`, so a block with more rows has its own.
            let layout = if std::mem::take(&mut is_first) {
                shared()
            } else {
                Arc::clone(own.get_or_insert_with(|| Arc::new(Layout::clone(&shared()))))
            };
            (number, text, if is_utf8 { layout } else { Arc::new(Layout { is_utf8, header: None, ..*layout }) })
        }))
    }))
}

fn layout_of(cursor: &Cursor) -> Option<Arc<Layout>> {
    cursor.heading.clone()?.downcast().ok()
}

/// Rows of `T`.
struct Csv<T> {
    dialect: Dialect,
    separator: u8,
    row: PhantomData<fn() -> T>,
}

impl<T> Clone for Csv<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Csv<T> {}

impl<T: DeserializeOwned> Format for Csv<T> {
    const IS_PLAIN: bool = false;

    #[inline]
    fn find(self, bytes: &[u8], scan: &mut Scan) -> Option<usize> {
        row_end(bytes, self.separator, scan)
    }

    fn whole_rows(self, bytes: &[u8]) -> usize {
        let mut length = 0;
        // The lines before the next quote are rows.
        while let Some(quote) = memchr::memchr(b'"', &bytes[length..]) {
            length += Lines.whole_rows(&bytes[length..][..quote]);
            let Some(end) = self.find(&bytes[length..], &mut Scan::default()) else { return length };
            length += end + 1;
        }
        length + Lines.whole_rows(&bytes[length..])
    }

    #[inline]
    fn is_blank(self, row: &[u8]) -> bool {
        is_blank(row, self.separator)
    }

    /// Rows are decoded here too, until one has shown that the header fits.
    #[cold]
    fn begin(self, cursor: &mut Cursor, row: &Row, bytes: &[u8]) -> Result<bool, BadRow> {
        if let (None, Some(first)) = (&cursor.heading, &cursor.first_row) {
            cursor.heading = Some(Arc::new(self.layout(first)?));
            cursor.is_settled = first.was_settled;
            if cursor.is_settled {
                return Ok(true);
            }
        }
        let Some(layout) = layout_of(cursor) else {
            let first =
                FirstRow { number: row.number, bytes: bytes.into(), has_cr: cursor.follows_cr(), was_settled: false };
            cursor.heading = Some(Arc::new(self.layout(&first)?));
            cursor.first_row = Some(first.into());
            cursor.is_settled = !self.dialect.has_header;
            return Ok(cursor.is_settled);
        };
        match (layout.decode::<T>(0, &String::from_utf8_lossy(bytes)), &layout.header) {
            (Ok(_), _) => cursor.is_settled = true,
            (Err(row), Some(names)) if header::is_to_blame(&row) => {
                return Err(header::misfit::<T>(layout.number, names, self.separator, row.reason()));
            }
            _ => {}
        }
        Ok(true)
    }
}

impl<T: DeserializeOwned> Csv<T> {
    /// Takes the layout of a file from its first row.
    fn layout(self, &FirstRow { number, ref bytes, has_cr, .. }: &FirstRow) -> Result<Layout, BadRow> {
        let Self { dialect: Dialect { has_header, escapes_formulas, .. }, separator, .. } = self;
        let text = String::from_utf8_lossy(bytes);
        let is_padded = has_header && text.split(self.dialect.separator).skip(1).all(|name| name.starts_with(' '));
        let layout =
            Layout { separator, escapes_formulas, header: None, width: 0, has_cr, is_padded, is_utf8: true, number };
        let cells = layout.cells(&text).map_err(|why| BadRow::new(number, why))?;
        let cells: Vec<String> = cells.iter().map(|name| name.trim().to_owned()).collect();
        if has_header && str::from_utf8(bytes).is_err() {
            return Err(BadRow::not_utf8(number));
        } else if has_header && header::is_unrelated::<T>(&cells) {
            return Err(header::misfit::<T>(number, &cells, separator, "no name is in both"));
        }
        Ok(Layout { width: cells.len(), header: has_header.then_some(cells), ..layout })
    }
}
