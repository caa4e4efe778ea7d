//! A `Program` and its wiring to a `Graph`.

mod assemble;
mod fan_out;
pub mod join;
mod loops;
mod unpack;
mod wiring;

use crate::ir::{EntryKind, Graph, Program, order};
use crate::prelude::*;
use crate::resolve::Ops;
use crate::syntax::ast;

/// `None` if the flow is too large. Nothing is reported about the damaged names of `file`.
pub fn lower(program: Program, file: &mut ast::File, ops: &mut Ops, problems: &mut Problems) -> Option<Graph> {
    let mut wired = wiring::follow(&program, std::mem::take(&mut file.wiring), &file.damaged, problems);
    let is_used = |vertex: VertexId| {
        program.nodes.get(vertex.index()).is_none_or(|node| !program.parts.is_unused(&node.name.text))
    };
    let mut entries = wired.entries.iter().copied().filter(|entry| is_used(entry.1)).collect_vec();
    // Such a node closes its instance, as one that flushes a file does, so all that could still reach the instance goes first.
    entries.sort_by_key(|&(kind, vertex)| {
        let is_inside = |name: &str| program.parts.instance_around(name) != name;
        let is_end = wired.names[vertex.index()].next.as_ref().is_none_or(|next| next.names.is_empty());
        kind == EntryKind::Final
            && is_end
            && program.nodes.get(vertex.index()).is_some_and(|it| is_inside(&it.name.text))
    });
    let (stop, misspelt) = (wired.stop.map(VertexId::new), std::mem::take(&mut wired.misspelt));
    let net = assemble::assemble(&program, wired, problems)?;
    let mut graph = Graph { program, net, entries, stop, ..Graph::default() };
    graph.note_damage(&file.damaged, misspelt);
    order::sort(&mut graph);
    ops.iter_mut().for_each(|op| op.lower(&mut graph, problems));
    fan_out::insert(&mut graph);
    unpack::insert(&mut graph);
    ops.iter_mut().for_each(|op| op.lower_late(&mut graph, problems));
    join::classify(&mut graph, problems);
    if problems.budget.is_exceeded() {
        return None;
    }
    if loops::insert(&mut graph, problems) {
        // A loop's vertices can come between a fork and its join.
        join::classify(&mut graph, &mut Problems::default());
        join::check_loops(&graph, problems);
    }
    ops.iter_mut().for_each(|op| op.finish(&mut graph, problems));
    Some(graph)
}
