//! Reads a WAV file as frames of `f32`.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;
use std::rc::Rc;

use dfc_runtime::Error;
use hound::{SampleFormat, WavSpec};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_PCM_F32LE, CODEC_ID_PCM_F64LE};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error::IoError;
use symphonia::core::formats::{FormatOptions, FormatReader};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions, ReadOnlySource};
use symphonia::default::codecs::PcmDecoder;
use symphonia::default::formats::WavReader;

/// Frames of silence after the input, enough to push its last frame through every filter.
const TAIL: usize = 96;

/// How much is looked at before and after the samples, to check what the header says of them.
const PEEK_BYTES: u64 = 1 << 16;

/// Reads a file, then silence.
pub struct Input {
    /// The rate, the channels, and the nearest sample format that can be written.
    pub spec: WavSpec,
    /// The length that the header gives. A file that was written to a pipe has none.
    pub declared_frames: Option<u64>,
    /// The frames of sound that have been decoded so far.
    pub decoded_frames: Rc<Cell<u64>>,
    /// It is gone once the sound has ended.
    reader: Option<Box<WavReader<'static>>>,
    decoder: PcmDecoder,
    samples: Vec<f32>,
    used: usize,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path)?;
        let start = peek(&mut file)?;
        check_frame_size(&start)?;
        let source = Box::new(ReadOnlySource::new(Cursor::new(start).chain(file)));
        let stream = MediaSourceStream::new(source, MediaSourceStreamOptions::default());
        let reader = Box::new(WavReader::try_new(stream, FormatOptions::default())?);
        let track = reader.tracks().first().ok_or("it has no sound")?;
        let format = track.codec_params.as_ref().and_then(|format| format.audio()).ok_or("it has no sound")?;
        let is_float = [CODEC_ID_PCM_F32LE, CODEC_ID_PCM_F64LE].contains(&format.codec);
        let bits = if is_float { 32 } else { format.bits_per_sample.unwrap_or(16).next_multiple_of(8).max(8) };
        let spec = WavSpec {
            channels: format.channels.as_ref().map_or(0, symphonia::core::audio::Channels::count).try_into()?,
            sample_rate: format.sample_rate.unwrap_or_default(),
            bits_per_sample: bits.try_into()?,
            sample_format: if is_float { SampleFormat::Float } else { SampleFormat::Int },
        };
        Ok(Self {
            spec,
            declared_frames: track.num_frames,
            decoded_frames: Rc::default(),
            decoder: PcmDecoder::try_new(format, &AudioDecoderOptions::default())?,
            reader: Some(reader),
            samples: Vec::new(),
            used: 0,
        })
    }

    pub fn frame<const CHANNELS: usize>(&mut self) -> Result<Option<[f32; CHANNELS]>, Error> {
        loop {
            if let Some(frame) = self.samples[self.used..].first_chunk() {
                self.used += CHANNELS;
                return Ok(Some(*frame));
            }
            let Some(reader) = &mut self.reader else { return Ok(None) };
            let packet = match reader.next_packet() {
                Err(IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => None,
                packet => packet?,
            };
            self.used = 0;
            if let Some(packet) = packet {
                let sound = self.decoder.decode(&packet)?;
                sound.copy_to_vec_interleaved(&mut self.samples);
                self.decoded_frames.update(|frames| frames + sound.frames() as u64);
            } else {
                self.samples = vec![0.0; TAIL * CHANNELS];
                self.check_length()?;
            }
        }
    }

    /// Ends the reading. A recorder that was interrupted leaves a header whose length is wrong, most often 0.
    fn check_length(&mut self) -> Result<(), Error> {
        let (Some(reader), Some(declared)) = (self.reader.take(), self.declared_frames) else { return Ok(()) };
        let decoded = self.decoded_frames.get();
        if decoded < declared {
            Err(format!("the header gives a length of {declared} frames, but the file ends after {decoded}").into())
        } else if is_more_sound(reader.into_inner(), declared == 0)? {
            Err(format!("the header gives a length of {declared} frames, but more sound follows").into())
        } else {
            Ok(())
        }
    }
}

fn peek(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(PEEK_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Symphonia ignores the frame size in a header, so it would turn samples with undeclared padding into noise.
fn check_frame_size(start: &[u8]) -> Result<(), Error> {
    let Some(chunk) = start.windows(24).find(|chunk| chunk.starts_with(b"fmt ")) else { return Ok(()) };
    let [channels, frame_bytes, bits] =
        [10, 20, 22].map(|at| u32::from(u16::from_le_bytes([chunk[at], chunk[at + 1]])));
    if start.starts_with(b"RIFF") && bits > 0 && bits.is_multiple_of(8) && channels * bits / 8 != frame_bytes {
        return Err(format!("its frames of {frame_bytes} bytes are not {channels} samples of {bits} bits").into());
    }
    Ok(())
}

/// Whether what follows the samples is anything but padding, a chunk or a tag. After no samples, zeros are silence.
fn is_more_sound(mut rest: impl Read, is_first: bool) -> io::Result<bool> {
    let start = peek(&mut rest)?;
    let length = start.len() as u64 + io::copy(&mut rest, &mut io::sink())?;
    let Some((name, size)) = start.strip_prefix(&[0]).unwrap_or(&start).split_first_chunk::<4>() else {
        return Ok(false);
    };
    let Some(size) = size.first_chunk().map(|&size| u64::from(u32::from_le_bytes(size))) else { return Ok(false) };
    let is_chunk = name.iter().all(|byte| (b' '..=b'~').contains(byte)) && size + 8 <= length;
    let is_padding = !is_first && length < PEEK_BYTES && start.iter().all(|&byte| byte == 0);
    Ok(!(is_chunk || is_padding || name.starts_with(b"ID3") || name.starts_with(b"TAG")))
}
