//! Measures the work, to size batches and to decide whether handing them over pays at all. No result depends on it.

use crate::core::clock::nanoseconds;
use core::time::Duration;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use std::vec::Vec;

use super::Threads;
use super::batch::MOST_BYTES;
use super::shape::{DoorUse, Order, Shape};

/// The work in one batch: enough to hide the waking of a thread.
const BATCH_TIME: Duration = Duration::from_millis(1);
/// The work in all the batches of a flow that has a `Stop`, and the least in one. All that has been read is still fired
/// after a stop, however slow a node has become.
const STOPPABLE_TIME: Duration = Duration::from_micros(500);
const LEAST_BATCH_TIME: Duration = Duration::from_micros(60);
/// The most jobs that wait for guards, and with a `Stop` the most work in them, since they may all want one key.
const MOST_PARKED: usize = 8192;
const STOPPABLE_PARKED_TIME: Duration = Duration::from_millis(500);
/// The work in the outputs of a splay that are carried on together: enough to share among threads.
const PART_TIME: Duration = Duration::from_millis(30);
/// The work that the results of all the jobs under way may come to, beyond what can be done while a job runs.
const RESULTS_TIME: Duration = Duration::from_millis(250);
/// Quick jobs queue up beyond the threads, for this long and up to this many, so that each needs no waking of its own.
const QUEUE_TIME: Duration = Duration::from_millis(20);
const MOST_QUEUED: usize = 96;
/// The most items that a stage gives before they are carried on.
const MOST_ITEMS: usize = 16_384;
/// The most periods in a batch. What they give should go on in one part, since a second would hold up the next batch.
const MOST_PERIODS: u64 = MOST_ITEMS as u64 * 3 / 4;
/// The same where a node may turn slow just before a `Stop`, or a batch may wait for guards.
const STOPPABLE_PERIODS: u64 = 2048;
/// How many items go on together until their cost is known.
const FIRST_ITEMS: usize = 16;
/// The most items for a stage that keeps all their outputs until it can put them in order. It cannot stop halfway, so this
/// is what bounds its memory if the outputs suddenly grow.
const MOST_HOARDED: usize = 64;

/// In nanoseconds for a period. Below this, handing it over costs more than it can save.
const CHEAP: u64 = 100;
/// Above this, one thread is not tried unless a single ordered stage has most of the work.
const COSTLY: u64 = 1500;

/// How many periods a source has to have run before it is trusted not to block while a door could be pushed to.
const PERIODS_TO_TRUST: u64 = 1 << 16;
/// How many events have to have come through the doors of a flow with no source, before their cost counts as known.
const PUSHES_TO_JUDGE: u64 = 64;

/// How long the workers are tried at first, and later. The first try is only to find out whether events are costly.
const FIRST_TRY: Duration = Duration::from_micros(100);
const FAIR_TRY: Duration = Duration::from_millis(6);
/// The first try also ends after so many periods.
const FIRST_PERIODS: u64 = 16;
/// The least work from which the time of a period on one thread is taken.
const SAMPLE_TIME: Duration = Duration::from_micros(30);
/// The shortest and the longest stretch on one thread. It grows each time that the workers were no faster.
const FIRST_STRETCH: Duration = Duration::from_millis(1);
const LONGEST_STRETCH: Duration = Duration::from_secs(2);

/// What it took to carry some items on.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Without the waiting for turns.
    pub time: Duration,
    /// For detached nodes.
    pub jobs: usize,
}

