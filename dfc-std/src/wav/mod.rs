//! Streaming input and output of WAV audio files. Neither reading nor writing needs to seek.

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

/// The sample rate, channel count and sample encoding of a WAV file.
///
/// ```
/// use dfc_std::{io::Encoding, wav::Format};
///
/// let cd = Format::new(44_100, 2);
/// assert_eq!(cd.frame_bytes(), 4);
/// assert_eq!(Format { encoding: Encoding::I24, ..cd }.frame_bytes(), 6);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The sample rate, in frames per second.
    pub rate: u32,
    /// The number of channels, which is the number of samples in a frame.
    pub channels: u16,
    /// How each sample is stored. WAV does not support `I8`, and `Native` means `F32`.
    pub encoding: Encoding,
}

impl Format {
    /// Creates a format with 16-bit integer samples.
    #[must_use]
    pub const fn new(rate: u32, channels: u16) -> Self {
        Self { rate, channels, encoding: Encoding::I16 }
    }

    /// Returns the size in bytes of one frame, which holds one sample for each channel.
    #[must_use]
    pub fn frame_bytes(self) -> usize {
        usize::from(self.channels) * self.encoding.bytes()
    }
}
