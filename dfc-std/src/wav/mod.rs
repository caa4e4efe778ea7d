//! Sound files in the WAV format, as streams: neither reading nor writing needs to seek.

mod place;
mod reader;
mod writer;

pub use place::Header;
pub(crate) use place::Place;
pub use reader::read;
pub use writer::{finish, write};

use crate::io::Encoding;

/// The tags by which a file says that it has integers or floats.
const PCM: u16 = 1;
const FLOAT: u16 = 3;

/// What a file's samples mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Frames in a second.
    pub rate: u32,
    /// Samples in a frame.
    pub channels: u16,
    /// How each sample is stored. A WAV file has no `I8`, and `Native` is `F32`.
    pub encoding: Encoding,
}

impl Format {
    /// A format with 16 bits for a sample.
    #[must_use]
    pub const fn new(rate: u32, channels: u16) -> Self {
        Self { rate, channels, encoding: Encoding::I16 }
    }

    /// The size of a frame.
    #[must_use]
    pub fn frame_bytes(self) -> usize {
        usize::from(self.channels) * self.encoding.bytes()
    }
}
