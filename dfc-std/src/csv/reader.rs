use std::io;
use std::sync::Arc;

use dfc_runtime::{Shard, StopFlag};
use serde::de::DeserializeOwned;

use super::cells::RowEnds;
use super::dialect::{Dialect, is_blank};
use super::header;
use super::layout::Layout;
use crate::io::{BadRow, Input, Row};

/// What a source knows of the file that it is reading.
#[derive(Default)]
pub struct Reader {
    /// The layout, with the input's number for the file that it is that of.
    layout: Option<(u64, Arc<Layout>)>,
    /// The line of the header, until a row has shown that it fits.
    unproven: Option<u64>,
}

impl Reader {
    /// The number and the text of the next row that is not blank, and how to decode that.
    ///
    /// # Errors
    ///
    /// If the input cannot be read, or a header does not fit `T`.
    #[inline]
    pub fn next_row<'i, T: DeserializeOwned>(
        &mut self,
        input: &'i mut Input,
        dialect: Dialect,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> io::Result<Option<(u64, &'i str, Arc<Layout>)>> {
        let separator = dialect.separator()?;
        while let Some(row) = input.next_row(&mut RowEnds::new(separator), shard, stop)? {
            if is_blank(input.bytes(&row), separator) {
                continue;
            }
            let layout = match &self.layout {
                Some((part, layout)) if *part == input.part() => layout.clone(),
                _ if dialect.has_header => {
                    self.begin_file::<T>(input, &row, dialect, separator).map_err(|it| input.fault(it))?;
                    continue;
                }
                _ => self.begin_file::<T>(input, &row, dialect, separator).map_err(|it| input.fault(it))?,
            };
            if self.unproven.is_some() {
                self.prove::<T>(&layout, input.text(&row).0).map_err(|it| input.fault(it))?;
            }
            let (text, is_utf8) = input.text(&row);
            let layout = if is_utf8 { layout } else { Arc::new(Layout { is_utf8, header: None, ..*layout }) };
            return Ok(Some((row.number, text, layout)));
        }
        Ok(None)
    }

    /// Takes the layout of a file from its first row.
    #[cold]
    fn begin_file<T: DeserializeOwned>(
        &mut self,
        input: &mut Input,
        row: &Row,
        dialect: Dialect,
        separator: u8,
    ) -> Result<Arc<Layout>, BadRow> {
        let (Dialect { has_header, escapes_formulas, .. }, has_cr, part) = (dialect, input.follows_cr(), input.part());
        let mut layout =
            Layout { separator, escapes_formulas, header: None, width: 0, has_cr, is_padded: false, is_utf8: true };
        let (text, is_utf8) = input.text(row);
        layout.is_padded = has_header && text.split(dialect.separator).skip(1).all(|name| name.starts_with(' '));
        let cells = layout.cells(text).map_err(|why| BadRow::new(row.number, why))?;
        let cells: Vec<String> = cells.iter().map(|name| name.trim().to_owned()).collect();
        if has_header && !is_utf8 {
            return Err(BadRow::not_utf8(row.number));
        } else if has_header && header::is_unrelated::<T>(&cells) {
            return Err(header::misfit::<T>(row.number, &cells, separator, "no name is in both"));
        }
        (layout.width, layout.header, self.unproven) =
            (cells.len(), has_header.then_some(cells), has_header.then_some(row.number));
        Ok(self.layout.insert((part, layout.into())).1.clone())
    }

    /// Decodes a row here too, to see whether the header fits.
    #[cold]
    fn prove<T: DeserializeOwned>(&mut self, layout: &Layout, text: &str) -> Result<(), BadRow> {
        match (layout.decode::<T>(0, text), self.unproven, &layout.header) {
            (Ok(_), ..) => self.unproven = None,
            (Err(row), Some(number), Some(names)) if header::is_to_blame(&row) => {
                return Err(header::misfit::<T>(number, names, layout.separator, row.reason()));
            }
            _ => {}
        }
        Ok(())
    }
}
