//! How a file stores the numbers of its samples.

use std::io;
use std::str::FromStr;

use fearless_simd::{Level, dispatch};

/// A sample type that the node `io::Samples` can read: a number, a complex number, or an array of these.
pub trait Raw: bytemuck::Pod {
    /// `true` if the type consists of `f32`s, so that samples in other encodings can be converted to it.
    const IS_FLOAT: bool = false;
}

impl Raw for u8 {}
impl Raw for i8 {}
impl Raw for u16 {}
impl Raw for i16 {}
impl Raw for u32 {}
impl Raw for i32 {}
impl Raw for u64 {}
impl Raw for i64 {}
impl Raw for f64 {}

impl Raw for f32 {
    const IS_FLOAT: bool = true;
}

#[cfg(feature = "dsp")]
impl<T: Raw> Raw for num_complex::Complex<T> {
    const IS_FLOAT: bool = T::IS_FLOAT;
}

impl<T: Raw, const N: usize> Raw for [T; N] {
    const IS_FLOAT: bool = T::IS_FLOAT;
}

/// The binary format of the numbers in a file of samples.
///
/// All encodings except `Native` are little-endian. Integers are scaled to the range -1 to 1.
///
/// An encoding can be parsed from the names that radio tools use: `cu8`, `cs8`, `cs16`, `cs24`, `cs32`, `cf32` and
/// `cf64`. The leading `c` is optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The sample type's own layout in memory, with no conversion.
    Native,
    /// An unsigned 8-bit integer. Silence is 127.5 in raw samples, as `rtl_sdr` writes them, and 128 in a WAV file.
    U8,
    /// A signed 8-bit integer.
    I8,
    /// A signed 16-bit integer.
    I16,
    /// A signed 24-bit integer, stored in three bytes.
    I24,
    /// A signed 32-bit integer.
    I32,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
}

impl Encoding {
    /// The size of one number, where that is an `f32` in memory.
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::I16 => 2,
            Self::I24 => 3,
            Self::Native | Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Makes `out` the numbers in `bytes`. `silence` is that of `U8`.
    #[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "samples are `f32`")]
    pub(crate) fn decode(self, bytes: &[u8], silence: f32, out: &mut Vec<f32>) {
        fn each<const N: usize>(bytes: &[u8], out: &mut Vec<f32>, number: impl Fn([u8; N]) -> f32) {
            let numbers = bytes.as_chunks().0;
            out.resize(numbers.len(), 0.0);
            dispatch!(Level::new(), _ => for (out, &bytes) in out.iter_mut().zip(numbers) { *out = number(bytes); });
        }
        let (scaled, scale) = (|bytes| i32::from_le_bytes(bytes) as f32 / 2_147_483_648.0, 1.0 / silence);
        match self {
            Self::U8 => each(bytes, out, move |[only]| (f32::from(only) - silence) * scale),
            Self::I8 => each(bytes, out, |[only]| scaled([0, 0, 0, only])),
            Self::I16 => each(bytes, out, |bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0),
            Self::I24 => each(bytes, out, |[low, middle, high]| scaled([0, low, middle, high])),
            Self::I32 => each(bytes, out, scaled),
            Self::Native | Self::F32 => each(bytes, out, f32::from_le_bytes),
            Self::F64 => each(bytes, out, |bytes| f64::from_le_bytes(bytes) as f32),
        }
    }
}

impl FromStr for Encoding {
    type Err = io::Error;

    fn from_str(name: &str) -> io::Result<Self> {
        let all = [
            ("u8", Self::U8),
            ("s8", Self::I8),
            ("s16", Self::I16),
            ("s24", Self::I24),
            ("s32", Self::I32),
            ("f32", Self::F32),
            ("f64", Self::F64),
        ];
        let found = all.into_iter().find(|(known, _)| *known == name.strip_prefix('c').unwrap_or(name));
        let unknown = || format!("`{name}` is not an encoding of samples, such as cu8, cs16 or cf32");
        found.map(|it| it.1).ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, unknown()))
    }
}
