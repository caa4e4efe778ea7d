//! `equaliser IN.wav OUT.wav 6,3,0,0,0,0,-3,-6` changes eight bands of mono or stereo sound by so many decibels.
//!
//! The filters ring for 127 frames before and after the sound, so the output is that much longer at each end.

use dfc_runtime::Error;
use dfc_std::io::{Input, Output};
use dfc_std::{dsp, wav};

mod mono {
    dfc_runtime::include_flow!("mono");
}
mod stereo {
    dfc_runtime::include_flow!("stereo");
}

/// Where one band ends and the next begins, as fractions of the sample rate. At 48 kHz, the first is 360 Hz.
const EDGES: [f64; 9] = [0.0, 0.0075, 0.02, 0.035, 0.06, 0.1, 0.16, 0.26, 0.5];

fn main() -> Result<(), Error> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [from, to, decibels] = &arguments[..] else {
        return Err("usage: equaliser IN.wav OUT.wav DECIBELS,... (eight)".into());
    };
    let gains = decibels.to_str().unwrap_or_default().split(',').map(|it| Ok(10_f32.powf(it.parse::<f32>()? / 20.0)));
    let gains = gains.collect::<Result<Vec<_>, Error>>()?.try_into().map_err(|_| "there are eight bands")?;
    let band_taps = std::array::from_fn(|band| dsp::band_pass(EDGES[band], EDGES[band + 1]));
    let mut read_input = Input::open(from)?;
    let (format, write_output) = (wav::Header::read(&mut read_input)?.format, || Output::create(to));
    match format.channels {
        1 => mono::Flow::new((), mono::State { read_input, band_taps, gains, format, write_output: write_output()? })
            .run_threads(0)?,
        2 => {
            stereo::Flow::new((), stereo::State { read_input, band_taps, gains, format, write_output: write_output()? })
                .run_threads(0)?
        }
        channels => return Err(format!("{} has {channels} channels, not 1 or 2", from.display()).into()),
    };
    Ok(())
}
