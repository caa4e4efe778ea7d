//! What differs between one kind of timed table and another.

use super::links::Linked;
use super::units::Time;
use crate::ops::keyed::{Lead, Pacing};

/// What leaves by the running exit, and what leaves by the final exit.
pub type Output<K> = (Option<<K as Keeper>::Running>, Option<<K as Keeper>::Closed>);

/// What a [`Timed`](super::Timed) table keeps of the events that have counted. It sees events and deadlines in order of time.
pub trait Keeper: Sized {
    /// The type that the compiler has generated for the table.
    type Node: Linked;
    /// An event while it waits.
    type Event;
    /// The fields of its running exit.
    type Running;
    /// The fields of its final exit.
    type Closed;

    /// One that has seen nothing.
    const NEW: Self;
    /// Whether time runs on to every deadline at the end of the input. If not, it stops at the last event.
    const RUNS_OUT: bool = true;

    /// Takes in an event.
    fn count(&mut self, event: Self::Event) -> Output<Self>;

    /// The watermark at which [`close`](Self::close) has to be called, which may be too early.
    fn deadline(&self) -> Time;

    /// Does what is due at the deadline, or some of that.
    fn close(&mut self) -> Output<Self>;

    /// At the end, which is at `time`: gives some of what has no deadline. `None` once nothing is left.
    fn close_rest(&mut self, _time: Time) -> Option<Output<Self>> {
        None
    }

    /// How much it holds, as its limit counts.
    fn held(&self) -> usize;

    /// The least start and the least end of what it gives after `watermark`.
    fn to_come(&self, watermark: Time) -> (Time, Time) {
        (watermark, watermark)
    }

    /// Whether a sum has overflowed.
    fn has_overflowed(&self) -> bool {
        false
    }

    /// How far one input has run ahead of the others, if it has several.
    fn lead(&self, _input: usize) -> Lead {
        Lead::default()
    }

    /// As `Matcher::pace`.
    fn pace(&mut self, _input: usize, _: Pacing) {}
}
