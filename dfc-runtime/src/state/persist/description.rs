//! Collects what tells the input of one run from that of another, and hashes it.

use std::vec::Vec;

use serde::Serialize;
use serde_with::{Same, SerializeAs};
use xxhash_rust::xxh3::xxh3_128;

use super::files::NamedFiles;
use crate::state::wire::Encoder;

/// The input of a run. It is a serde `Serializer` that gives equal hash tables equal bytes, and notices names of files.
#[derive(Default)]
pub struct Description {
    pub(super) out: Encoder,
    pub(super) files: NamedFiles,
    /// Only a source's strings count as files. A path in another state is often an output, which the run itself changes.
    pub(super) is_in_source: bool,
    is_unknown: bool,
}

impl Description {
    /// Adds a value.
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.put_as::<Same, T>(value);
    }

    /// Adds a value of a type that serde knows only through the adapter `A`.
    pub fn put_as<A: SerializeAs<T> + ?Sized, T: ?Sized>(&mut self, value: &T) {
        if A::serialize_as(value, &mut *self).is_err() && self.is_in_source {
            self.unknown_input();
        }
    }

    /// Adds the states of one source. `describe` says whether any of them shows where the source gets its input.
    pub fn source(&mut self, describe: impl FnOnce(&mut Self) -> bool) {
        self.is_in_source = true;
        self.is_unknown |= !describe(self);
        self.is_in_source = false;
    }

    pub(super) fn unknown_input(&mut self) {
        self.is_unknown = true;
    }

    /// The hash of what `describe` adds, which is taken out again.
    pub(crate) fn part(&mut self, describe: impl FnOnce(&mut Self)) -> u128 {
        let start = self.out.bytes.len();
        describe(self);
        let hash = xxh3_128(&self.out.bytes[start..]);
        self.out.bytes.truncate(start);
        hash
    }

    /// Adds the hashes of parts whose order has no meaning.
    pub(crate) fn put_unordered(&mut self, mut parts: Vec<u128>) {
        parts.sort_unstable();
        self.out.put(&parts);
    }

    /// The hash, and whether it covers all of the input.
    pub(super) fn finish(mut self) -> (u128, bool) {
        let are_files_known = self.files.write(&mut self.out);
        (xxh3_128(&self.out.bytes), are_files_known && !self.is_unknown && self.out.trouble.is_none())
    }
}