pub struct Pace {
    threads: Threads,
    shape: Shape,
    has_stop: bool,
    batch_time: Duration,
    /// How many items go into each stage together, and on from the last.
    item_limits: Vec<AtomicUsize>,
    /// How many results of detached nodes go into the first stage together.
    result_limit: AtomicUsize,
    /// In nanoseconds: how long a recent job took, and how many jobs the stages after it can keep up with.
    job_time: AtomicU64,
    job_limit: AtomicUsize,
    /// The size of a recent job.
    job_bytes: AtomicUsize,
    /// For each stage that keeps its outputs to put them in order, how many items it can take.
    hoard_limits: Vec<(usize, AtomicUsize)>,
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
    pub fn new(shape: Shape, threads: Threads, has_stop: bool) -> Self {
        let zeros = |count: usize| (0..count).map(|_| AtomicU64::new(0)).collect();
        let reorders = |&&stage: &&usize| matches!(shape.stages[stage], Order::Keyed(_) | Order::Guarded);
        Self {
            threads,
            shape,
            has_stop,
            batch_time: if has_stop {
                LEAST_BATCH_TIME.max(STOPPABLE_TIME / u32::try_from(threads.workers.max(2)).unwrap_or(u32::MAX))
            } else {
                BATCH_TIME
            },
            item_limits: (0..=shape.stages.len()).map(|_| FIRST_ITEMS.max(2 * threads.workers).into()).collect(),
            result_limit: AtomicUsize::new(1),
            job_time: AtomicU64::new(0),
            job_bytes: AtomicUsize::new(0),
            job_limit: AtomicUsize::new(threads.detached),
            hoard_limits: shape.hoarding.iter().filter(reorders).map(|&stage| (stage, FIRST_ITEMS.into())).collect(),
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
        let least_periods = match self.shape.doors {
            DoorUse::Closed | DoorUse::WithSources => 0,
            DoorUse::BesideSources => PERIODS_TO_TRUST,
            DoorUse::Only => PUSHES_TO_JUDGE,
        };
        let is_trusted = self.alone.is_some() || self.periods.load(Relaxed) >= least_periods;
        !self.shape.is_concurrent && self.threads.batch.is_none() && is_trusted
    }

    /// Whether there is no point in ever starting the workers.
    pub fn is_alone(&self) -> bool {
        self.may_run_alone() && (self.threads.workers == 1 || self.shape.stages.is_empty())
    }

    /// How long an idle door may keep the workers from making way for one thread.
    pub fn door_patience(&self, most: Duration) -> Duration {
        if self.shape.is_concurrent { most } else { self.short_wait(most) }
    }

    /// A wait that adds little to the time that the workers have run for.
    pub fn short_wait(&self, most: Duration) -> Duration {
        (self.started.elapsed() / 4).clamp(FIRST_TRY, most)
    }

    /// Once one thread has done what it can: says whether the workers have to take over for the sake of the doors.
    pub fn wait_for_doors(&mut self) -> bool {
        matches!(self.shape.doors, DoorUse::WithSources | DoorUse::BesideSources)
            && !core::mem::replace(&mut self.shape.is_concurrent, true)
    }

    pub fn batch_periods(&self) -> u64 {
        self.threads
            .batch
            .map_or(self.batch_periods.load(Relaxed), |batch| batch as u64)
            .min(self.most_hoarded() as u64)
    }

    /// How many items go into `stage` together.
    pub fn most_items(&self, stage: usize) -> usize {
        self.threads.batch.unwrap_or(self.item_limits[stage].load(Relaxed)).min(self.most_hoarded())
    }

    /// How many items fill a batch of `lane`.
    pub fn most_entering(&self, lane: usize) -> usize {
        if lane == 0 {
            return self.most_items(0);
        }
        self.threads.batch.unwrap_or(self.result_limit.load(Relaxed)).min(self.most_hoarded())
    }

    /// How many jobs are worth having under way.
    pub fn most_jobs(&self) -> usize {
        self.job_limit.load(Relaxed)
    }

    /// How many jobs may wait for guards.
    pub fn most_parked(&self) -> usize {
        let fitting = nanoseconds(STOPPABLE_PARKED_TIME).checked_div(self.job_time.load(Relaxed)).unwrap_or(0);
        if self.has_stop { at_most(fitting, MOST_PARKED).max(self.threads.detached / 2) } else { MOST_PARKED }
    }

    fn most_hoarded(&self) -> usize {
        self.hoard_limits.iter().map(|(_, limit)| limit.load(Relaxed)).min().unwrap_or(usize::MAX)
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

    /// Sizes the next batch by the last, which put at most `bytes` into one stage. It grows by steps, in case the last was
    /// cheap by chance.
    ///
    /// A batch that outgrows its bytes is carried on in parts and holds up the next, so it is aimed below that.
    pub fn carried(&self, periods: u64, effort: Effort, bytes: usize) {
        let fitting = self.fitting(periods, effort, self.batch_time).min(scaled(periods, MOST_BYTES * 3 / 4, bytes));
        let most = if self.has_stop && !self.shape.has_pieces { STOPPABLE_PERIODS } else { MOST_PERIODS };
        // A piece with fewer firings than were asked for, such as a part of a long line, says nothing of what they cost.
        let last = self.batch_periods.load(Relaxed);
        let grown = if self.shape.has_pieces { last.max(4 * periods) } else { 4 * last };
        self.batch_periods.store(fitting.min(grown).clamp(1, most), Relaxed);
    }

    /// Sizes what goes into `stage` together by the last `items` that did, so that a splay stays close to a slow node.
    pub fn handed_on(&self, lane: usize, stage: usize, items: usize, effort: Effort) {
        // The outputs of a splay are only spread over the workers if several go on together.
        let (limit, least) = if lane > 0 && stage == 0 {
            (&self.result_limit, 1)
        } else {
            (&self.item_limits[stage], 2 * self.threads.workers)
        };
        if items > 0 {
            let (last, fitting) = (limit.load(Relaxed), self.fitting(items as u64, effort, PART_TIME));
            let grown = if 4 * items >= last { 4 * last } else { last };
            limit.store(at_most(fitting, grown).clamp(least, MOST_ITEMS), Relaxed);
        }
    }

    /// Notes the size of the jobs that are being made.
    pub fn made_jobs(&self, bytes: usize) {
        self.job_bytes.store(bytes, Relaxed);
    }

    /// Notes how long a job has taken. The longest of the recent ones counts.
    pub fn ran_job(&self, time: Duration) {
        self.job_time.store(nanoseconds(time).max(self.job_time.load(Relaxed) / 16 * 15), Relaxed);
    }

    /// Notes that the results of so many `jobs` have taken `time` to carry. More jobs than that allows would only pile up.
    pub fn carried_results(&self, jobs: u64, time: Duration) {
        let span = (self.job_time.load(Relaxed) + nanoseconds(RESULTS_TIME)).saturating_mul(jobs);
        let quick = nanoseconds(QUEUE_TIME) / self.job_time.load(Relaxed).max(1);
        let fitting = scaled(1, MOST_BYTES, self.job_bytes.load(Relaxed));
        // A user who allows few detached firings expects few to wait.
        let queued = at_most(quick.saturating_sub(1).min(fitting), MOST_QUEUED.min(self.threads.detached * 3 / 2));
        let limit = at_most(span / nanoseconds(time).max(1), self.threads.detached + queued);
        self.job_limit.store(limit.max(self.threads.workers.min(self.threads.detached)), Relaxed);
    }

    /// Notes that `stage` has kept `bytes` of outputs for its `items`.
    pub fn hoarded(&self, stage: usize, items: usize, bytes: usize) {
        if let Some((_, limit)) = self.hoard_limits.iter().find(|(own, _)| *own == stage && items > 0) {
            let fitting = at_most(scaled(items as u64, MOST_BYTES, bytes), 2 * limit.load(Relaxed));
            limit.store(fitting.clamp(self.threads.workers.min(MOST_HOARDED), MOST_HOARDED), Relaxed);
        }
    }

    /// How many periods or items fit in `time`, and make only as many jobs as the detached threads can soon begin.
    fn fitting(&self, count: u64, effort: Effort, time: Duration) -> u64 {
        let jobs = self.most_jobs().div_ceil(2 * self.threads.workers);
        (nanoseconds(time) * count / nanoseconds(effort.time).max(1)).min(scaled(count, jobs, effort.jobs))
    }

    /// Lets the next batch reach further past a busy key.
    pub fn widen(&self) {
        self.batch_periods.store(STOPPABLE_PERIODS.min(self.batch_periods.load(Relaxed) * 2), Relaxed);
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
        // Nothing is handed over within a piece, so one thread cannot be faster at that.
        let is_divided = self.shape.has_pieces && (elapsed < FAIR_TRY || self.work[0].load(Relaxed) > total / 2);
        self.is_alone()
            || self.may_run_alone()
                && !is_divided
                && match self.alone {
                    None => {
                        (elapsed > FIRST_TRY || periods >= FIRST_PERIODS)
                            && (total / periods < COSTLY || is_serial && elapsed > FAIR_TRY)
                    }
                    Some(alone) => {
                        elapsed > FAIR_TRY
                            && nanoseconds(elapsed) / periods > alone - alone / 16
                            && (total / periods < COSTLY || is_serial)
                    }
                }
    }

    /// Runs periods on this thread until the workers deserve another try, and says whether there are more.
    ///
    /// `run_periods` is asked for a number of periods. It gives how many it ran and when it began, or `None` at the end.
    pub fn run_alone(&mut self, mut run_periods: impl FnMut(u64) -> Option<(u64, Instant)>) -> bool {
        let (started, mut count, mut sample, mut last) = (Instant::now(), 1, (0, Duration::ZERO), None);
        loop {
            let Some((done, began)) = run_periods(count) else { return false };
            let time = began.elapsed();
            let Some(each) = nanoseconds(time).checked_div(done) else { continue };
            count = (nanoseconds(BATCH_TIME) / 4 / each.max(1)).clamp(1, count * 4);
            sample = (sample.0 + done, sample.1 + time);
            if sample.1 < SAMPLE_TIME {
                continue;
            }
            // One sample may be slow by chance, and the workers would then seem faster for the rest of the run.
            let (periods, time) = core::mem::take(&mut sample);
            let each = nanoseconds(time) / periods;
            let Some(each) = last.replace(each).map(|last| last.min(each)) else { continue };
            let has_grown = self.alone.is_some_and(|alone| each > COSTLY.max(4 * alone));
            if !self.is_alone()
                && (each > CHEAP || self.shape.has_pieces)
                && (has_grown || started.elapsed() > self.stretch)
            {
                (self.alone, self.stretch) = (Some(each), LONGEST_STRETCH.min(self.stretch * 8));
                self.work.iter().chain([&self.periods]).for_each(|count| count.store(0, Relaxed));
                if each > COSTLY {
                    // The workers must not begin with batches that were sized for cheap events.
                    self.batch_periods.store(1, Relaxed);
                    self.item_times.iter().for_each(|time| time.store(0, Relaxed));
                }
                self.started = Instant::now();
                return true;
            }
        }
    }
}

fn at_most(count: u64, most: usize) -> usize {
    usize::try_from(count).map_or(most, |count| count.min(most))
}

/// How many would use up `budget`, if `count` have used `used`.
fn scaled(count: u64, budget: usize, used: usize) -> u64 {
    (count * budget as u64).checked_div(used as u64).unwrap_or(u64::MAX)
}
