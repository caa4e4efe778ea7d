//! Finds out whether all workers can fire a flow's source, each on its own piece of the input.

use super::colocations::{Bond, Colocation};
use super::{Pieces, Unit};
use crate::analysis::Schedule;
use crate::ir::{Caption, FAILURE, Graph, NEXT};
use crate::prelude::*;
use crate::syntax::ast::Parameter;

/// It takes a lone source whose failure ends its input. The wait between failures in a row has no meaning in pieces.
pub fn find(graph: &Graph, schedule: &Schedule, steady: &[bool]) -> Option<Pieces> {
    let source = schedule.lone_source().filter(|_| graph.sources_and_doors().count() == 1)?;
    let state = graph.function(source).filter(|it| it.is_divisible)?.state_ids().next()?;
    // A piece is an item of a batch, and those borrow from nothing else.
    graph.program.states[state]
        .value
        .as_ref()
        .filter(|ty| !graph.program.generics_in(ty).any(Parameter::may_borrow))?;
    let vertices = || graph.live_functions().filter(|(vertex, _)| steady[vertex.index()]);
    let is_private = |state: StateId| vertices().filter(|(_, it)| it.state_ids().contains(&state)).count() == 1;
    let handlers = graph[source].exits.get(FAILURE).into_iter().flat_map(|exit| &exit.edges);
    let ends_at_failure =
        !graph.has_handler(source) || handlers.exactly_one().is_ok_and(|&it| graph.ends_run(graph.target(it)));
    let has_jobs = vertices().any(|(vertex, _)| graph.is_detached(vertex));
    let tables = vertices().filter_map(|(vertex, function)| {
        let state = function.state_ids().exactly_one().ok()?;
        graph.program.states[state].split()?.combined.as_ref()?;
        let is_unseen = graph[vertex].exits[NEXT].edges.is_empty() && !graph.has_handler(vertex);
        (is_unseen && is_private(state)).then_some((vertex, state))
    });
    (ends_at_failure && !has_jobs && is_private(state)).then(|| Pieces { source, state, tables: tables.collect() })
}

impl Pieces {
    /// Whether `colocation` only keeps the order of the source's state, or that of a table which each worker has its own of.
    pub(super) fn frees(&self, colocation: &Colocation) -> bool {
        let is_free =
            |unit: &Unit| matches!(unit, Unit::Vertex(it) if *it == self.source || self.tables.contains_key(it));
        colocation.kind != Bond::Together && colocation.units.len() == 1 && is_free(&colocation.units[0])
    }

    /// Whether `vertex` updates such a table or works out its key. That costs less than an item in a batch.
    pub(super) fn is_update(&self, graph: &Graph, vertex: VertexId) -> bool {
        let is_part = graph.descriptor(vertex).is_some_and(|it| matches!(it.label, Caption::Part(_)));
        self.tables.contains_key(&vertex)
            || is_part && graph.successors(vertex).all(|next| self.tables.contains_key(&next))
    }
}
