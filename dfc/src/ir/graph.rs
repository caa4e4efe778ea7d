//! The flow as a graph: one vertex for each node, and one edge for each arrow.

use petgraph::Direction::Incoming;
use petgraph::stable_graph::StableDiGraph;
use petgraph::visit::EdgeRef;

use super::descriptor::Outcome;
use super::structure::{Fork, Gather, Join, Loop, Persistence};
use super::timing::Timing;
use super::waiting::{Retry, Throttle, Waiting, Waits};
use super::{Code, Field, Function, Program};
use crate::prelude::*;
use crate::syntax::ast::{EntryKind, Name, Tests};

/// The exit by which a node's outputs leave.
pub const NEXT: usize = 0;
/// The exit by which a node's failures leave.
pub const FAILURE: usize = 1;
/// The exit that a splay's own event takes once all its outputs are done, on its way to a gather.
pub const AFTER: usize = 2;

#[derive(Default)]
pub struct Graph {
    pub program: Program,
    /// What the built-ins add to the generated code.
    pub code: Vec<Box<dyn Code>>,
    pub net: StableDiGraph<Vertex, Edge>,
    /// The vertices that start events, in the order of the file.
    pub entries: Vec<(EntryKind, VertexId)>,
    /// Every vertex, each after its predecessors unless they close a cycle, and otherwise in depth-first order. Unreached ones come last.
    pub order: Vec<VertexId>,
    /// Each vertex's index in `order`.
    pub position: Vec<usize>,
    /// How many vertices an entry reaches.
    pub reached: usize,
    pub gathers: IndexVec<GatherId, Gather>,
    pub joins: BTreeMap<VertexId, Join>,
    pub loops: IndexVec<LoopId, Loop>,
    pub persistence: Persistence,
    pub timing: Timing,
    pub waits: Waits,
    /// The vertex that the wiring has made for the name `stop`, if the flow does not declare that.
    pub stop: Option<VertexId>,
    /// The vertices that a faulty statement names, or that a misspelt name probably means.
    pub damaged: Vec<VertexId>,
    /// Whether generated code measures it.
    pub is_instrumented: bool,
    /// Whether the build has checkpoints, and the `final` nodes that also fire before each.
    pub has_checkpoints: bool,
    pub checkpoint_nodes: Vec<VertexId>,
}

pub struct Vertex {
    pub name: Name,
    pub kind: Kind,
    /// An event leaves by one of these: [`NEXT`] or [`FAILURE`] for a node, and one for each line of a choice.
    pub exits: Vec<Exit>,
    /// The fields that a named piece was declared with.
    pub declared: Option<Vec<Field>>,
    /// Whether the compiler added it to do part of the work of another vertex, whose name it shares.
    pub is_helper: bool,
    /// Whether its inputs wait in queues, so that each of its firings starts a new event.
    pub is_queued: bool,
    /// The loop that it is part of.
    pub in_loop: Option<LoopId>,
    /// Set if its firings are futures. That holds for an async node, and for a plain one that has to wait in an async flow.
    pub waiting: Option<Waiting>,
    pub retry: Option<Retry>,
    pub throttle: Option<Throttle>,
}

#[cfg_attr(feature = "cli", derive(strum::IntoStaticStr))]
pub enum Kind {
    /// Calls a function.
    Node(FunctionId),
    /// Passes every event on.
    Route,
    /// The tests of each line but the last, which is `[*]` or stands for no match.
    Choice(Vec<Tests>),
    /// Splays the items of a V array for the node after it, whose `stream` input is the first of its declared fields.
    Unpack { bound: Option<u64> },
    /// Adds its declared fields to what a gather has collected.
    Collect(GatherId),
    /// Adds what a gather has collected to the event that leaves its splay.
    Gathered(GatherId),
    /// Starts a loop, and goes on until nothing is left to resume.
    Enter(LoopId),
    /// Takes an event up again, after the part of a loop that sent it here has returned.
    Resume(LoopId),
    /// An error has been reported about this name.
    Unknown,
}

/// Every edge of an exit gets the event, in order.
#[derive(Default)]
pub struct Exit {
    pub edges: Vec<EdgeId>,
    /// Where its successors were written. An exit to `drop` has this but no edges.
    pub written: Option<Span>,
}

pub struct Edge {
    pub exit: usize,
    /// Where the edge's target is named.
    pub span: Span,
}

impl Graph {
    pub fn function_id(&self, vertex: VertexId) -> Option<FunctionId> {
        if let Kind::Node(id) = self[vertex].kind { Some(id) } else { None }
    }

