//! What one process has committed: `dfcm`, the format's version in 2 bytes, a [`Manifest`], and an XXH3 of all that in 8.
//!
//! Format 2 is format 1 with the [`Origin`] at the end.

use std::string::String;
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use super::blocks::Entry;
use crate::core::tally::Tally;
use crate::state::job::seal::{header, seal, unseal};
use crate::state::wire::{Decoder, Trouble};

const FORMAT_1: [u8; 6] = header(*b"dfcm", 1);
const FORMAT_2: [u8; 6] = header(*b"dfcm", 2);

/// What blocks must have been made by, to be used.
#[derive(Default, Deserialize, PartialEq, Serialize)]
pub struct Identity {
    pub job: String,
    pub flow: u128,
    pub process: usize,
    pub processes: usize,
    /// The partition of a sample, in case a type has come to hash in another way.
    pub hash: usize,
}

/// Hashes of the program that made the blocks, and of its input.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub struct Origin {
    pub program: u128,
    /// `None` if nothing is known of the input, so that no rerun can claim to have the same.
    pub input: Option<u128>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Manifest {
    pub identity: Identity,
    /// It tells the commits of one run from those of another.
    pub attempt: u64,
    /// The phase that comes next.
    pub phase: usize,
    /// For each shuffle, the blocks that have been written so far.
    pub entries: Vec<Vec<Entry>>,
    pub tally: Tally,
    pub state: Vec<u8>,
}

impl Manifest {
    pub fn to_bytes(&self, origin: Origin) -> Result<Vec<u8>, Trouble> {
        seal(FORMAT_2, &(self, origin))
    }

    /// `None` if it is damaged, or of an unknown format. One of format 1 has no origin.
    pub fn from_bytes(bytes: &[u8]) -> Option<(Self, Option<Origin>)> {
        match unseal(bytes)? {
            (&FORMAT_1, rest) => Some((Decoder(rest).get().ok()?, None)),
            (&FORMAT_2, rest) => Decoder(rest).get().ok().map(|(manifest, origin)| (manifest, Some(origin))),
            _ => None,
        }
    }
}
