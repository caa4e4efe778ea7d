//! Finds the nearest declarations of a field upstream, before the check of fields has run. That confirms them later.

use super::{FAILURE, Field, Graph, NEXT};
use crate::prelude::*;
use crate::types::Access;

pub fn declaration_on<'g>(graph: &'g Graph, edge: EdgeId, name: &str) -> Option<&'g Field> {
    upstream(graph, edge, name).find_map(|(_, declaration)| declaration)
}

/// The nodes that make or change the value that `edge` brings.
pub fn makers(graph: &Graph, edge: EdgeId, name: &str) -> BTreeSet<VertexId> {
    let is_changed = |input: &Field| &*input.name == name && input.ty.access() == Access::Mutable;
    let changes = |vertex| graph.inputs(vertex).any(is_changed);
    let found = upstream(graph, edge, name).filter(|&(vertex, declaration)| declaration.is_some() || changes(vertex));
    found.map(|(vertex, _)| vertex).collect()
}

/// Each vertex that the field can have come through, with its declaration where it starts there.
fn upstream<'g>(graph: &'g Graph, edge: EdgeId, name: &str) -> impl Iterator<Item = (VertexId, Option<&'g Field>)> {
    let (mut pending, mut seen) = (vec![edge], HashSet::new());
    std::iter::from_fn(move || {
        loop {
            let edge = pending.pop()?;
            let (source, exit) = (graph.source(edge), graph[edge].exit);
            if let Some(function) = graph.function(source) {
                // A node's inputs go on only with `..`, or to its handler.
                let goes_on = function.passes_on(name) || exit == FAILURE;
                let error = function.error.iter().filter(|_| exit == FAILURE);
                let made = function.outputs.iter().filter(|_| exit == NEXT).chain(error);
                let regrouped =
                    function.gathers().map(|(input, _)| input).chain(function.streams().map(|(input, _)| input));
                let given = function.fields().filter(|_| function.entry().is_some());
                let found = made.chain(regrouped.chain(given).filter(|_| goes_on)).find(|field| &*field.name == name);
                if found.is_some() {
                    return Some((source, found));
                }
                if !goes_on {
                    continue;
                }
            }
            if seen.insert(source) {
                pending.extend(graph.incoming(source));
                return Some((source, None));
            }
        }
    })
}
