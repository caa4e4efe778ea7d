//! Signal processing: filters, mixers, Fourier transforms, and functions that design filters.
//!
//! The nodes of `dsp.df` call these functions on whole blocks of samples. Each function performs the same operations in
//! the same order, regardless of the block sizes and the SIMD width. Results differ only on a processor without fused
//! multiply-add (FMA), and only in the last bits.
//!
//! Every frequency is a fraction of the sample rate, from 0 to 0.5.

#![expect(clippy::inline_always, reason = "only what is inlined into a kernel is compiled for its width")]

mod across;
mod along;
mod biquad;
mod demodulate;
mod design;
mod fir;
mod overlap;
mod q15;
mod shift;
#[cfg(test)]
mod tests;
#[cfg(feature = "fft")]
mod transform;

pub use biquad::{Cascade, Section};
pub use demodulate::demodulate;
pub use design::{Window, band_pass, low_pass, q15, resampling};
pub use fir::{Sample, fir, resample};
pub use num_complex::Complex32;
pub use overlap::overlap_add;
pub use shift::Oscillator;
#[cfg(feature = "fft")]
pub use transform::Transform;

use fearless_simd::Level;

/// The widest vectors of this processor or, without `std`, those that the program is compiled for.
#[inline]
fn widest() -> Level {
    Level::try_detect().unwrap_or(Level::baseline())
}
