//! A signal path as passes over the lanes of a block.

use crate::ir::{Function, Graph, Ty};
use crate::plan::SlotId;
use crate::prelude::*;

pub struct Signal {
    pub root: VertexId,
    pub intake: Intake,
    pub is_of_lone_source: bool,
    pub members: Vec<VertexId>,
    /// The value for each of the root's outputs that is needed.
    pub given: Vec<Option<ValueId>>,
    pub values: IndexVec<ValueId, Value>,
    pub lanes: IndexVec<LaneId, Lane>,
    /// How many sets of nodes have a count of firings of their own. The root's is the first.
    pub paces: usize,
    pub passes: Vec<Pass>,
    /// What needs the rest of the flow, and so comes after all passes: the sinks that can fail, and the events that leave.
    pub ending: Vec<Work>,
}

/// Where a block comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    /// It is as many firings of the root as need no waiting.
    Firings,
    /// It is one firing, which gives an array.
    Event,
    /// It is a part of the one chunk that a firing gives. Only streams take that, so they cannot see the cut.
    Pieces,
}

/// A field, from where it is made until a queue regroups it.
pub struct Value {
    /// Its type is arrays of these `lengths` around an `element`.
    pub element: Ty,
    pub lengths: Vec<u64>,
    /// It has none if only the loop that makes it reads it.
    pub lane: Option<LaneId>,
}

pub struct Lane {
    pub field: Rc<str>,
    pub element: Ty,
    /// How many elements it gets for each unit of a block, rounded up.
    pub weight: u64,
}

/// One generated function.
pub struct Pass {
    pub work: Vec<Work>,
    /// The states and queues that it changes. No other pass uses them.
    pub stores: BTreeSet<SlotId>,
    pub is_ordered: bool,
}

/// Each has the number of the `pace` whose count it sets or reads.
pub enum Work {
    /// Counts the firings of a node whose queue is always empty.
    Count { pace: usize, lane: LaneId },
    /// Counts the firings of a node, and puts what its queues hold in front of their lanes.
    Take { pace: usize, queues: Vec<(QueueId, LaneId)> },
    /// Calls a block form.
    Slices { pace: usize, vertex: VertexId, inputs: Vec<Load>, output: Option<ValueId> },
    /// For each event: reads the `loads`, fires some nodes, and writes what later passes need.
    Loop { pace: usize, loads: Vec<Load>, firings: Vec<Firing>, keeps: Vec<ValueId> },
    /// For each event: sends it down these edges, with a value for each field that is needed there.
    Leave { pace: usize, loads: Vec<Load>, edges: Vec<(EdgeId, Vec<ValueId>)> },
}

pub struct Load {
    pub value: ValueId,
    pub from: Operand,
}

#[derive(Clone, Copy)]
pub enum Operand {
    /// The event's own part of the value's lane.
    Item,
    /// The event's part of the lane of this value, as one element.
    Whole(ValueId),
    /// The next window of a queue, on this lane.
    Window(QueueId, LaneId),
    /// The stamp of a queue with this number, and the value that events supply for it.
    Stamp(QueueId, usize, Option<ValueId>),
}

pub struct Firing {
    pub vertex: VertexId,
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
}

impl Value {
    /// How many elements it has.
    pub fn width(&self) -> u64 {
        self.lengths.iter().product()
    }
}

impl Work {
    /// The nodes that it fires.
    pub fn vertices(&self) -> Vec<VertexId> {
        match self {
            Self::Slices { vertex, .. } => vec![*vertex],
            Self::Loop { firings, .. } => firings.iter().map(|firing| firing.vertex).collect(),
            _ => Vec::new(),
        }
    }

    /// The queues that it takes from.
    pub fn queues(&self) -> impl Iterator<Item = QueueId> {
        let queues = if let Self::Take { queues, .. } = self { queues.as_slice() } else { &[] };
        queues.iter().map(|&(queue, _)| queue)
    }
}

impl Pass {
    pub fn vertices(&self) -> Vec<VertexId> {
        self.work.iter().flat_map(Work::vertices).collect()
    }
}

impl Signal {
    pub fn work(&self) -> impl Iterator<Item = &Work> {
        self.passes.iter().flat_map(|pass| &pass.work).chain(&self.ending)
    }

    /// Whether workers can take turns at firing its root.
    pub fn can_relay(&self, graph: &Graph) -> bool {
        let fires_apart = |root: &Function| {
            (self.intake == Intake::Firings || !root.gives_blocks())
                && root.error.as_ref().is_none_or(|it| !it.ty.borrows)
        };
        // A sink that can fail holds the references to its params, so no other worker can read those.
        let tuned = |vertices: Vec<VertexId>| -> HashSet<StateId> {
            vertices.into_iter().filter_map(|it| graph.function(it)).flat_map(Function::tuned_params).collect()
        };
        let in_passes = tuned(self.passes.iter().flat_map(Pass::vertices).chain([self.root]).collect());
        self.is_of_lone_source
            && graph.function(self.root).is_some_and(fires_apart)
            && in_passes.is_disjoint(&tuned(self.ending.iter().flat_map(Work::vertices).collect()))
    }

    /// The edges by which events leave the path.
    pub fn exits(&self) -> impl Iterator<Item = EdgeId> {
        let edges = self
            .ending
            .iter()
            .flat_map(|work| if let Work::Leave { edges, .. } = work { edges.as_slice() } else { &[] });
        edges.map(|&(edge, _)| edge)
    }
}
