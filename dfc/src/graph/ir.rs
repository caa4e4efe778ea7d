//! The flow as a graph: one vertex for each node, and one edge for each arrow.

use std::ops::Index;

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::load::Span;
use crate::parse::ast::{EntryKind, Name, Tests};
use crate::resolve::{Field, Function, FunctionId, Program};

pub type VertexId = NodeIndex;
pub type EdgeId = EdgeIndex;

/// The exit by which a node's outputs leave.
pub const NEXT: usize = 0;
/// The exit by which a node's failures leave.
pub const FAILURE: usize = 1;

pub struct Graph {
    pub program: Program,
    pub net: DiGraph<Vertex, Edge>,
    /// The vertices that start events, in the order of the file.
    pub entries: Vec<(EntryKind, VertexId)>,
    /// Every vertex, each after its predecessors, and otherwise in depth-first order. Unreached ones come last.
    pub order: Vec<VertexId>,
    /// Each vertex's index in `order`.
    pub position: Vec<usize>,
    /// How many vertices an entry reaches.
    pub reached: usize,
}

pub struct Vertex {
    pub name: Name,
    pub kind: Kind,
    /// An event leaves by one of these: [`NEXT`] or [`FAILURE`] for a node, and one for each line of a choice.
    pub exits: Vec<Exit>,
    /// The fields that a named piece was declared with.
    pub declared: Option<Vec<Field>>,
    /// Whether the compiler added it to split up another vertex, whose name it shares.
    pub is_helper: bool,
}

pub enum Kind {
    Node(FunctionId),
    /// Passes every event on.
    Route,
    /// The tests of each line but the last, which is `[*]` or stands for no match.
    Choice(Vec<Tests>),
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
    pub fn function(&self, vertex: VertexId) -> Option<&Function> {
        match self[vertex].kind {
            Kind::Node(function) => Some(&self.program.functions[function]),
            _ => None,
        }
    }

    pub fn source(&self, edge: EdgeId) -> VertexId {
        self.net.raw_edges()[edge.index()].source()
    }

    pub fn target(&self, edge: EdgeId) -> VertexId {
        self.net.raw_edges()[edge.index()].target()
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
            Kind::Route => written.is_none(),
            Kind::Node(_) | Kind::Unknown => false,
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
