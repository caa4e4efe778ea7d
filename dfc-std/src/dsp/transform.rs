//! Fourier transforms, by rustfft.

use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner};

use super::Complex32;

/// The plan of a `dsp::Fft` or a `dsp::InverseFft` of `N` samples.
#[derive(Clone)]
pub struct Transform<const N: usize>(Arc<dyn Fft<f32>>);

impl<const N: usize> Transform<N> {
    /// From samples to their spectrum.
    #[must_use]
    pub fn forward() -> Self {
        Self(FftPlanner::new().plan_fft_forward(N))
    }

    /// From a spectrum back to the same samples.
    #[must_use]
    pub fn inverse() -> Self {
        Self(FftPlanner::new().plan_fft_inverse(N))
    }

    /// Transforms each `N` of `x`.
    #[expect(clippy::cast_precision_loss, reason = "a frame is far shorter than 2^24")]
    pub fn apply(&self, x: &[Complex32], out: &mut [[Complex32; N]]) {
        let mut scratch = vec![Complex32::ZERO; self.0.get_immutable_scratch_len()];
        // Given several small frames, rustfft takes two at a time, and might round those otherwise than one.
        for (frame, out) in x.as_chunks::<N>().0.iter().zip(out) {
            self.0.process_immutable_with_scratch(frame, out, &mut scratch);
            if self.0.fft_direction() == FftDirection::Inverse {
                out.iter_mut().for_each(|sample| *sample *= 1.0 / N as f32);
            }
        }
    }
}
