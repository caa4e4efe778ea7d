//! Estimates the memory that planning and printing a flow's code will take. The figures are measured, and rounded up.
//!
//! Nearly all of it is the tokens and the syntax tree of the generated code, at about 80 bytes for each byte of text.
//! The estimates have to be good enough only for the tokens, which are the smaller part. Those are then counted, before
//! the syntax tree is built from them.

use crate::analysis::Checked;
use crate::ir::{Field, Function, Graph};
use crate::plan::{Plan, SlotId, Step};
use crate::prelude::*;

const KIB: usize = 1024;
/// The memory for one token of generated code, at the peak of printing it.
const TOKEN_BYTES: usize = 500;
const VERTEX_BYTES: usize = 4 * KIB;
const EDGE_BYTES: usize = 3 * KIB;
/// For a vertex that is counted in the report or has methods of its own: an entry, a failure, a splay or a join.
const FEATURE_BYTES: usize = 26 * KIB;
const TABLE_BYTES: usize = 32 * KIB;
const QUEUE_BYTES: usize = 56 * KIB;
/// For a field on an edge, and for a parameter or an argument in generated code.
const FIELD_BYTES: [usize; 2] = [300, KIB];
/// For each vertex that a lent state or queue may have to be passed through, in the plan.
const LENT_BYTES: usize = 24;
/// Generated code repeats names. With a name this long, it is taken to be twice as large.
const DOUBLING_NAME_BYTES: usize = 128;

/// Counts what can be seen in the graph, before it is planned. `None` if that is too much.
pub fn of_graph(checked @ Checked { graph, fields, queues, .. }: &Checked, problems: &Problems) -> Option<()> {
    let (scale, lent) = (name_scale(graph), lenders(checked));
    let program = &graph.program;
    let functions = program.functions.iter().map(|it| (&it.name, VERTEX_BYTES + spelled(it)));
    let builtins = graph.code.iter().map(|code| code.cost());
    let others = (program.states.iter().filter(|it| it.value.is_none()).map(|it| (&it.name, TABLE_BYTES)))
        .chain(program.records.iter().map(|it| (&it.name, VERTEX_BYTES * (2 + it.fields.len()))))
        .chain(program.scope.constants.iter().map(|it| (&it.written.name, VERTEX_BYTES)));
    for (name, bytes) in functions.chain(builtins).chain(others) {
        problems.budget.spend_on_code(scale(bytes), name.span)?;
    }
    for &vertex in graph.live() {
        let edges =
            graph.outgoing(vertex).map(|edge| EDGE_BYTES + FIELD_BYTES[0] * fields.on(graph, edge).fields.len());
        let own_queues = queues.of(vertex).map(|id| {
            let initial = queues[id].stream.initial.as_ref().map_or(0, |initial| initial.span.range().len());
            QUEUE_BYTES * (1 + queues[id].stamps.len()) + KIB * initial + KIB * queues[id].supplies.len()
        });
        let bytes = of_vertex(graph, vertex) + edges.chain(own_queues).sum::<usize>() + LENT_BYTES * lent;
        problems.budget.spend_on_code(scale(bytes), graph[vertex].name.span)?;
    }
    Some(())
}

/// Counts the parameters of each routine and the arguments of each call, whose number only the plan shows.
pub fn of_plan(graph: &Graph, plan: &Plan, problems: &Problems) -> Option<()> {
    let scale = name_scale(graph);
    plan.routines.iter().try_for_each(|routine| {
        let store_type = |store: &SlotId| match *store {
            SlotId::State(id) => graph.program.states[id].value.as_ref().map_or(0, |ty| ty.cost),
            _ => plan.slots.get(store).into_iter().flatten().map(|waiting| waiting.ty.cost).sum::<usize>() + 2 * KIB,
        };
        let types = routine.parameters.iter().map(|&id| plan.variables[id].ty.cost);
        let types = types.chain(routine.stores.iter().map(store_type));
        let bytes =
            types.map(|ty| ty + FIELD_BYTES[1]).sum::<usize>() + FIELD_BYTES[1] * arguments(plan, &routine.body);
        problems.budget.spend_on_code(scale(bytes), graph[routine.vertex].name.span)
    })
}

/// Counts the generated code itself.
pub fn of_code(graph: &Graph, code: &TokenStream, problems: &Problems) -> Option<()> {
    let last = graph.order.last().map(|&vertex| graph[vertex].name.span).unwrap_or_default();
    problems.budget.revise_code(TOKEN_BYTES * rust::count_tokens(code.clone()), last)
}

fn arguments(plan: &Plan, steps: &[Step]) -> usize {
    let of_step = |step: &Step| {
        let callee = match step {
            Step::Call { routine, .. } => Some(&plan.routines[*routine]),
            Step::Enqueue(enqueue) => enqueue.wake.map(|routine| &plan.routines[routine]),
            _ => None,
        };
        let own = callee.map_or(0, |callee| callee.parameters.len() + callee.stores.len());
        own + step.bodies().into_iter().map(|body| arguments(plan, body)).sum::<usize>()
    };
    steps.iter().map(of_step).sum()
}

fn of_vertex(graph: &Graph, vertex: VertexId) -> usize {
    let Some(function) = graph.function(vertex) else {
        return VERTEX_BYTES * graph[vertex].exits.len().max(1) + graph[vertex].in_loop.map_or(0, |_| VERTEX_BYTES);
    };
    let is_join = graph.joins.contains_key(&vertex);
    let features = [function.entry().is_some(), function.error.is_some(), function.splay.is_some(), is_join];
    let features = features.into_iter().filter(|&has| has).count();
    // The call of a plain node spells no types.
    let spells_types = features > 0 || graph[vertex].is_queued || function.gathers().next().is_some();
    let types = if spells_types { spelled(function) } else { 0 };
    let fields = function.inputs.len() + function.outputs.len();
    VERTEX_BYTES + FEATURE_BYTES * features + FIELD_BYTES[1] * fields + types
}

/// The cost of writing out a function's fields with their types.
fn spelled(function: &Function) -> usize {
    all_fields(function).map(|field| FIELD_BYTES[1] + field.ty.cost).sum()
}

fn all_fields(function: &Function) -> impl Iterator<Item = &Field> {
    function.fields().chain(&function.outputs).chain(&function.error)
}

/// How many states and queues an output could borrow from.
fn lenders(Checked { graph, queues, .. }: &Checked) -> usize {
    let lends = |function: &Function| function.outputs.iter().chain(&function.error).any(|field| field.ty.borrows);
    let stores = graph.live_functions().filter(|(_, function)| lends(function)).flat_map(|(vertex, function)| {
        function.state_ids().map(SlotId::State).chain(queues.of(vertex).map(SlotId::Queue))
    });
    stores.unique().count()
}

/// Enlarges an estimate for the longest name in the flow.
fn name_scale(graph: &Graph) -> impl Fn(usize) -> usize {
    let program = &graph.program;
    let fields = program.functions.iter().flat_map(all_fields).map(|field| &field.name);
    let names = program.nodes.iter().map(|node| &node.name).chain(program.states.iter().map(|state| &state.name));
    let longest = fields.chain(names.map(|name| &name.text)).map(|name| name.len()).max().unwrap_or(0);
    move |bytes| bytes.saturating_add((bytes / DOUBLING_NAME_BYTES).saturating_mul(longest))
}
