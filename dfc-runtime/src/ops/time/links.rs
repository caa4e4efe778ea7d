//! What the compiler says of a timed table: which time it goes by, and where its events come from.

use super::units::{NEVER, Time};
use crate::ops::shuffle::Shard;

/// The generated type that a timed table is named after.
pub trait Linked {
    /// Its place in the flow.
    const LINKS: &'static Links;
}

/// The place of one timed table in its flow.
pub struct Links {
    /// The name of its node.
    pub name: &'static str,
    /// The number in its signals.
    pub number: u32,
    /// Which time it goes by.
    pub basis: Basis,
    /// Where its events come from, in the order of their numbers.
    pub origins: &'static [Origin],
    /// Whether a later table goes by its watermark.
    pub passes_watermark: bool,
}

/// Which time a table goes by.
#[derive(Clone, Copy)]
pub enum Basis {
    /// None: its events count as they arrive.
    Arrival,
    /// The flow's clock.
    Clock,
    /// That of the events.
    Event {
        /// Its unit, in nanoseconds.
        unit: u64,
        /// How far out of order events may be, in that unit.
        late: u64,
        /// How far past the watermark they may be, in that unit.
        ahead: Option<u64>,
        /// After how many nanoseconds a silent origin holds nothing up.
        quiet: Option<u64>,
    },
}

/// A node whose events reach a table in their order, and have a watermark of their own there.
pub struct Origin {
    /// Its name.
    pub name: &'static str,
    /// The number in the tags of its events.
    pub number: u32,
    /// Whether the table's watermark waits for it.
    pub holds: bool,
    /// What its watermark follows.
    pub follows: Follows,
    /// The sources and tables whose ends it ends with. With `None`, it lasts until the end of the run.
    pub ends_with: Option<&'static [u32]>,
}

/// What moves the watermark of an origin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follows {
    /// The times of its events.
    Events,
    /// The least start of what the table with this number has yet to give.
    Starts(u32),
    /// The least end of that.
    Ends(u32),
}

/// A tag, and the least start and the least end of what has yet to come from it, in nanoseconds.
pub type Signal = (u64, Time, Time);

/// What marks the events of one shard of an origin. Tags are ordered by origin, and then by shard.
#[inline]
#[must_use]
pub const fn tag_of(number: u32, shard: Shard) -> u64 {
    (number as u64) << 32 | (shard.index as u64) << 16 | (shard.count as u64 - 1)
}

/// The signal that nothing more comes from `tag`.
#[must_use]
pub const fn end_of(tag: u64) -> Signal {
    (tag, NEVER, NEVER)
}

/// The function of the vertex that tags the events of an origin.
#[inline]
#[must_use]
pub const fn tag<const NUMBER: u32>(shard: Shard) -> u64 {
    tag_of(NUMBER, shard)
}

/// The function of the entry that says that a source has ended.
#[must_use]
pub const fn ending<const NUMBER: u32>(shard: Shard) -> Signal {
    end_of(tag_of(NUMBER, shard))
}

pub const fn number_in(tag: u64) -> u32 {
    (tag >> 32) as u32
}

pub const fn shard_in(tag: u64) -> Shard {
    Shard { index: (tag >> 16 & 0xffff) as usize, count: (tag & 0xffff) as usize + 1 }
}

impl Basis {
    pub(super) const fn quiet(self) -> Option<u64> {
        if let Self::Event { quiet, .. } = self { quiet } else { None }
    }

    /// In nanoseconds.
    pub(super) const fn unit(self) -> Time {
        if let Self::Event { unit, .. } = self { unit as Time } else { 1 }
    }

    pub(crate) const fn late(self) -> Time {
        if let Self::Event { late, .. } = self { late as Time } else { 0 }
    }
}
