//! Gives an aggregate a vertex that works out its key, and one that takes closed keys to its final exit.

use super::Aggregate;
use crate::ir::{Graph, Kind, NEXT, order};
use crate::prelude::*;

pub fn insert(graph: &mut Graph, aggregates: &[Aggregate]) {
    let vertex_of: HashMap<FunctionId, VertexId> =
        graph.net.node_indices().filter_map(|it| Some((graph.function_id(it)?, it))).collect();
    for &Aggregate { update, close, drain, .. } in aggregates {
        let Some(&vertex) = vertex_of.get(&update) else { continue };
        if let Some((close, &drain)) = close.zip(drain.and_then(|drain| vertex_of.get(&drain))) {
            let close = graph.add_helper(drain, Kind::Node(close));
            graph.add_edge(vertex, NEXT, close, graph[drain].name.span);
            graph.copy_exit(drain, close, NEXT);
        }
        if graph[vertex].exits[NEXT].edges.is_empty() {
            // A user's function may be costly to read.
            let function = &mut graph.program.functions[update];
            (function.outputs, function.signature.outputs) = Default::default();
        }
    }
    order::sort(graph);
    let computed = aggregates.iter().filter_map(|it| Some((it.keys?, *vertex_of.get(&it.update)?)));
    for (keys, edges) in computed.map(|(keys, vertex)| (keys, graph.incoming(vertex))).collect_vec() {
        if !edges.is_empty() {
            graph.insert_before(&edges, Kind::Node(keys));
        }
    }
    order::sort(graph);
}
