//! Finds the part of a faulty flow about whose shape nothing can be concluded.
//!
//! A node whose declaration has an error may be a splay, a join or a stream, and a statement that does not parse may
//! have wired any of its names. So an error about the paths to a later vertex could be false, and is left out.

use super::graph::{Graph, Kind};
use crate::prelude::*;
use crate::syntax::ast::is_damaged;

impl Graph {
    /// For each vertex, whether it is faulty, may have lost an edge, or comes after such a vertex.
    pub fn after_damage(&self) -> Vec<bool> {
        let unknown = self.net.node_indices().filter(|&vertex| matches!(self[vertex].kind, Kind::Unknown));
        self.reached_from(unknown.chain(self.damaged.iter().copied()), None)
    }

    pub fn note_damage(&mut self, damaged: &HashSet<String>, misspelt: Vec<VertexId>) {
        let named =
            self.net.node_indices().filter(|&it| !damaged.is_empty() && is_damaged(&self[it].name.text, damaged));
        self.damaged = named.chain(misspelt).collect();
    }
}
