//! Writes a header that gives no length, and then has the output put the length in whenever it flushes, if it can.

use std::io::{self, Write};

use fearless_simd::{Level, dispatch};

use super::{FLOAT, Format, PCM};
use crate::io::{Encoding, Output};

/// Where the header has the size of all that follows its first 8 bytes, and where it has that of the samples.
const WHOLE_SIZE: usize = 4;
const DATA_SIZE: usize = 40;
const HEADER_BYTES: u32 = 44;

/// Appends samples in the range -1 to 1 to a WAV file.
///
/// The first call also writes the header. With an integer encoding, samples outside the range are clipped.
///
/// # Errors
///
/// Fails if a write fails, or if the file would exceed 4 GiB. A pipe has no size limit, because its header gives no
/// length.
#[inline]
pub fn write(output: &mut Output, format: Format, samples: &[f32]) -> io::Result<()> {
    output.append_under_head(|buffer, head, has_length| {
        start(buffer, head, format)?;
        let size =
            data_size(head).checked_add((samples.len() * format.encoding.bytes()).try_into().unwrap_or(u32::MAX));
        match size.filter(|size| size.checked_add(HEADER_BYTES).is_some()) {
            None if has_length => {
                return Err(io::Error::other(
                    "the output would pass 4 GiB, which is the most that a WAV file can hold",
                ));
            }
            size => set_sizes(head, size.unwrap_or_default(), 0),
        }
        encode(format.encoding, samples, buffer);
        Ok(())
    })
}

/// Completes a WAV file and flushes the output.
///
/// # Errors
///
/// Fails if a write fails, or if the last frame is incomplete.
pub fn finish(output: &mut Output, format: Format) -> io::Result<()> {
    output.append_under_head(|buffer, head, has_length| {
        start(buffer, head, format)?;
        let size = data_size(head);
        if has_length && !(size as usize).is_multiple_of(format.frame_bytes()) {
            return Err(io::Error::other(format!("the samples are not whole frames of {} channels", format.channels)));
        }
        // A chunk has an even length. In a stream, the padding would be taken for a sample.
        if has_length && size % 2 == 1 {
            buffer.push(0);
            set_sizes(head, size, 1);
        }
        Ok(())
    })?;
    output.flush()
}

#[inline]
fn start(buffer: &mut Vec<u8>, head: &mut Vec<u8>, format: Format) -> io::Result<()> {
    if head.is_empty() {
        *head =
            header(format).ok_or_else(|| io::Error::other(format!("a WAV file cannot have the format {format:?}")))?;
        buffer.extend_from_slice(head);
        set_sizes(head, 0, 0);
    }
    Ok(())
}

#[cold]
fn header(format @ Format { rate, channels, encoding }: Format) -> Option<Vec<u8>> {
    let tag = match encoding {
        Encoding::I8 => return None,
        Encoding::Native | Encoding::F32 | Encoding::F64 => FLOAT,
        _ => PCM,
    };
    let (frame, bits) = (u16::try_from(format.frame_bytes()).ok()?, u16::try_from(8 * encoding.bytes()).ok()?);
    let each_second = rate.checked_mul(frame.into()).filter(|&bytes| bytes > 0)?;
    let [kind, sizes] = [[tag, channels], [frame, bits]].map(|pair| pair.map(u16::to_le_bytes).concat());
    let [length, rate, each_second, unknown] = [16, rate, each_second, u32::MAX].map(u32::to_le_bytes);
    Some([&b"RIFF"[..], &unknown, b"WAVEfmt ", &length, &kind, &rate, &each_second, &sizes, b"data", &unknown].concat())
}

#[inline]
fn data_size(head: &[u8]) -> u32 {
    head.last_chunk().map_or(0, |&size| u32::from_le_bytes(size))
}

#[inline]
fn set_sizes(head: &mut [u8], data: u32, padding: u32) {
    head[WHOLE_SIZE..][..4].copy_from_slice(&(data + HEADER_BYTES - 8 + padding).to_le_bytes());
    head[DATA_SIZE..].copy_from_slice(&data.to_le_bytes());
}

/// Each `as` saturates, and makes NaN silence.
#[expect(clippy::cast_possible_truncation, reason = "that is what is wanted")]
fn encode(encoding: Encoding, samples: &[f32], buffer: &mut Vec<u8>) {
    fn each<const N: usize>(samples: &[f32], buffer: &mut Vec<u8>, bytes: impl Fn(f32) -> [u8; N]) {
        let start = buffer.len();
        buffer.resize(start + N * samples.len(), 0);
        let places = buffer[start..].as_chunks_mut().0;
        dispatch!(Level::new(), _ => for (place, &sample) in places.iter_mut().zip(samples) { *place = bytes(sample); });
    }
    let scaled = |sample: f32, full: f32| (sample * full).round_ties_even();
    match encoding {
        Encoding::U8 | Encoding::I8 => each(samples, buffer, |it| [(scaled(it, 128.0) as i8).cast_unsigned() ^ 0x80]),
        Encoding::I16 => each(samples, buffer, |it| (scaled(it, 32_768.0) as i16).to_le_bytes()),
        Encoding::I24 => each(samples, buffer, |it| {
            let [low, middle, high, _] = (scaled(it, 8_388_608.0) as i32).clamp(-1 << 23, (1 << 23) - 1).to_le_bytes();
            [low, middle, high]
        }),
        Encoding::I32 => each(samples, buffer, |it| (scaled(it, 2_147_483_648.0) as i32).to_le_bytes()),
        Encoding::Native | Encoding::F32 => each(samples, buffer, f32::to_le_bytes),
        Encoding::F64 => each(samples, buffer, |it| f64::from(it).to_le_bytes()),
    }
}
