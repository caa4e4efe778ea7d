//! Decides whether a header fits the type of the rows, so that one that does not is one error rather than one for each row.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

use crate::io::BadRow;

/// How serde begins its messages about the names of fields.
const MISFITS: [&str; 3] = ["missing field `", "unknown field `", "duplicate field `"];

/// The most names of a list that an error shows.
const MOST_SHOWN: usize = 50;

/// Whether the header has none of the fields of `T`, as when the separator is another.
pub fn is_unrelated<T: DeserializeOwned>(header: &[String]) -> bool {
    let fields = fields_of::<T>();
    !fields.is_empty() && !header.iter().any(|name| fields.contains(&name.as_str()))
}

/// Whether `row` has failed because of the header. Only serde knows which fields may be left out, and it says so only for a row.
pub fn is_to_blame(row: &BadRow) -> bool {
    MISFITS.iter().any(|start| row.reason().starts_with(start))
}

/// The error for the header in line `number`.
pub fn misfit<T: DeserializeOwned>(number: u64, header: &[String], separator: u8, cause: &str) -> BadRow {
    let list = |names: Vec<&str>| {
        let shown =
            names.iter().take(MOST_SHOWN).map(|name| format!("{:?}", name.chars().take(200).collect::<String>()));
        shown.chain((names.len() > MOST_SHOWN).then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
    };
    let (columns, fields) = (list(header.iter().map(String::as_str).collect()), list(fields_of::<T>().to_vec()));
    let fields = if fields.is_empty() { fields } else { format!(", and the struct has [{fields}]") };
    let hint =
        if header.len() == 1 { format!(". Is the separator {:?}?", char::from(separator)) } else { String::new() };
    BadRow::new(
        number,
        format!("the header does not fit the struct ({cause}): the header has [{columns}]{fields}{hint}"),
    )
}

/// The names that `T` gives its fields, if it is a struct.
fn fields_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut fields: &[&str] = &[];
    _ = T::deserialize(Probe(&mut fields));
    fields
}

/// Gives no value, and notes the fields that it is asked for.
struct Probe<'f>(&'f mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
