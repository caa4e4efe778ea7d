//! What one process has committed: `dfcm`, the format's version in 2 bytes, a [`Manifest`], and an XXH3 of all that in 8.

use std::string::String;
use std::vec::Vec;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::blocks::Entry;
use super::header;
use crate::tally::Tally;
use crate::wire::{Decoder, Encoder, Trouble};

const MAGIC: [u8; 4] = *b"dfcm";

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

#[derive(Default, Deserialize, Serialize)]
pub struct Manifest {
    pub identity: Identity,
    /// It tells the commits of one run from those of another.
    pub attempt: u64,
    /// The phase that comes next.
    pub phase: usize,
    /// For each shuffle that has been written.
    pub entries: Vec<Vec<Entry>>,
    pub tally: Tally,
    pub state: Vec<u8>,
}

impl Manifest {
    pub fn to_bytes(&self) -> Result<Vec<u8>, Trouble> {
        let mut encoder = Encoder { bytes: header(MAGIC), trouble: None };
        encoder.put(self);
        encoder.bytes.extend(xxh3_64(&encoder.bytes).to_le_bytes());
        encoder.take()
    }

    /// `None` if it is damaged, or of another version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (content, _) =
            bytes.split_last_chunk().filter(|(content, checksum)| xxh3_64(content).to_le_bytes() == **checksum)?;
        Decoder(content.strip_prefix(&header(MAGIC)[..])?).get().ok()
    }
}
