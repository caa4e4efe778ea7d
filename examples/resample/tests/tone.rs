//! Converts tones, and measures what comes out.

use std::f64::consts::TAU;
use std::path::Path;
use std::process::Command;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

const AMPLITUDE: f64 = 30_000.0;

fn tone(frequency: f64, rate: f64, frame: u32) -> f64 {
    AMPLITUDE * (TAU * frequency * f64::from(frame) / rate).sin()
}

#[expect(clippy::cast_possible_truncation, reason = "the amplitude fits")]
fn write(path: &Path, sample_rate: u32, frames: u32, frequencies: &[f64]) {
    let channels = frequencies.len().try_into().unwrap();
    let mut writer = WavWriter::create(
        path,
        WavSpec { channels, sample_rate, bits_per_sample: 16, sample_format: SampleFormat::Int },
    )
    .unwrap();
    for frame in 0..frames {
        frequencies.iter().for_each(|&frequency| {
            writer.write_sample(tone(frequency, sample_rate.into(), frame).round() as i16).unwrap();
        });
    }
    writer.finalize().unwrap();
}

fn resample(folder: &Path) -> Result<Vec<f64>, String> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_resample")).args(["in.wav", "out.wav"]).current_dir(folder).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    let reader = WavReader::open(folder.join("out.wav")).unwrap();
    assert_eq!(reader.spec().sample_rate, 48_000);
    Ok(reader.into_samples::<i16>().map(|sample| sample.unwrap().into()).collect())
}

/// Anything but the same tone at the same phase counts as noise. Rounding to 16 bits twice allows 94 dB.
#[test]
fn each_channel_keeps_its_tone_with_little_noise() {
    for frequencies in [&[1000.0][..], &[440.0, 19_000.0]] {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("in.wav"), 44_100, 4410, frequencies);
        let samples = resample(folder.path()).unwrap();
        assert_eq!(samples.len(), 4800 * frequencies.len());
        for (channel, &frequency) in frequencies.iter().enumerate() {
            let error =
                |frame: u32| samples[frame as usize * frequencies.len() + channel] - tone(frequency, 48_000.0, frame);
            let noise = (100..4700).map(|frame| error(frame).powi(2)).sum::<f64>() / 4600.0;
            let decibels = 10.0 * (AMPLITUDE.powi(2) / 2.0 / noise).log10();
            assert!(decibels > 85.0, "{frequency} Hz is only {decibels} dB above the noise");
        }
    }
}

#[test]
fn the_tail_is_flushed_whatever_the_length() {
    for frames in [0, 1, 146, 147, 148, 1000] {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("in.wav"), 44_100, frames, &[20.0]);
        let samples = resample(folder.path()).unwrap();
        assert_eq!(samples.len(), (frames as usize * 160).div_ceil(147));
        if frames == 1000 {
            assert!((samples[1070] - tone(20.0, 48_000.0, 1070)).abs() < 200.0);
        }
    }
}

#[test]
fn bad_input_leaves_no_output_and_no_file_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.wav"), folder.path().join("out.wav"));
    write(&input, 22_050, 100, &[20.0]);
    assert!(resample(folder.path()).unwrap_err().contains("at 22050 Hz"));

    write(&input, 44_100, 1000, &[20.0]);
    std::fs::File::options().write(true).open(&input).unwrap().set_len(1000).unwrap();
    assert!(resample(folder.path()).unwrap_err().contains("source Read failed"));
    assert!(!output.exists());

    std::fs::write(&output, "mine").unwrap();
    assert!(resample(folder.path()).unwrap_err().contains("cannot create out.wav"));
    assert_eq!(std::fs::read_to_string(output).unwrap(), "mine");
}
