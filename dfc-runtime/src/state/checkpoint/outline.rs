//! Hashes the form of a value, which its bytes do not show: the names of its fields and variants, and the kind of each number.
//!
//! Postcard would read a `u64` back as an `i64`, or two fields in each other's place, with no error. A value that has been
//! read back as another type has another outline. The hash is a sum, so the order of a hash table makes no difference.

use serde::ser::{self, Error as _, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

type Error = serde::de::value::Error;

/// Adds to `sum` a hash for each leaf of a value. Checkpoints store the result, so how it is made must not change.
pub struct Outline<'s> {
    sum: &'s mut u64,
    /// The hash of the way from the root to here.
    way: u64,
    /// How many fields of this value have been seen.
    fields: u64,
}

#[inline]
fn mix(way: u64, step: u64) -> u64 {
    let product = u128::from(way ^ step) * 0x9e37_79b9_7f4a_7c15;
    #[expect(clippy::cast_possible_truncation, reason = "the two halves are folded")]
    (product as u64 ^ (product >> 64) as u64).wrapping_add(step)
}

impl<'s> Outline<'s> {
    pub fn new(sum: &'s mut u64) -> Self {
        Self { sum, way: 1, fields: 0 }
    }

    #[inline]
    fn enter(&mut self, step: u64) -> Outline<'_> {
        Outline { way: mix(self.way, step), sum: self.sum, fields: 0 }
    }

    #[inline]
    fn mark(self, kind: u64) -> Self {
        let way = mix(self.way, kind);
        *self.sum = self.sum.wrapping_add(way);
        Self { way, ..self }
    }

    #[inline]
    fn variant(self, name: &str) -> Self {
        self.mark(xxh3_64_with_seed(name.as_bytes(), 0))
    }

    #[inline]
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.fields += 1;
        value.serialize(self.enter(xxh3_64_with_seed(name.as_bytes(), self.fields)))
    }
}

macro_rules! leaves {
    ($($kind:literal $method:ident $ty:ty,)*) => {$(
        #[inline]
        fn $method(self, _: $ty) -> Result<(), Error> {
            self.mark($kind);
            Ok(())
        }
    )*};
}

impl Serializer for Outline<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        1 serialize_bool bool, 2 serialize_char char, 3 serialize_str &str, 4 serialize_bytes &[u8],
        5 serialize_i8 i8, 6 serialize_i16 i16, 7 serialize_i32 i32, 8 serialize_i64 i64, 9 serialize_i128 i128,
        10 serialize_u8 u8, 11 serialize_u16 u16, 12 serialize_u32 u32, 13 serialize_u64 u64, 14 serialize_u128 u128,
        15 serialize_f32 f32, 16 serialize_f64 f64, 17 serialize_unit_struct &'static str,
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_unit_struct("")
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_unit_variant("", 0, "None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self.mark(18))
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result<(), Error> {
        self.variant(name).serialize_unit()
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.variant(name))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        Ok(self.mark(19))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        Ok(self.mark(20))
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, name: &str, _: usize) -> Result<Self, Error> {
        Ok(self.variant(name))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, name: &str, _: usize) -> Result<Self, Error> {
        Ok(self.variant(name))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($name:ident { $($method:item)* })*) => {$(
        impl ser::$name for Outline<'_> {
            type Ok = ();
            type Error = Error;

            $(#[inline] $method)*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
    (numbered $($name:ident $method:ident)*) => {
        compounds! { $($name {
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                self.fields += 1;
                value.serialize(self.enter(self.fields << 8))
            }
        })* }
    };
    (named $($name:ident)*) => {
        compounds! { $($name {
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
                self.field(name, value)
            }

            fn skip_field(&mut self, name: &'static str) -> Result<(), Error> {
                Err(Error::custom(format_args!("its field `{name}` is left out at times, so it could not be read back")))
            }
        })* }
    };
}

compounds!(numbered SerializeTuple serialize_element SerializeTupleStruct serialize_field SerializeTupleVariant serialize_field);
compounds!(named SerializeStruct SerializeStructVariant);
compounds! {
    SerializeSeq {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            value.serialize(self.enter(21))
        }
    }
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
            key.serialize(self.enter(22))
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            value.serialize(self.enter(23))
        }
    }
}
