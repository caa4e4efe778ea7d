//! A box for each name of the flow, and a frame for each instance and plugin.

use super::{Frame, Node, Picture, Shape, printable, short};
use crate::analysis::{Checked, Schedule};
use crate::ir::{Field, Function, Graph, Kind};
use crate::prelude::*;

/// What is known only of a flow whose fields and rates are right.
pub type Proof<'a> = (&'a Checked, &'a Schedule);

/// The number of each vertex's box.
pub type BoxNumbers = HashMap<VertexId, usize>;

pub fn add(picture: &mut Picture, source: &Source, graph: &Graph, proof: Option<Proof<'_>>) -> BoxNumbers {
    let (parts, mut frames, mut numbers) = (&graph.program.parts, HashMap::new(), HashMap::new());
    let repetitions =
        proof.map(|(_, schedule)| &schedule.repetitions).filter(|all| all.iter().flatten().any(|&count| count > 1));
    let entries: HashMap<_, _> = graph.entries.iter().map(|&(kind, vertex)| (vertex, kind)).collect();
    // A module with no instance is drawn only if there is nothing else.
    let is_shown = |&&vertex: &&VertexId| {
        let is_written = !graph[vertex].is_helper && !is_stop(graph, vertex);
        is_written && (graph.reached == 0 || !parts.is_unused(&graph[vertex].name.text))
    };
    for &vertex in graph.order.iter().filter(is_shown) {
        let name = &graph[vertex].name;
        let mut node = Node { name: name.to_string(), spans: vec![name.span], ..Node::default() };
        node.frame = frame(picture, graph, &mut frames, name.text.trim_start_matches("final "));
        match (&graph[vertex].kind, graph.function(vertex)) {
            (_, Some(function)) => describe(&mut node, source, graph, vertex, function),
            (Kind::Unknown, _) => (node.is_faulty, node.details) = (true, vec!["unknown".to_owned()]),
            (Kind::Choice(lines), _) => {
                (node.shape, node.spans) =
                    (Shape::Choice, lines.iter().map(|line| line.span).chain([name.span]).collect());
            }
            _ => node.shape = Shape::Route,
        }
        node.spans.extend(graph[vertex].declared.iter().flatten().map(|field| field.span));
        if let Some(kind) = entries.get(&vertex).filter(|_| !graph.is_builtin(vertex)) {
            let is_sharded = graph.is_sharded(vertex);
            node.details.insert(0, format!("{}{}", if is_sharded { "sharded " } else { "" }, kind.keyword()));
        }
        let count = repetitions.and_then(|all| all[vertex.index()]);
        let count = count.filter(|&count| count > 0 && graph.function(vertex).is_some());
        node.details.extend(count.map(|count| format!("× {count}")));
        numbers.insert(vertex, picture.boxes.len());
        picture.boxes.push(node);
    }
    numbers
}

/// Whether it is the built-in `stop`, which is drawn with each arrow into it, as `drop` is. In a faulty flow it can be
/// left as the bare name.
pub fn is_stop(graph: &Graph, vertex: VertexId) -> bool {
    let is_bare_name = graph[vertex].is_helper && matches!(graph[vertex].kind, Kind::Unknown);
    is_bare_name || graph.ends_run(vertex)
}

/// The innermost frame around `name`.
fn frame<'n>(picture: &mut Picture, graph: &Graph, seen: &mut HashMap<&'n str, usize>, name: &'n str) -> Option<usize> {
    let (prefix, _) = name.rsplit_once('.')?;
    let owner = graph.program.parts.owners.get(prefix)?;
    if !seen.contains_key(prefix) {
        let (outer, local) = (frame(picture, graph, seen, prefix), prefix.rsplit('.').next()?);
        seen.insert(prefix, picture.frames.len());
        let title = if local == &**owner { local.to_owned() } else { format!("{local}: {owner}") };
        picture.frames.push(Frame { title, outer });
    }
    Some(seen[prefix])
}

fn describe(node: &mut Node, source: &Source, graph: &Graph, vertex: VertexId, function: &Function) {
    let program = &graph.program;
    let states = function.states().map(|(id, _)| &program.states[id]).filter(|it| it.value.is_some() || !it.is_table());
    let states: Vec<&str> = states.map(|it| it.name.local()).collect();
    node.details.extend((!states.is_empty()).then(|| short(&format!("state {}", states.join(", ")))));
    let params = function
        .params()
        .map(|id| &program.states[id])
        .filter(|it| it.value.is_some())
        .map(|it| it.name.local())
        .join(", ");
    node.details.extend((!params.is_empty()).then(|| short(&format!("param {params}"))));
    let is_instance = program.parts.node_instances.contains(&function.name.text);
    node.details.splice(..0, is_instance.then(|| short(&instance_of(function))));
    node.details.extend(function.descriptor.details.iter().map(|detail| short(detail)));
    node.shape = match function.entry() {
        _ if graph.timing.timers.contains(&vertex) => Shape::Entry,
        _ if function.is_builtin() => Shape::Aggregate,
        Some(_) if graph.incoming(vertex).is_empty() => Shape::Entry,
        _ if function.splay.is_some() => Shape::Splay,
        _ => Shape::Plain,
    };
    let is_unhandled = function.signature.error.is_some() && !function.is_builtin() && !graph.has_handler(vertex);
    let marks = [
        (function.asynchronous.is_some(), "async"),
        (graph[vertex].retry.is_some(), "retried"),
        (function.join().is_some(), "join"),
        (function.detached.is_some(), "detached"),
        (is_unhandled, "can fail"),
    ];
    node.details.extend(marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1.to_owned()));

    let fields = function.fields().chain(&function.outputs).chain(&function.error).map(|field| field.span);
    let spans = fields.chain(function.states().map(|(_, span)| span));
    node.spans.extend(spans.chain(function.detached).chain(function.sharded()));
    node.spans.extend(graph.fixed_partitions(vertex).map(|(_, span)| span));
    let describe = |fields: Vec<String>| format!("({})", fields.join(", "));
    let [inputs, outputs] = [function.fields().collect_vec(), function.outputs.iter().collect()].map(|fields| {
        describe(fields.into_iter().filter(|field| !field.name.contains(' ')).map(Field::describe).collect())
    });
    let place = format!("line {}", source.line(function.name.span.start));
    let lines =
        [format!("{} {inputs} => {outputs}", node.name), place].into_iter().chain(function.docs.iter().cloned());
    node.tooltip = lines.map(|line| printable(&line)).join("\n");
}

/// What an instance is a copy of, as in `Fir<f32, 64>`.
fn instance_of(function: &Function) -> String {
    let arguments = function.generics().iter().map(|it| &it.1);
    let listed = rust::type_text(&syn::parse_quote!(T<#(#arguments),*>));
    format!("{}{}", function.declared_name().local(), if function.generics().is_empty() { "" } else { &listed[1..] })
}
