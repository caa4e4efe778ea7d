//! `resample IN.wav OUT.wav` converts mono or stereo sound from 44.1 to 48 kHz.

use std::ffi::OsStr;
use std::fs::{self, File};

use dfc_runtime::Error;
use dfc_std::io::{Encoding, Input, Output};
use dfc_std::wav::{Format, Header};

mod mono {
    dfc_runtime::include_flow!("mono");
}
mod stereo {
    dfc_runtime::include_flow!("stereo");
}

fn main() -> Result<(), Error> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [from, to] = &arguments[..] else { return Err("usage: resample IN.wav OUT.wav".into()) };
    let mut input = Input::open(from)?;
    let Header { format: format @ Format { rate, channels, .. }, frames } = Header::read(&mut input)?;
    if rate != 44_100 || channels > 2 {
        return Err(format!("{} has {channels} channels at {rate} Hz, not 1 or 2 at 44100 Hz", from.display()).into());
    }
    if frames.unwrap_or_default() * format.frame_bytes() as u64 * 160 / 147 > u32::MAX.into() {
        return Err("the output would pass 4 GiB, which is the most that a WAV file can hold".into());
    }
    let encoding = if format.encoding == Encoding::F64 { Encoding::F32 } else { format.encoding };
    // No file is replaced, and none is left after a failure.
    File::create_new(to).map_err(|error| format!("cannot create {}: {error}", to.display()))?;
    convert(input, Format { rate: 48_000, channels, encoding }, to).inspect_err(|_| drop(fs::remove_file(to)))
}

fn convert(read_input: Input, format: Format, to: &OsStr) -> Result<(), Error> {
    let write_output = Output::create(to)?;
    match format.channels {
        1 => mono::Flow::new((), mono::State { read_input, format, write_output }).run()?,
        _ => stereo::Flow::new((), stereo::State { read_input, format, write_output }).run()?,
    };
    Ok(())
}
