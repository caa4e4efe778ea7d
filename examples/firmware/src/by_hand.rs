//! The same detector without dfc, to compare with.

const TAPS: usize = 32;

pub struct Detector {
    pub taps: [i16; TAPS],
    /// Each sample is written twice, so that the last `TAPS` of them always lie in one piece, the latest first.
    history: [i16; 2 * TAPS],
    samples: usize,
    energy: u64,
    level: u64,
    knocks: u32,
}

impl Detector {
    pub const fn new() -> Self {
        Self { taps: [0; TAPS], history: [0; 2 * TAPS], samples: 0, energy: 0, level: 1 << 20, knocks: 0 }
    }

    /// Gives the number of knocks so far.
    pub fn push(&mut self, x: i16) -> u32 {
        let index = self.samples;
        let latest = TAPS - 1 - index % TAPS;
        (self.history[latest], self.history[latest + TAPS], self.samples) = (x, x, index.wrapping_add(1));
        if index.is_multiple_of(4) {
            let pairs = self.history[latest..][..TAPS].iter().zip(&self.taps);
            let sum: i64 = pairs.map(|(&x, &tap)| i64::from(i32::from(x) * i32::from(tap))).sum();
            self.energy += crate::square(((sum + (1 << 14)) >> 15).clamp(-32768, 32767) as i16);
            if index % 64 == 60 {
                self.knocks = self.knocks.wrapping_add((self.energy > 8 * self.level).into());
                (self.level, self.energy) = ((7 * self.level + self.energy) / 8, 0);
            }
        }
        self.knocks
    }
}
