//! Receives a made-up station beside a louder one, and measures the tone that comes out.

use std::f64::consts::TAU;
use std::io::Write;
use std::process::{Command, Stdio};

/// 30 ms of two stations. The one at 250 kHz sends 1 kHz with half the full deviation.
fn samples() -> impl Iterator<Item = f64> {
    (0..72_000).map(|n| f64::from(n) / 2.4e6).flat_map(|time| {
        let wanted = TAU * 250e3 * time + 37.5 * (TAU * 1e3 * time).sin();
        let other = TAU * -400e3 * time + 20.0 * (TAU * 3e3 * time).sin();
        [0.3 * wanted.cos() + 0.6 * other.cos(), 0.3 * wanted.sin() + 0.6 * other.sin()]
    })
}

#[test]
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the samples fit")]
fn the_tone_comes_out_of_a_file_and_out_of_a_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let floats: Vec<u8> = samples().flat_map(|it| (it as f32).to_le_bytes()).collect();
    let bytes: Vec<u8> = samples().map(|it| (127.5 * it + 128.0) as u8).collect();
    std::fs::write(folder.path().join("in.cf32"), floats).unwrap();
    for (encoding, from, piped) in [("cf32", "in.cf32", &[][..]), ("cu8", "-", &bytes)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_radio"));
        let command = command.args([encoding, "250e3", from, "out.wav"]).current_dir(&folder).stdin(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A pipe can cut a sample in two.
        piped.chunks(4097).try_for_each(|part| child.stdin.as_mut().unwrap().write_all(part)).unwrap();
        assert!(child.wait().unwrap().success());

        let reader = hound::WavReader::open(folder.path().join("out.wav")).unwrap();
        assert_eq!((reader.spec().sample_rate, reader.len()), (48_000, 1440));
        let sound: Vec<f64> =
            reader.into_samples::<i16>().skip(96).map(|it| f64::from(it.unwrap()) / 32768.0).collect();
        let mean = |of: &dyn Fn(f64, f64) -> f64| {
            sound.iter().zip(0..).map(|(&x, n)| of(x, TAU * f64::from(n) / 48.0)).sum::<f64>() / 1344.0
        };
        let amplitude = 2.0 * mean(&|x, phase| x * phase.cos()).hypot(mean(&|x, phase| x * phase.sin()));
        // Half the deviation is 0.49 of full scale, of which de-emphasis leaves 0.905 at 1 kHz.
        assert!((amplitude - 0.444).abs() < 0.005, "{encoding}: {amplitude}");
        let rest = mean(&|x, _| x * x) - amplitude.powi(2) / 2.0;
        assert!(rest < 1e-4 * amplitude.powi(2), "{encoding}: {rest}");
    }
}

#[test]
fn it_has_at_most_25_lines() {
    let lines = [include_str!("../src/main.rs"), include_str!("../src/radio.df")].into_iter().flat_map(str::lines);
    assert!(lines.filter(|line| !line.is_empty() && !line.starts_with("//")).count() <= 25);
}
