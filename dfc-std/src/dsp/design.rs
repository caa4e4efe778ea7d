//! Windows, and the taps of filters that are made with them.

#![expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    reason = "lengths are small, and taps are rounded"
)]

use core::array::from_fn;
use core::f64::consts::{PI, TAU};

/// A window function, for designing FIR filters or for tapering the frames of a Fourier transform.
///
/// ```
/// use dfc_std::dsp::Window;
///
/// assert_eq!(Window::Hann.periodic::<4>(), [0.0, 0.5, 1.0, 0.5]);
///
/// let taps: [f32; 129] = Window::Kaiser(9.0).low_pass(0.1);
/// assert!((taps.iter().sum::<f32>() - 1.0).abs() < 1e-5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// The Hann window, which gives a filter about 44 dB of stopband attenuation.
    Hann,
    /// The Hamming window, which gives about 53 dB of stopband attenuation.
    Hamming,
    /// The Blackman window, which gives about 74 dB of attenuation, with a transition two thirds wider than Hamming's.
    Blackman,
    /// The Kaiser window with the given beta. For a beta of 4.5 or more, it attenuates by about `8.7 + 9.1 * beta` dB.
    Kaiser(f64),
}

impl Window {
    /// Returns the `N` weights of the periodic form of the window, for tapering the frames of a transform.
    ///
    /// The weights of `Hann` add up to 1 when frames overlap by half.
    #[must_use]
    pub fn periodic<const N: usize>(self) -> [f32; N] {
        from_fn(|index| self.at(2.0 * index as f64 / N as f64 - 1.0) as f32)
    }

    /// Returns the taps of a low-pass FIR filter, whose gain is 1 at frequency 0 and one half at `cutoff`.
    ///
    /// # Panics
    ///
    /// Panics unless `cutoff` is above 0 and at most 0.5.
    #[must_use]
    pub fn low_pass<const TAPS: usize>(self, cutoff: f64) -> [f32; TAPS] {
        self.band_pass(0.0, cutoff)
    }

    /// Returns the taps of a band-pass FIR filter, whose gain is one half at `low` and at `high`.
    ///
    /// If `low` is 0, the result is a low-pass filter. If `high` is 0.5 and `TAPS` is odd, it is a high-pass filter.
    /// The filters for two adjacent bands add up to the filter for the combined band.
    ///
    /// # Panics
    ///
    /// Panics unless `0 <= low < high <= 0.5`.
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

/// Returns the taps of a low-pass FIR filter, designed by [`Window::low_pass`] with the Hamming window.
///
/// ```
/// // A cutoff of 100 kHz at a sample rate of 2.4 MHz. The taps sum to 1, the gain at frequency 0.
/// let taps: [f32; 65] = dfc_std::dsp::low_pass(100e3 / 2.4e6);
/// assert!((taps.iter().sum::<f32>() - 1.0).abs() < 1e-6);
/// ```
#[must_use]
pub fn low_pass<const TAPS: usize>(cutoff: f64) -> [f32; TAPS] {
    Window::Hamming.low_pass(cutoff)
}

/// Returns the taps of a band-pass FIR filter, designed by [`Window::band_pass`] with the Hamming window.
///
/// ```
/// // The band from 300 Hz to 3 kHz at a sample rate of 8 kHz. The taps sum to 0, the gain at frequency 0.
/// let taps: [f32; 101] = dfc_std::dsp::band_pass(300.0 / 8e3, 3e3 / 8e3);
/// assert!(taps.iter().sum::<f32>().abs() < 1e-6);
/// ```
#[must_use]
pub fn band_pass<const TAPS: usize>(low: f64, high: f64) -> [f32; TAPS] {
    Window::Hamming.band_pass(low, high)
}

/// Returns the taps with which the node `dsp::Resample` changes the sample rate by a factor of `up / down`.
///
/// The filter preserves the signal's level, cuts off at half the lower of the two rates, and attenuates the stopband by
/// 90 dB. The width of its transition band is about `5.7 * up.max(down) / TAPS` times the lower rate.
///
/// ```
/// // From 32 kHz to 48 kHz. The taps sum to `up`, which makes up for the zeros inserted between samples.
/// let taps: [f32; 96] = dfc_std::dsp::resampling(3, 2);
/// assert!((taps.iter().sum::<f32>() - 3.0).abs() < 1e-5);
/// ```
#[must_use]
pub fn resampling<const TAPS: usize>(up: usize, down: usize) -> [f32; TAPS] {
    Window::Kaiser(9.0).low_pass(0.5 / up.max(down) as f64).map(|tap: f32| tap * up as f32)
}

/// Converts `taps` to Q15 fixed point, for filtering `i16` samples. Taps outside the range -1 to 1 saturate.
///
/// ```
/// assert_eq!(dfc_std::dsp::q15([0.5, -1.0, 2.0]), [16_384, i16::MIN, i16::MAX]);
/// ```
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
