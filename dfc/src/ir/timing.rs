//! What the executors have to know of a flow's timers and timed tables.

use crate::prelude::*;

#[derive(Default)]
pub struct Timing {
    /// The param that has the clock and the next deadline, if anything goes by the clock.
    pub alarm: Option<StateId>,
    /// The entry to fire when that is due.
    pub ring: Option<VertexId>,
    /// The vertex of each `every` entry.
    pub timers: Vec<VertexId>,
    /// For some sources, the entry to fire when they have ended.
    pub endings: BTreeMap<VertexId, VertexId>,
    pub tables: Vec<TimedTable>,
}

/// A window, a batch or a join whose contents close with time, and the vertices that use it.
pub struct TimedTable {
    pub state: StateId,
    /// The generated type that it is named after.
    pub holder: Ident,
    /// The vertex that has its name.
    pub node: VertexId,
    pub basis: Basis,
    /// The vertices that put events in.
    pub admits: Vec<VertexId>,
    /// The vertex that takes out what is due.
    pub release: VertexId,
    /// The vertices at which its results become events, each with what bounds their times.
    pub exits: Vec<(VertexId, Promise)>,
    /// The field that its `at` is, if that is no more than a name.
    pub time_field: Option<Rc<str>>,
    /// Its clauses as they are written, and then where its watermark comes from.
    pub description: Vec<String>,
}

/// Which time a table goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Arrival,
    Clock,
    /// `unit` and `quiet` are in nanoseconds, and the other two in that unit.
    Event {
        unit: u64,
        late: u64,
        ahead: Option<u64>,
        quiet: Option<u64>,
    },
}

/// What a table can promise of the times of its later results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    Nothing,
    /// Their `start` is not before the earliest start of what it holds, and their `end` is not before its watermark.
    Bounds,
    /// Their own time is not before the earliest start of what it holds.
    Start,
    /// Their own time is not before its watermark.
    Watermark,
}

impl Timing {
    /// The table whose results leave by `vertex`.
    pub fn table_giving(&self, vertex: VertexId) -> Option<&TimedTable> {
        self.tables.iter().find(|table| table.release == vertex || table.exits.iter().any(|exit| exit.0 == vertex))
    }

    /// Whether an event that waited in a queue could be overtaken by a deadline, or by the end of its source.
    pub fn is_active(&self) -> bool {
        self.ring.is_some() || !self.endings.is_empty()
    }
}

impl TimedTable {
    pub fn describe(&self) -> Option<String> {
        (!self.description.is_empty()).then(|| self.description.join(" "))
    }
}

impl Basis {
    pub fn is_event(self) -> bool {
        matches!(self, Self::Event { .. })
    }

    /// In nanoseconds, for event time.
    pub fn unit(self) -> Option<u64> {
        if let Self::Event { unit, .. } = self { Some(unit) } else { None }
    }

    pub fn uses_clock(self) -> bool {
        matches!(self, Self::Clock | Self::Event { quiet: Some(_), .. })
    }
}
