//! Finds the ends of many lines in one pass. A search for each line by itself would mispredict a branch for each.

use wide::u8x16;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How far it looks ahead. These bytes stay in the first-level cache until their lines have been used.
const WINDOW: usize = ROOM - 64;

/// It is a power of two, so that an index needs no test.
const ROOM: usize = 4096;

/// So many positions are written whether or not a block has them, since a branch would cost more.
const GROUP: usize = 5;

/// The line feeds of the next lines that all end alike, and have no byte order mark.
pub struct LineFeeds {
    /// From `start`.
    found: Box<[u16; ROOM]>,
    count: usize,
    taken: usize,
    start: usize,
    /// 1 if a CR comes before each, or else 0.
    returns: usize,
}

impl LineFeeds {
    pub fn new() -> Self {
        Self { found: Box::new([0; ROOM]), count: 0, taken: 0, start: 0, returns: 0 }
    }

    #[inline]
    pub fn forget(&mut self) {
        self.count = 0;
    }

    /// Where the next line ends, and where the one after it starts.
    #[inline]
    pub fn next(&mut self) -> Option<(usize, usize)> {
        (self.taken < self.count).then(|| {
            let feed = self.start + usize::from(self.found[self.taken % ROOM]);
            self.taken += 1;
            (feed - self.returns, feed + 1)
        })
    }

    /// Looks at the whole blocks of `text`, which begins with a line and is at `start` in its buffer.
    #[expect(clippy::cast_possible_truncation, reason = "a window is shorter than 65,536")]
    pub fn search(&mut self, text: &[u8], start: usize, has_returns: bool) {
        let (mut count, mut follows_return, mut follows_feed) = (0, 0, 1);
        for (index, block) in text[..text.len().min(WINDOW)].as_chunks::<64>().0.iter().enumerate() {
            let quarters: [u8x16; 4] = std::array::from_fn(|it| block.as_chunks().0[it].into());
            let mut feeds = positions(quarters, b'\n');
            let is_odd = |it: u8x16| it.simd_eq(u8x16::splat(b'\r')) | it.simd_eq(u8x16::splat(BYTE_ORDER_MARK[0]));
            if has_returns || quarters.into_iter().fold(u8x16::ZERO, |any, it| any | is_odd(it)).to_bitmask() != 0 {
                let (returns, marks) = (positions(quarters, b'\r'), positions(quarters, BYTE_ORDER_MARK[0]));
                let ends_alike = if has_returns { returns << 1 | follows_return == feeds } else { returns == 0 };
                if !ends_alike || marks & (feeds << 1 | follows_feed) != 0 {
                    break;
                }
                follows_return = returns >> 63;
            }
            follows_feed = feeds >> 63;
            while feeds != 0 {
                for _ in 0..GROUP {
                    self.found[count % ROOM] = (64 * index + (feeds | 1 << 63).trailing_zeros() as usize) as u16;
                    count += usize::from(feeds != 0);
                    feeds &= feeds.wrapping_sub(1);
                }
            }
        }
        (self.count, self.taken, self.start, self.returns) = (count, 0, start, has_returns.into());
    }
}

/// A bit for each of 64 bytes that is `wanted`.
#[inline]
fn positions(quarters: [u8x16; 4], wanted: u8) -> u64 {
    quarters.into_iter().rev().fold(0, |all, it| all << 16 | u64::from(it.simd_eq(u8x16::splat(wanted)).to_bitmask()))
}

/// How many lines end in `bytes`, with LF, CRLF or CR.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let mut count = memchr::memchr_iter(b'\n', bytes).count();
    if memchr::memchr(b'\r', bytes).is_some() {
        let pairs = bytes.iter().zip(&bytes[1..]).map(|(&one, &next)| usize::from(one == b'\r' && next != b'\n'));
        count += pairs.sum::<usize>() + usize::from(bytes.ends_with(b"\r"));
    }
    count as u64
}
