//! Measures whether the workers are worth their cost.

use core::time::Duration;
use std::time::Instant;

/// The workers' speed is measured over at least this much time and this many blocks.
pub(super) const LAP_TIME: Duration = Duration::from_micros(400);
const LAP_BLOCKS: u32 = 4;
/// How much faster they have to be.
const LEAST_GAIN: f64 = 1.05;

#[expect(clippy::cast_precision_loss, reason = "it is an estimate")]
pub(super) fn per_second(events: u64, time: Duration) -> f64 {
    events as f64 / time.as_secs_f64()
}

/// Compares the speed of the workers with that of one thread.
pub(super) struct Trial {
    to_beat: f64,
    started: Instant,
    /// When the lap began, and how many events had been carried by then.
    lap: Option<(Instant, u64)>,
    blocks: u32,
    /// Each lap that is won makes up for one that is lost, since a thread can be held up by chance.
    credit: u32,
}

impl Trial {
    pub(super) fn new(rate: f64) -> Self {
        Self { to_beat: rate * LEAST_GAIN, started: Instant::now(), lap: None, blocks: 0, credit: 2 }
    }

    /// Whether carrying so many events since the start beats one thread.
    pub(super) fn has_paid(&self, carried: u64) -> bool {
        per_second(carried, self.started.elapsed()) > self.to_beat
    }

    /// Notes a block of the calling thread's, after which all workers have `carried` so many events.
    pub(super) fn pays(&mut self, carried: u64) -> bool {
        const MOST_CREDIT: u32 = 8;
        self.blocks += 1;
        if self.blocks.is_multiple_of(LAP_BLOCKS) {
            let now = Instant::now();
            let (began, before) = *self.lap.get_or_insert((now, carried));
            if now - began >= LAP_TIME {
                let is_won = per_second(carried - before, now - began) > self.to_beat;
                self.credit = if is_won { MOST_CREDIT.min(self.credit + 1) } else { self.credit.saturating_sub(1) };
                (self.lap, self.blocks) = (Some((now, carried)), 0);
            }
        }
        self.credit > 0
    }
}
