//! Decides, for each node with a `stream` input, whether it needs a queue or only the items of a V array in turn.

use crate::ir::{Exit, Field, Graph, Kind, Shape, Ty, declaration_on, order};

pub fn insert(graph: &mut Graph) {
    let vertices = graph.net.node_count();
    let mut unpacked = Vec::new();
    for vertex in graph.live().to_vec() {
        let Some(function) = graph.function(vertex).filter(|function| function.entry().is_none()) else { continue };
        let streams: Vec<_> = function.streams().collect();
        let edges = graph.incoming(vertex);
        let array = match streams.as_slice() {
            [] => continue,
            [(input, stream)]
                if function.join().is_none()
                    && !function.asks_about_windows()
                    && stream.step == stream.window
                    && stream.delay == 0 =>
            {
                let arrays: Option<Vec<&Ty>> =
                    edges.iter().map(|&edge| Some(&declaration_on(graph, edge, &input.name)?.ty)).collect();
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
