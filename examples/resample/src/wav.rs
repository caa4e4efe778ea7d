//! WAV files as frames of `f32`.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

/// Frames of silence after the input, enough to push its last frame through every filter.
const TAIL: u32 = 96;

/// Reads a file, then silence.
pub struct Input {
    reader: WavReader<BufReader<File>>,
    tail: u32,
}

/// Writes as many frames as the input lasts, in the input's format.
pub struct Output {
    writer: WavWriter<BufWriter<File>>,
    frames_left: u64,
}

impl Input {
    pub fn new(reader: WavReader<BufReader<File>>) -> Self {
        Self { reader, tail: TAIL }
    }

    pub fn frame<const CHANNELS: usize>(&mut self) -> hound::Result<Option<[f32; CHANNELS]>> {
        let mut frame = [0.0; CHANNELS];
        for sample in &mut frame {
            let Some(read) = self.sample().transpose()? else {
                let Some(tail) = self.tail.checked_sub(1) else { return Ok(None) };
                self.tail = tail;
                break;
            };
            *sample = read;
        }
        Ok(Some(frame))
    }

    #[expect(clippy::cast_precision_loss, reason = "24 bits are what the filters keep")]
    fn sample(&mut self) -> Option<hound::Result<f32>> {
        match self.reader.spec().sample_format {
            SampleFormat::Float => self.reader.samples().next(),
            SampleFormat::Int => Some(self.reader.samples::<i32>().next()?.map(|sample| sample as f32)),
        }
    }
}

impl Output {
    pub fn new(file: File, input: &Input) -> hound::Result<Self> {
        let writer = WavWriter::new(BufWriter::new(file), WavSpec { sample_rate: 48_000, ..input.reader.spec() })?;
        Ok(Self { writer, frames_left: (u64::from(input.reader.duration()) * 160).div_ceil(147) })
    }

    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates, as a sample should")]
    pub fn write<const CHANNELS: usize>(&mut self, frames: &[[f32; CHANNELS]]) -> hound::Result<()> {
        let WavSpec { sample_format, bits_per_sample, .. } = self.writer.spec();
        let loudest = i32::MAX >> (32 - bits_per_sample);
        let wanted = &frames[..frames.len().min(self.frames_left.try_into().unwrap_or(usize::MAX))];
        self.frames_left -= wanted.len() as u64;
        wanted.as_flattened().iter().try_for_each(|&sample| match sample_format {
            SampleFormat::Float => self.writer.write_sample(sample),
            SampleFormat::Int => self.writer.write_sample((sample.round() as i32).clamp(!loudest, loudest)),
        })
    }

    pub fn finish(self) -> hound::Result<()> {
        self.writer.finalize()
    }
}
