//! [`Graph`] to [`Stages`]: cuts a flow into feeders, which fire its sources, and a line of parallel and ordered stages.
//!
//! On threads, only what sources and doors reach has a place, and the start and the end of a run are sequential. For a
//! cluster, `cluster` makes the cuts.

mod cluster;
mod colocations;
mod depth;
mod detached;
mod groups;
mod line;
mod sinks;

pub use cluster::{Site, Sites, spread};
pub use colocations::{Bond, Colocation};

use std::collections::HashSet;

use crate::analysis::Schedule;
use crate::diagnostic::{Diagnostic, Problems};
use crate::ir::{EdgeId, Function, Graph, VertexId};
use crate::limits;
use crate::syntax::ast::EntryKind;

/// Where something runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
#[derive(Clone, Copy, PartialEq, Eq)]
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
    /// That of each key of this node's guards. No other node is in the stage.
    Guarded(VertexId),
}

pub struct Stages {
    pub feeders: usize,
    /// The most detached nodes that one event passes.
    pub detached_depth: usize,
    /// For each stage.
    pub orders: Vec<Order>,
    places: Vec<Option<Place>>,
    /// For each unit, why it would not be parallel.
    reasons: Vec<Option<String>>,
    /// The vertices that a splay leads to within their stage.
    after_splays: HashSet<VertexId>,
}

/// `None` if the flow is refused. Each of `extra` is kept in one place.
pub fn cut(graph: &Graph, schedule: &Schedule, extra: &[Colocation], problems: &mut Problems) -> Option<Stages> {
    let steady = steady(graph, None);
    problems.ok(check_size(graph))?;
    let mut colocations = colocations::of_flow(graph, schedule, &steady);
    detached::check(graph, &steady, &colocations, problems);
    let depths = depth::Depths::new(graph);
    colocations.extend(depths.gather_ties(graph).chain(extra.iter().cloned()));
    let hops = hops(graph, graph.live().iter().copied().filter(|vertex| steady[vertex.index()]));
    let is_entry = |vertex| graph.function(vertex).is_some_and(|function| function.entry.is_some());
    let groups =
        groups::find_in_order(graph, &steady, &hops, &colocations, &sinks::precedences(graph, &hops), is_entry);
    let stages = line::arrange(graph, &groups, &colocations, &depths);
    detached::check_successors(graph, &stages, problems);
    (!problems.has_errors()).then_some(stages)
}

fn check_size(graph: &Graph) -> Result<(), Diagnostic> {
    let detached = graph.live().iter().copied().filter(|&vertex| graph.is_marked_detached(vertex));
    let Some(vertex) = graph.entries_of(EntryKind::Source).chain(detached).nth(limits::BLOCKING_NODES) else {
        return Ok(());
    };
    let message = format!("with threads, the limit is {} sources and detached nodes", limits::BLOCKING_NODES);
    Err(Diagnostic::error(message).label(graph[vertex].name.span, "this is one more"))
}

/// The hops that leave `vertices` or their queues, except those to and from detached nodes.
pub fn hops(graph: &Graph, vertices: impl Iterator<Item = VertexId>) -> Vec<Hop> {
    let all = vertices.flat_map(|vertex| hops_of(graph, vertex));
    all.filter(|hop| !hop.ends(graph).iter().any(|unit| unit.is_detached(graph))).collect()
}

fn hops_of(graph: &Graph, vertex: VertexId) -> impl Iterator<Item = Hop> {
    graph.outgoing(vertex).map(Hop::Edge).chain(graph.has_waiting_operands(vertex).then_some(Hop::Operands(vertex)))
}

/// For each vertex, whether a source or a door reaches it other than through `avoided`.
fn steady(graph: &Graph, avoided: Option<VertexId>) -> Vec<bool> {
    graph.reached_from(graph.entries_of(EntryKind::Source).chain(graph.entries_of(EntryKind::Door)), avoided)
}

impl Stages {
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
            Some(Place::Detached) => {
                graph.detached_loop(vertex).is_none() && graph.function(vertex).is_some_and(Function::locks)
            }
            _ => false,
        }
    }

    /// Whether `vertex` runs within the firing of a splay of its own stage.
    pub fn follows_splay(&self, vertex: VertexId) -> bool {
        self.after_splays.contains(&vertex)
    }

    /// Why a node is not parallel, if it is not.
    pub fn reason(&self, vertex: VertexId) -> Option<&str> {
        self.reasons[Unit::Vertex(vertex).index()]
            .as_deref()
            .filter(|_| self.of(vertex).is_some_and(|place| self.is_exclusive(place)))
    }

    /// In the order that events pass them.
    pub fn all(&self) -> impl Iterator<Item = Place> {
        let detached = self.places.contains(&Some(Place::Detached)).then_some(Place::Detached);
        (0..self.feeders).map(Place::Feeder).chain((0..self.orders.len()).map(Place::Stage)).chain(detached)
    }
}

impl Unit {
    /// Where an event for `vertex` goes first.
    pub fn before(graph: &Graph, vertex: VertexId) -> Self {
        if graph.has_waiting_operands(vertex) { Self::Operands(vertex) } else { Self::Vertex(vertex) }
    }

    fn is_detached(self, graph: &Graph) -> bool {
        match self {
            Self::Vertex(vertex) => graph.is_detached(vertex),
            Self::Operands(vertex) => graph.detached_loop(vertex).is_some(),
        }
    }

    fn index(self) -> usize {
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
