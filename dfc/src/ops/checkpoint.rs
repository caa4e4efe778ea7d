//! `checkpoint A;`. It is a `final` node that also fires before each checkpoint.

use crate::ir::{EntryKind, Graph, Name};
use crate::prelude::*;
use crate::resolve::Op;
use crate::syntax::ast::{self, Wiring};

#[derive(Default)]
pub struct CheckpointNodes(Vec<Name>);

impl Op for CheckpointNodes {
    fn rename(&mut self, file: &mut ast::File) {
        for statement in &mut file.wiring {
            if let Wiring::Chain(Some(kind @ EntryKind::Checkpoint), chain) = statement {
                *kind = EntryKind::Final;
                self.0.extend(chain.heads().into_iter().cloned());
            }
        }
    }

    fn finish(&mut self, graph: &mut Graph, problems: &mut Problems) {
        for name in &self.0 {
            let Some(vertex) = graph.program.node_by_name.get(&name.text).copied().map(VertexId::new) else { continue };
            if problems.ok(check(graph, name, vertex)).is_some() && !graph.checkpoint_nodes.contains(&vertex) {
                graph.checkpoint_nodes.push(vertex);
            }
        }
    }
}

fn check(graph: &Graph, name: &Name, vertex: VertexId) -> Fallible<()> {
    if graph.function(vertex).is_some_and(|it| it.is_builtin() || it.entry().is_none()) {
        return Err(error!(name.span, "`{name}` has a table, which gives its results only once")
            .help(format!("write `final {name}`")));
    }
    let reached = graph.reached_from([vertex], None);
    let is_timed = |it: VertexId| graph.timing.tables.iter().any(|table| table.admits.contains(&it));
    let Some(taker) = graph.vertices().find(|&it| reached[it.index()] && (graph[it].is_queued || is_timed(it))) else {
        return Ok(());
    };
    let taker = &graph[taker].name;
    Err(error!(name.span, "`{name}` fires at each checkpoint, so its events cannot wait at `{taker}`")
        .label(taker.span, "this takes a stream, joins by rate, or closes with time")
        .help("let it flush in its own body"))
}
