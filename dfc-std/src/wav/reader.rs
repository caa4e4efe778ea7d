//! Reads the chunks of a file as they arrive, and checks what its header says against what follows.

use std::io;

use dfc_runtime::{Shard, StopFlag};
use memchr::memmem;

use super::place::{Header, Place, Rest};
use super::{FLOAT, Format, PCM};
use crate::io::{Encoding, Input, Progress};

const EXTENSIBLE: u16 = 0xfffe;
/// The lengths that programs write when they cannot know it, as into a pipe: those of `ffmpeg`, `sox` and `arecord`.
const UNKNOWN_LENGTHS: [u32; 4] = [u32::MAX, 0x7fff_f000, 0x7fff_ffff, 0x8000_0000];
/// A longer chunk is no format, and more zeros after the samples are not padding.
const MOST_BYTES: usize = 1 << 16;

impl Header {
    /// Reads the header of the first file in `input`.
    ///
    /// You can then give the same `input` to the node `wav::Read`, which continues after the header.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, or is not a WAV file with integer or floating-point samples.
    pub fn read(input: &mut Input) -> io::Result<Self> {
        advance(input, None, Shard::WHOLE, StopFlag::NONE)?;
        if let Place::Samples(header, _) = input.wave {
            Ok(header)
        } else {
            Err(io::Error::other("no file is left to read"))
        }
    }
}

/// Blocks until samples of a WAV file are available, then returns an iterator over them.
///
/// This works like [`Input::samples`]. A file that does not have the given number of `channels` yields an error.
#[inline]
pub fn read<'i>(
    input: &'i mut Input,
    channels: u16,
    shard: Shard,
    stop: StopFlag<'_>,
) -> Option<impl Iterator<Item = io::Result<f32>> + use<'i>> {
    let has_some = if input.has_converted() { Ok(true) } else { advance(input, Some(channels), shard, stop) };
    input.block_of_samples(has_some, stop)
}

/// Reads on until samples are at hand or, with no `channels`, until they are next. It says `false` at the end.
fn advance(input: &mut Input, channels: Option<u16>, shard: Shard, stop: StopFlag<'_>) -> io::Result<bool> {
    loop {
        if input.has_converted() || channels.is_none() && matches!(input.wave, Place::Samples(..)) {
            return Ok(true);
        }
        let place = std::mem::take(&mut input.wave);
        input.wave = match step(input, place, channels.unwrap_or_default()).map_err(|why| input.refuse_file(why))? {
            Some(next) => next,
            None => match input.read_bytes(shard, stop)? {
                // A file that is resumed comes with its place.
                Progress::Read if !matches!(input.wave, Place::Start) => input.wave,
                Progress::Read => place,
                Progress::EndOfFile => check_end(place, input.unread().len())
                    .map(|()| Place::Start)
                    .map_err(|why| input.refuse_file(why))?,
                Progress::End => {
                    input.wave = place;
                    return Ok(false);
                }
            },
        };
    }
}

