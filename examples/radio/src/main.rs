//! `rtl_sdr -f 99.75e6 -s 2.4e6 - | radio cu8 250e3 - out.wav` records the FM station 250 kHz above the tuner's frequency.

use dfc_std::io::{Input, Output};

dfc_runtime::include_flow!("radio");

fn main() -> Result<(), dfc_runtime::Error> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [encoding, offset, from, to] = &arguments[..] else {
        return Err("usage: radio cu8|cf32 OFFSET_IN_HZ IN|- OUT.wav".into());
    };
    let (encoding, turns) = (encoding.to_string_lossy().parse()?, -offset.to_string_lossy().parse::<f64>()? / 2.4e6);
    let read_input = if from == "-" { Input::stdin() } else { Input::open(from)? };
    Flow::new((), State { read_input, encoding, turns, write_output: Output::create(to)? }).run()?;
    Ok(())
}
