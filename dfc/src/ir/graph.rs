//! The flow as a graph: one vertex for each node, and one edge for each arrow.

use std::collections::{BTreeMap, HashSet};
use std::ops::Index;

use index_vec::IndexVec;
use petgraph::Direction::Incoming;
use petgraph::stable_graph::StableDiGraph;
use petgraph::visit::EdgeRef;

use super::code::Code;
use super::descriptor::{Descriptor, Outcome, Taking};
use super::field::Field;
use super::function::Function;
use super::program::Program;
use super::structure::{Fork, Gather, Join, Loop, Persistence};
use crate::diagnostic::Span;
use crate::ids::{EdgeId, FunctionId, GatherId, LoopId, StateId, VertexId};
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
    /// The vertex that the wiring has made for the name `stop`, if the flow does not declare that.
    pub stop: Option<VertexId>,
    /// The vertices that a faulty statement names, or that a misspelt name probably means.
    pub damaged: Vec<VertexId>,
    /// Whether generated code measures it.
    pub is_instrumented: bool,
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
}

#[cfg_attr(feature = "cli", derive(strum::IntoStaticStr))]
pub enum Kind {
    Node(FunctionId),
    /// Passes every event on.
    Route,
    /// The tests of each line but the last, which is `[*]` or stands for no match.
    Choice(Vec<Tests>),
    /// Splays the items of a V array for the node after it, whose `stream` input is the first of its declared fields.
    Unpack {
        bound: Option<u64>,
    },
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

/// Something through which the order of two nodes can be seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shared {
    State(StateId),
    /// A state that firings take turns at by claiming its keys.
    Claimed(StateId),
    /// The outside world, where sinks and handlers with no state presumably act.
    World,
    /// The run's first error.
    FirstError,
}

impl Graph {
    pub fn shared(&self, vertex: VertexId) -> impl Iterator<Item = Shared> {
        self.function(vertex).into_iter().flat_map(move |function| {
            let acts = function.states().next().is_none() && !function.locks() && !function.is_builtin();
            let acts = acts && (self.is_sink(vertex) || self.is_handler(vertex));
            let is_unhandled = self.is_unhandled(vertex) || self.ends_run(vertex);
            let states = function.states().map(|(state, _)| Shared::State(state));
            let claimed = function.claimed().filter(|it| it.1 != Taking::Look).map(|it| Shared::Claimed(it.0));
            states.chain(claimed).chain(acts.then_some(Shared::World)).chain(is_unhandled.then_some(Shared::FirstError))
        })
    }

    /// Whether the run ends with the first event that reaches `vertex`.
    pub fn ends_run(&self, vertex: VertexId) -> bool {
        self.descriptor(vertex).is_some_and(|it| it.outcome == Outcome::EndsRun)
    }

    /// Whether any event can reach the built-in `stop`.
    pub fn has_stop(&self) -> bool {
        self.live().iter().any(|&vertex| self.ends_run(vertex))
    }

    /// Whether it is a node that the flow declares, rather than a part of one or the built-in `stop`.
    pub fn is_declared_node(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some() && !self.ends_run(vertex) && !self[vertex].is_helper
    }

