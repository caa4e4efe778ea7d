//! Saves a state if its type has serde's traits, and otherwise leaves it alone.
//!
//! Rust tries a method on a value before it tries one on a reference to it, which is how [`Saved`] wins where it fits.

use core::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::description::Description;
use crate::state::wire::{Decoder, Encoder, Trouble};

/// Stands for a type that may have no serde.
pub struct Optional<T>(PhantomData<T>);

impl<T> Optional<T> {
    /// That of `state`.
    pub const fn of(_state: &T) -> Self {
        Self(PhantomData)
    }
}

/// For a type that has serde.
pub trait Saved<T> {
    /// Writes the state.
    fn save(self, state: &T, out: &mut Encoder);
    /// Adds its first value to the input of the run.
    fn describe(self, state: &T, out: &mut Description);
    /// Reads a value for the state.
    ///
    /// # Errors
    ///
    /// If its type has changed.
    fn restore(self, saved: &mut Decoder<'_>) -> Result<Option<T>, Trouble>;
}

impl<T: Serialize + DeserializeOwned> Saved<T> for Optional<T> {
    fn save(self, state: &T, out: &mut Encoder) {
        out.put(state);
    }

    fn describe(self, state: &T, out: &mut Description) {
        out.put(state);
    }

    fn restore(self, saved: &mut Decoder<'_>) -> Result<Option<T>, Trouble> {
        saved.get().map(Some)
    }
}

/// For any other type.
pub trait Unsaved<T>: Sized {
    /// Writes nothing.
    fn save(self, _: &T, _: &mut Encoder) {}
    /// Adds nothing.
    fn describe(self, _: &T, _: &mut Description) {}
    /// Reads nothing.
    #[expect(clippy::missing_errors_doc, reason = "it has none")]
    fn restore(self, _: &mut Decoder<'_>) -> Result<Option<T>, Trouble> {
        Ok(None)
    }
}

impl<T> Unsaved<T> for &Optional<T> {}
