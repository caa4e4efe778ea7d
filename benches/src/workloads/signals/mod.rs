//! An FM receiver and a bank of filters, beside a plain loop and the radio frameworks.

pub mod kernels;
mod peers;

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use dfc_std::dsp::{self, Complex32};
use dfc_std::io::{Encoding, Input};

use self::peers::Peers;
use crate::race::{Contender, race_self_timed};

mod fm {
    dfc_runtime::include_flow!("fm");
}
mod fm_file {
    dfc_runtime::include_flow!("fm_file");
}
mod fm_door {
    dfc_runtime::include_flow!("fm_door");
}
mod bands {
    dfc_runtime::include_flow!("bands");
}

const SAMPLES: usize = 12_000_000;

/// The loudness of the output, to three digits. The contenders round differently, and some cut its ends off.
#[expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it is rounded"
)]
fn checksum(out: &[f32]) -> u64 {
    let power = out.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / out.len() as f64;
    (power.sqrt() * 500.0).round() as u64
}

/// Has `work` fill a vector whose memory is in place already.
fn timed(room: usize, work: impl FnOnce(Vec<f32>) -> Vec<f32>) -> (u64, Duration) {
    let mut out = vec![1.0; room];
    out.clear();
    let start = Instant::now();
    let out = work(out);
    let time = start.elapsed();
    (checksum(&out), time)
}

pub fn run() {
    let peers = Peers::find();
    for count in [SAMPLES, 24_000] {
        receiver(count, peers.as_ref().filter(|_| count == SAMPLES));
        bank(count / 3, peers.as_ref().filter(|_| count == SAMPLES));
    }
}

/// A tone of 1 kHz with a deviation of 75 kHz, 240 kHz above the middle of 2.4 MHz.
#[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "samples are `f32`")]
fn station(count: usize) -> &'static [Complex32] {
    let phase = |n: f64| TAU * 0.1 * n + 75.0 * (TAU * n / 2400.0).sin();
    (0..count).map(|n| Complex32::cis((phase(n as f64) % TAU) as f32)).collect::<Vec<_>>().leak()
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the samples are from -1 to 1")]
fn receiver(count: usize, peers: Option<&Peers>) {
    let (samples, channel_taps, audio_taps) = (station(count), dsp::low_pass(0.045), dsp::low_pass(0.0625));
    let turns = -0.1;
    let flow = |drive: &dyn Fn(&mut fm::Flow<()>)| {
        timed(count / 50, |kept| {
            let mut flow =
                fm::Flow::new((), fm::State { samples: samples.iter(), turns, channel_taps, audio_taps, kept });
            drive(&mut flow);
            flow.into_state().kept
        })
    };
    let run = |flow: &mut fm::Flow<()>| drop(flow.run().expect("nothing fails"));
    let with_handle = |flow: &mut fm::Flow<()>| {
        let _knob = flow.doors().weak();
        run(flow);
    };
    let pushed = |length: usize| {
        timed(count / 50, |kept| {
            let mut flow = fm_door::Flow::new((), fm_door::State { turns, channel_taps, audio_taps, kept });
            samples.chunks(length).for_each(|chunk| flow.push_chunk(chunk));
            flow.into_state().kept
        })
    };
    let floats: &[f32] = bytemuck::cast_slice(samples);
    let files = [bytemuck::cast_slice(samples).to_vec(), floats.iter().map(|x| (x * 127.0 + 128.0) as u8).collect()]
        .map(|bytes| {
            let file = tempfile::NamedTempFile::new().expect("a file is made");
            std::fs::write(&file, bytes).expect("it is written");
            file
        });
    let from_file = |index: usize, encoding, threads: usize| {
        timed(count / 50, |out| {
            let read_input = Input::open(&files[index]).expect("it opens");
            let mut flow = fm_file::Flow::new(
                (),
                fm_file::State { read_input, encoding, turns, channel_taps, audio_taps, kept: out },
            );
            if threads == 0 { flow.run() } else { flow.run_threads(threads) }.expect("nothing fails");
            flow.into_state().kept
        })
    };
    let own: [Contender<'_, _>; 10] = [
        ("dfc", &|| flow(&run)),
        ("dfc, 2 threads", &|| flow(&|flow| drop(flow.run_threads(2).expect("nothing fails")))),
        ("dfc, with an idle door handle", &|| flow(&with_handle)),
        ("dfc, pushed 8,192 at a time", &|| pushed(8192)),
        ("dfc, pushed 256 at a time", &|| pushed(256)),
        ("dfc, step() for each sample", &|| flow(&|flow| while flow.step().expect("nothing fails") {})),
        ("dfc, from a cf32 file", &|| from_file(0, Encoding::Native, 0)),
        ("dfc, from a cu8 file", &|| from_file(1, Encoding::U8, 0)),
        ("dfc, from a cu8 file, 2 threads", &|| from_file(1, Encoding::U8, 2)),
        ("plain loop", &|| timed(count / 50, |out| receive(samples, &channel_taps, &audio_taps, out))),
    ];
    race(
        &format!("FM, {count} samples"),
        count,
        &own,
        peers.map(|it| (it, "fm", floats, [channel_taps, audio_taps].concat())),
    );
}

