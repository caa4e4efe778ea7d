//! The fields at every point of the graph.

use super::event::Event;
use crate::ir::Graph;
use crate::prelude::*;

pub struct Fields {
    pub arriving: Vec<Rc<Event>>,
    /// For each vertex and exit. A router has one for all its exits.
    pub leaving: Vec<Vec<Rc<Event>>>,
    pub taken: Vec<Vec<Rc<str>>>,
    /// New name and old name, where predecessors that match by position call one input by different names.
    pub renamed: HashMap<EdgeId, Renames>,
    /// For each join, and each node whose inputs wait in queues.
    pub inlets: HashMap<VertexId, Vec<Inlet>>,
    /// For each vertex, whether an earlier error may have changed what leads to it.
    pub after_damage: Vec<bool>,
}

pub type Renames = Vec<(Rc<str>, Rc<str>)>;

/// Predecessors that count as one. A node that is not a join has a single inlet.
pub struct Inlet {
    pub edges: Vec<EdgeId>,
    /// The fields that the node gets from here.
    pub provides: Vec<Rc<str>>,
}

impl Fields {
    /// The fields that all of a vertex's predecessors supply.
    pub fn arriving(&self, vertex: VertexId) -> &Event {
        &self.arriving[vertex.index()]
    }

    pub fn leaving(&self, vertex: VertexId, exit: usize) -> &Rc<Event> {
        let events = &self.leaving[vertex.index()];
        &events[exit.min(events.len() - 1)]
    }

    pub fn on(&self, graph: &Graph, edge: EdgeId) -> &Rc<Event> {
        self.leaving(graph.source(edge), graph[edge].exit)
    }

    /// The arriving field that feeds each of a vertex's input fields.
    pub fn taken(&self, vertex: VertexId) -> &[Rc<str>] {
        &self.taken[vertex.index()]
    }

    /// What a field that arrives by `edge` was called when it left.
    pub fn name_before<'n>(&'n self, edge: EdgeId, name: &'n Rc<str>) -> &'n Rc<str> {
        self.renamed.get(&edge).into_iter().flatten().find(|(new, _)| new == name).map_or(name, |(_, old)| old)
    }

    pub fn inlets(&self, vertex: VertexId) -> &[Inlet] {
        self.inlets.get(&vertex).map_or(&[], Vec::as_slice)
    }

    /// The inlet that `edge` is part of and its number, if its target has inlets.
    pub fn inlet_of(&self, graph: &Graph, edge: EdgeId) -> Option<(usize, &Inlet)> {
        self.inlets(graph.target(edge)).iter().enumerate().find(|(_, inlet)| inlet.edges.contains(&edge))
    }

    pub fn is_known(&self, vertex: VertexId) -> bool {
        !self.leaving[vertex.index()].is_empty()
    }
}
