//! Finds what makes generated code need a heap.

use super::Plan;
use crate::graph::Graph;
use crate::load::Span;

pub fn uses(graph: &Graph, plan: &Plan) -> Vec<(Span, String)> {
    let errors = graph.program.functions.iter().filter_map(|function| {
        let error = function.error.as_ref().filter(|error| error.ty.key == "dfc_runtime::Error")?;
        Some((error.span, format!("`{}` fails with `dfc_runtime::Error`, which is boxed", function.name)))
    });
    let buffers = plan.buffers.iter().filter_map(|&vertex| {
        Some((graph.function(vertex)?.splay?.span, format!("the outputs of `{}` wait in a buffer", graph[vertex].name)))
    });
    errors.chain(buffers).collect()
}