fn bank(count: usize, peers: Option<&Peers>) {
    let mut rng = fastrand::Rng::with_seed(1);
    let samples: &[f32] = std::iter::repeat_with(|| rng.f32() - 0.5).take(count).collect::<Vec<_>>().leak();
    let band_taps =
        [0, 1, 2, 3, 4, 5, 6, 7].map(f64::from).map(|band| dsp::band_pass(band / 18.0, (band + 1.0) / 18.0));
    let flow = |threads: usize| {
        timed(count, |out| {
            let mut flow = bands::Flow::new((), bands::State { samples: samples.iter(), band_taps, kept: out });
            if threads == 0 { flow.run() } else { flow.run_threads(threads) }.expect("nothing fails");
            flow.into_state().kept
        })
    };
    let plain = |mut out: Vec<f32>| {
        out.extend(
            [&[0.0; 63][..], samples]
                .concat()
                .windows(64)
                .map(|x| band_taps.iter().map(|taps| dot(x, taps)).sum::<f32>()),
        );
        out
    };
    let own: [Contender<'_, _>; 3] =
        [("dfc", &|| flow(0)), ("dfc, 2 threads", &|| flow(2)), ("plain loop", &|| timed(count, plain))];
    race(&format!("8 bands, {count} samples"), count, &own, peers.map(|it| (it, "bands", samples, band_taps.concat())));
}

/// The peers get the name of the workload, its samples and its taps.
fn race(
    title: &str,
    count: usize,
    own: &[Contender<'_, (u64, Duration)>],
    peers: Option<(&Peers, &str, &[f32], Vec<f32>)>,
) {
    let theirs =
        peers.map(|(peers, workload, samples, taps)| peers.prepare(workload, samples, &taps)).unwrap_or_default();
    let theirs = theirs.iter().map(|(name, run)| (*name, &**run as _));
    race_self_timed(title, count, &own.iter().copied().chain(theirs).collect::<Vec<_>>());
}

/// The taps are symmetric, so they need not be turned round.
fn dot<T: Copy + std::ops::Mul<f32, Output = T> + std::iter::Sum>(x: &[T], taps: &[f32]) -> T {
    x.iter().zip(taps).map(|(&x, &tap)| x * tap).sum()
}

#[expect(clippy::cast_possible_truncation, reason = "samples are `f32`")]
fn receive(samples: &[Complex32], channel_taps: &[f32; 65], audio_taps: &[f32; 65], mut out: Vec<f32>) -> Vec<f32> {
    let (mut shifted, mut angles) = (vec![Complex32::ZERO; 64], vec![0.0; 64]);
    let (mut phase, turn, mut last, mut level) =
        (Complex32::ONE, Complex32::cis((-0.1 * TAU) as f32), Complex32::ZERO, 0.0);
    let decay = (-1.0_f32 / 3.6).exp();
    for block in samples.chunks(4000) {
        shifted.extend(block.iter().map(|x| {
            let sample = x * phase;
            phase *= turn;
            sample
        }));
        phase /= phase.norm();
        for window in shifted.windows(65).step_by(10) {
            let sample = dot(window, channel_taps);
            angles.push((sample * std::mem::replace(&mut last, sample).conj()).arg());
        }
        for window in angles.windows(65).step_by(5) {
            level = decay * level + (1.0 - decay) * dot(window, audio_taps);
            out.push(level);
        }
        shifted.drain(..shifted.len() - 64);
        angles.drain(..angles.len() - 64);
    }
    out
}
