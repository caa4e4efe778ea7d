//! Chooses how many events make a block. No result depends on it.

#[cfg(feature = "std")]
use std::time::{Duration, Instant};

/// A pass over this many complex samples reads and writes within a core's first-level cache.
const MOST_EVENTS: usize = 2048;
/// All the lanes of a block fit in a core's second-level cache.
const MOST_BYTES: usize = 256 << 10;

/// The most events in a block. Each event puts some numbers of `elements` of some sizes into its lanes.
#[must_use]
pub const fn block_length(mut elements: &[(usize, usize)]) -> usize {
    let mut bytes: usize = 0;
    while let [(count, size), rest @ ..] = elements {
        (bytes, elements) = (bytes.saturating_add(count.saturating_mul(*size)), rest);
    }
    match MOST_BYTES.checked_div(bytes) {
        Some(0) => 1,
        Some(fitting) if fitting < MOST_EVENTS => fitting,
        _ => MOST_EVENTS,
    }
}

/// Keeps the blocks of slow nodes short, since a `Stop` and the doors wait for the end of a block.
#[derive(Clone, Copy)]
pub struct Stride {
    /// It is 0 before the first block.
    events: usize,
    /// How many more blocks go by before one is timed.
    #[cfg(feature = "std")]
    untimed: u8,
}

impl Stride {
    /// The stride before the first block.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            events: 0,
            #[cfg(feature = "std")]
            untimed: 0,
        }
    }

    /// The most events in the next block.
    #[must_use]
    pub fn events(&self) -> usize {
        self.events.max(1)
    }

    /// Runs `work` on a block of `count` events, and sizes the next block, up to `most`.
    #[inline]
    pub fn carry(&mut self, count: usize, most: usize, work: impl FnOnce()) {
        #[cfg(feature = "std")]
        {
            const BLOCK_TIME: Duration = Duration::from_millis(1);
            let started = (self.untimed == 0).then(Instant::now);
            work();
            self.untimed = self.untimed.saturating_sub(1);
            if let Some(time) = started.map(|started| started.elapsed().as_nanos()) {
                let fitting = usize::try_from(BLOCK_TIME.as_nanos() * count as u128 / time.max(1)).unwrap_or(most);
                self.events = fitting.min(16 * self.events()).min(most);
                self.untimed = if fitting > 16 * most && self.events == most { 15 } else { 0 };
            }
        }
        #[cfg(not(feature = "std"))]
        {
            self.events = count.min(most);
            work();
        }
    }
}
