//! A quicker form than postcard's for the wide integers of an event that goes to another stage. It is never stored.
//!
//! An integer is a count of its bytes and then those bytes, so neither side needs a loop.

use super::{Decoder, Encoder, Trouble};

/// An integer of at most 64 bits.
pub trait Word: Copy {
    /// Its bits. A number that is close to zero has only low ones.
    fn to_bits(self) -> u64;
    /// The reverse.
    fn from_bits(bits: u64) -> Self;
}

macro_rules! words {
    ($($unsigned:ty, $signed:ty;)*) => {$(
        #[allow(clippy::cast_lossless, clippy::cast_possible_truncation, reason = "the bits came from this type")]
        impl Word for $unsigned {
            #[inline]
            fn to_bits(self) -> u64 { self as u64 }
            #[inline]
            fn from_bits(bits: u64) -> Self { bits as Self }
        }

        impl Word for $signed {
            #[inline]
            fn to_bits(self) -> u64 { (self << 1 ^ self >> (Self::BITS - 1)).cast_unsigned().to_bits() }
            #[inline]
            fn from_bits(bits: u64) -> Self {
                let zigzag = <$unsigned>::from_bits(bits);
                (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
            }
        }
    )*};
}

words!(u32, i32; u64, i64; usize, isize;);

impl Encoder {
    /// Adds an integer.
    #[inline]
    pub fn put_word<T: Word>(&mut self, value: &T) {
        let (bits, start) = (value.to_bits(), self.bytes.len());
        let count = (u64::BITS - bits.leading_zeros()).div_ceil(8).to_le_bytes()[0];
        let mut all = [count; 9];
        all[1..].copy_from_slice(&bits.to_le_bytes());
        self.bytes.extend_from_slice(&all);
        self.bytes.truncate(start + 1 + usize::from(count));
    }
}

impl Decoder<'_> {
    /// The next integer, as [`Encoder::put_word`] wrote it.
    ///
    /// # Errors
    ///
    /// If the bytes are no such integer.
    #[inline]
    pub fn get_word<T: Word>(&mut self) -> Result<T, Trouble> {
        let Some(&[count @ 0..=8, ref all @ ..]) = self.0.first_chunk::<9>() else {
            let bits;
            (bits, self.0) = last_word(self.0)?;
            return Ok(T::from_bits(bits));
        };
        self.0 = &self.0[1 + usize::from(count)..];
        Ok(T::from_bits(u64::from_le_bytes(*all) & !u64::MAX.unbounded_shl(8 * u32::from(count))))
    }
}

/// The first integer in the last few bytes of a block, and the bytes after it.
#[cold]
fn last_word(bytes: &[u8]) -> Result<(u64, &[u8]), Trouble> {
    let parts = bytes.split_first().and_then(|(&count, rest)| rest.split_at_checked(count.into()));
    let (own, rest) = parts.filter(|(own, _)| own.len() <= 8).ok_or("a block has a damaged integer")?;
    Ok((own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_each_length_come_back_wherever_they_lie_in_a_block() {
        for bits in (0..64).flat_map(|shift| [1_u64 << shift, (1 << shift) - 1, u64::MAX << shift]) {
            let (signed, narrow) = (bits.cast_signed(), i32::from_bits(bits));
            let mut block = Encoder::default();
            block.put_word(&bits);
            block.put_word(&signed);
            block.put_word(&narrow);
            block.put_word(&bits);
            let mut reader = Decoder(&block.bytes);
            let read = (reader.get_word(), reader.get_word(), reader.get_word(), reader.get_word());
            assert_eq!(read, (Ok(bits), Ok(signed), Ok(narrow), Ok(bits)));
            assert!(reader.get_word::<u64>().is_err());
        }
        assert!(Decoder(&[9; 20]).get_word::<u64>().is_err());
    }
}
