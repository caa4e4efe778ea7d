//! Moves a signal in frequency.

use core::f64::consts::TAU;

use fearless_simd::{Level, dispatch};
use num_complex::Complex64;

use super::{Complex32, widest};

/// The phases of this many samples are one anchor times a table.
const TABLE: usize = 256;
/// Each anchor follows from the last by a product. After this many, it is worked out afresh, so that no error builds up.
const ANCHORS: u64 = 256;
/// A whole circle, as a phase.
const CIRCLE: f64 = 18_446_744_073_709_551_616.0;

/// A complex oscillator that shifts a signal in frequency, as kept by the node `dsp::Shift`.
///
/// Its phase does not drift, and stays continuous when the frequency changes.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Oscillator {
    /// The bits of the `turns` that the table is for.
    tuning: Option<u64>,
    /// The phase at the start of the table, and its growth for one sample. They wrap as a circle does.
    phase: u64,
    step: u64,
    /// How many samples of the table, and how many tables, have been used.
    position: usize,
    tables: u64,
    anchor: Complex64,
    /// What takes an anchor to the next.
    turn: Complex64,
    #[cfg_attr(feature = "serde", serde(with = "serde_with::As::<[serde_with::Same; TABLE]>"))]
    cosines: [f32; TABLE],
    #[cfg_attr(feature = "serde", serde(with = "serde_with::As::<[serde_with::Same; TABLE]>"))]
    sines: [f32; TABLE],
}

#[expect(clippy::cast_possible_truncation, reason = "phases are rounded to the precision of the samples")]
impl Oscillator {
    /// Creates an oscillator at phase 0.
    #[must_use]
    pub const fn new() -> Self {
        let (anchor, turn) = (Complex64::ZERO, Complex64::ZERO);
        Self {
            tuning: None,
            phase: 0,
            step: 0,
            position: 0,
            tables: 0,
            anchor,
            turn,
            cosines: [0.0; TABLE],
            sines: [0.0; TABLE],
        }
    }

    /// Shifts `x` in frequency by `turns` cycles per sample, and writes the result to `out`.
    ///
    /// Each sample is rotated by the oscillator's phase, which then advances by `turns` of a full circle.
    ///
    /// # Panics
    ///
    /// Panics if `x` is shorter than `out`.
    #[inline]
    pub fn shift(&mut self, x: &[Complex32], turns: f64, out: &mut [Complex32]) {
        self.shift_at(widest(), x, turns, out);
    }

    #[inline]
    pub(super) fn shift_at(&mut self, level: Level, x: &[Complex32], turns: f64, out: &mut [Complex32]) {
        if self.tuning != Some(turns.to_bits()) {
            self.tune(turns);
        }
        // A flow that is stepped gives one sample at a time, for which choosing the vectors would be most of the work.
        if out.len() == 1 {
            return self.rotate_all(x, out);
        }
        dispatch!(level, _ => self.rotate_all(x, out));
    }

    #[inline(always)]
    fn rotate_all(&mut self, x: &[Complex32], out: &mut [Complex32]) {
        let (mut done, mut anchor) = (0, self.anchor);
        while done < out.len() {
            let count = (out.len() - done).min(TABLE - self.position);
            let (cosines, sines) = (&self.cosines[self.position..][..count], &self.sines[self.position..][..count]);
            let start = Complex32::new(anchor.re as f32, anchor.im as f32);
            rotate(&x[done..][..count], start, cosines, sines, &mut out[done..][..count]);
            (done, self.position) = (done + count, self.position + count);
            if self.position == TABLE {
                anchor = self.start_table(anchor);
            }
        }
        self.anchor = anchor;
    }

    /// Gives the anchor that follows `anchor`.
    #[inline(always)]
    fn start_table(&mut self, anchor: Complex64) -> Complex64 {
        self.phase = self.phase.wrapping_add(self.step.wrapping_mul(self.position as u64));
        (self.position, self.tables) = (0, self.tables + 1);
        if self.tables % ANCHORS == 1 { phasor(self.phase) } else { anchor * self.turn }
    }

    #[cold]
    fn tune(&mut self, turns: f64) {
        self.tables = 0;
        self.anchor = self.start_table(self.anchor);
        (self.tuning, self.step) =
            (Some(turns.to_bits()), (((turns - libm::round(turns)) * CIRCLE) as i64).cast_unsigned());
        let (one_step, mut next) = (phasor(self.step), Complex64::ONE);
        for (cosine, sine) in self.cosines.iter_mut().zip(&mut self.sines) {
            (*cosine, *sine, next) = (next.re as f32, next.im as f32, next * one_step);
        }
        self.turn = phasor(self.step.wrapping_mul(TABLE as u64));
    }
}

impl Default for Oscillator {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
fn rotate(x: &[Complex32], anchor: Complex32, cosines: &[f32], sines: &[f32], out: &mut [Complex32]) {
    for (((out, x), &cosine), &sine) in out.iter_mut().zip(x).zip(cosines).zip(sines) {
        *out = x * (anchor * Complex32::new(cosine, sine));
    }
}

#[expect(clippy::cast_precision_loss, reason = "53 bits of a circle are plenty")]
fn phasor(phase: u64) -> Complex64 {
    let (sine, cosine) = libm::sincos(phase.cast_signed() as f64 * (TAU / CIRCLE));
    Complex64::new(cosine, sine)
}
