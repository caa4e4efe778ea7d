//! Values as bytes, for another process or for a disk. The format is postcard's, which is stable.

mod containers;
#[cfg(any(feature = "cluster", feature = "persist"))]
mod identity;
#[cfg(any(feature = "cluster", feature = "persist"))]
mod peers;
#[cfg(feature = "cluster")]
mod words;

#[cfg(any(feature = "cluster", feature = "persist"))]
pub use {identity::*, peers::*};

use std::string::{String, ToString};
use std::vec::Vec;

use postcard::de_flavors::Slice;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeAs, Same, SerializeAs};

/// Why values could not be written or read. It ends the run.
pub type Trouble = String;

/// Values, one after another.
#[derive(Default)]
pub struct Encoder {
    pub(crate) bytes: Vec<u8>,
    /// The first value that could not be written leaves this.
    pub(crate) trouble: Option<Trouble>,
}

struct Appender<'e>(&'e mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appender<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most pieces are short integers, for which a copy of a known length saves a call of `memcpy`.
        match *bytes {
            [a] => self.0.push(a),
            [a, b] => self.0.extend_from_slice(&[a, b]),
            [a, b, c] => self.0.extend_from_slice(&[a, b, c]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl Encoder {
    /// Adds a value.
    #[inline]
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.put_as::<Same, T>(value);
    }

    /// Adds a value of a type that serde knows only through the adapter `A`.
    #[inline]
    pub fn put_as<A: SerializeAs<T> + ?Sized, T: ?Sized>(&mut self, value: &T) {
        if let Err(error) = A::serialize_as(value, &mut postcard::Serializer { output: Appender(&mut self.bytes) }) {
            self.trouble
                .get_or_insert_with(|| std::format!("a `{}` cannot be written: {error}", core::any::type_name::<T>()));
        }
    }

    /// Adds what `write` does, or else a mark that it could not.
    pub fn optional(&mut self, write: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        write(&mut inner);
        self.put_as::<AsBytes, [u8]>(if inner.trouble.is_none() { &inner.bytes } else { &[] });
    }

    /// All the bytes.
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) fn finish(self) -> Result<Vec<u8>, Trouble> {
        self.trouble.map_or(Ok(self.bytes), Err)
    }

    /// The bytes so far.
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub(crate) fn take(&mut self) -> Result<Vec<u8>, Trouble> {
        let room = Vec::with_capacity(self.bytes.len() + self.bytes.len() / 16);
        self.trouble.clone().map_or(Ok(core::mem::replace(&mut self.bytes, room)), Err)
    }
}

/// Reads what an [`Encoder`] wrote. Text and bytes are borrowed in place.
pub struct Decoder<'b>(pub(crate) &'b [u8]);

#[expect(clippy::missing_errors_doc, reason = "each fails if the bytes are not such a value")]
impl<'b> Decoder<'b> {
    /// The next value.
    #[inline]
    pub fn get<T: Deserialize<'b>>(&mut self) -> Result<T, Trouble> {
        self.get_as::<Same, T>()
    }

    /// Whether it has given all its values.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives `read` what [`Encoder::optional`] wrote, if that is anything. If `read` fails, nothing else does.
    pub fn optional(&mut self, read: impl FnOnce(&mut Self) -> Result<(), Trouble>) -> Result<(), Trouble> {
        Some(self.get::<&[u8]>()?).filter(|bytes| !bytes.is_empty()).map(|bytes| read(&mut Self(bytes)));
        Ok(())
    }

    /// The next value, through the adapter `A`.
    #[inline]
    pub fn get_as<A: DeserializeAs<'b, T>, T>(&mut self) -> Result<T, Trouble> {
        let mut reader = postcard::Deserializer::<Slice<'b>>::from_bytes(self.0);
        let value = A::deserialize_as(&mut reader).map_err(unreadable::<T>)?;
        self.0 = reader.finalize().map_err(unreadable::<T>)?;
        Ok(value)
    }
}

#[cold]
#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unreadable<T>(error: postcard::Error) -> Trouble {
    std::format!("a `{}` cannot be read back as it was written: {error}", core::any::type_name::<T>())
}

/// The adapter for an error that travels as its text.
pub struct AsText;

impl<E: ToString> SerializeAs<E> for AsText {
    fn serialize_as<S: Serializer>(error: &E, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&error.to_string())
    }
}

impl<'b> DeserializeAs<'b, crate::Error> for AsText {
    fn deserialize_as<D: Deserializer<'b>>(deserializer: D) -> Result<crate::Error, D::Error> {
        String::deserialize(deserializer).map(Into::into)
    }
}

impl<'b> DeserializeAs<'b, std::io::Error> for AsText {
    fn deserialize_as<D: Deserializer<'b>>(deserializer: D) -> Result<std::io::Error, D::Error> {
        String::deserialize(deserializer).map(std::io::Error::other)
    }
}

/// The adapter for `[u8]`, which serde would otherwise take a byte at a time.
pub struct AsBytes;

impl<B: AsRef<[u8]> + ?Sized> SerializeAs<B> for AsBytes {
    #[inline]
    fn serialize_as<S: Serializer>(bytes: &B, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes.as_ref())
    }
}

impl<'b, B: From<&'b [u8]>> DeserializeAs<'b, B> for AsBytes {
    #[inline]
    fn deserialize_as<D: Deserializer<'b>>(deserializer: D) -> Result<B, D::Error> {
        <&[u8]>::deserialize(deserializer).map(B::from)
    }
}
