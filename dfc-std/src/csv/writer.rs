use std::io;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::dialect::Dialect;
use super::encoder::Encoder;
use crate::io::Output;

/// Writes rows, and makes sure that all have the columns of the first.
#[derive(Default)]
pub struct Writer {
    row: Encoder,
    /// The names and the number of the first row's cells.
    first: Option<(String, usize)>,
}

impl Writer {
    /// # Errors
    ///
    /// If `row` is not a flat list of cells like the first, or the write fails.
    pub fn write<T: ?Sized + Serialize>(&mut self, row: &T, dialect: Dialect, output: &mut Output) -> io::Result<()> {
        let (separator, is_first) = (dialect.separator()?, self.first.is_none());
        (self.row.separator, self.row.escapes_formulas) = (dialect.separator, dialect.escapes_formulas);
        self.row.names.clear();
        self.row.values.clear();
        row.serialize(&mut self.row).map_err(io::Error::other)?;
        let Encoder { names, values, .. } = &self.row;
        let has_header = dialect.has_header && names.cells > 0;
        if has_header && names.cells != values.cells {
            return Err(io::Error::other("a field of the row is a list or a struct, which cannot be one cell"));
        }
        let (columns, width) = self.first.get_or_insert_with(|| (names.text.clone(), values.cells));
        if *columns != names.text {
            let [own, first] = [&names.text, &*columns].map(|it| it.trim_end_matches(dialect.separator));
            return Err(io::Error::other(format!("the row has the columns [{own}], but the first had [{first}]")));
        } else if *width != values.cells {
            return Err(io::Error::other(format!("the row has {} cells, but the first had {width}", values.cells)));
        }
        output.append(|buffer| {
            (is_first && has_header)
                .then_some(names)
                .into_iter()
                .chain([values])
                .for_each(|it| it.write(separator, buffer));
            Ok(())
        })
    }
}

/// A checkpoint has the columns, so that a restart does not write the header again.
impl Serialize for Writer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.first.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Writer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(|first| Self { first, row: Encoder::default() })
    }
}
