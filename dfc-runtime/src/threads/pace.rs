//! Measures the work, to size batches and to decide whether handing them over pays at all. No result depends on it.

use core::time::Duration;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use std::vec::Vec;

use super::Threads;
use super::run::{Order, Shape};

/// The work in one batch: enough to hide the waking of a thread.
const BATCH_TIME: Duration = Duration::from_millis(1);
/// The most periods in a batch, and the most items that a stage gives before they are carried on.
const MOST_PERIODS: u64 = 2048;
const MOST_ITEMS: usize = 16_384;

/// In nanoseconds for a period. Below this, handing it over costs more than it can save.
const CHEAP: u64 = 100;
/// Above this, one thread is not tried unless a single ordered stage has most of the work.
const COSTLY: u64 = 1500;

/// How long the workers are tried at first, and later. The first try is only to find out whether events are costly.
const FIRST_TRY: Duration = Duration::from_micros(100);
const FAIR_TRY: Duration = Duration::from_millis(6);
/// The shortest and the longest stretch on one thread. It grows each time that the workers were no faster.
const FIRST_STRETCH: Duration = Duration::from_millis(1);
const LONGEST_STRETCH: Duration = Duration::from_secs(2);

pub struct Pace {
    threads: Threads,
    shape: Shape,
    /// For each stage and then the feeders, since the workers last started.
    work: Vec<AtomicU64>,
    /// For each stage, its recent time for an item. 0 until it is known.
    item_times: Vec<AtomicU64>,
    periods: AtomicU64,
    batch_periods: AtomicU64,
    started: Instant,
    /// The time of a period on one thread, once it has been measured.
    alone: Option<u64>,
    stretch: Duration,
}

impl Pace {
    pub fn new(shape: Shape, threads: Threads) -> Self {
        let zeros = |count: usize| (0..count).map(|_| AtomicU64::new(0)).collect();
        Self {
            threads,
            shape,
            work: zeros(shape.stages.len() + 1),
            item_times: zeros(shape.stages.len()),
            periods: AtomicU64::new(0),
            batch_periods: AtomicU64::new(1),
            started: Instant::now(),
            alone: None,
            stretch: FIRST_STRETCH,
        }
    }

    fn may_run_alone(&self) -> bool {
        !self.shape.is_concurrent && self.threads.batch.is_none()
    }

    /// Whether there is no point in ever starting the workers.
    pub fn is_alone(&self) -> bool {
        self.may_run_alone() && (self.threads.workers == 1 || self.shape.stages.is_empty())
    }

    pub fn batch_periods(&self) -> u64 {
        self.threads.batch.map_or(self.batch_periods.load(Relaxed), |batch| batch as u64)
    }

    pub fn most_items(&self) -> usize {
        self.threads.batch.unwrap_or(MOST_ITEMS)
    }

    pub fn fed(&self, periods: u64, time: Duration) {
        self.periods.fetch_add(periods, Relaxed);
        self.work[self.shape.stages.len()].fetch_add(nanoseconds(time), Relaxed);
    }

    pub fn worked(&self, stage: usize, items: usize, time: Duration) {
        self.work[stage].fetch_add(nanoseconds(time), Relaxed);
        if let Some(each) = nanoseconds(time).checked_div(items as u64) {
            self.item_times[stage].store(each.max(1), Relaxed);
        }
    }

    /// Sizes the next batch by the last. It grows by steps, in case the last was cheap by chance.
    pub fn carried(&self, periods: u64, time: Duration) {
        let fitting = nanoseconds(BATCH_TIME) * periods / nanoseconds(time).max(1);
        self.batch_periods.store(fitting.min(self.batch_periods.load(Relaxed) * 4).clamp(1, MOST_PERIODS), Relaxed);
    }

    /// Lets the next batch reach further past a busy key.
    pub fn widen(&self) {
        self.batch_periods.store(MOST_PERIODS.min(self.batch_periods.load(Relaxed) * 2), Relaxed);
    }

    /// Keeps batches to what the detached threads can start on at once.
    pub fn hold_back(&self) {
        self.batch_periods.fetch_min(self.threads.detached as u64, Relaxed);
    }

    /// Whether a stage's items are worth sharing out. Until it has been timed, they may be.
    pub fn is_large(&self, stage: usize, items: usize) -> bool {
        let each = self.item_times[stage].load(Relaxed);
        self.threads.workers > 1
            && items > 1
            && (each == 0 || each.saturating_mul(items as u64) > 2 * nanoseconds(BATCH_TIME))
    }

    /// Whether the workers should make way for one thread.
    pub fn should_try_alone(&self) -> bool {
        let (periods, elapsed) = (self.periods.load(Relaxed).max(1), self.started.elapsed());
        let total: u64 = self.work.iter().map(|work| work.load(Relaxed)).sum();
        let ordered = self
            .work
            .iter()
            .zip(self.shape.stages.iter().chain(&[Order::Total]))
            .filter(|(_, order)| **order == Order::Total);
        let is_serial = ordered.map(|(work, _)| work.load(Relaxed)).any(|work| work > total / 4 * 3);
        self.may_run_alone()
            && match self.alone {
                None => elapsed > FIRST_TRY && (total / periods < COSTLY || is_serial && elapsed > FAIR_TRY),
                Some(alone) => {
                    elapsed > FAIR_TRY
                        && nanoseconds(elapsed) / periods > alone - alone / 16
                        && (total / periods < COSTLY || is_serial)
                }
            }
    }

    /// Runs periods on this thread until the workers deserve another try, and says whether there are more.
    pub fn run_alone(&mut self, mut run_periods: impl FnMut(u64) -> bool) -> bool {
        let (started, mut count) = (Instant::now(), 1);
        loop {
            let block = Instant::now();
            if !run_periods(count) {
                return false;
            }
            let each = nanoseconds(block.elapsed()) / count;
            let has_grown = self.alone.is_some_and(|alone| count > 1 && each > COSTLY.max(4 * alone));
            if !self.is_alone() && each > CHEAP && (has_grown || started.elapsed() > self.stretch) {
                (self.alone, self.stretch) = (Some(each), LONGEST_STRETCH.min(self.stretch * 8));
                self.work.iter().chain([&self.periods]).for_each(|count| count.store(0, Relaxed));
                self.started = Instant::now();
                return true;
            }
            count = (nanoseconds(BATCH_TIME) / 4 / each.max(1)).clamp(1, count * 4);
        }
    }
}

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
