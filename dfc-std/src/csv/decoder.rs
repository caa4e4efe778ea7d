//! Gives the cells of a row to serde, straight from its text.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::Error;
use serde::de::{DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::cells::first_cell;
use super::dialect::needs_escape;

pub struct Decoder<'r> {
    /// The cells that have not been taken.
    pub rest: Option<&'r str>,
    pub taken: usize,
    /// Whether the last cell that was taken is the one that is being decoded, and so is to blame for an error.
    pub is_in_cell: bool,
    /// The names of the columns, until the outermost struct or map has taken them.
    pub header: Option<&'r [String]>,
    pub separator: u8,
    pub escapes_formulas: bool,
    pub is_padded: bool,
}

impl<'r> Decoder<'r> {
    #[inline]
    pub fn cell(&mut self) -> Result<Cow<'r, str>, Error> {
        let text = self.rest.ok_or_else(|| Error::custom("the row has too few cells"))?;
        let (cell, rest) = first_cell(text, self.separator).map_err(Error::custom)?;
        self.rest = if self.is_padded { rest.map(|it| it.trim_start_matches(' ')) } else { rest };
        self.taken += 1;
        let is_escaped = cell.starts_with('\'') && self.escapes_formulas && needs_escape(&cell);
        Ok(if is_escaped { cell[1..].to_owned().into() } else { cell })
    }

    #[inline]
    fn with_cell<T>(&mut self, decode: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
        let cell = self.cell()?;
        self.is_in_cell = true;
        decode(&cell).inspect(|_| self.is_in_cell = false)
    }
}

#[inline]
fn parse<T: FromStr<Err: Display>>(cell: &str) -> Result<T, Error> {
    cell.parse().or_else(|_| cell.trim().parse()).map_err(Error::custom)
}

macro_rules! parsed {
    ($($method:ident $visit:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.with_cell(|cell| visitor.$visit(parse(cell)?))
        }
    )*};
}

/// Each of these methods does what the one after it does, whatever its other arguments are.
macro_rules! same {
    ($($method:ident($($ignored:ty),*) $other:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value, Error> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'_> {
    type Error = Error;

    parsed! {
        deserialize_char visit_char deserialize_f32 visit_f32 deserialize_f64 visit_f64
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32
        deserialize_i64 visit_i64 deserialize_i128 visit_i128
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32
        deserialize_u64 visit_u64 deserialize_u128 visit_u128
    }

    same! {
        deserialize_string() deserialize_str
        deserialize_identifier() deserialize_str
        deserialize_byte_buf() deserialize_bytes
        deserialize_ignored_any() deserialize_unit
        deserialize_unit_struct(&'static str) deserialize_unit
        deserialize_tuple(usize) deserialize_seq
        deserialize_tuple_struct(&'static str, usize) deserialize_seq
        deserialize_struct(&'static str, &'static [&'static str]) deserialize_map
    }

    /// Only an untagged enum or a flattened struct asks for this. A cell has no type, so it is the first that fits.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.with_cell(|cell| match (cell.parse(), cell.parse(), cell.parse(), cell.parse()) {
            (Ok(value), ..) => visitor.visit_bool(value),
            (_, Ok(value), ..) => visitor.visit_u64(value),
            (.., Ok(value), _) => visitor.visit_i64(value),
            (.., Ok(value)) => visitor.visit_f64(value),
            _ => visitor.visit_str(cell),
        })
    }

    /// A spreadsheet writes `TRUE`.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.with_cell(|cell| visitor.visit_bool(parse(cell).or_else(|_| parse(&cell.to_ascii_lowercase()))?))
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.with_cell(|cell| visitor.visit_str(cell))
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.with_cell(|cell| visitor.visit_bytes(cell.as_bytes()))
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.with_cell(|_| visitor.visit_unit())
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.rest.map(|text| first_cell(text, self.separator)) {
            None => visitor.visit_none(),
            Some(Ok((cell, _))) if cell.is_empty() => self.with_cell(|_| visitor.visit_none()),
            Some(_) => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.with_cell(|cell| visitor.visit_enum(cell.into_deserializer()))
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.header = None;
        visitor.visit_seq(self)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.header.take() {
            Some(names) => visitor.visit_map(Columns { names, row: self }),
            None => visitor.visit_seq(self),
        }
    }
}

impl<'de> SeqAccess<'de> for Decoder<'_> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.rest.map(|_| seed.deserialize(self)).transpose()
    }
}

struct Columns<'d, 'r> {
    names: &'r [String],
    row: &'d mut Decoder<'r>,
}

impl<'de> MapAccess<'de> for Columns<'_, '_> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.names.get(self.row.taken).map(|name| seed.deserialize(name.as_str().into_deserializer())).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.row)
    }
}
