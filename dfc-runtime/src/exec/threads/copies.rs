//! Where a batch keeps what its items have borrowed.

use core::ops::Range;
use std::borrow::ToOwned;
use std::boxed::Box;
use std::string::String;
use std::vec::Vec;

/// The text and bytes of fields that borrowed from something that does not last as long as the batch.
#[derive(Clone, Default)]
pub struct Copies {
    text: String,
    bytes: Vec<u8>,
    /// The heap data that the items own, and the size of the copies in earlier parts of the batch.
    elsewhere: usize,
}

/// Where a field is in its [`Copies`].
pub struct Copied(Range<usize>);

impl Copies {
    /// Empty ones for the next part of the same batch.
    pub(super) fn next_part(&self) -> Self {
        Self { elsewhere: self.size(), ..Self::default() }
    }

    /// Empty ones with as much room as these have used, up to `most` bytes of each kind.
    pub(super) fn with_same_room(&self, most: usize) -> Self {
        let text = String::with_capacity(self.text.len().min(most));
        let bytes = Vec::with_capacity(self.bytes.capacity().min(self.bytes.len() * 9 / 8).min(most));
        Self { text, bytes, elsewhere: 0 }
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        (self.text.len() + self.bytes.len()).saturating_add(self.elsewhere)
    }

    /// Counts heap data that an item owns.
    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.elsewhere = self.elsewhere.saturating_add(bytes);
    }

    /// Copies `text` in.
    #[inline]
    pub fn add_text(&mut self, text: &str) -> Copied {
        self.text.push_str(text);
        Copied(self.text.len() - text.len()..self.text.len())
    }

    /// Copies `bytes` in.
    #[inline]
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Copied {
        self.bytes.extend_from_slice(bytes);
        Copied(self.bytes.len() - bytes.len()..self.bytes.len())
    }

    /// A copy of `value` that an item can own.
    #[inline]
    pub fn boxed<T: ToOwned<Owned: Into<Box<T>>> + ?Sized>(value: &T) -> Box<T> {
        value.to_owned().into()
    }

    /// What [`Self::add_text`] copied.
    #[inline]
    #[must_use]
    pub fn text(&self, copied: Copied) -> &str {
        &self.text[copied.0]
    }

    /// What [`Self::add_bytes`] copied.
    #[inline]
    #[must_use]
    pub fn bytes(&self, copied: Copied) -> &[u8] {
        &self.bytes[copied.0]
    }
}