    pub fn function(&self, vertex: VertexId) -> Option<&Function> {
        Some(&self.program.functions[self.function_id(vertex)?])
    }

    pub fn source(&self, edge: EdgeId) -> VertexId {
        self.ends(edge).0
    }

    pub fn target(&self, edge: EdgeId) -> VertexId {
        self.ends(edge).1
    }

    fn ends(&self, edge: EdgeId) -> (VertexId, VertexId) {
        self.net.edge_endpoints(edge).unwrap_or_else(|| unreachable!("an edge that is removed is replaced"))
    }

    /// The nodes that events can reach, with their functions.
    pub fn live_functions(&self) -> impl Iterator<Item = (VertexId, &Function)> + Clone {
        self.live().iter().filter_map(|&vertex| Some((vertex, self.function(vertex)?)))
    }

    /// Whether `vertex` is the first member of a loop, after which the loop is named.
    pub fn is_loop_head(&self, vertex: VertexId) -> bool {
        self[vertex].in_loop.is_some_and(|id| self.loops[id].members[0] == vertex)
    }

    /// The names at the ends of `edge`, if it is an arrow of the flow rather than a step within one node's work.
    pub fn arrow(&self, edge: EdgeId) -> Option<[&Name; 2]> {
        let (source, target) = (&self[self.source(edge)], &self[self.target(edge)]);
        let goes_round = !source.is_helper && (!target.is_helper || matches!(target.kind, Kind::Resume(_)));
        let is_written =
            !matches!(target.kind, Kind::Gathered(_)) && (source.name.text != target.name.text || goes_round);
        let is_signal = self.function(self.source(edge)).is_some_and(|it| it.descriptor.outcome == Outcome::Signals);
        (is_written && !is_signal).then_some([&source.name, &target.name])
    }

    /// The ends of each such edge that events can take.
    pub fn arrows(&self) -> impl Iterator<Item = [&Name; 2]> {
        self.live().iter().flat_map(|&vertex| self.outgoing(vertex)).filter_map(|edge| self.arrow(edge))
    }

    pub fn persists(&self) -> bool {
        !self.persistence.spools.is_empty()
    }

    /// Whether its operands wait in queues or in the slots of a join before it fires.
    pub fn has_waiting_operands(&self, vertex: VertexId) -> bool {
        self[vertex].is_queued || self.joins.contains_key(&vertex)
    }

