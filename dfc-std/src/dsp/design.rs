//! Windows, and the taps of filters that are made with them.

#![expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    reason = "lengths are small, and taps are rounded"
)]

use core::array::from_fn;
use core::f64::consts::{PI, TAU};

/// A shape that fades a frame or a filter in and out.
///
/// ```
/// use dfc_std::dsp::Window;
///
/// assert_eq!(Window::Hann.periodic::<4>(), [0.0, 0.5, 1.0, 0.5]);
/// let sharp: [f32; 129] = Window::Kaiser(9.0).low_pass(0.1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// A filter that is made with it damps by about 44 dB.
    Hann,
    /// About 53 dB.
    Hamming,
    /// About 74 dB, over a transition that is two thirds wider than Hamming's.
    Blackman,
    /// About `8.7 + 9.1 * beta` dB for this beta, from 4.5 on.
    Kaiser(f64),
}

impl Window {
    /// Its weights for the frames of a transform. Those of `Hann` add up to 1 where frames overlap by half.
    #[must_use]
    pub fn periodic<const N: usize>(self) -> [f32; N] {
        from_fn(|index| self.at(2.0 * index as f64 / N as f64 - 1.0) as f32)
    }

    /// The taps of a filter whose gain is 1 at frequency 0, and a half at `cutoff`.
    ///
    /// # Panics
    ///
    /// Unless `cutoff` is between 0 and 0.5.
    #[must_use]
    pub fn low_pass<const TAPS: usize>(self, cutoff: f64) -> [f32; TAPS] {
        self.band_pass(0.0, cutoff)
    }

    /// The taps of a filter whose gain is a half at `low` and at `high`. With a `low` of 0 it is a low-pass filter, and with a
    /// `high` of 0.5 and an odd length a high-pass filter. Bands that meet add up to one wider band.
    ///
    /// # Panics
    ///
    /// Unless both are between 0 and 0.5, and `low` is the lower.
    #[must_use]
    pub fn band_pass<const TAPS: usize>(self, low: f64, high: f64) -> [f32; TAPS] {
        [low, high].into_iter().for_each(check_frequency);
        assert!(low < high, "a band from {low} to {high} is empty");
        let (upper, lower) = (self.below::<TAPS>(high), self.below::<TAPS>(low));
        from_fn(|index| (upper(index) - lower(index)) as f32)
    }

    /// The taps of a low-pass filter by their indexes.
    fn below<const TAPS: usize>(self, cutoff: f64) -> impl Fn(usize) -> f64 {
        let middle = (TAPS as f64 - 1.0) / 2.0;
        let tap = move |index: usize| {
            let distance = index as f64 - middle;
            let sinc =
                if distance == 0.0 { 2.0 * cutoff } else { libm::sin(TAU * cutoff * distance) / (PI * distance) };
            // Two taps would both be at the ends, where a window can be 0.
            sinc * if TAPS > 2 { self.at(distance / middle) } else { 1.0 }
        };
        let gain: f64 = (0..TAPS).map(tap).sum();
        move |index| if cutoff == 0.0 { 0.0 } else { tap(index) / gain }
    }

    /// Its weight at a `place` from -1 to 1.
    fn at(self, place: f64) -> f64 {
        let wave = |turns: f64| libm::cos(turns * PI * place);
        match self {
            Self::Hann => 0.5 + 0.5 * wave(1.0),
            Self::Hamming => 0.54 + 0.46 * wave(1.0),
            Self::Blackman => 0.42 + 0.5 * wave(1.0) + 0.08 * wave(2.0),
            Self::Kaiser(beta) => bessel(beta * libm::sqrt(1.0 - place * place)) / bessel(beta),
        }
    }
}

/// [`Window::low_pass`] with Hamming's window.
///
/// ```
/// let taps: [f32; 65] = dfc_std::dsp::low_pass(100e3 / 2.4e6);
/// assert!((taps.iter().sum::<f32>() - 1.0).abs() < 1e-6);
/// ```
#[must_use]
pub fn low_pass<const TAPS: usize>(cutoff: f64) -> [f32; TAPS] {
    Window::Hamming.low_pass(cutoff)
}

/// [`Window::band_pass`] with Hamming's window.
#[must_use]
pub fn band_pass<const TAPS: usize>(low: f64, high: f64) -> [f32; TAPS] {
    Window::Hamming.band_pass(low, high)
}

/// The taps for a `dsp::Resample` by `up / down`. They keep the level, cut off at half the lower rate, and damp by 90 dB.
///
/// The transition is about `5.7 * up.max(down) / TAPS` of the lower rate wide.
#[must_use]
pub fn resampling<const TAPS: usize>(up: usize, down: usize) -> [f32; TAPS] {
    Window::Kaiser(9.0).low_pass(0.5 / up.max(down) as f64).map(|tap: f32| tap * up as f32)
}

/// `taps` as Q15 fractions, for a filter of `i16`. Those outside -1 to 1 saturate.
#[must_use]
pub const fn q15<const TAPS: usize>(taps: [f32; TAPS]) -> [i16; TAPS] {
    let (mut fractions, mut index) = ([0; TAPS], 0);
    while index < TAPS {
        fractions[index] = (taps[index] * 32768.0 + 0.5_f32.copysign(taps[index])) as i16;
        index += 1;
    }
    fractions
}

#[track_caller]
pub(super) fn check_frequency(frequency: f64) {
    assert!(
        (0.0..=0.5).contains(&frequency),
        "a frequency is a fraction of the sample rate, from 0 to 0.5, not {frequency}"
    );
}

/// The modified Bessel function of order zero, by its power series.
fn bessel(x: f64) -> f64 {
    (1..60).rev().fold(1.0, |sum, k| 1.0 + sum * x * x / f64::from(4 * k * k))
}
