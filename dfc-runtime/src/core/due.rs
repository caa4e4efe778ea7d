//! Tells an executor that a checkpoint is due.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const NOT_DUE: u32 = 0;
/// A pause has taken too long, so the flow goes on for a while.
const RESTING: u32 = 1;

/// Whether a checkpoint is due. The default never is.
///
/// A cut needs a moment at which nothing is under way. An executor holds new events up to bring that about, but only for a
/// while, since a source or a firing may wait for ever. The number is that patience in milliseconds, or one of the constants.
#[derive(Clone, Default)]
pub struct Due(Option<Arc<AtomicU32>>);

impl Due {
    /// Whether a checkpoint is to be taken as soon as nothing is under way.
    #[inline]
    #[must_use]
    pub fn is_due(&self) -> bool {
        self.get() != NOT_DUE
    }

    /// Whether new events are to wait for it.
    #[inline]
    #[must_use]
    pub fn holds_up(&self) -> bool {
        self.get() > RESTING
    }

    /// Whether the flow runs as a job, so that it can become due.
    #[inline]
    #[must_use]
    pub fn exists(&self) -> bool {
        self.0.is_some()
    }

    /// How long new events wait in this attempt, if they do.
    #[must_use]
    pub fn patience(&self) -> Option<core::time::Duration> {
        Some(self.get()).filter(|&it| it > RESTING).map(|it| core::time::Duration::from_millis(it.into()))
    }

    #[inline]
    fn get(&self) -> u32 {
        self.0.as_ref().map_or(NOT_DUE, |state| state.load(Relaxed))
    }
}

#[cfg(feature = "persist")]
impl Due {
    pub(crate) const NEVER: Self = Self(None);

    pub(crate) fn new() -> Self {
        Self(Some(Arc::default()))
    }

    /// Makes it due, with a patience of so many `milliseconds`.
    pub(crate) fn raise(&self, milliseconds: u32) {
        self.0.iter().for_each(|state| state.store(milliseconds, Relaxed));
    }

    /// Changes the patience, or with `None` lets the flow go on. It does nothing once a cut has begun.
    pub(crate) fn insist(&self, milliseconds: Option<u32>) {
        let next = |now| (now != NOT_DUE).then_some(milliseconds.unwrap_or(RESTING));
        self.0.iter().for_each(|state| _ = state.fetch_update(Relaxed, Relaxed, next));
    }

    pub(crate) fn clear(&self) {
        self.raise(NOT_DUE);
    }
}

/// One stretch of a phase of an async flow, which lasts until the phase has ended or a checkpoint can be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leg {
    /// It fires the phase's entry.
    First,
    /// It goes on after a checkpoint.
    Later,
    /// It fires the entry, while the events that a checkpoint saves stay where they wait.
    Aside,
}
