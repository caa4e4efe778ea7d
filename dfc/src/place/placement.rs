//! Where each part of a flow runs.

use crate::ir::Graph;
use crate::prelude::*;

/// Where something runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Feeder(usize),
    Stage(usize),
    Detached,
}

/// What has a place: a vertex, or apart from it the queues or the slots where its operands wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    Vertex(VertexId),
    Operands(VertexId),
}

/// Where an event can go from one place to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hop {
    Edge(EdgeId),
    /// From where a node's operands wait to the node.
    Operands(VertexId),
}

/// The order that a stage keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Free,
    Total,
    /// That of each partition of this node's state. No other node is in the stage.
    Keyed(VertexId),
    /// The order of the events for each key of this node's guards. No other node is in the stage.
    Guarded(VertexId),
}

#[derive(Default)]
pub struct Stages {
    pub feeders: usize,
    /// The most detached nodes that one event passes.
    pub detached_depth: usize,
    /// The order that each stage keeps.
    pub orders: Vec<Order>,
    pub places: Vec<Option<Place>>,
    /// For each unit, why it would not be parallel.
    pub reasons: Vec<Option<String>>,
    /// The vertices that a splay leads to within their stage.
    pub after_splays: HashSet<VertexId>,
    pub pieces: Option<Pieces>,
    /// On a cluster, so many of the first stages have the stateless nodes that follow a feeder.
    pub tails: usize,
    /// The nodes whose table each worker has its own of.
    pub local_tables: BTreeMap<VertexId, StateId>,
}

/// A source that is in the first stage of the line. The feeder only takes pieces off its state.
#[derive(Clone, Copy)]
pub struct Pieces {
    pub source: VertexId,
    pub state: StateId,
}

impl Stages {
    /// With no stages, and no unit in any.
    pub fn empty(graph: &Graph) -> Self {
        let units = 2 * graph.net.node_count();
        Self { places: vec![None; units], reasons: vec![None; units], ..Self::default() }
    }

    /// How a stage runs on threads.
    pub fn kind(&self, place: Place) -> StageKind {
        match place {
            Place::Feeder(_) => StageKind::Feeder,
            Place::Detached => StageKind::Detached,
            Place::Stage(stage) => match self.orders[stage] {
                Order::Free => StageKind::Parallel,
                Order::Total => StageKind::Ordered,
                Order::Keyed(_) => StageKind::Partitioned,
                Order::Guarded(_) => StageKind::Guarded,
            },
        }
    }

    pub fn is_tail(&self, place: Place) -> bool {
        matches!(place, Place::Stage(stage) if stage < self.tails)
    }

    pub fn is_parallel(&self, vertex: VertexId) -> bool {
        self.of(vertex).is_some_and(|place| self.kind(place) == StageKind::Parallel)
    }

    /// Notes `why` a divisible source is not in pieces.
    pub fn note_whole(&mut self, source: VertexId, why: &str) {
        self.reasons[Unit::Vertex(source).index()] = Some(format!("is a source, and not in pieces since {why}"));
    }

    pub fn of(&self, vertex: VertexId) -> Option<Place> {
        self.place(Unit::Vertex(vertex))
    }

    pub fn place(&self, unit: Unit) -> Option<Place> {
        self.places[unit.index()]
    }

    /// The two places of a hop, if its events leave their thread.
    pub fn crossing(&self, graph: &Graph, hop: Hop) -> Option<(Place, Place)> {
        let [from, to] = hop.ends(graph).map(|unit| self.place(unit));
        let [one, other] = hop.ends(graph).map(|unit| graph.detached_loop(unit.vertex()));
        from.zip(to).filter(|&(from, to)| from != to || from == Place::Detached && (one.is_none() || one != other))
    }

    /// Whether one thread at a time runs at `place`.
    pub fn is_exclusive(&self, place: Place) -> bool {
        match place {
            Place::Feeder(_) => true,
            Place::Stage(stage) => matches!(self.orders[stage], Order::Total | Order::Keyed(_)),
            Place::Detached => false,
        }
    }

    /// The node by whose key `place` is partitioned.
    pub fn keyed(&self, place: Place) -> Option<VertexId> {
        let Place::Stage(stage) = place else { return None };
        if let Order::Keyed(vertex) = self.orders[stage] { Some(vertex) } else { None }
    }

