//! Decides, for each node with a `stream` input, whether it needs a queue or only the items of a V array in turn.

use std::collections::HashSet;

use super::{EdgeId, Exit, FAILURE, Graph, Kind, NEXT, order};
use crate::resolve::{Field, Shape, Ty};

pub fn insert(graph: &mut Graph) {
    let vertices = graph.net.node_count();
    let mut unpacked = Vec::new();
    for vertex in graph.live().to_vec() {
        let Some(function) = graph.function(vertex).filter(|function| function.entry.is_none()) else { continue };
        let streams: Vec<_> = function.streams().collect();
        let edges = graph.incoming(vertex);
        let array = match streams.as_slice() {
            [] => continue,
            [(input, stream)] if function.join.is_none() && stream.step == stream.window && stream.delay == 0 => {
                let arrays: Option<Vec<&Ty>> = edges.iter().map(|&edge| type_on(graph, edge, &input.name)).collect();
                arrays.and_then(|arrays| match &arrays.first()?.shape {
                    Shape::VArray(item, bound)
                        if item.feeds(&input.ty) && arrays.iter().all(|other| other.key == arrays[0].key) =>
                    {
                        Some((Field { ty: arrays[0].clone(), ..(*input).clone() }, *bound))
                    }
                    _ => None,
                })
            }
            _ => None,
        };
        match array {
            Some((array, bound)) => {
                let others = function.fields().filter(|input| input.name != array.name).cloned();
                unpacked.push((edges, bound, std::iter::once(array.clone()).chain(others).collect()));
            }
            None => graph.net[vertex].is_queued = true,
        }
    }
    for (edges, bound, declared) in unpacked {
        let unpack = graph.insert_before(&edges, Kind::Unpack { bound });
        graph.net[unpack].declared = Some(declared);
        graph.net[unpack].exits.push(Exit::default());
    }
    if graph.net.node_count() > vertices {
        order::sort(graph);
    }
}

/// The type that the nearest declaration upstream gives a field. The check of fields confirms it later.
fn type_on<'g>(graph: &'g Graph, edge: EdgeId, name: &str) -> Option<&'g Ty> {
    let (mut pending, mut seen) = (vec![edge], HashSet::new());
    while let Some(edge) = pending.pop() {
        let source = graph.source(edge);
        if let Some(function) = graph.function(source) {
            let outputs = function.outputs.iter().filter(|_| graph[edge].exit == NEXT);
            let regrouped =
                function.gathers().map(|(input, _)| input).chain(function.streams().map(|(input, _)| input));
            let given = function.fields().filter(|_| function.entry.is_some());
            if let Some(field) = outputs.chain(regrouped).chain(given).find(|field| &*field.name == name) {
                return Some(&field.ty);
            }
            if function.rest.is_none() && graph[edge].exit != FAILURE {
                continue;
            }
        }
        if seen.insert(source) {
            pending.extend(graph.incoming(source));
        }
    }
    None
}
