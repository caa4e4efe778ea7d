//! Finds what makes generated code need a heap.

use super::Plan;
use super::slots::{LONGEST_FIXED_SLICE, fixed_size};
use crate::analysis::{Checked, StampKind};
use crate::ir::{Field, Graph, Shape, State};
use crate::prelude::*;
use crate::types::ERROR;

pub fn uses(Checked { graph, queues, .. }: &Checked, plan: &Plan) -> Vec<(Span, String)> {
    let tags = queues.all.iter().flat_map(|queue| {
        let is_tags =
            |input: &&Field| queue.stamps.iter().any(|it| it.kind == StampKind::Tags && it.field.name == input.name);
        let inputs = graph
            .inputs(queue.vertex)
            .filter(is_tags)
            .filter(|input| fixed_size(Some(queue.most_tags()), &input.ty).is_none());
        inputs.map(|input| (input.span, format!("`{}` is gathered into a `Vec`", input.name))).collect_vec()
    });
    let errors = graph.program.functions.iter().filter_map(|function| {
        let error = function.error.as_ref().filter(|error| error.ty.key == ERROR)?;
        Some((error.span, format!("`{}` fails with `dfc_runtime::Error`, which is boxed", function.name)))
    });
    let buffers = plan.buffers.iter().filter_map(|&vertex| {
        Some((graph.function(vertex)?.splay?.span, format!("the outputs of `{}` wait in a buffer", graph[vertex].name)))
    });
    let gathers = graph.gathers.iter().flat_map(|gather| {
        let inputs = graph.gathered_inputs(gather.node);
        let unbounded = inputs.filter(move |(input, _)| fixed_size(gather.bound, &input.ty).is_none());
        unbounded.map(|(input, _)| match input.ty.referent().shape {
            Shape::Slice(_) => {
                (input.span, format!("`{}` has no bound of up to {LONGEST_FIXED_SLICE} items", input.name))
            }
            _ => (input.span, format!("`{}` is gathered into a `Vec`", input.name)),
        })
    });
    let worklists = graph.loops.iter().filter(|found| found.has_worklist).map(|found| {
        let name = &graph[found.members[0]].name;
        (name.span, format!("the loop at `{name}` branches, so it keeps a worklist"))
    });
    let states = graph.program.used_states().map(|(_, state)| state);
    let tables = states.filter_map(|State { name, heap, .. }| Some((name.span, format!("`{name}` {}", (*heap)?))));
    errors.chain(tables).chain(buffers).chain(gathers).chain(tags).chain(worklists).collect()
}

/// Reports each use of the heap, by generated code or by a type that is known to have one.
pub fn refuse_heap(graph: &Graph, plan: &Plan, problems: &mut Problems) {
    let program = &graph.program;
    let written = program.functions.iter().filter(|it| !it.is_builtin() || it.descriptor.declaration.is_some());
    let made = written.flat_map(|function| {
        let given = function.fields().filter(|_| function.entry().is_some());
        given.chain(&function.outputs).chain(function.error.iter().filter(|error| error.ty.key != ERROR))
    });
    let fields = made.chain(program.records.iter().flat_map(|record| record.fields.iter().map(|(_, field)| field)));
    let states = program.states.iter().filter_map(|state| Some((state.name.span, state.value.as_ref()?)));
    let types = fields.map(|field| (field.span, &field.ty)).chain(states);
    let types = types.filter(|(_, ty)| ty.uses_heap()).map(|(span, ty)| (span, format!("`{ty}` is on the heap")));
    for (span, reason) in plan.heap_uses.iter().cloned().chain(types) {
        problems.push(error!("this needs a heap, and the flow is built without one").label(span, reason));
    }
}
