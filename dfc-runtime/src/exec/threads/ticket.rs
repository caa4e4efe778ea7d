//! A batch's place in the order, and what is learned while it is carried.

use core::cell::{Cell, RefCell};
use core::time::Duration;
use std::time::Instant;
use std::vec;
use std::vec::Vec;

use super::batch::{Batch, Notes};
use super::halt::Position;
use super::origins::Origin;
use super::pace::Effort;
use super::run::Run;
use super::streaks::Streaks;

/// A batch's place in the order of its lane. One that grows is carried on in several parts, all with one number.
#[derive(Clone, Copy)]
pub struct Ticket<'t> {
    pub(super) lane: usize,
    pub(super) number: u64,
    pub(super) is_last: bool,
    pub(super) trip: &'t Trip,
}

/// What adds up while one batch is carried.
pub(super) struct Trip {
    /// How long its worker has waited for turns and keys.
    pub waited: Cell<Duration>,
    /// How many jobs it has made for detached nodes.
    pub jobs: Cell<usize>,
    pub streaks: RefCell<Streaks>,
    pub origin: Option<Origin>,
    /// The bytes that have gone into each stage, and on from the last.
    weights: Vec<Cell<usize>>,
}

impl Trip {
    pub fn new(run: &Run, origin: Option<Origin>) -> Self {
        let (waited, jobs, streaks) = Default::default();
        Self { waited, jobs, streaks, origin, weights: vec![Cell::new(0); run.shape.stages.len() + 1] }
    }

    /// The most bytes that have gone into one stage.
    pub fn heaviest(&self) -> usize {
        self.weights.iter().map(Cell::get).max().unwrap_or(0)
    }
}

impl Ticket<'_> {
    pub(super) fn at(self, stage: usize) -> Position {
        Position::new(self.lane, self.number, stage)
    }

    pub(super) fn note_wait(self, time: Duration) {
        self.trip.waited.set(self.trip.waited.get() + time);
    }

    /// Tells the run what `stage` has noted while it made a batch. An ordered stage does that before it passes its turn.
    pub(super) fn account(self, run: &Run, stage: usize, notes: &mut Notes) {
        let too_many = self.trip.streaks.borrow_mut().extend(notes.streaks.drain(..));
        match (notes.halt.take(), too_many) {
            (Some(fault), _) => run.halt(self.at(stage), fault),
            (None, Some(node)) => run.halt_for_streak(self.at(stage), node),
            (None, None) => {}
        }
    }

    /// Gives `batch` to `next`, which takes it through `stage` and all after it, and measures that.
    pub(super) fn hand_on<O>(self, run: &Run, stage: usize, batch: Batch<O>, next: impl Fn(Self, Batch<O>)) -> Effort {
        let (trip, items) = (self.trip, batch.len());
        let weight = &trip.weights[stage];
        weight.set(weight.get().saturating_add(batch.weight()).saturating_add(batch.notes.lent));
        let (started, waited, jobs) = (Instant::now(), trip.waited.get(), trip.jobs.get());
        next(self, batch);
        let time = started.elapsed().saturating_sub(trip.waited.get().saturating_sub(waited));
        let effort = Effort { time, jobs: trip.jobs.get() - jobs };
        run.pace.handed_on(self.lane, stage, items, effort);
        effort
    }
}