    /// Whether it is a node of the user's that gives nothing. An entry that gives nothing but has successors only starts them.
    pub fn is_sink(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| {
            let only_starts = function.entry().is_some() && !self[vertex].exits[NEXT].edges.is_empty();
            let gives = !function.outputs.is_empty() || function.rest().is_some() || function.splay.is_some();
            function.has_method() && !gives && !only_starts
        })
    }

    /// Whether it can fail and has no handler, and the flow goes on after that.
    pub fn is_unhandled(&self, vertex: VertexId) -> bool {
        let can_fail = self.function(vertex).is_some_and(|function| function.error.is_some() && !function.is_source());
        can_fail && self[vertex].exits[FAILURE].written.is_none()
    }

    /// Whether `edge` takes a node's failures on their way to a handler.
    pub fn is_failure(&self, edge: EdgeId) -> bool {
        self.function(self.source(edge))
            .is_some_and(|function| self[edge].exit == FAILURE || function.descriptor.outcome == Outcome::Failures)
    }

    /// Whether failures come to `vertex` with no node in between.
    pub fn is_handler(&self, vertex: VertexId) -> bool {
        let (mut pending, mut seen) = (self.incoming(vertex), HashSet::new());
        while let Some(edge) = pending.pop() {
            let source = self.source(edge);
            if self.is_failure(edge) {
                return true;
            } else if self.function(source).is_none() && seen.insert(source) {
                pending.extend(self.incoming(source));
            }
        }
        false
    }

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

    /// Whether any number of events leave by [`NEXT`] for each that arrives.
    pub fn is_splay(&self, vertex: VertexId) -> bool {
        matches!(self[vertex].kind, Kind::Unpack { .. })
            || self.function(vertex).is_some_and(|function| function.splay.is_some())
    }

    pub fn descriptor(&self, vertex: VertexId) -> Option<&Descriptor> {
        Some(&self.function(vertex)?.descriptor)
    }

    pub fn is_builtin(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(Function::is_builtin)
    }

    /// The nodes that events can reach, with their functions.
    pub fn live_functions(&self) -> impl Iterator<Item = (VertexId, &Function)> + Clone {
        self.live().iter().filter_map(|&vertex| Some((vertex, self.function(vertex)?)))
    }

    /// Whether a `Stop` can cut the splay at `vertex` short. A gather would mistake the part that it had for the whole.
    pub fn can_cut_splay(&self, vertex: VertexId) -> bool {
        let is_gathered = self[vertex].exits.get(AFTER).is_some_and(|exit| !exit.edges.is_empty());
        !is_gathered && self.function(vertex).is_some_and(|it| it.splay.is_some() && !it.is_builtin())
    }

    /// Whether `vertex` is the first member of a loop, after which the loop is named.
    pub fn is_loop_head(&self, vertex: VertexId) -> bool {
        self[vertex].in_loop.is_some_and(|id| self.loops[id].members[0] == vertex)
    }

    /// How many partitions the flow itself sorts the events for `vertex` into, and where it says so.
    pub fn fixed_partitions(&self, vertex: VertexId) -> Option<(u64, Span)> {
        self.descriptor(vertex)?.key.as_ref()?.fixed
    }

    /// How many partitions its partitioned states have, if it uses one. An entry then fires once for each.
    pub fn partitions(&self, vertex: VertexId) -> Option<u64> {
        self.function(vertex)?.states().find_map(|(state, _)| self.program.states[state].partitions())
    }

    /// The names at the ends of `edge`, if it is an arrow of the flow rather than a step within one node's work.
    pub fn arrow(&self, edge: EdgeId) -> Option<[&Name; 2]> {
        let (source, target) = (&self[self.source(edge)], &self[self.target(edge)]);
        let goes_round = !source.is_helper && (!target.is_helper || matches!(target.kind, Kind::Resume(_)));
        let is_written =
            !matches!(target.kind, Kind::Gathered(_)) && (source.name.text != target.name.text || goes_round);
        is_written.then_some([&source.name, &target.name])
    }

    /// The ends of each such edge that events can take.
    pub fn arrows(&self) -> impl Iterator<Item = [&Name; 2]> {
        self.live().iter().flat_map(|&vertex| self.outgoing(vertex)).filter_map(|edge| self.arrow(edge))
    }

    pub fn persists(&self) -> bool {
        !self.persistence.spools.is_empty()
    }

    /// Whether it is marked `detached`, or is part of a loop that has such a node.
    pub fn is_detached(&self, vertex: VertexId) -> bool {
        self.is_marked_detached(vertex) || self.detached_loop(vertex).is_some()
    }

    /// The loop that `vertex` is part of, if that runs whole on the thread of a detached node.
    pub fn detached_loop(&self, vertex: VertexId) -> Option<LoopId> {
        let id = if let Kind::Enter(id) = self[vertex].kind { id } else { self[vertex].in_loop? };
        self.loops[id].detached.map(|_| id)
    }

    /// An entry may block anyway, so on one the word changes nothing.
    pub fn is_marked_detached(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| function.detached.is_some() && function.entry().is_none())
    }

    /// Whether its operands wait in queues or in the slots of a join before it fires.
    pub fn has_waiting_operands(&self, vertex: VertexId) -> bool {
        self[vertex].is_queued || self.joins.contains_key(&vertex)
    }

    /// For each vertex, whether it is one of `roots` or they lead to it other than through `avoided`.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = VertexId>, avoided: Option<VertexId>) -> Vec<bool> {
        let mut seen = self.per_vertex(false);
        postorder(self, roots.into_iter(), &mut seen, |vertex| {
            self.outgoing(vertex).filter(move |_| Some(vertex) != avoided)
        });
        seen
    }

    /// For each vertex, whether it is one of `ends` or leads to one.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = VertexId>) -> Vec<bool> {
        let (mut seen, mut pending): (_, Vec<VertexId>) = (self.per_vertex(false), ends.into_iter().collect());
        while let Some(vertex) = pending.pop() {
            if !std::mem::replace(&mut seen[vertex.index()], true) {
                pending.extend(self.net.neighbors_directed(vertex, Incoming));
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

    /// The join that `vertex` is, if its operands all come from one event.
    pub fn forked_join(&self, vertex: VertexId) -> Option<(&Join, &Fork)> {
        let join = self.joins.get(&vertex)?;
        Some((join, join.fork.as_ref()?))
    }

    /// All the edges that leave `vertex`, exit by exit.
    pub fn outgoing(&self, vertex: VertexId) -> impl DoubleEndedIterator<Item = EdgeId> {
        self[vertex].exits.iter().flat_map(|exit| exit.edges.iter().copied())
    }

    /// The edges into `vertex`, earliest source first. If events reach it, only those that carry events.
    pub fn incoming(&self, vertex: VertexId) -> Vec<EdgeId> {
        let carries = |source| self.is_reached(source) || !self.is_reached(vertex);
        let edges = self.net.edges_directed(vertex, Incoming).filter(|edge| carries(edge.source()));
        let mut edges: Vec<EdgeId> = edges.map(|edge| edge.id()).collect();
        edges.sort_by_key(|&edge| (self.position(self.source(edge)), edge));
        edges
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

impl Index<VertexId> for Graph {
    type Output = Vertex;

    fn index(&self, vertex: VertexId) -> &Vertex {
        &self.net[vertex]
    }
}

impl Index<EdgeId> for Graph {
    type Output = Edge;

    fn index(&self, edge: EdgeId) -> &Edge {
        &self.net[edge]
    }
}

impl Vertex {
    pub fn new(name: &Name, kind: Kind, is_helper: bool) -> Self {
        Self { name: name.clone(), kind, exits: Vec::new(), declared: None, is_helper, is_queued: false, in_loop: None }
    }
}

impl Graph {
    /// Whether an event on `edge` can make its target fire, rather than always wait for another operand of its own.
    pub fn may_fire(&self, edge: EdgeId) -> bool {
        self.forked_join(self.target(edge)).is_none_or(|(join, _)| !join.never_last[join.number(edge)])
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
