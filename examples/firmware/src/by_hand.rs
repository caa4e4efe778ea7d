//! The same detector without dfc, to compare with.

use crate::Buffer;

const TAPS: usize = 64;

pub struct Detector {
    pub taps: [i16; TAPS],
    /// The last samples of the buffer before, and then the new buffer.
    history: [i16; TAPS - 1 + size_of::<Buffer>() / 2],
    is_halfway: bool,
    energy: u64,
    level: u64,
    knocks: u32,
}

impl Detector {
    pub const fn new() -> Self {
        Self { taps: [0; TAPS], history: [0; _], is_halfway: false, energy: 0, level: 1 << 20, knocks: 0 }
    }

    /// Gives the number of knocks so far.
    pub fn push(&mut self, x: &Buffer) -> u32 {
        self.history.copy_within(x.len().., 0);
        self.history[TAPS - 1..].copy_from_slice(x);
        for window in self.history.windows(TAPS).step_by(4) {
            let pairs = window.iter().rev().zip(&self.taps);
            let sum: i64 = pairs.map(|(&x, &tap)| i64::from(i32::from(x) * i32::from(tap))).sum();
            self.energy += crate::square(((sum + (1 << 14)) >> 15).clamp(-32768, 32767) as i16);
        }
        self.is_halfway = !self.is_halfway;
        if !self.is_halfway {
            self.knocks = self.knocks.wrapping_add((self.energy > 8 * self.level).into());
            (self.level, self.energy) = ((7 * self.level + self.energy) / 8, 0);
        }
        self.knocks
    }
}
