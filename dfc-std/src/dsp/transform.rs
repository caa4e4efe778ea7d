//! Fourier transforms, by rustfft.

use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner};

use super::Complex32;

/// A planned Fourier transform of `N` samples, as used by the nodes `dsp::Fft` and `dsp::InverseFft`.
#[derive(Clone)]
pub struct Transform<const N: usize>(Arc<dyn Fft<f32>>);

impl<const N: usize> Transform<N> {
    /// Plans the forward transform, from samples to their spectrum.
    #[must_use]
    pub fn forward() -> Self {
        Self(FftPlanner::new().plan_fft_forward(N))
    }

    /// Plans the inverse transform, from a spectrum back to the original samples. It divides the result by `N`.
    #[must_use]
    pub fn inverse() -> Self {
        Self(FftPlanner::new().plan_fft_inverse(N))
    }

    /// Transforms each frame of `N` samples in `x`, and writes the results to `out`.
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
