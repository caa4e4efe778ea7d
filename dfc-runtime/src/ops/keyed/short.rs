//! Short texts as keys that are held in place, so that a lookup follows no pointer and reads one cache line.

use alloc::vec::Vec;
use core::hash::{Hash, Hasher};
use core::hint::select_unpredictable;

pub const MOST_BYTES: usize = 31;

/// A text of up to [`MOST_BYTES`]: its first and last four bytes, three words from between those, and its length.
///
/// The parts overlap, so making them takes no branch on the length, which would be hard to predict.
#[derive(Clone, Copy, Eq)]
pub struct Short([u64; 4]);

/// Where the three words of a text with at least 8 bytes start, unless that is after the start of its last word. The first byte
/// of the third gives way to the length.
const WORD_STARTS: [usize; 3] = [4, 12, 19];

impl Short {
    #[inline(always)]
    pub fn new(text: &[u8]) -> Option<Self> {
        let length = text.len();
        if !(4..=MOST_BYTES).contains(&length) {
            let bytes = [*text.first().filter(|_| length < 4)?, text[length / 2], text[length - 1], 0];
            return Some(Self([u32::from_le_bytes(bytes).into(), 0, 0, length as u64]));
        }
        let [start, end] = [text.first_chunk()?, text.last_chunk()?].map(|it| u64::from(u32::from_le_bytes(*it)));
        let long = select_unpredictable(length >= 8, text, &[0; 8]);
        let last = long.last_chunk()?;
        let word = |at: usize| {
            let own = long.get(at..).and_then(<[u8]>::first_chunk);
            Some(u64::from_le_bytes(*select_unpredictable(own.is_some(), own, Some(last))?))
        };
        let [early, middle, late] = WORD_STARTS;
        Some(Self([start | end << 32, word(early)?, word(middle)?, word(late)? & !0xff | length as u64]))
    }

    #[inline]
    pub fn padded(self) -> Padded {
        let [ends, early, middle, late] = self.0.map(u64::to_le_bytes);
        let (length, mut text) = (usize::from(late[0]), [0; MOST_BYTES + 1]);
        if length >= 8 {
            let words = WORD_STARTS.map(|at| at.min(length - 8)).into_iter().zip([early, middle, late]);
            words.rev().for_each(|(at, word)| text[at..at + 8].copy_from_slice(&word));
        }
        text[..4].copy_from_slice(&ends[..4]);
        if length >= 4 {
            text[length - 4..length].copy_from_slice(&ends[4..]);
        } else {
            text[length..4].fill(0);
        }
        text[MOST_BYTES] = late[0];
        Padded(core::array::from_fn(|word| u64::from_be_bytes(text.as_chunks().0[word])))
    }
}

/// A short text with zeros and then its length after it. These are ordered as their texts are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Padded([u64; 4]);

impl Padded {
    #[inline]
    pub fn to_vec(self) -> Vec<u8> {
        let words = self.0.map(u64::to_be_bytes);
        words.as_flattened()[..usize::from(words[3][7])].to_vec()
    }
}

impl PartialEq for Short {
    /// A derived `==` would go through memory, where it stalls on the words that have just been written there.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (0..4).fold(0, |differs, index| differs | (self.0[index] ^ other.0[index])) == 0
    }
}

impl Hash for Short {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|&word| hasher.write_u64(word));
    }
}
