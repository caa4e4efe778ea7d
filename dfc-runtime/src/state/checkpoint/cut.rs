//! The file of a checkpoint: `dfcc`, the format's version in 2 bytes, a [`Cut`], and an XXH3 of all that in 8.

use std::string::String;
use std::time::SystemTime;
use std::vec::Vec;

use serde::{Deserialize, Serialize};
use serde_with::As;

use crate::core::position::Position;
use crate::core::tally::Tally;
use crate::state::job::seal::{Header, header, seal, unseal};
use crate::state::wire::{AsBytes, Decoder, Trouble};

const FORMAT_1: Header = header(*b"dfcc", 1);

#[derive(Deserialize, Serialize)]
pub struct Cut {
    pub job: String,
    pub taken_at: SystemTime,
    pub start: Start,
    /// That of all processes together.
    pub tally: Tally,
    /// A part that is spread comes once for each process or partition, in their order.
    pub parts: Vec<SavedPart>,
}

/// How far the start of a job has come.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Start {
    /// The `initial` nodes that have fired.
    pub fired: Vec<String>,
    /// Whether an async flow was still busy with the events of the last of them.
    pub is_under_way: bool,
}

#[derive(Default, Deserialize, Serialize)]
pub struct SavedPart {
    pub name: String,
    /// What it is, in words. It differs between two builds that would give its bytes different meanings.
    pub kind: String,
    pub partition: Option<usize>,
    pub outline: u64,
    pub positions: Vec<Position>,
    #[serde(with = "As::<AsBytes>")]
    pub bytes: Vec<u8>,
}

/// Why bytes are not a [`Cut`].
pub enum Unreadable {
    Damaged,
    /// They are whole, and of a format that this version does not know.
    Newer,
}

impl Cut {
    pub fn to_bytes(&self) -> Result<Vec<u8>, Trouble> {
        seal(FORMAT_1, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Unreadable> {
        match unseal(bytes).ok_or(Unreadable::Damaged)? {
            (&FORMAT_1, content) => Decoder(content).get().map_err(|_| Unreadable::Damaged),
            (other, _) if other.starts_with(b"dfcc") => Err(Unreadable::Newer),
            _ => Err(Unreadable::Damaged),
        }
    }
}
