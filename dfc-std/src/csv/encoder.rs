//! Takes the cells of a row from serde, and writes them as one line.

use std::fmt::{Arguments, Write};

use serde::Serialize;
use serde::de::value::Error;
use serde::ser::{self, Error as _, Impossible, Serializer};

use super::dialect::{is_blank, needs_escape};

/// One row, or the header.
#[derive(Default)]
pub struct Line {
    /// Each cell has a separator after it.
    pub text: String,
    pub cells: usize,
}

#[derive(Default)]
pub struct Encoder {
    pub values: Line,
    /// The names of the fields of a struct, or the keys of a map.
    pub names: Line,
    pub separator: char,
    pub escapes_formulas: bool,
}

impl Line {
    pub fn clear(&mut self) {
        self.text.clear();
        self.cells = 0;
    }

    /// Adds it to `buffer` with a line feed. A reader would skip a blank row, so that gets quotes around its first cell.
    pub fn write(&self, separator: u8, buffer: &mut Vec<u8>) {
        let mut text = self.text.as_bytes().split_last().map_or(&[][..], |(_, cells)| cells);
        if is_blank(text, separator) {
            let (first, rest) = text.split_at(memchr::memchr(separator, text).unwrap_or(text.len()));
            buffer.extend([b"\"", first, b"\""].concat());
            text = rest;
        }
        buffer.extend_from_slice(text);
        buffer.push(b'\n');
    }
}

impl Encoder {
    fn cell(&mut self, value: Arguments<'_>) -> Result<(), Error> {
        let (Line { text, cells }, separator) = (&mut self.values, self.separator);
        let start = text.len();
        text.write_fmt(value).map_err(Error::custom)?;
        if self.escapes_formulas && needs_escape(&text[start..]) {
            text.insert(start, '\'');
        }
        // A reader takes a byte order mark off the start of a row.
        if text[start..].contains([separator, '"', '\n', '\r', '\u{feff}']) {
            let quoted = format!("\"{}\"", text[start..].replace('"', "\"\""));
            text.replace_range(start.., &quoted);
        }
        text.push(separator);
        *cells += 1;
        Ok(())
    }

    fn name(&mut self, name: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        std::mem::swap(&mut self.values, &mut self.names);
        let written = name.serialize(&mut *self);
        std::mem::swap(&mut self.values, &mut self.names);
        written
    }
}

/// Each of these methods writes its value in that format.
macro_rules! formatted {
    ($format:literal: $($method:ident $ty:ty),*) => {$(
        fn $method(self, value: $ty) -> Result<(), Error> {
            self.cell(format_args!($format, value))
        }
    )*};
}

/// Each of these methods gives the same, whatever its arguments are.
macro_rules! constant {
    ($($method:ident($($ignored:ty),*) -> $ty:ty = $give:expr;)*) => {$(
        fn $method(self, $(_: $ignored),*) -> Result<$ty, Error> {
            $give(self)
        }
    )*};
}

fn refuse_variant(_: &mut Encoder) -> Result<Impossible<(), Error>, Error> {
    Err(Error::custom("a variant with several fields cannot be one cell"))
}

fn empty_cell(row: &mut Encoder) -> Result<(), Error> {
    row.cell(format_args!(""))
}

impl Serializer for &mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    formatted! { "{}":
        serialize_bool bool, serialize_char char, serialize_str &str,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    formatted! { "{:?}": serialize_f32 f32, serialize_f64 f64 }

    constant! {
        serialize_none() -> () = empty_cell;
        serialize_unit() -> () = empty_cell;
        serialize_unit_struct(&'static str) -> () = empty_cell;
        serialize_seq(Option<usize>) -> Self = Ok;
        serialize_tuple(usize) -> Self = Ok;
        serialize_tuple_struct(&'static str, usize) -> Self = Ok;
        serialize_map(Option<usize>) -> Self = Ok;
        serialize_struct(&'static str, usize) -> Self = Ok;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Impossible<(), Error> = refuse_variant;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Impossible<(), Error> = refuse_variant;
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.serialize_str(str::from_utf8(bytes).map_err(Error::custom)?)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<(), Error> {
        self.serialize_str(variant)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }
}

/// The items of each of these kinds of list are cells. `$more` is the rest of the trait.
macro_rules! lists {
    ($($kind:ident $item:ident { $($more:item)* })*) => {$(
        impl ser::$kind for &mut Encoder {
            type Ok = ();
            type Error = Error;

            fn $item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                value.serialize(&mut **self)
            }

            fn end(self) -> Result<(), Error> {
                Ok(())
            }

            $($more)*
        }
    )*};
}

lists! {
    SerializeSeq serialize_element {}
    SerializeTuple serialize_element {}
    SerializeTupleStruct serialize_field {}
    SerializeMap serialize_value {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
            self.name(key)
        }
    }
}

impl ser::SerializeStruct for &mut Encoder {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
        self.name(name).and_then(|()| value.serialize(&mut **self))
    }

    /// The later cells have to stay under their names.
    fn skip_field(&mut self, name: &'static str) -> Result<(), Error> {
        self.serialize_field(name, &())
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}
