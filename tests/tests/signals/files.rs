//! WAV files and raw samples, however their bytes arrive. The `resample` example tests the layouts of headers.

use std::io::{self, Read, Write};

use dfc_runtime::{Shard, StopFlag};
use dfc_std::io::{Encoding, Input, Output};
use dfc_std::wav::{self, Format, Header};

use crate::agreed;

flows!(sound);
flows!(raw);

/// Gives a few bytes at a time.
struct Trickle(io::Cursor<Vec<u8>>, fastrand::Rng);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..self.1.usize(1..30)])
    }
}

fn trickle(bytes: &[u8]) -> Input {
    Input::new(Trickle(io::Cursor::new(bytes.to_vec()), fastrand::Rng::with_seed(1)))
}

fn written(format: Format, samples: &[f32], mut output: Output) -> io::Result<Output> {
    wav::write(&mut output, format, samples)?;
    wav::finish(&mut output, format).map(|()| output)
}

fn wave(format: Format, samples: &[f32]) -> Vec<u8> {
    written(format, samples, Output::new(Vec::<u8>::new())).unwrap().into_inner().unwrap()
}

fn samples_of(mut input: Input, channels: u16) -> io::Result<Vec<f32>> {
    let mut all = Vec::new();
    while let Some(block) = wav::read(&mut input, channels, Shard::WHOLE, StopFlag::NONE) {
        all.extend(block.collect::<io::Result<Vec<_>>>()?);
    }
    Ok(all)
}

#[test]
fn each_encoding_is_written_and_read_back() {
    let samples: Vec<f32> = (-128..128_i16).map(|it| f32::from(it) / 128.0).collect();
    let swapped: Vec<f32> = samples.chunks(2).flat_map(|it| [it[1], it[0]]).collect();
    for encoding in [Encoding::U8, Encoding::I16, Encoding::I24, Encoding::I32, Encoding::F32, Encoding::F64] {
        let format = Format { encoding, ..Format::new(8000, 2) };
        let file = wave(format, &samples);
        let bytes: Vec<u8> = agreed(in_every_way!(
            sound { read_input: trickle(&file), format, write_output: Output::new(Vec::<u8>::new()) },
            |flow, outcome| outcome.map(|_| flow.into_state().write_output.into_inner().unwrap()).unwrap()
        ));
        let mut input = trickle(&bytes);
        assert_eq!(Header::read(&mut input).unwrap(), Header { format, frames: Some(128) });
        assert_eq!(samples_of(input, 2).unwrap(), swapped, "{encoding:?}");
    }
}

#[test]
fn loud_samples_saturate_and_an_odd_length_is_padded() {
    let file = wave(Format { encoding: Encoding::I24, ..Format::new(8000, 1) }, &[2.0, -2.0, f32::NAN]);
    assert_eq!(file[40..], [9, 0, 0, 0, 255, 255, 127, 0, 0, 128, 0, 0, 0, 0]);
    assert_eq!(samples_of(trickle(&file), 1).unwrap().len(), 3);
}

#[test]
fn a_stream_has_no_length_and_a_file_has_one_before_it_is_finished() {
    let (format, folder) = (Format::new(8000, 1), tempfile::tempdir().unwrap());
    let stream: io::Cursor<Vec<u8>> =
        written(format, &[0.5; 3], Output::new(io::Cursor::new(Vec::<u8>::new()))).unwrap().into_inner().unwrap();
    assert_eq!(Header::read(&mut trickle(stream.get_ref())).unwrap().frames, None);
    assert_eq!(samples_of(trickle(stream.get_ref()), 1).unwrap(), [0.5; 3]);

    let path = folder.path().join("cut.wav");
    let mut output = Output::create(&path).unwrap();
    for count in 1..4 {
        wav::write(&mut output, format, &[0.25]).and_then(|()| output.flush()).unwrap();
        assert_eq!(samples_of(Input::files([&path, &path]), 1).unwrap(), vec![0.25; 2 * count]);
    }
}

#[test]
fn a_faulty_file_or_format_is_an_error_that_names_the_cause() {
    let file = wave(Format::new(8000, 2), &[0.0; 20]);
    let error = samples_of(trickle(&file), 1).unwrap_err().to_string();
    assert!(error.contains("channels is 2, but the param `channels` of its reader is 1"), "{error}");
    assert!((0..file.len()).all(|length| samples_of(trickle(&file[..length]), 2).is_err()));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut damaged = file.clone();
        (0..3).for_each(|_| damaged[rng.usize(..44)] = [0, 1, 255, rng.u8(..)][rng.usize(..4)]);
        assert!(samples_of(trickle(&damaged), 2).map_or(0, |it| it.len()) <= 40);
    }
    let refusal =
        |format, count| written(format, &[0.0; 3][..count], Output::new(Vec::<u8>::new())).unwrap_err().to_string();
    assert!(
        refusal(Format::new(8000, 2), 3).contains("not whole frames")
            && refusal(Format::new(0, 1), 1).contains("cannot have")
    );
}

#[test]
fn files_are_joined_only_by_the_input_and_only_at_one_rate() {
    let folder = tempfile::tempdir().unwrap();
    let [slow, fast] = [8000, 44_100].map(|rate| {
        let path = folder.path().join(format!("{rate}.wav"));
        let output = written(Format::new(rate, 1), &[0.5; 10], Output::create(&path).unwrap()).unwrap();
        drop(output);
        path
    });
    assert_eq!(samples_of(Input::files([&slow, &slow]), 1).unwrap().len(), 20);
    let error = samples_of(Input::files([&slow, &fast]), 1).unwrap_err().to_string();
    assert!(error.contains("44100 Hz, but that of an earlier file is 8000 Hz"), "{error}");
    let file = std::fs::read(slow).unwrap();
    for between in [&b""[..], b"LIST\x04\0\0\0INFO"] {
        let error = samples_of(Input::new(io::Cursor::new([&file, between, &file].concat())), 1).unwrap_err();
        assert!(error.to_string().contains("more sound follows"), "{error}");
    }
}

#[test]
fn raw_samples_can_begin_with_any_bytes() {
    let read = |bytes: &[u8], encoding| {
        agreed(in_every_way!(raw { read_input: trickle(bytes), encoding, kept: Vec::new() }, |flow, outcome| (
            flow.into_state().kept,
            outcome.err().map(|error| error.first_error().unwrap().to_string())
        )))
    };
    for start in [[0x1f, 0x8b], [0xff, 0xfe], [0, 255]] {
        let bytes: Vec<u8> = start.into_iter().chain(0..=255).collect();
        let (samples, error) = read(&bytes, Encoding::U8);
        assert!(error.is_none() && samples.len() == 258);
        assert!(
            samples.iter().zip(bytes).all(|(sample, byte)| (sample * 127.5 + 127.5 - f32::from(byte)).abs() < 1e-4)
        );
    }
    let floats: Vec<u8> = [1.5_f32, -2.0, 0.25].into_iter().flat_map(f32::to_le_bytes).collect();
    assert_eq!(
        read(&floats, Encoding::Native),
        (vec![1.5, -2.0], Some("it ends after 4 of the 8 bytes of a sample".to_owned()))
    );
    assert_eq!(read(&[0, 64, 0, 128], "cs16".parse().unwrap()), (vec![0.5, -1.0], None));
}
