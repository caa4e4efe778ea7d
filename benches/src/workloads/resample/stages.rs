//! The four polyphase filters.

use std::f64::consts::PI;

/// Independent sums, so that the compiler can use vector instructions without reordering any of them.
const LANES: usize = 8;
/// About 90 dB of attenuation with a Kaiser window.
const BETA: f64 = 9.0;

/// The stages from 44.1 to 48 kHz, for frames of `CHANNELS` samples. `CHANNELS` must divide 8.
#[expect(clippy::struct_field_names, reason = "a name cannot begin with a digit")]
pub struct Stages<const CHANNELS: usize> {
    /// To 88.2 kHz. It keeps 20 kHz and removes 24.1 kHz, which leaves the later stages plenty of room.
    pub to_88: Stage<CHANNELS, 2, 1, 64>,
    /// To 117.6 kHz.
    pub to_117: Stage<CHANNELS, 4, 3, 16>,
    /// To 84 kHz.
    pub to_84: Stage<CHANNELS, 5, 7, 16>,
    /// To 48 kHz.
    pub to_48: Stage<CHANNELS, 4, 7, 16>,
}

/// Gives `UP` frames for every `DOWN`, each a weighted sum of `TAPS` frames.
pub struct Stage<const CHANNELS: usize, const UP: usize, const DOWN: usize, const TAPS: usize> {
    weights: [[[f32; CHANNELS]; TAPS]; UP],
}

impl<const CHANNELS: usize> Default for Stages<CHANNELS> {
    fn default() -> Self {
        Self {
            to_88: Stage::new(0.5),
            to_117: Stage::new(0.5),
            to_84: Stage::new(42.0 / 117.6),
            to_48: Stage::new(0.5),
        }
    }
}

impl<const CHANNELS: usize, const UP: usize, const DOWN: usize, const TAPS: usize> Stage<CHANNELS, UP, DOWN, TAPS> {
    /// A windowed sinc whose `cutoff` is a fraction of the input's sample rate.
    #[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "small counts, and f32 weights")]
    fn new(cutoff: f64) -> Self {
        let weights = std::array::from_fn(|output| {
            let centre = (TAPS / 2 - 1) as f64 + (output * DOWN % UP) as f64 / UP as f64;
            let taps: [f64; TAPS] = std::array::from_fn(|tap| {
                let (distance, half) = (tap as f64 - centre, (TAPS / 2) as f64);
                let angle = 2.0 * PI * cutoff * distance;
                let sinc = if angle == 0.0 { 1.0 } else { angle.sin() / angle };
                sinc * bessel(BETA * (1.0 - (distance / half).powi(2)).sqrt())
            });
            let gain: f64 = taps.iter().sum();
            taps.map(|tap| [(tap / gain) as f32; CHANNELS])
        });
        Self { weights }
    }

    /// The frames for one window, which has `TAPS + DOWN - 1` frames.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "only inlined code gets the wider vectors that the flow chooses")]
    #[must_use]
    pub fn apply<const WINDOW: usize>(&self, window: &[[f32; CHANNELS]; WINDOW]) -> [[f32; CHANNELS]; UP] {
        const { assert!(WINDOW == TAPS + DOWN - 1 && LANES.is_multiple_of(CHANNELS) && TAPS.is_multiple_of(LANES)) };
        let mut frames = [[0.0; CHANNELS]; UP];
        for (output, frame) in frames.iter_mut().enumerate() {
            let samples = window[output * DOWN / UP..][..TAPS].as_flattened().as_chunks::<LANES>().0;
            let mut sums = [0.0; LANES];
            for (samples, weights) in samples.iter().zip(self.weights[output].as_flattened().as_chunks::<LANES>().0) {
                sums = std::array::from_fn(|lane| sums[lane] + samples[lane] * weights[lane]);
            }
            let mut lanes = LANES;
            while lanes > CHANNELS {
                lanes /= 2;
                (0..lanes).for_each(|lane| sums[lane] += sums[lane + lanes]);
            }
            frame.copy_from_slice(&sums[..CHANNELS]);
        }
        frames
    }
}

/// The modified Bessel function of order zero, by its power series.
fn bessel(x: f64) -> f64 {
    (1..30).rev().fold(1.0, |sum, k| 1.0 + sum * (x / 2.0 / f64::from(k)).powi(2))
}