    /// For each vertex, whether it is one of `roots` or they lead to it other than through `avoided`.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = VertexId>, avoided: Option<VertexId>) -> Vec<bool> {
        self.flood(roots, |vertex| self.successors(vertex).filter(move |_| Some(vertex) != avoided))
    }

    /// For each vertex, whether it is one of `ends` or leads to one.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = VertexId>) -> Vec<bool> {
        self.flood(ends, |vertex| self.net.neighbors_directed(vertex, Incoming))
    }

    /// For each vertex, whether it is one of `starts` or is reached from one by steps to the vertices that `next` gives.
    pub fn flood<I>(&self, starts: impl IntoIterator<Item = VertexId>, next: impl Fn(VertexId) -> I) -> Vec<bool>
    where
        I: Iterator<Item = VertexId>,
    {
        let (mut seen, mut pending) = (self.per_vertex(false), Vec::from_iter(starts));
        while let Some(vertex) = pending.pop() {
            if !std::mem::replace(&mut seen[vertex.index()], true) {
                pending.extend(next(vertex));
            }
        }
        seen
    }

    /// The edges that carry the same event on, rather than end in a queue.
    pub fn onward(&self, vertex: VertexId) -> impl DoubleEndedIterator<Item = EdgeId> {
        self.outgoing(vertex).filter(|&edge| !self[self.target(edge)].is_queued)
    }

    /// Whether `edge` goes back to a vertex that is not later in the order.
    pub fn goes_back(&self, edge: EdgeId) -> bool {
        self.position(self.target(edge)) <= self.position(self.source(edge))
    }

    /// Whether an event on `edge` can make its target fire, rather than always wait for another operand of its own.
    pub fn may_fire(&self, edge: EdgeId) -> bool {
        self.forked_join(self.target(edge)).is_none_or(|(join, _)| !join.never_last[join.number(edge)])
    }

    /// The join that `vertex` is, if its operands all come from one event.
    pub fn forked_join(&self, vertex: VertexId) -> Option<(&Join, &Fork)> {
        let join = self.joins.get(&vertex)?;
        Some((join, join.fork.as_ref()?))
    }

    /// All the edges that leave `vertex`, exit by exit.
    pub fn outgoing(&self, vertex: VertexId) -> impl DoubleEndedIterator<Item = EdgeId> {
        self[vertex].exits.iter().flat_map(|exit| exit.edges.iter().copied())
    }

    pub fn successors(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> {
        self.outgoing(vertex).map(|edge| self.target(edge))
    }

    /// The successors at one exit.
    pub fn targets(&self, vertex: VertexId, exit: usize) -> impl Iterator<Item = VertexId> {
        self[vertex].exits[exit].edges.iter().map(|&edge| self.target(edge))
    }

    pub fn predecessors(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> {
        self.incoming(vertex).into_iter().map(|edge| self.source(edge))
    }

    /// The edges into `vertex`, earliest source first. If events reach it, only those that carry events.
    pub fn incoming(&self, vertex: VertexId) -> Vec<EdgeId> {
        let carries = |source| self.is_reached(source) || !self.is_reached(vertex);
        let edges = self.net.edges_directed(vertex, Incoming).filter(|edge| carries(edge.source()));
        edges.map(|edge| edge.id()).sorted_by_key(|&edge| (self.position(self.source(edge)), edge)).collect()
    }

    pub fn position(&self, vertex: VertexId) -> usize {
        self.position[vertex.index()]
    }

    pub fn is_reached(&self, vertex: VertexId) -> bool {
        self.position(vertex) < self.reached
    }

    /// The vertices that events can reach, in [order](Self::order).
    pub fn live(&self) -> &[VertexId] {
        &self.order[..self.reached]
    }

    pub fn vertices(&self) -> impl DoubleEndedIterator<Item = VertexId> + Clone {
        self.live().iter().copied()
    }

    /// The entries that fire between the start and the end of a run. The end of a lone source is the end of the run.
    pub fn steady_entries(&self) -> impl Iterator<Item = VertexId> {
        let endings = self.timing.endings.values().copied().filter(|_| self.sources_and_doors().nth(1).is_some());
        self.sources_and_doors().chain(self.timing.ring).chain(endings)
    }

    pub fn sources_and_doors(&self) -> impl Iterator<Item = VertexId> {
        self.entries_of(EntryKind::Source).chain(self.entries_of(EntryKind::Door))
    }

    /// Each join whose operands all come from one event, with its fork.
    pub fn forks(&self) -> impl Iterator<Item = (&VertexId, &Fork)> {
        self.joins.iter().filter_map(|(vertex, join)| Some((vertex, join.fork.as_ref()?)))
    }

    pub fn entries_of(&self, kind: EntryKind) -> impl Iterator<Item = VertexId> {
        self.entries.iter().filter(move |entry| entry.0 == kind).map(|entry| entry.1)
    }

    /// Whether the `Report` counts the events that take this exit of a router as dropped.
    pub fn drops(&self, vertex: VertexId, exit: usize) -> bool {
        let Exit { edges, written } = &self[vertex].exits[exit];
        match self[vertex].kind {
            Kind::Choice(_) => edges.is_empty(),
            Kind::Route => written.is_none() && edges.is_empty(),
            _ => false,
        }
    }

    /// A table with one value for each vertex, indexed by `VertexId::index`.
    pub fn per_vertex<T: Clone>(&self, value: T) -> Vec<T> {
        vec![value; self.net.node_count()]
    }
}

index_as!(Graph, net: VertexId => Vertex, EdgeId => Edge);

impl Vertex {
    pub fn new(name: &Name, kind: Kind, is_helper: bool) -> Self {
        let (exits, declared, is_queued, in_loop, waiting, retry, throttle) = Default::default();
        Self { name: name.clone(), kind, exits, declared, is_helper, is_queued, in_loop, waiting, retry, throttle }
    }
}

/// The vertices that `roots` reach along `edges` and that have not been `seen`, each after its successors.
pub fn postorder<E: Iterator<Item = EdgeId>>(
    graph: &Graph,
    roots: impl Iterator<Item = VertexId>,
    seen: &mut [bool],
    edges: impl Fn(VertexId) -> E,
) -> Vec<VertexId> {
    let mut order = Vec::new();
    for root in roots {
        if std::mem::replace(&mut seen[root.index()], true) {
            continue;
        }
        let mut path = vec![(root, edges(root))];
        while let Some((vertex, rest)) = path.last_mut() {
            if let Some(edge) = rest.next() {
                let target = graph.target(edge);
                if !std::mem::replace(&mut seen[target.index()], true) {
                    path.push((target, edges(target)));
                }
            } else {
                order.push(*vertex);
                path.pop();
            }
        }
    }
    order
}
