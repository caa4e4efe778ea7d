//! Lets most events pass the watermarks with one comparison.

#![expect(clippy::inline_always, reason = "this is in the body of the user's loop")]

use core::ops::Range;

use super::units::{Time, TimeType};

/// A range of times at which no event of one origin is late or ahead, or moves the watermark to a deadline.
///
/// The watermarks learn of its events when it is [settled](Self::settle).
pub struct Shortcut {
    tag: u64,
    start: Time,
    length: u64,
    /// The greatest of its events' times, less `start`.
    greatest: u64,
}

/// Two times of one type that share their low 64 bits are equal, as long as a range does not cross a multiple of this.
const HALF: Time = 1 << 63;

impl Shortcut {
    pub const CLOSED: Self = Self { tag: 0, start: 0, length: 0, greatest: 0 };

    /// `time` is that of the event that has just been judged. The shortcut stays closed unless `times` holds it.
    pub fn open(&mut self, tag: u64, times: Range<Time>, time: Time) {
        if times.contains(&time) {
            let half = time & -HALF;
            let start = times.start.max(half);
            let [length, greatest] = [times.end.min(half + HALF), time].map(|time| u64::from_time(time - start));
            *self = Self { tag, start, length, greatest };
        }
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "see `HALF`")]
    fn offset(&self, tag: u64, time: Time) -> Option<u64> {
        Some((time as u64).wrapping_sub(self.start as u64)).filter(|&offset| offset < self.length && tag == self.tag)
    }

    /// Whether an event can take it.
    #[inline(always)]
    pub fn takes(&mut self, tag: u64, time: Time) -> bool {
        self.offset(tag, time).inspect(|&offset| self.greatest = self.greatest.max(offset)).is_some()
    }

    /// The same for a table in which an event is late unless it is the newest.
    #[inline(always)]
    pub fn takes_in_order(&mut self, tag: u64, time: Time) -> bool {
        self.offset(tag, time)
            .filter(|&offset| offset >= self.greatest)
            .inspect(|&offset| self.greatest = offset)
            .is_some()
    }

    /// Ends the range before a new `deadline`, which is after all its events.
    #[inline]
    pub fn end_before(&mut self, deadline: Time) {
        self.length = self.length.min(u64::from_time(deadline.saturating_sub(self.start)));
    }

    /// Closes it, and gives its tag and its greatest time if it was open.
    #[inline]
    pub fn settle(&mut self) -> Option<(u64, Time)> {
        (core::mem::take(&mut self.length) > 0).then(|| (self.tag, self.start + Time::from(self.greatest)))
    }
}
