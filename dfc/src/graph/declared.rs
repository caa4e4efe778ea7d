//! Finds the nearest declaration of a field upstream, before the check of fields has run. That confirms it later.

use std::collections::HashSet;

use super::{EdgeId, FAILURE, Graph, NEXT};
use crate::resolve::Field;

pub fn declaration_on<'g>(graph: &'g Graph, edge: EdgeId, name: &str) -> Option<&'g Field> {
    let (mut pending, mut seen) = (vec![edge], HashSet::new());
    while let Some(edge) = pending.pop() {
        let source = graph.source(edge);
        if let Some(function) = graph.function(source) {
            let outputs = function.outputs.iter().filter(|_| graph[edge].exit == NEXT);
            let regrouped =
                function.gathers().map(|(input, _)| input).chain(function.streams().map(|(input, _)| input));
            let error = function.error.iter().filter(|_| graph[edge].exit == FAILURE);
            let given = function.fields().filter(|_| function.entry.is_some());
            // A node's inputs go on only with `..`, or to its handler.
            let goes_on = function.passes(name) || graph[edge].exit == FAILURE;
            if let Some(field) = outputs
                .chain(error)
                .chain(regrouped.chain(given).filter(|_| goes_on))
                .find(|field| &*field.name == name)
            {
                return Some(field);
            }
            if !goes_on {
                continue;
            }
        }
        if seen.insert(source) {
            pending.extend(graph.incoming(source));
        }
    }
    None
}
