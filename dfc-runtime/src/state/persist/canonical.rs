//! The serde `Serializer` of a [`Description`]. Its bytes are only hashed, and never read back.

use core::any::type_name;
use core::fmt::Error;
use std::path::Path;

use serde::ser::{self, Serialize, Serializer};

use super::description::Description;

/// Whether the collection or iterator `I` gives its items in an order that differs from run to run.
///
/// serde does not say so, which leaves the type's name. A table that this misses makes a job start over, which is safe.
fn is_unordered<I>() -> bool {
    let mut path = type_name::<I>().split('<').filter(|path| !path.starts_with("core::iter::"));
    path.next().is_some_and(|path| ["::hash::", "hashbrown::", "::InAnyOrder"].iter().any(|part| path.contains(part)))
}

impl Description {
    /// Each item has a mark before it and the last has another after it, so that no two lists run together.
    fn item<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
        self.out.put(&true);
        item.serialize(self)
    }

    fn mark(&mut self, mark: &(impl Serialize + ?Sized)) -> &mut Self {
        self.out.put(mark);
        self
    }
}

macro_rules! primitives {
    ($($method:ident $ty:ty),*) => {$(
        fn $method(self, value: $ty) -> Result<(), Error> {
            self.out.put(&value);
            Ok(())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($ignored:ty),*) $associated:ident;)*) => {$(
        type $associated = Self;

        fn $method(self, $(_: $ignored),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl Serializer for &mut Description {
    type Ok = ();
    type Error = Error;
    type SerializeTupleVariant = Self;
    type SerializeStructVariant = Self;

    primitives! {
        serialize_bool bool, serialize_char char, serialize_bytes &[u8], serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    compounds! {
        serialize_seq(Option<usize>) SerializeSeq;
        serialize_map(Option<usize>) SerializeMap;
        serialize_tuple(usize) SerializeTuple;
        serialize_tuple_struct(&'static str, usize) SerializeTupleStruct;
        serialize_struct(&'static str, usize) SerializeStruct;
    }

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        if self.is_in_source {
            self.files.note(Path::new(text));
        }
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_bool(false)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.item(value)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Error> {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, index: u32, _: &'static str) -> Result<(), Error> {
        self.serialize_u32(index)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        index: u32,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.mark(&index))
    }

    fn serialize_tuple_variant(self, _: &'static str, index: u32, _: &'static str, _: usize) -> Result<Self, Error> {
        Ok(self.mark(&index))
    }

    fn serialize_struct_variant(self, _: &'static str, index: u32, _: &'static str, _: usize) -> Result<Self, Error> {
        Ok(self.mark(&index))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<(), Error> {
        self.collect(is_unordered::<I>(), items)
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(self, entries: I) -> Result<(), Error> {
        self.collect(is_unordered::<I>(), entries)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl Description {
    fn collect(&mut self, is_unordered: bool, items: impl IntoIterator<Item: Serialize>) -> Result<(), Error> {
        if is_unordered {
            let parts = items.into_iter().map(|item| self.part(|out| out.put(&item))).collect();
            self.put_unordered(parts);
            return Ok(());
        }
        items.into_iter().try_for_each(|item| self.item(&item))?;
        self.serialize_bool(false)
    }
}

macro_rules! parts {
    ($($name:ident { $($method:ident($($field:ident)?))* })*) => {$(
        impl ser::$name for &mut Description {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($field: &'static str,)? value: &T) -> Result<(), Error> {
                $(self.mark($field);)?
                self.item(value)
            })*

            fn end(self) -> Result<(), Error> {
                self.serialize_bool(false)
            }
        }
    )*};
}

parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
