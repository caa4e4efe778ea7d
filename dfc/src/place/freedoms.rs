//! Finds the orders that threads need not keep: that of a source which all workers can fire, each on its own piece of the
//! input, and those of the tables that each worker can have its own of.

use super::colocations::{Bond, Colocation};
use super::{Pieces, Unit};
use crate::analysis::Schedule;
use crate::ir::{Caption, FAILURE, Graph, NEXT, Yield};
use crate::prelude::*;
use crate::syntax::ast::Parameter;

#[derive(Clone)]
pub struct Freedoms {
    pub pieces: Option<Pieces>,
    pub tables: BTreeMap<VertexId, StateId>,
    /// Why each other divisible source is not in pieces.
    pub obstacles: Vec<(VertexId, &'static str)>,
}

impl Freedoms {
    pub fn find(graph: &Graph, schedule: &Schedule, steady: &[bool]) -> Self {
        let functions = || graph.live_functions().filter(|(vertex, _)| steady[vertex.index()]);
        let users = functions().flat_map(|(_, it)| it.state_ids()).counts();
        let with_one_state =
            || functions().filter_map(|(vertex, it)| Some((vertex, it, it.state_ids().exactly_one().ok()?)));
        let tables = with_one_state().filter(|&(vertex, _, state)| {
            let is_unseen = graph[vertex].exits[NEXT].edges.is_empty() && !graph.has_handler(vertex);
            graph.program.states[state].combined.is_some() && is_unseen && users[&state] == 1
        });
        let mut found = Self { pieces: None, tables: tables.map(|it| (it.0, it.2)).collect(), obstacles: Vec::new() };
        let has_jobs = functions().any(|(vertex, _)| graph.is_detached(vertex));
        for (source, _, state) in with_one_state().filter(|it| it.1.yields == Yield::Pieces) {
            let handlers = graph[source].exits.get(FAILURE).into_iter().flat_map(|exit| &exit.edges);
            let stops = handlers.exactly_one().is_ok_and(|&it| graph.ends_run(graph.target(it)));
            let mut types = graph.program.states[state].value.iter();
            let why = match () {
                () if graph.sources_and_doors().nth(1).is_some() => {
                    "the flow has another source, a door or a later phase"
                }
                () if graph.timing.ring.is_some() => "something in the flow goes by the clock",
                () if schedule.lone_source().is_none() => "it fills a queue",
                () if has_jobs => "the flow has a detached node",
                // The wait between failures in a row has no meaning in pieces.
                () if graph.has_handler(source) && !stops => "it has a handler other than `stop`",
                () if users[&state] > 1 => "another node uses its state",
                // A piece is an item of a batch, and those borrow from nothing else.
                () if types.any(|ty| graph.program.generics_in(ty).any(Parameter::may_borrow)) => {
                    "its state may borrow"
                }
                () => {
                    found.pieces = Some(Pieces { source, state });
                    continue;
                }
            };
            found.obstacles.push((source, why));
        }
        found
    }

    /// Whether `colocation` only keeps one of these orders.
    pub fn frees(&self, colocation: &Colocation) -> bool {
        let is_free = |vertex| self.pieces.is_some_and(|it| it.source == vertex) || self.tables.contains_key(&vertex);
        colocation.kind != Bond::Together && matches!(colocation.units[..], [Unit::Vertex(vertex)] if is_free(vertex))
    }

    /// Whether `vertex` updates such a table or works out its key. That costs less than an item in a batch.
    pub fn is_update(&self, graph: &Graph, vertex: VertexId) -> bool {
        let is_part = graph.descriptor(vertex).is_some_and(|it| matches!(it.label, Caption::Part(_)));
        let feeds_table = || graph.successors(vertex).exactly_one().is_ok_and(|next| self.tables.contains_key(&next));
        self.tables.contains_key(&vertex) || is_part && !graph.has_state(vertex) && feeds_table()
    }
}
