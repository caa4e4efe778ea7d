//! Writes frames of `f32` to a WAV file.

use std::cell::Cell;
use std::fs::File;
use std::io::BufWriter;
use std::rc::Rc;

use dfc_runtime::Error;
use hound::{SampleFormat, WavSpec, WavWriter};

use crate::input::Input;

/// A WAV file gives its size in 32 bits, and the header takes some of that.
const MOST_BYTES: u64 = (1 << 32) - 128;

/// Writes as many frames as the input lasts, in the input's format.
pub struct Output {
    writer: WavWriter<BufWriter<File>>,
    /// The input is always ahead, so only what comes of the silence after it is cut off.
    input_frames: Rc<Cell<u64>>,
    written_frames: u64,
}

impl Output {
    pub fn new(file: File, input: &Input) -> Result<Self, Error> {
        check_size(input.spec, output_frames(input.declared_frames.unwrap_or_default()))?;
        let writer = WavWriter::new(BufWriter::new(file), WavSpec { sample_rate: 48_000, ..input.spec })?;
        Ok(Self { writer, input_frames: input.decoded_frames.clone(), written_frames: 0 })
    }

    #[expect(clippy::cast_possible_truncation, reason = "the sample is clamped")]
    pub fn write<const CHANNELS: usize>(&mut self, frames: &[[f32; CHANNELS]]) -> Result<(), Error> {
        let spec = self.writer.spec();
        let frames_left = output_frames(self.input_frames.get()) - self.written_frames;
        let wanted = &frames[..frames.len().min(frames_left.try_into().unwrap_or(usize::MAX))];
        self.written_frames += wanted.len() as u64;
        check_size(spec, self.written_frames)?;
        let scale = f64::from(1_u32 << (spec.bits_per_sample - 1));
        let integer = |sample: f32| (f64::from(sample) * scale).round().clamp(-scale, scale - 1.0) as i32;
        Ok(wanted.as_flattened().iter().try_for_each(|&sample| match spec.sample_format {
            SampleFormat::Float => self.writer.write_sample(sample),
            SampleFormat::Int => self.writer.write_sample(integer(sample)),
        })?)
    }

    pub fn finish(self) -> Result<(), Error> {
        Ok(self.writer.finalize()?)
    }
}

fn output_frames(input_frames: u64) -> u64 {
    (input_frames * 160).div_ceil(147)
}

fn check_size(spec: WavSpec, frames: u64) -> Result<(), Error> {
    if frames * u64::from(spec.channels * spec.bits_per_sample / 8) > MOST_BYTES {
        return Err("the output would pass 4 GiB, which is the most that a WAV file can hold".into());
    }
    Ok(())
}
