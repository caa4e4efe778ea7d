//! How a stored file begins and ends.

use std::vec::Vec;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::state::wire::{Encoder, Trouble};

/// Four letters for the kind of file, and the version of its format.
pub type Header = [u8; 6];

pub const fn header([a, b, c, d]: [u8; 4], format: u16) -> Header {
    let [low, high] = format.to_le_bytes();
    [a, b, c, d, low, high]
}

/// `header`, `content`, and an XXH3 of both in 8 bytes.
pub fn seal(header: Header, content: &impl Serialize) -> Result<Vec<u8>, Trouble> {
    let mut encoder = Encoder { bytes: header.into(), trouble: None };
    encoder.put(content);
    encoder.bytes.extend(xxh3_64(&encoder.bytes).to_le_bytes());
    encoder.finish()
}

/// The header and the content, unless the bytes are damaged.
pub fn unseal(bytes: &[u8]) -> Option<(&Header, &[u8])> {
    let (sealed, checksum) = bytes.split_last_chunk()?;
    sealed.split_first_chunk().filter(|_| xxh3_64(sealed).to_le_bytes() == *checksum)
}
