//! How one slot becomes bytes, and comes back.

use std::string::ToString;
use std::vec::Vec;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_with::{DeserializeAs, Same, SerializeAs};

use super::outline::Outline;
use crate::Shard;
use crate::state::wire::{Decoder, Encoder, Trouble};

/// So many of the first entries of a list stand for all in its outline.
const SAMPLES: usize = 16;
/// A value of up to this size is read back each time that it is saved.
const SMALL_BYTES: usize = 1 << 14;

/// A type that can be written and read back.
pub trait Stored: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Stored for T {}

/// A slot that a checkpoint saves.
pub trait Part {
    /// Writes all that it holds.
    fn save(&mut self, out: &mut Saver);

    /// Reads that back, before anything has fired.
    ///
    /// # Errors
    ///
    /// If the bytes are not what `save` writes.
    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble>;

    /// Whether `restore` adds the keys that its process owns, so that it can be given what any number of processes have saved.
    fn is_keyed(&self) -> bool {
        false
    }
}

/// Takes the contents of one part.
///
/// Some types have serde's traits and still cannot be read from postcard. Samples are read back here, so that this shows at
/// once and not at a restart.
pub struct Saver {
    encoder: Encoder,
    outline: u64,
    /// Whether a large value is read back too.
    is_thorough: bool,
}

/// Gives them back.
pub struct Loader<'b> {
    decoder: Decoder<'b>,
    outline: u64,
    owner: Shard,
}

fn trace<A: SerializeAs<T>, T>(outline: &mut u64, value: &T) -> Result<(), Trouble> {
    A::serialize_as(value, Outline::new(outline)).map_err(|error| error.to_string())
}

impl Saver {
    /// `last_length` is that of the part in the checkpoint before.
    pub(super) fn new(last_length: usize) -> Self {
        let encoder = Encoder { bytes: Vec::with_capacity(last_length + last_length / 8), trouble: None };
        Self { encoder, outline: 0, is_thorough: last_length <= SMALL_BYTES }
    }

    pub(super) fn finish(self) -> Result<(Vec<u8>, u64), Trouble> {
        Ok((self.encoder.finish()?, self.outline))
    }

    pub(crate) fn value<T: Stored>(&mut self, value: &T) {
        self.value_as::<Same, T>(value);
    }

    pub(super) fn value_as<A: SerializeAs<T> + for<'b> DeserializeAs<'b, T>, T>(&mut self, value: &T) {
        let start = self.encoder.bytes.len();
        self.encoder.put_as::<A, T>(value);
        let traced = if self.is_thorough {
            trace::<A, T>(&mut 0, value).and_then(|()| self.read_back::<A, T>(start))
        } else {
            trace::<A, T>(&mut self.outline, value)
        };
        self.note(traced);
    }

    /// Writes a list, which is read back as one of `T`.
    pub(crate) fn entries<T: Stored>(&mut self, entries: impl Iterator<Item = impl Serialize>) {
        entries.enumerate().for_each(|(number, entry)| {
            self.encoder.put(&true);
            let start = self.encoder.bytes.len();
            self.encoder.put(&entry);
            if number < SAMPLES {
                let traced = trace::<Same, _>(&mut 0, &entry).and_then(|()| self.read_back::<Same, T>(start));
                self.note(traced);
            }
        });
        self.encoder.put(&false);
    }

    #[cold]
    fn read_back<A: SerializeAs<T> + for<'b> DeserializeAs<'b, T>, T>(&mut self, start: usize) -> Result<(), Trouble> {
        trace::<A, T>(&mut self.outline, &Decoder(&self.encoder.bytes[start..]).get_as::<A, T>()?)
    }

    fn note(&mut self, outcome: Result<(), Trouble>) {
        self.encoder.trouble = self.encoder.trouble.take().or(outcome.err());
    }
}

impl<'b> Loader<'b> {
    pub(super) fn new(bytes: &'b [u8], owner: Shard) -> Self {
        Self { decoder: Decoder(bytes), outline: 0, owner }
    }

    /// Whether all has been read, and had this `outline`.
    pub(super) fn has_matched(&self, outline: u64) -> bool {
        self.decoder.is_empty() && self.outline == outline
    }

    /// What says whether a key is this process's.
    pub(crate) fn owner<K: core::hash::Hash>(&self) -> impl Fn(&K) -> bool + use<K> {
        let Shard { index, count } = self.owner;
        move |key| count == 1 || crate::partition_of(key, count) == index
    }

    pub(crate) fn value<T: Stored>(&mut self) -> Result<T, Trouble> {
        self.value_as::<Same, T>()
    }

    pub(super) fn value_as<A: SerializeAs<T> + DeserializeAs<'b, T>, T>(&mut self) -> Result<T, Trouble> {
        let value = self.decoder.get_as::<A, T>()?;
        trace::<A, T>(&mut self.outline, &value).map(|()| value)
    }

    /// Gives each entry of a list to `take`, which says whether it fits.
    pub(crate) fn entries<T: Stored>(&mut self, mut take: impl FnMut(T) -> bool) -> Result<(), Trouble> {
        let mut number = 0;
        while self.decoder.get()? {
            if !take(if number < SAMPLES { self.value() } else { self.decoder.get() }?) {
                return Err("it has an entry for which there is no place".into());
            }
            number += 1;
        }
        Ok(())
    }
}
