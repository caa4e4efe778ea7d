//! Converts the same tone from WAV files of many layouts, and from files whose headers are wrong.

use std::f64::consts::TAU;
use std::fs;
use std::process::Command;

use hound::{SampleFormat, WavReader};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const FRAMES: u32 = 2205;

fn tone(rate: f64, frame: u32) -> f64 {
    0.5 * (TAU * 1000.0 * f64::from(frame) / rate).sin()
}

/// The tone as integers of `bits` bits, at the top of `bytes` bytes each.
#[expect(clippy::cast_possible_truncation, reason = "the amplitude fits")]
fn integers(bits: u32, bytes: usize) -> Vec<u8> {
    let sample = |frame| ((tone(44_100.0, frame) * f64::from(1_u32 << (bits - 1))).round() as i32) << (32 - bits);
    (0..FRAMES).flat_map(|frame| sample(frame).to_le_bytes().into_iter().skip(4 - bytes)).collect()
}

fn chunk(name: &str, body: &[u8]) -> Vec<u8> {
    let size = u32::try_from(body.len()).unwrap();
    [name.as_bytes(), &size.to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

/// The fields of a mono format.
fn format(tag: u16, bytes: u16, bits: u16) -> Vec<u8> {
    let rates = [44_100, 44_100 * u32::from(bytes)].map(u32::to_le_bytes);
    [[tag, 1].map(u16::to_le_bytes).concat(), rates.concat(), [bytes, bits].map(u16::to_le_bytes).concat()].concat()
}

fn extensible(bytes: u16, bits: u16) -> Vec<u8> {
    let pcm = b"\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71".to_vec();
    [format(0xfffe, bytes, 8 * bytes), [22, bits, 4, 0].map(u16::to_le_bytes).concat(), pcm].concat()
}

fn wave(format: &[u8], before: &[u8], samples: &[u8], after: &[u8]) -> Vec<u8> {
    chunk("RIFF", &[b"WAVE", &chunk("fmt ", format)[..], before, &chunk("data", samples), after].concat())
}

fn plain() -> Vec<u8> {
    wave(&format(PCM, 2, 16), &[], &integers(16, 2), &[])
}

/// A plain file with other sizes in its header.
fn with_sizes(whole: u32, samples: u32) -> Vec<u8> {
    let mut file = plain();
    file[4..8].copy_from_slice(&whole.to_le_bytes());
    file[40..44].copy_from_slice(&samples.to_le_bytes());
    file
}

/// Gives the samples from -1 to 1, or the message.
fn resample(input: &[u8]) -> Result<Vec<f64>, String> {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("in.wav"), folder.path().join("out.wav"));
    fs::write(&from, input).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_resample")).args([&from, &to]).output().unwrap();
    if !output.status.success() {
        assert!(output.status.code() == Some(1) && !to.exists(), "{output:?}");
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    let reader = WavReader::open(to).unwrap();
    let scale = f64::from(1_u32 << (reader.spec().bits_per_sample - 1));
    Ok(match reader.spec().sample_format {
        SampleFormat::Float => reader.into_samples::<f32>().map(|sample| sample.unwrap().into()).collect(),
        SampleFormat::Int => reader.into_samples::<i32>().map(|sample| f64::from(sample.unwrap()) / scale).collect(),
    })
}

#[test]
fn every_legal_layout_gives_the_tone() {
    let doubles: Vec<u8> = (0..FRAMES).flat_map(|frame| tone(44_100.0, frame).to_le_bytes()).collect();
    let bytes: Vec<u8> = integers(8, 1).iter().map(|sample| sample ^ 0x80).collect();
    let (odd, tags) = (chunk("iXML", b"<a/>."), chunk("LIST", b"INFO"));
    for (layout, file, tolerance) in [
        ("8 bits and a chunk", wave(&format(PCM, 1, 8), &[], &bytes, &tags), 2e-2),
        ("24 bits", wave(&format(PCM, 3, 24), &[], &integers(24, 3), &[]), 1e-4),
        ("32 bits", wave(&format(PCM, 4, 32), &[], &integers(32, 4), &[]), 1e-4),
        ("20 bits in 24", wave(&extensible(3, 20), &[], &integers(20, 3), &[]), 1e-4),
        ("24 bits in 32", wave(&extensible(4, 24), &[], &integers(24, 4), &[]), 1e-4),
        ("doubles", wave(&format(FLOAT, 8, 64), &[], &doubles, &[]), 1e-4),
        ("odd chunks", wave(&format(PCM, 2, 16), &odd, &integers(16, 2), &odd), 1e-4),
        ("written to a pipe", with_sizes(u32::MAX, u32::MAX), 1e-4),
        ("a tag", [&plain()[..], b"ID3\x04\0\0\0\0\0\0"].concat(), 1e-4),
        ("padding", [plain(), vec![0; 500]].concat(), 1e-4),
    ] {
        let samples = resample(&file).expect(layout);
        assert_eq!(samples.len(), 2400, "{layout}");
        let error =
            (100..2300).map(|frame| (samples[frame as usize] - tone(48_000.0, frame)).abs()).fold(0.0, f64::max);
        assert!(error < tolerance, "{layout} is off by {error}");
    }
}

#[test]
fn a_header_that_does_not_fit_the_samples_is_named() {
    for (file, cause) in [
        (with_sizes(36, 0), "a length of 0 frames, but more sound follows"),
        (with_sizes(u32::MAX, 0), "a length of 0 frames, but more sound follows"),
        (with_sizes(1036, 1000), "a length of 500 frames, but more sound follows"),
        (with_sizes(9036, 9000), "a length of 4500 frames, but the file ends after 2205"),
        (wave(&format(PCM, 4, 24), &[], &integers(24, 4), &[]), "frames of 4 bytes are not 1 samples of 24 bits"),
        (b"ID3 and a song".to_vec(), "does not begin as a WAV file does"),
    ] {
        let message = resample(&file).expect_err(cause);
        assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
    }
}

/// The header alone decides this, so the test needs no large file.
#[test]
fn an_output_past_4_gib_is_refused() {
    assert!(resample(&with_sizes(4_000_000_036, 4_000_000_000)).unwrap_err().contains("would pass 4 GiB"));
}
