//! Names each thing that a flow keeps besides the fields of an event.

use crate::analysis::Queue;
use crate::ir::Graph;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SlotId {
    State(StateId),
    /// Whether a source has ended, and how it backs off.
    Source(VertexId),
    Queue(QueueId),
    /// One of the plain fields that ride along with a queue.
    Stamps(QueueId, usize),
    /// The lanes of the signal path that starts here.
    Lanes(VertexId),
    /// Where one inlet of a join waits for the others, within one event.
    Operand(VertexId, usize),
    /// What a loop has put aside, and the allocation that it keeps for that between events.
    Work(LoopId),
    Worklist(LoopId),
    /// The outputs of a splay that cannot deliver them at once.
    Buffer(VertexId),
    /// One input of a gather. If its items borrow, they go into a `Collection`, and this keeps only the allocation.
    Gathered(GatherId, usize),
    Collection(GatherId, usize),
    /// What the caller of a routine leaves for a node: its partition, its claimed keys, or the entries of all processes.
    Partition(VertexId),
    Keys(VertexId),
    Entries(VertexId),
    /// The counts of the `Report`.
    Failures(VertexId),
    Dropped(VertexId),
    CutOff(VertexId),
    Skipped(VertexId),
    /// The failures in a row of a node with no handler.
    Streak(VertexId),
}

impl SlotId {
    /// The slots of a queue and its stamps.
    pub fn of_queue(id: QueueId, queue: &Queue) -> impl Iterator<Item = Self> + use<> {
        std::iter::once(Self::Queue(id)).chain((0..queue.stamps.len()).map(move |index| Self::Stamps(id, index)))
    }

    /// Whether it is a param that nothing writes. Routines share it, as they do the value that implements `Nodes`.
    pub fn is_param(self, graph: &Graph) -> bool {
        matches!(self, Self::State(state) if graph.program.states[state].is_param)
    }

    pub fn is_local(self, graph: &Graph) -> bool {
        matches!(self, Self::Operand(..) | Self::Work(_) | Self::Collection(..)) && !self.is_spread(graph)
    }

    /// Whether it is an operand that has to last from one routine of an async flow to another.
    pub fn is_spread(self, graph: &Graph) -> bool {
        matches!(self, Self::Operand(join, _) if graph.waits.spreads(join))
    }

    /// Whether it is a state or a guard that only futures use.
    pub fn is_held(self, graph: &Graph) -> bool {
        matches!(self, Self::State(state) if graph.waits.held.contains(&state))
    }
}
