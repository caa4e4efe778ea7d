//! A box for each name of the flow, and a frame for each instance and plugin.

use std::collections::HashMap;

use super::{Frame, Node, Picture, Shape, printable, short};
use crate::analysis::{Checked, Schedule};
use crate::diagnostic::Source;
use crate::ir::{Builtin, FAILURE, Field, Function, Graph, Kind, VertexId};
use crate::resolve::Partitioner;

/// What is known only of a flow whose fields and rates are right.
pub type Proof<'a> = (&'a Checked, &'a Schedule);

/// Gives the number of each vertex's box.
pub fn add(
    picture: &mut Picture,
    source: &Source,
    graph: &Graph,
    proof: Option<Proof<'_>>,
) -> HashMap<VertexId, usize> {
    let (parts, mut frames, mut numbers) = (&graph.program.parts, HashMap::new(), HashMap::new());
    let repetitions =
        proof.map(|(_, schedule)| &schedule.repetitions).filter(|all| all.iter().flatten().any(|&count| count > 1));
    let entries: HashMap<_, _> = graph.entries.iter().map(|&(kind, vertex)| (vertex, kind)).collect();
    // A module with no instance is drawn only if there is nothing else.
    let is_shown = |&&vertex: &&VertexId| {
        !graph[vertex].is_helper
            && !is_stop(graph, vertex)
            && (graph.reached == 0 || !parts.is_unused(&graph[vertex].name.text))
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
        if let Some(kind) = entries.get(&vertex).filter(|_| graph.builtin(vertex).is_none()) {
            let is_sharded = graph.function(vertex).is_some_and(|function| function.sharded.is_some());
            node.details.insert(0, format!("{}{}", if is_sharded { "sharded " } else { "" }, kind.keyword()));
        }
        let count = repetitions
            .and_then(|all| all[vertex.index()])
            .filter(|&count| count > 0 && graph.function(vertex).is_some());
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
    is_bare_name || matches!(graph.builtin(vertex), Some(Builtin::Stop(_)))
}

/// The innermost frame around `name`.
fn frame<'n>(
    picture: &mut Picture,
    graph: &Graph,
    frames: &mut HashMap<&'n str, usize>,
    name: &'n str,
) -> Option<usize> {
    let (prefix, _) = name.rsplit_once('.')?;
    let owner = graph.program.parts.owners.get(prefix)?;
    if !frames.contains_key(prefix) {
        let (outer, local) = (frame(picture, graph, frames, prefix), prefix.rsplit('.').next()?);
        frames.insert(prefix, picture.frames.len());
        picture.frames.push(Frame {
            title: if local == &**owner { local.to_owned() } else { format!("{local}: {owner}") },
            outer,
        });
    }
    Some(frames[prefix])
}

fn describe(node: &mut Node, source: &Source, graph: &Graph, vertex: VertexId, function: &Function) {
    let program = &graph.program;
    let mut list = |what: &str, names: Vec<&str>| {
        node.details.extend((!names.is_empty()).then(|| short(&format!("{what} {}", names.join(", ")))));
    };
    let states = function.states().map(|(state, _)| &program.states[state]).filter(|state| !state.is_table());
    list("state", states.map(|state| state.name.local()).collect());
    list("guard", function.guards.iter().map(|it| &*program.guards[it.guard].name.text).collect());
    list("join by", function.keyed.iter().flat_map(|keyed| &keyed.key).map(|part| &*part.field.name).collect());
    node.shape = match function.builtin {
        Some(Builtin::Update(id)) => {
            let aggregate = &program.aggregates[id];
            list("by", aggregate.key.iter().map(|part| &*part.field.name).collect());
            node.details.extend(aggregate.last.map(|entries| format!("last {entries}")));
            Shape::Aggregate
        }
        Some(_) => Shape::Aggregate,
        None if graph.incoming(vertex).is_empty() && function.entry.is_some() => Shape::Entry,
        None if function.splay.is_some() => Shape::Splay,
        None => Shape::Plain,
    };
    let shuffle = graph.shuffle(vertex);
    let way = |partitioner: &Partitioner| if let Partitioner::Hash(_) = partitioner { "hash" } else { "range" };
    node.details
        .extend(shuffle.map(|shuffle| format!("{} partitions by {}", shuffle.partitions, way(&shuffle.partitioner))));
    let is_unhandled = function.signature.error.is_some()
        && function.builtin.is_none()
        && graph[vertex].exits[FAILURE].written.is_none();
    let marks =
        [(function.join.is_some(), "join"), (function.detached.is_some(), "detached"), (is_unhandled, "can fail")];
    node.details.extend(marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1.to_owned()));

    let fields = function.fields().chain(&function.outputs).chain(&function.error).map(|field| field.span);
    node.spans
        .extend(fields.chain(function.states().map(|(_, span)| span)).chain(function.detached).chain(function.sharded));
    node.spans.extend(shuffle.map(|shuffle| shuffle.span));
    let docs =
        if let Some(Builtin::Update(id)) = function.builtin { &program.aggregates[id].docs } else { &function.docs };
    let describe = |fields: Vec<String>| format!("({})", fields.join(", "));
    let [inputs, outputs] = [function.fields().collect::<Vec<_>>(), function.outputs.iter().collect()].map(|fields| {
        describe(fields.into_iter().filter(|field| !field.name.contains(' ')).map(Field::describe).collect())
    });
    let place = format!("line {}", source.line(function.name.span.start));
    let lines = [format!("{} {inputs} => {outputs}", node.name), place].into_iter().chain(docs.iter().cloned());
    node.tooltip = lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n");
}
