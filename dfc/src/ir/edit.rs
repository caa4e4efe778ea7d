//! Changes to a graph that has been assembled. Its order is out of date until it is sorted again.

use super::{Edge, Exit, Function, Graph, Kind, NEXT, Vertex};
use crate::prelude::*;

impl Graph {
    /// A vertex with the name of `of`, and with exits that lead nowhere yet.
    pub fn add_helper(&mut self, of: VertexId, kind: Kind) -> VertexId {
        let mut helper = Vertex::new(&self[of].name, kind, true);
        helper.exits.resize_with(if matches!(helper.kind, Kind::Node(_)) { 2 } else { 1 }, Exit::default);
        self.net.add_node(helper)
    }

    pub fn add_edge(&mut self, source: VertexId, exit: usize, target: VertexId, span: Span) {
        let edge = self.net.add_edge(source, target, Edge { exit, span });
        let exits = &mut self.net[source].exits;
        exits.resize_with(exits.len().max(exit + 1), Exit::default);
        exits[exit].edges.push(edge);
    }

    /// Makes an exit of `to` lead where that of `from` does.
    pub fn copy_exit(&mut self, from: VertexId, to: VertexId, exit: usize) {
        for edge in self[from].exits[exit].edges.clone() {
            self.add_edge(to, exit, self.target(edge), self[edge].span);
        }
        self.net[to].exits[exit].written = self[from].exits[exit].written;
    }

    /// Removes the edges of an exit.
    pub fn clear_exit(&mut self, vertex: VertexId, exit: usize) {
        for edge in std::mem::take(&mut self.net[vertex].exits[exit]).edges {
            self.net.remove_edge(edge);
        }
    }

    /// Makes `edge` lead to `target`, at the same place in its exit.
    pub fn redirect(&mut self, edge: EdgeId, target: VertexId) {
        let source = self.source(edge);
        let Some(weight) = self.net.remove_edge(edge) else { return };
        let (exit, replacement) = (weight.exit, self.net.add_edge(source, target, weight));
        self.net[source].exits[exit].edges.iter_mut().filter(|old| **old == edge).for_each(|old| *old = replacement);
    }

    /// Puts a helper between `edges` and the vertex that they all lead to.
    pub fn insert_before(&mut self, edges: &[EdgeId], kind: Kind) -> VertexId {
        let (target, span) = (self.target(edges[0]), self[edges[0]].span);
        let helper = self.add_helper(target, kind);
        edges.iter().for_each(|&edge| self.redirect(edge, helper));
        self.add_edge(helper, NEXT, target, span);
        helper
    }

    /// Hands the edges of an exit, from number `first` on, to a helper that the exit then leads to.
    pub fn split_exit(&mut self, vertex: VertexId, exit: usize, first: usize) -> VertexId {
        let helper = self.add_helper(vertex, Kind::Route);
        let moved = self.net[vertex].exits[exit].edges.split_off(first);
        self.add_edge(vertex, exit, helper, self[moved[0]].span);
        for edge in moved {
            let (target, span) = (self.target(edge), self[edge].span);
            self.net.remove_edge(edge);
            self.add_edge(helper, NEXT, target, span);
        }
        helper
    }

    /// A helper of `of` that calls `function`.
    pub fn add_call(&mut self, of: VertexId, function: Function) -> VertexId {
        let function = self.program.functions.push(function);
        self.add_helper(of, Kind::Node(function))
    }
}