    /// Whether the guards of `vertex` are claimed before it gets a thread. Otherwise its thread waits for them.
    pub fn claims_ahead(&self, graph: &Graph, vertex: VertexId) -> bool {
        match self.of(vertex) {
            Some(Place::Stage(stage)) => self.orders[stage] == Order::Guarded(vertex),
            Some(Place::Detached) => graph.detached_loop(vertex).is_none() && graph.locks(vertex),
            _ => false,
        }
    }

    /// Whether `vertex` runs within the firing of a splay of its own stage.
    pub fn follows_splay(&self, vertex: VertexId) -> bool {
        self.after_splays.contains(&vertex)
    }

    /// Why a node is not parallel, if it is not.
    pub fn reason(&self, vertex: VertexId) -> Option<&str> {
        let reason = self.reasons[Unit::Vertex(vertex).index()].as_deref();
        reason.filter(|_| self.of(vertex).is_some_and(|place| self.is_exclusive(place)))
    }

    /// The places that hold anything, in the order that events pass them. Each has its position, from 1, as its number.
    pub fn all(&self) -> Vec<Place> {
        let divider = self.pieces.as_ref().map(|_| Place::Feeder(0));
        self.places.iter().flatten().copied().chain(divider).collect::<BTreeSet<Place>>().into_iter().collect()
    }
}

impl Unit {
    /// Where an event for `vertex` goes first.
    pub fn before(graph: &Graph, vertex: VertexId) -> Self {
        if graph.has_waiting_operands(vertex) { Self::Operands(vertex) } else { Self::Vertex(vertex) }
    }

    pub fn is_detached(self, graph: &Graph) -> bool {
        match self {
            Self::Vertex(vertex) => graph.is_detached(vertex),
            Self::Operands(vertex) => graph.detached_loop(vertex).is_some(),
        }
    }

    pub fn index(self) -> usize {
        2 * self.vertex().index() + usize::from(matches!(self, Self::Operands(_)))
    }

    pub fn vertex(self) -> VertexId {
        let (Self::Vertex(vertex) | Self::Operands(vertex)) = self;
        vertex
    }
}

impl Hop {
    pub fn ends(self, graph: &Graph) -> [Unit; 2] {
        match self {
            Self::Edge(edge) => [Unit::Vertex(graph.source(edge)), Unit::before(graph, graph.target(edge))],
            Self::Operands(vertex) => [Unit::Operands(vertex), Unit::Vertex(vertex)],
        }
    }
}

/// The hops that leave `vertices` or their queues, except those to and from detached nodes.
pub fn hops(graph: &Graph, vertices: impl Iterator<Item = VertexId>) -> Vec<Hop> {
    let all = vertices.flat_map(|vertex| hops_of(graph, vertex));
    all.filter(|hop| !hop.ends(graph).iter().any(|unit| unit.is_detached(graph))).collect()
}

pub fn hops_of(graph: &Graph, vertex: VertexId) -> impl Iterator<Item = Hop> {
    graph.outgoing(vertex).map(Hop::Edge).chain(graph.has_waiting_operands(vertex).then_some(Hop::Operands(vertex)))
}

/// For each vertex, whether a source or a door reaches it other than through `avoided`.
pub fn steady(graph: &Graph, avoided: Option<VertexId>) -> Vec<bool> {
    graph.reached_from(graph.steady_entries(), avoided)
}

/// The index of the first stage of the line that comes after `place`.
pub fn stage_after(place: Place) -> usize {
    if let Place::Stage(stage) = place { stage + 1 } else { 0 }
}

/// The way in which a stage of a flow runs on threads or on a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StageKind {
    /// The stage fires sources or doors, concurrently with any other feeder stage.
    Feeder,
    /// The stage runs on any worker, and processes many events at once.
    Parallel,
    /// The stage processes one event at a time, in the same order as a single-threaded run.
    Ordered,
    /// The stage's partitions run in parallel, and each processes its events in the single-threaded order.
    Partitioned,
    /// The stage processes events in parallel when they use different keys of their guards.
    Guarded,
    /// The stage runs on threads that are allowed to block.
    Detached,
    /// The stage runs only in process 0 of a cluster.
    Home,
    /// The stage runs in every process of a cluster, on the events that are in that process.
    Everywhere,
}

impl std::fmt::Display for StageKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
