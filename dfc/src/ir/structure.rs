//! The parts of the graph that span several vertices: joins, loops and gathers.

use fixedbitset::FixedBitSet;

use super::waiting::AsyncLoop;
use crate::prelude::*;

pub struct Join {
    pub edges: Vec<EdgeId>,
    /// For each edge, those that one event can have taken before it.
    pub earlier: Vec<FixedBitSet>,
    /// For each edge, the entries and queued nodes that its events come from.
    pub origins: Vec<BTreeSet<VertexId>>,
    /// The edges whose operands always have to wait for another.
    pub never_last: FixedBitSet,
    /// Set if all operands come from one event, at most one by each edge. Otherwise they wait in queues.
    pub fork: Option<Fork>,
}

pub struct Fork {
    pub vertex: VertexId,
    /// The exit of the fork that leads to the join, if only one does.
    pub exit: Option<usize>,
    /// The vertices between the two.
    pub between: BTreeSet<VertexId>,
    /// Whether a failure or a choice could remove an operand.
    pub can_skip: bool,
}

impl Join {
    /// Whether no event takes both edges, given by their numbers.
    pub fn excludes(&self, one: usize, other: usize) -> bool {
        !self.earlier[one][other] && !self.earlier[other][one] && self.origins[one] == self.origins[other]
    }

    /// Whether no operand can come after the one on `edge`.
    pub fn is_always_last(&self, edge: EdgeId) -> bool {
        self.earlier.iter().all(|earlier| !earlier[self.number(edge)])
    }

    pub fn number(&self, edge: EdgeId) -> usize {
        self.edges.iter().position(|&own| own == edge).unwrap_or_default()
    }
}

pub struct Loop {
    /// The vertices of the cycle in the graph's order, without the helpers that were added for the loop.
    pub members: Vec<VertexId>,
    pub enters: Vec<VertexId>,
    pub resumes: Vec<VertexId>,
    /// Whether more than one event can be put aside at a time.
    pub has_worklist: bool,
    /// Its first node that is marked `detached`.
    pub detached: Option<VertexId>,
    pub has_splay: bool,
    /// Set if some member waits. Then nothing is put aside, since each round ends at that member.
    pub asynchronous: Option<AsyncLoop>,
}

pub struct Gather {
    pub node: VertexId,
    pub splay: VertexId,
    pub collect: VertexId,
    pub gathered: VertexId,
    /// The most items that one firing of the splay can bring, if that is known.
    pub bound: Option<u64>,
}

#[derive(Default)]
pub struct Persistence {
    pub spools: Vec<Spool>,
    /// What a manifest keeps, by name. A state that is not required is kept only if its type has serde.
    pub saved: Vec<(StateId, IsRequired)>,
}

pub type IsRequired = bool;

/// One persisted shuffle.
pub struct Spool {
    pub node: VertexId,
    pub spill: VertexId,
    pub replay: VertexId,
    pub writer: StateId,
    pub reader: StateId,
    /// The phase that replays it.
    pub phase: usize,
    pub partitions: u64,
    pub span: Span,
}
