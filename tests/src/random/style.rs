//! The ways to write a node. None changes what the flow does, so the interpreter knows nothing of them.

use super::behaviour::{Rows, mix};
use super::model::{Intake, Model, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Method,
    Body,
    /// An instance of a generic node, whose fields have other names.
    Instance,
    /// The same in an array of one.
    Array,
    /// The same inside a generic module.
    Module,
    /// For a source: a body that fires for each row of one of dfc-std's readers.
    Reader(Rows),
}

impl Model {
    pub(super) fn style(&self, id: usize) -> Style {
        let vertex = &self.vertices[id];
        let takes_each = |id: usize| {
            let vertex = &self.vertices[id];
            matches!(vertex.intake, Intake::Each) && vertex.inputs.iter().all(|input| input.stream.is_none())
        };
        let is_simple =
            vertex.is_plain_node() && takes_each(id) && vertex.exits.iter().flatten().all(|&to| takes_each(to));
        let is_reader = matches!(vertex.role, Role::Source { share: None, .. })
            && vertex.failure.is_none()
            && !vertex.outputs.is_empty()
            && !self.persists();
        // A row that may fail to decode has no fixed rate.
        let rows = [Rows::Lines, Rows::Json, Rows::Csv][if self.has_queues() { 0 } else { self.vertices.len() % 3 }];
        // A plugin repeats the declarations of the nodes that it names.
        match mix(self.vertices.len() as u64, id as u64) % 8 {
            _ if self.has_plugin || !vertex.has_method() => Style::Method,
            0 | 2 | 4..=6 if is_reader => Style::Reader(rows),
            0 if is_simple => Style::Array,
            1 if is_simple && !vertex.outputs.is_empty() => Style::Module,
            0..=2 if vertex.keyed.is_none() => Style::Instance,
            3 | 4 => Style::Body,
            _ => Style::Method,
        }
    }
}
