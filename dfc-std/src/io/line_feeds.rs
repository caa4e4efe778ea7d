//! Finds the ends of many lines in one pass. A search for each line by itself would mispredict a branch for each.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How far it looks ahead. These bytes stay in the first-level cache until their lines have been used.
const WINDOW: usize = ROOM - 128;

/// It is a power of two, so that an index needs no test.
const ROOM: usize = 8192;

/// So many positions are written whether or not a block has them, since a branch would cost more.
const GROUP: usize = 6;

/// The next lines that all end alike, and have no byte order mark.
pub struct LineFeeds {
    /// Where each line starts, from `window.start`, and where the one after the last does.
    starts: Box<[u16; ROOM + GROUP]>,
    pub window: Window,
}

/// It is apart, so that a loop can keep a copy in registers.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub count: usize,
    pub taken: usize,
    start: usize,
    /// The bytes in the ending of each line.
    ending: usize,
}

impl LineFeeds {
    pub fn new() -> Self {
        let starts = vec![0; ROOM + GROUP].try_into().unwrap_or_else(|_| unreachable!("it has that length"));
        Self { starts, window: Window::default() }
    }

    #[inline(always)]
    pub fn start_of(&self, window: Window, line: usize) -> usize {
        window.start + usize::from(self.starts[line % ROOM])
    }

    /// The next line of `window`, which is a copy of its own.
    #[inline(always)]
    pub fn next(&mut self, window: &mut Window) -> Option<Range<usize>> {
        (window.taken < window.count).then(|| {
            let [start, next] = [0, 1].map(|it| window.start + usize::from(self.starts[window.taken % ROOM + it]));
            window.taken += 1;
            self.window.taken = window.taken;
            start..next - window.ending
        })
    }

    /// Looks at the whole blocks of `text`, which begins with a line and is at `start` in its buffer.
    pub fn search(&mut self, text: &[u8], start: usize, has_returns: bool) {
        let (text, starts) = (&text[..text.len().min(WINDOW)], &mut *self.starts);
        let count = dispatch!(Level::new(), simd => find_starts(simd, text, has_returns, starts));
        self.window = Window { count, taken: 0, start, ending: 1 + usize::from(has_returns) };
    }
}

/// Says how many lines it has found.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "a window is shorter than 65,536")]
fn find_starts<S: Simd>(simd: S, text: &[u8], has_returns: bool, starts: &mut [u16; ROOM + GROUP]) -> usize {
    let (mut count, mut follows_return, mut follows_feed) = (0, 0, 1);
    for (index, block) in text.as_chunks::<64>().0.iter().enumerate() {
        let block = u8x64::from_slice(simd, block);
        let (returns, marks) = (block.simd_eq(b'\r'), block.simd_eq(BYTE_ORDER_MARK[0]));
        let mut feeds = block.simd_eq(b'\n').to_bitmask();
        if has_returns || (returns | marks).any_true() {
            let (returns, marks) = (returns.to_bitmask(), marks.to_bitmask());
            let ends_alike = if has_returns { returns << 1 | follows_return == feeds } else { returns == 0 };
            if !ends_alike || marks & (feeds << 1 | follows_feed) != 0 {
                break;
            }
            follows_return = returns >> 63;
        }
        follows_feed = feeds >> 63;
        let mut next = count + 1;
        count += feeds.count_ones() as usize;
        loop {
            for start in &mut starts[next % ROOM..][..GROUP] {
                *start = (64 * index + 1 + feeds.trailing_zeros() as usize) as u16;
                feeds &= feeds.wrapping_sub(1);
            }
            next += GROUP;
            if feeds == 0 {
                break;
            }
        }
    }
    count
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
