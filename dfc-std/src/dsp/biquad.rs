//! Filters with an infinite impulse response, as second-order sections.

use core::array::from_fn;
use core::f64::consts::TAU;
use core::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x2};

use super::design::check_frequency;
use super::widest;

/// In silence, a filter's memory decays until it is subnormal, and arithmetic on it is then many times slower. So after this
/// many samples, whatever is far too quiet to matter becomes zero.
const FLUSH_SAMPLES: usize = 64;
const QUIET: f64 = 1e-30;
/// The states of more sections than this would not fit in registers. A longer cascade runs in groups.
const TOGETHER: usize = 4;

/// The coefficients of one second-order IIR filter (a biquad), for the node `dsp::Biquad`.
///
/// The filter computes `y[n] = b[0] x[n] + b[1] x[n-1] + b[2] x[n-2] - a[0] y[n-1] - a[1] y[n-2]`. It uses `f64`,
/// because `f32` is too coarse to place a pole at a low frequency.
///
/// The constructors that take a `q` follow Robert Bristow-Johnson's Audio EQ Cookbook. A `q` of 0.707 gives the
/// flattest passband. They panic unless `frequency` is between 0 and 0.5 and `q` is positive.
///
/// ```
/// use dfc_std::dsp::{Cascade, Section};
///
/// // A high-pass filter at 1 kHz, for a sample rate of 48 kHz, removes a constant offset.
/// let sections = [Section::high_pass(1e3 / 48e3, 0.707)];
/// let mut out = [0.0; 500];
/// Cascade::new().filter(&[1.0; 500], &sections, &mut out);
/// assert!(out[499].abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Section {
    /// The feedforward coefficients, which multiply the current input and the two previous inputs.
    pub b: [f64; 3],
    /// The feedback coefficients, which multiply the two previous outputs.
    pub a: [f64; 2],
}

impl Section {
    /// Designs a low-pass filter with its cutoff at `frequency`.
    #[must_use]
    pub fn low_pass(frequency: f64, q: f64) -> Self {
        Self::with_poles(frequency, q, |cosine, _| [0.5, 1.0, 0.5].map(|it| it * (1.0 - cosine)))
    }

    /// Designs a high-pass filter with its cutoff at `frequency`.
    #[must_use]
    pub fn high_pass(frequency: f64, q: f64) -> Self {
        Self::with_poles(frequency, q, |cosine, _| [0.5, -1.0, 0.5].map(|it| it * (1.0 + cosine)))
    }

    /// Designs a band-pass filter centred on `frequency`, where its gain is 1.
    #[must_use]
    pub fn band_pass(frequency: f64, q: f64) -> Self {
        Self::with_poles(frequency, q, |_, width| [width, 0.0, -width])
    }

    /// Designs a notch filter, which removes a band centred on `frequency`.
    #[must_use]
    pub fn notch(frequency: f64, q: f64) -> Self {
        Self::with_poles(frequency, q, |cosine, _| [1.0, -2.0 * cosine, 1.0])
    }

    /// Designs a peaking filter, which boosts or cuts a band around `frequency` by `decibels` and passes the rest.
    #[must_use]
    pub fn peak(frequency: f64, q: f64, decibels: f64) -> Self {
        let gain = libm::exp10(decibels / 20.0);
        Self::with_poles(frequency, q * libm::sqrt(gain), |cosine, width| {
            [1.0 + width * gain, -2.0 * cosine, 1.0 - width * gain]
        })
    }

    /// Designs a first-order low-pass filter with a time constant of `samples`, as used for de-emphasis in FM radio.
    #[must_use]
    pub fn smoothing(samples: f64) -> Self {
        let decay = libm::exp(-1.0 / samples);
        Self { b: [1.0 - decay, 0.0, 0.0], a: [-decay, 0.0] }
    }

    /// `zeros` gives `b` before it is scaled, from the cosine of the frequency and the width of the resonance.
    fn with_poles(frequency: f64, q: f64, zeros: impl FnOnce(f64, f64) -> [f64; 3]) -> Self {
        check_frequency(frequency);
        assert!(q > 0.0, "a filter's q is above 0, not {q}");
        let (sine, cosine) = libm::sincos(TAU * frequency);
        let width = sine / (2.0 * q);
        let scaled = |weight: f64| weight / (1.0 + width);
        Self { b: zeros(cosine, width).map(scaled), a: [-2.0 * cosine, 1.0 - width].map(scaled) }
    }
}

/// The state of a chain of [`Section`] filters, as kept by the node `dsp::Biquad`.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Cascade<const SECTIONS: usize> {
    /// The last two inputs, and the last two outputs of each section. The latest is first.
    pub(super) inputs: [f64; 2],
    #[cfg_attr(feature = "serde", serde(with = "serde_with::As::<[serde_with::Same; SECTIONS]>"))]
    pub(super) outputs: [[f64; 2]; SECTIONS],
    since_flush: usize,
}

impl<const SECTIONS: usize> Cascade<SECTIONS> {
    /// Creates the state of a filter that has seen only silence.
    #[must_use]
    pub const fn new() -> Self {
        Self { inputs: [0.0; 2], outputs: [[0.0; 2]; SECTIONS], since_flush: 0 }
    }

