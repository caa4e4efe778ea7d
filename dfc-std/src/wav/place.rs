//! How far a file has been read, and how a checkpoint stores that.

use super::Format;
use crate::io::Encoding;

/// A checkpoint has the index of an encoding here.
const ENCODINGS: [Encoding; 6] =
    [Encoding::U8, Encoding::I16, Encoding::I24, Encoding::I32, Encoding::F32, Encoding::F64];

/// The header of a WAV file, which gives the file's format and length.
///
/// ```
/// use dfc_std::io::{Input, Output};
/// use dfc_std::wav::{self, Format, Header};
///
/// let format = Format::new(8_000, 2);
/// let mut output = Output::new(Vec::<u8>::new());
/// wav::write(&mut output, format, &[0.0; 6])?;
/// wav::finish(&mut output, format)?;
///
/// let mut input = Input::new(std::io::Cursor::new(output.into_inner::<Vec<u8>>()?));
/// assert_eq!(Header::read(&mut input)?, Header { format, frames: Some(3) });
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The format of the samples.
    pub format: Format,
    /// The length in frames, or `None` if the header gives no length, as when the file was written to a pipe.
    pub frames: Option<u64>,
}

/// How far the current file has been read.
#[derive(Clone, Copy, Default)]
pub enum Place {
    #[default]
    Start,
    /// Before a chunk, once so many more bytes have been skipped.
    Chunk(Option<Format>, u64),
    /// After so many frames.
    Samples(Header, u64),
    /// After all the frames.
    Rest(u64, Rest),
}

/// What follows the samples.
#[derive(Clone, Copy, Default)]
pub struct Rest {
    pub start: [u8; 9],
    pub length: u64,
    pub has_data: bool,
    /// Whether another WAV file follows, as after `cat`.
    pub has_file: bool,
}

impl Place {
    /// It and the `rate` of the first file.
    pub fn to_numbers(self, rate: Option<u32>) -> Vec<u64> {
        let (kind, format, rest) = match self {
            Self::Start => (0, None, vec![]),
            Self::Chunk(format, skipped) => (1, format, vec![skipped]),
            Self::Samples(Header { format, frames }, done) => {
                (2, Some(format), [done].into_iter().chain(frames).collect())
            }
            Self::Rest(frames, Rest { start, length, has_data, has_file }) => {
                (3, None, [&[frames, length, has_data.into(), has_file.into()][..], &start.map(u64::from)].concat())
            }
        };
        let index = |encoding| ENCODINGS.iter().position(|&it| it == encoding).unwrap_or(0) as u64;
        let format = format.map_or([0; 3], |it| [it.rate.into(), it.channels.into(), index(it.encoding)]);
        [&[kind, rate.map_or(u64::MAX, u64::from)][..], &format, &rest].concat()
    }

    /// The reverse.
    pub fn from_numbers(numbers: &[u64]) -> Option<(Self, Option<u32>)> {
        let (&[kind, first_rate, rate, channels, encoding], rest) = numbers.split_first_chunk()?;
        let encoding = *ENCODINGS.get(usize::try_from(encoding).ok()?)?;
        let format = Format { rate: rate.try_into().ok()?, channels: channels.try_into().ok()?, encoding };
        let place = match (kind, Some(format).filter(|_| channels > 0), rest) {
            (1, format, &[skipped]) => Self::Chunk(format, skipped),
            (2, Some(format), [done, frames @ ..]) => {
                Self::Samples(Header { format, frames: frames.first().copied() }, *done)
            }
            (3, _, &[frames, length, has_data, has_file, ref start @ ..]) => {
                let start = <[u64; 9]>::try_from(start).ok()?.map(|byte| byte.to_le_bytes()[0]);
                Self::Rest(frames, Rest { start, length, has_data: has_data != 0, has_file: has_file != 0 })
            }
            _ => Self::Start,
        };
        Some((place, first_rate.try_into().ok()))
    }
}
