//! Makes some nodes of a model async. That changes nothing for the interpreter.

use super::behaviour::mix;
use super::model::{Model, Role, Splay};
use super::style::Style;

const CLAUSES: [&str; 5] = ["", " limit 1", " limit 2", " limit 3 rate 200/s", " limit 7"];

impl Model {
    /// The model of `seed`, with async nodes. Each sleeps for a time that depends on what it sees.
    #[must_use]
    pub fn waiting(seed: u64) -> Self {
        let mut model = Self::random(seed);
        model.states = model.states.max(model.vertices.len());
        for id in 0..model.vertices.len() {
            let (choice, is_reader) = (mix(seed, id as u64), matches!(model.style(id), Style::Reader(_)));
            let vertex = &mut model.vertices[id];
            let can_wait = vertex.has_method()
                && !is_reader
                && vertex.splay != Some(Splay::Eager)
                && vertex.keyed.is_none_or(|it| it.is_guard)
                && !vertex.outputs.iter().any(|output| output.ty.is_borrowed());
            let has_clauses = vertex.role == Role::Node && vertex.state.is_none();
            let clauses = if has_clauses { CLAUSES[(choice / 8 % 5) as usize] } else { "" };
            vertex.waits = (can_wait && (vertex.is_detached || choice % 8 <= seed % 4)).then_some(clauses);
            vertex.is_detached &= can_wait;
            // Most flows that share a state across an async node are refused.
            vertex.state = vertex.state.map(|state| if seed.is_multiple_of(5) { state } else { id });
            vertex.keyed.iter_mut().for_each(|it| it.persists = false);
        }
        model
    }

    /// Whether this node is async.
    #[must_use]
    pub fn waits(&self, id: usize) -> bool {
        self.vertices[id].waits.is_some()
    }

    /// Whether the events of an async run keep their order: not with a loop, a detached node, or a source that waits beside another.
    #[must_use]
    pub fn keeps_order(&self) -> bool {
        let is_source = |&id: &usize| matches!(self.vertices[id].role, Role::Source { .. });
        let sources: Vec<usize> = (0..self.vertices.len()).filter(is_source).collect();
        let can_lag = |&id: &usize| self.waits(id) || matches!(self.style(id), Style::Reader(_));
        let waits_in_loop = (0..self.vertices.len()).any(|id| self.waits(id) && self.is_in_loop(id));
        !waits_in_loop && !self.has_detached_node() && (sources.len() < 2 || !sources.iter().any(can_lag))
    }

    fn is_in_loop(&self, id: usize) -> bool {
        let (mut seen, mut pending) = (vec![false; self.vertices.len()], vec![id]);
        while let Some(from) = pending.pop() {
            let next = self.vertices[from].exits.iter().flatten();
            pending.extend(next.filter(|&&to| !std::mem::replace(&mut seen[to], true)));
        }
        seen[id]
    }
}