    /// Passes the samples of `x` through each of `sections` in turn, and writes the results to `out`.
    ///
    /// # Panics
    ///
    /// Panics if `x` is shorter than `out`.
    #[inline]
    pub fn filter(&mut self, x: &[f32], sections: &[Section; SECTIONS], out: &mut [f32]) {
        self.filter_at(widest(), x, sections, out);
    }

    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "samples are `f32`")]
    pub(super) fn filter_at(&mut self, level: Level, x: &[f32], sections: &[Section; SECTIONS], out: &mut [f32]) {
        dispatch!(level, simd => {
            // Copies can stay in registers.
            let (mut state, sections, mut done) = (self.clone(), *sections, 0);
            while done < out.len() {
                let count = (out.len() - done).min(FLUSH_SAMPLES - state.since_flush);
                let (x, out) = (&x[done..][..count], &mut out[done..][..count]);
                if SECTIONS <= TOGETHER {
                    for (out, &x) in out.iter_mut().zip(x) {
                        *out = next(simd, x.into(), &mut state.inputs, &sections, &mut state.outputs) as f32;
                    }
                } else {
                    state.in_groups(simd, x, &sections, out);
                }
                (done, state.since_flush) = (done + count, (state.since_flush + count) % FLUSH_SAMPLES);
                if state.since_flush == 0 {
                    state.flush();
                }
            }
            (self.since_flush, self.inputs) = (state.since_flush, state.inputs);
            for (kept, outputs) in self.outputs.iter_mut().zip(state.outputs) {
                *kept = black_box(outputs);
            }
        });
    }

    /// Takes up to `FLUSH_SAMPLES` samples through a few sections at a time.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "samples are `f32`")]
    fn in_groups(&mut self, simd: impl Simd, x: &[f32], sections: &[Section; SECTIONS], out: &mut [f32]) {
        let mut room = [0.0; FLUSH_SAMPLES];
        let (samples, mut earlier) = (&mut room[..x.len()], self.inputs);
        samples.iter_mut().zip(x).for_each(|(sample, &x)| *sample = x.into());
        samples[x.len().saturating_sub(2)..].iter().for_each(|&sample| self.inputs = [sample, self.inputs[0]]);
        for (sections, outputs) in sections.chunks(TOGETHER).zip(self.outputs.chunks_mut(TOGETHER)) {
            earlier = match sections.len() {
                1 => group::<1>(simd, samples, earlier, sections, outputs),
                2 => group::<2>(simd, samples, earlier, sections, outputs),
                3 => group::<3>(simd, samples, earlier, sections, outputs),
                _ => group::<TOGETHER>(simd, samples, earlier, sections, outputs),
            };
        }
        out.iter_mut().zip(samples).for_each(|(out, sample)| *out = *sample as f32);
    }

    /// Without `black_box` here and where the state is stored, rustc keeps all sections in one vector, and each waits for the last.
    #[inline(always)]
    fn flush(&mut self) {
        for outputs in &mut self.outputs {
            if outputs[0].abs() < QUIET && outputs[1].abs() < QUIET {
                *outputs = black_box([0.0; 2]);
            }
        }
    }
}

impl<const SECTIONS: usize> Default for Cascade<SECTIONS> {
    fn default() -> Self {
        Self::new()
    }
}

/// Filters `samples` in place through `N` sections. It gives the last two outputs from before, which the next group starts with.
#[inline(always)]
fn group<const N: usize>(
    simd: impl Simd,
    samples: &mut [f64],
    mut inputs: [f64; 2],
    sections: &[Section],
    outputs: &mut [[f64; 2]],
) -> [f64; 2] {
    let (sections, mut own): ([_; N], [_; N]) = (from_fn(|index| sections[index]), from_fn(|index| outputs[index]));
    let before = own[N - 1];
    for sample in samples {
        *sample = next(simd, *sample, &mut inputs, &sections, &mut own);
    }
    outputs.iter_mut().zip(own).for_each(|(kept, own)| *kept = black_box(own));
    before
}

/// The last output comes last in each sum, so that the next has to wait for one operation only.
#[inline(always)]
fn next<const N: usize>(
    simd: impl Simd,
    mut sample: f64,
    inputs: &mut [f64; 2],
    sections: &[Section; N],
    outputs: &mut [[f64; 2]; N],
) -> f64 {
    let mut earlier = *inputs;
    *inputs = [sample, earlier[0]];
    for (Section { b, a }, outputs) in sections.iter().zip(outputs) {
        let sum = fused(simd, b[1], earlier[0], b[2] * earlier[1]);
        let sum = fused(simd, b[0], sample, fused(simd, -a[1], outputs[1], sum));
        (sample, earlier) = (fused(simd, -a[0], outputs[0], sum), *outputs);
        *outputs = [sample, earlier[0]];
    }
    sample
}

/// It is one operation where the processor has FMA, and otherwise two, rather than a slow call.
#[inline(always)]
fn fused(simd: impl Simd, weight: f64, value: f64, sum: f64) -> f64 {
    f64x2::splat(simd, weight).mul_add(value, sum)[0]
}
