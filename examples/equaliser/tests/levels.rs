//! Sends a tone in each channel through the equaliser.

use std::f64::consts::TAU;
use std::process::Command;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

const FRAMES: u32 = 500;

fn tone(frequency: f64, frame: u32) -> f64 {
    0.25 * (TAU * frequency * f64::from(frame)).sin()
}

#[test]
#[expect(clippy::cast_possible_truncation, reason = "the samples are `f32`")]
fn each_band_gets_its_gain() {
    for (decibels, tones) in
        [("0,0,0,0,0,0,0,0", &[(0.02, 1.0)][..]), ("0,0,0,0,-20,0,0,6.0206", &[(0.08, 0.1), (0.4, 2.0)])]
    {
        let (folder, channels) = (tempfile::tempdir().unwrap(), tones.len().try_into().unwrap());
        let spec = WavSpec { channels, sample_rate: 48_000, bits_per_sample: 32, sample_format: SampleFormat::Float };
        let mut writer = WavWriter::create(folder.path().join("in.wav"), spec).unwrap();
        (0..FRAMES)
            .flat_map(|frame| tones.iter().map(move |it| tone(it.0, frame)))
            .for_each(|it| writer.write_sample(it as f32).unwrap());
        writer.finalize().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_equaliser"));
        assert!(command.args(["in.wav", "out.wav", decibels]).current_dir(&folder).status().unwrap().success());

        let reader = WavReader::open(folder.path().join("out.wav")).unwrap();
        assert_eq!((reader.spec(), reader.duration()), (spec, FRAMES + 254));
        let samples: Vec<f32> = reader.into_samples().map(Result::unwrap).collect();
        for (frame, samples) in (0..FRAMES).zip(samples.chunks(tones.len())).skip(254) {
            let is_right = |(&sample, &(frequency, gain)): (&f32, &(f64, f64))| {
                (f64::from(sample) - tone(frequency, frame - 127) * gain).abs() < 1e-3
            };
            assert!(samples.iter().zip(tones).all(is_right), "{decibels}, frame {frame}");
        }
    }
}
