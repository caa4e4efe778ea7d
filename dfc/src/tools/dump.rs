//! What each pass makes of a flow, as text. docs/internals/trace.md explains it.

use crate::analysis::{Checked, Schedule};
use crate::diagnostic::Error;
use crate::driver::{Analysis, Compiler, Milestone, on_large_stack};
use crate::ir::{Field, Graph, Program, Vertex};
use crate::plan::{Crossing, Plan, Routine, Step, Survey};
use crate::prelude::*;
use crate::syntax::{ast, each_name};

/// Each section begins with `== ` and the name of its pass.
///
/// # Errors
///
/// If the flow is faulty.
pub fn dump(compiler: &Compiler, source: &Source) -> Result<String, Error> {
    on_large_stack(|| {
        let (mut problems, mut sections) = (Problems::default(), Vec::new());
        let analysis = compiler.analyse(source, &mut problems, &mut |milestone| match milestone {
            Milestone::Parsed(file) => sections.push(("parse", syntax(file))),
            Milestone::Expanded(expanded) => sections.push(("expand", syntax(&expanded.file))),
            Milestone::Resolved(program) => sections.push(("resolve", declarations(program))),
            Milestone::Wired(graph) => sections.push(("lower", each_vertex(graph, |vertex| exits(graph, vertex)))),
            Milestone::Scheduled(checked, schedule) => {
                sections
                    .push(("fields", each_vertex(&checked.graph, |vertex| checked.fields.arriving(vertex).describe())));
                sections.push(("rates", each_vertex(&checked.graph, |vertex| rates(checked, schedule, vertex))));
            }
        })?;
        let Some(Analysis { checked: Checked { graph, .. }, slots, sequential, threads, cluster }) = &analysis else {
            return Err(problems.finish(source).into());
        };
        sections.push(("plan", routines(graph, &sequential.target.plan)));
        let threads = threads.iter().map(|it| (["place on threads", "plan on threads"], &it.stages, &it.staged));
        let cluster =
            cluster.iter().map(|it| (["place on a cluster", "plan on a cluster"], &it.sites.stages, &it.target));
        for ([place, plan], stages, target) in threads.chain(cluster) {
            let places = each_vertex(graph, |vertex| stages.of(vertex).map_or("-".to_owned(), |it| format!("{it:?}")));
            sections.push((place, places));
            sections.push((plan, routines(graph, &target.plan)));
        }
        let rows = slots.rows.values().map(|it| format!("{}: {:?}, {:?}", it.name, it.home, it.span));
        sections.push(("slots", rows.collect()));
        let headed = sections.into_iter().flat_map(|(pass, lines)| [vec![format!("== {pass}")], lines]);
        Ok(headed.flatten().map(|line| line + "\n").collect())
    })
}

fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).join(", ")
}

fn syntax(file: &ast::File) -> Vec<String> {
    let mut names = Vec::new();
    each_name(&mut file.clone(), &mut |name, _| names.extend((!names.contains(&name.text)).then(|| name.text.clone())));
    vec![format!("names: {}", commas(names)), format!("wiring statements: {}", file.wiring.len())]
}

fn declarations(program: &Program) -> Vec<String> {
    let functions = program.functions.iter().map(|function| {
        let inputs = function
            .fields()
            .map(Field::describe)
            .chain(function.states().map(|(id, _)| format!("state {id}")))
            .chain(function.params().map(|id| format!("param {id}")));
        let key = function.descriptor.key.as_ref();
        let key = key.map(|key| format!(", routed by inputs {:?}", key.inputs)).unwrap_or_default();
        let outputs = commas(function.outputs.iter().map(Field::describe));
        format!("function {} ({}) => ({outputs}){key}", function.name, commas(inputs))
    });
    functions.chain(program.states.iter_enumerated().map(|(id, state)| format!("state {id}: {}", state.name))).collect()
}

/// A helper has the name of the vertex that it works for, and its own number.
fn name(graph: &Graph, vertex: VertexId) -> String {
    let Vertex { name, is_helper, .. } = &graph[vertex];
    if *is_helper { format!("{name}#{}", vertex.index()) } else { name.to_string() }
}

fn each_vertex(graph: &Graph, describe: impl Fn(VertexId) -> String) -> Vec<String> {
    graph.live().iter().map(|&vertex| format!("{}: {}", name(graph, vertex), describe(vertex))).collect()
}

fn exits(graph: &Graph, vertex: VertexId) -> String {
    let exits = graph[vertex].exits.iter().enumerate().filter(|(_, exit)| !exit.edges.is_empty());
    let exits = exits.map(|(number, exit)| {
        format!("exit {number} -> {}", commas(exit.edges.iter().map(|&edge| name(graph, graph.target(edge)))))
    });
    std::iter::once(<&str>::from(&graph[vertex].kind).to_owned()).chain(exits).join("; ")
}

fn rates(checked: &Checked, schedule: &Schedule, vertex: VertexId) -> String {
    let firings = schedule.repetitions[vertex.index()].map_or("varies".to_owned(), |count| count.to_string());
    let queues = checked.queues.of(vertex).map(|id| format!("queue of {}", schedule.capacities[id]));
    commas(std::iter::once(firings).chain(queues))
}

fn routines(graph: &Graph, plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for (id, Routine { vertex, role, place, parameters, body, .. }) in plan.routines.iter_enumerated() {
        let place = place.map(|it| format!(" in {it:?}")).unwrap_or_default();
        let parameters = variables(plan, parameters.iter().copied());
        lines.push(format!("routine {id}{place}: {} {}({parameters})", <&str>::from(role), name(graph, *vertex)));
        steps(graph, plan, body, 1, &mut lines);
    }
    lines
}

fn variables(plan: &Plan, ids: impl Iterator<Item = VariableId>) -> String {
    commas(ids.map(|id| {
        format!("{}{}.{id}", if plan.variables[id].is_indirect { "&" } else { "" }, plan.variables[id].field)
    }))
}

fn steps(graph: &Graph, plan: &Plan, block: &[Step], depth: usize, lines: &mut Vec<String>) {
    for step in block {
        let own = Survey::of_one(graph, step);
        let detail = match step {
            Step::Call { routine, .. } => format!(" routine {routine}"),
            Step::Send { crossing, .. } => {
                let Crossing { routine, fields, .. } = &plan.crossings[*crossing];
                format!(" to routine {routine} by {:?}", fields.iter().map(|it| it.passage).collect_vec())
            }
            _ => own.vertices.first().map(|&vertex| format!(" {}", name(graph, vertex))).unwrap_or_default(),
        };
        let made =
            if own.made.is_empty() { String::new() } else { format!(" => {}", variables(plan, own.made.into_iter())) };
        let used = variables(plan, own.used.into_iter());
        lines.push(format!("{}{}{detail}({used}){made}", "  ".repeat(depth), <&str>::from(step)));
        step.bodies().into_iter().for_each(|body| steps(graph, plan, body, depth + 1, lines));
    }
}