/// Takes some of the unread bytes, and gives the place after them. `None` if it needs more.
fn step(input: &mut Input, place: Place, channels: u16) -> Result<Option<Place>, String> {
    let first_rate = match place {
        Place::Samples(header, _) => *input.wave_rate.get_or_insert(header.format.rate),
        _ => 0,
    };
    let bytes = input.unread();
    let at_most = |count: u64| usize::try_from(count).map_or(bytes.len(), |count| count.min(bytes.len()));
    let (count, next) = match place {
        Place::Start if bytes.len() < 12 => return Ok(None),
        Place::Start if bytes.starts_with(b"RIFF") && &bytes[8..12] == b"WAVE" => (12, Place::Chunk(None, 0)),
        Place::Start => return Err("it does not begin as a WAV file does".to_owned()),
        Place::Chunk(format, skipped @ 1..) => {
            (at_most(skipped), Place::Chunk(format, skipped - at_most(skipped) as u64))
        }
        Place::Chunk(format, _) => {
            let Some((&[name @ .., _, _, _, _], body)) = bytes.split_first_chunk::<8>() else { return Ok(None) };
            let size = u32::from_le_bytes([bytes[4], bytes[5], bytes[6], bytes[7]]);
            let (padded, body) = (u64::from(size).next_multiple_of(2), body.get(..MOST_BYTES.min(size as usize)));
            match (&name, format, body) {
                (b"fmt ", _, None) => return Ok(None),
                (b"fmt ", _, Some(body)) => (8, Place::Chunk(Some(format_of(body)?), padded)),
                (b"data", None, _) => return Err("its samples come before their format".to_owned()),
                (b"data", Some(format), _) => {
                    let frame = format.frame_bytes() as u64;
                    let is_known = UNKNOWN_LENGTHS.iter().all(|&it| u64::from(it) / frame != u64::from(size) / frame);
                    (8, Place::Samples(Header { format, frames: is_known.then_some(u64::from(size) / frame) }, 0))
                }
                _ => (8, Place::Chunk(format, padded)),
            }
        }
        Place::Samples(Header { format, .. }, _) if format.channels != channels => {
            return Err(format!(
                "the number of its channels is {}, but the param `channels` of its reader is {channels}",
                format.channels
            ));
        }
        Place::Samples(Header { format, .. }, _) if format.rate != first_rate => {
            return Err(format!("its rate is {} Hz, but that of an earlier file is {first_rate} Hz", format.rate));
        }
        Place::Samples(header, done) if header.frames == Some(done) => {
            return Ok(Some(Place::Rest(done, Rest::default())));
        }
        Place::Samples(header @ Header { format, frames }, done) => {
            let count = at_most(frames.map_or(u64::MAX, |all| (all - done) * format.frame_bytes() as u64))
                / format.frame_bytes();
            input.convert(count * format.frame_bytes(), format.encoding, 128.0);
            return Ok((count > 0).then_some(Place::Samples(header, done + count as u64)));
        }
        Place::Rest(frames, mut rest) => {
            let known = at_most(9_u64.saturating_sub(rest.length));
            rest.start
                .iter_mut()
                .skip(usize::try_from(rest.length).unwrap_or(usize::MAX))
                .zip(&bytes[..known])
                .for_each(|(kept, byte)| *kept = *byte);
            (rest.length, rest.has_data) =
                (rest.length + bytes.len() as u64, rest.has_data || bytes.iter().any(|&byte| byte != 0));
            rest.has_file |= memmem::find_iter(bytes, "RIFF").any(|at| bytes.get(at + 8..at + 12) == Some(b"WAVE"));
            (bytes.len(), Place::Rest(frames, rest))
        }
    };
    input.consume(count);
    Ok((count > 0).then_some(next))
}

fn format_of(chunk: &[u8]) -> Result<Format, String> {
    let number = |at: usize| {
        chunk.get(at..).and_then(<[u8]>::first_chunk).map(|&it| u16::from_le_bytes(it)).ok_or("its format is cut short")
    };
    let (tag, channels, frame_bytes, bits) = (number(0)?, number(2)?, number(12)?, number(14)?);
    // Fewer bits fill their bytes from the top, so they can be read as if they were more.
    let encoding = match (if tag == EXTENSIBLE { number(24)? } else { tag }, bits.div_ceil(8)) {
        (PCM, 1) => Encoding::U8,
        (PCM, 2) => Encoding::I16,
        (PCM, 3) => Encoding::I24,
        (PCM, 4) => Encoding::I32,
        (FLOAT, 4) => Encoding::F32,
        (FLOAT, 8) => Encoding::F64,
        (tag, _) => {
            return Err(format!("its samples, of {bits} bits in format {tag}, are not plain integers or floats"));
        }
    };
    let format = Format { rate: u32::from(number(4)?) | u32::from(number(6)?) << 16, channels, encoding };
    if channels == 0 || format.frame_bytes() != usize::from(frame_bytes) {
        return Err(format!("its frames of {frame_bytes} bytes are not {channels} samples of {bits} bits"));
    }
    Ok(format)
}

/// A recorder that was interrupted leaves a header whose length is wrong, most often 0.
fn check_end(place: Place, unread: usize) -> Result<(), String> {
    match place {
        Place::Start | Place::Chunk(..) => Err("it ends before the samples of a WAV file begin".to_owned()),
        Place::Samples(Header { frames: Some(frames), .. }, done) => {
            Err(format!("the header gives a length of {frames} frames, but the file ends after {done}"))
        }
        // One byte is the padding after an odd length.
        Place::Samples(..) if unread > 1 => Err("it ends within a frame".to_owned()),
        Place::Rest(frames, rest) if rest.is_sound(frames == 0) => {
            Err(format!("the header gives a length of {frames} frames, but more sound follows"))
        }
        _ => Ok(()),
    }
}

impl Rest {
    /// Whether it is anything but padding, a chunk or a tag. If it `is_first`, zeros are silence.
    fn is_sound(self, is_first: bool) -> bool {
        let start = &self.start[usize::from(self.start[0] == 0)..];
        let size = u64::from(u32::from_le_bytes([start[4], start[5], start[6], start[7]]));
        let is_chunk = start[..4].iter().all(|byte| (b' '..=b'~').contains(byte)) && size + 8 <= self.length;
        let is_padding = !is_first && !self.has_data && self.length < MOST_BYTES as u64;
        let is_tag = start.starts_with(b"ID3") || start.starts_with(b"TAG");
        self.has_file || start.starts_with(b"RIFF") || !(self.length < 8 || is_chunk || is_padding || is_tag)
    }
}
