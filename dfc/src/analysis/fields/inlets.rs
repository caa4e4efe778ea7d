//! Sorts the predecessors of a join into its inputs, and finds the one that provides each field.

use super::event::{self, Carried, Event, Origin, common};
use super::{Fields, Inlet, mismatch, queues};
use crate::ir::{Feed, Field, Function, Graph};
use crate::prelude::*;

/// The event that `vertex` fires with, and its inlets.
pub fn infer(graph: &Graph, fields: &Fields, vertex: VertexId, problems: &mut Problems) -> (Event, Vec<Inlet>) {
    let (name, inputs) = (&graph[vertex].name, &graph.inputs(vertex).collect_vec());
    // An index hides a field of its name.
    let counted = graph.function(vertex).into_iter().flat_map(Function::feeds).filter(|it| matches!(it.1, Feed::Index));
    let counted: Vec<&Rc<str>> = counted.map(|(input, _)| &input.name).collect();
    let on = |&edge: &EdgeId| fields.is_known(graph.source(edge)).then(|| &**fields.on(graph, edge));
    let groups = group(graph, vertex, &|edge| on(&edge).map(|event| offered(event, inputs)));
    let may_lack_operands = fields.after_damage[vertex.index()] && graph.is_join(vertex);
    let groups = if may_lack_operands { None } else { problems.ok(groups) };
    let is_queued = graph[vertex].is_queued;
    let events: Vec<Event> = (groups.iter().flatten())
        .map(|edges| match edges.iter().filter_map(on).collect_vec() {
            events if events.is_empty() => Event { is_open: true, ..Event::default() },
            // A queue checks each edge by itself, since it can take different groupings from each.
            events if is_queued => events[0].clone(),
            events => common(vertex, &events, |name| inputs.iter().copied().find(|input| &*input.name == name)),
        })
        .collect();
    let is_open = groups.is_none() || events.iter().any(|event| event.is_open);
    let mut inlets = groups.into_iter().flatten().map(|edges| Inlet { edges, provides: Vec::new() }).collect_vec();

    // The last to arrive provides what several pass on, so that it need not wait.
    let mut union = Event { is_open, ..Event::default() };
    for (number, event) in events.iter().enumerate() {
        for carried in event.fields.iter().filter(|it| !counted.contains(&&it.field.name)) {
            let field = &carried.field;
            let namesakes =
                || events.iter().enumerate().filter_map(|(number, event)| Some((number, event.get(&field.name)?)));
            let input = inputs.iter().find(|input| input.name == field.name);
            let rival = namesakes().find(|(_, other)| other.origin != carried.origin);
            let comes_again = namesakes().next_back().is_some_and(|(last, _)| last != number);
            if comes_again || input.is_none() && (is_queued || rival.is_some()) {
                continue;
            }
            if let (Some(input), Some((other, _))) = (input, rival) {
                problems.push(offered_twice(graph, input, [inlets[other].edges[0], inlets[number].edges[0]]));
            }
            inlets[number].provides.push(field.name.clone());
            union.fields.push(carried.clone());
        }
    }

    let feeds = graph.function(vertex).into_iter().flat_map(Function::feeds).map(|(_, feed)| feed);
    let mut arriving = if is_queued { Event::default() } else { union.clone() };
    for (&input, feed) in inputs.iter().zip(feeds) {
        let given = union.get(&input.name).map(|carried| &carried.field);
        let stream = if let Feed::Stream(stream) = feed { Some(stream) } else { None };
        let is_checked_here = (given.is_none() || !is_queued) && !matches!(feed, Feed::Index);
        if is_checked_here && let Some(diagnostic) = mismatch::explain(&name.text, input, given, &union, problems) {
            let gives = |it: Diagnostic, (inlet, event): (&Inlet, &Event)| {
                it.note(format!("{} gives {}", mismatch::giver(graph, inlet.edges[0]), event.describe()))
            };
            let diagnostic = diagnostic.note(format!("`{name}` takes {}", event::describe(inputs.iter().copied())));
            let diagnostic = mismatch::suggest_join(diagnostic, graph, fields, vertex, &input.name);
            problems.push(inlets.iter().zip(&events).fold(diagnostic, gives));
        }
        if is_queued {
            let is_whole = stream.map_or(matches!(feed, Feed::Plain), |stream| stream.lengths.is_empty());
            let element = given.filter(|_| is_whole).and_then(|given| queues::element(given, input, stream));
            let ty = element.map_or(&input.ty, |it| it.ty).clone();
            let field = Field { ty, ..input.clone() };
            arriving.fields.push(Carried { field, alias: None, origin: Origin::Arrived(vertex) });
        }
    }
    (arriving, inlets)
}

/// The names of the node's inputs that are on one edge.
type Offer = Vec<Rc<str>>;

fn offered(event: &Event, inputs: &[&Field]) -> Offer {
    inputs.iter().filter(|input| event.get(&input.name).is_some()).map(|input| input.name.clone()).collect()
}

/// The edges of each inlet. `offers` gives the node's inputs that are on an edge, once that is known.
fn group(graph: &Graph, vertex: VertexId, offers: &dyn Fn(EdgeId) -> Option<Offer>) -> Fallible<Vec<Vec<EdgeId>>> {
    let Some(join) = graph.joins.get(&vertex) else { return Ok(vec![graph.incoming(vertex)]) };
    let offers: Vec<_> = join.edges.iter().map(|&edge| offers(edge)).collect();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for edge in 0..join.edges.len() {
        let fits = |group: &&mut Vec<usize>| {
            offers[group[0]] == offers[edge] && group.iter().all(|&member| join.excludes(member, edge))
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(edge),
            None => groups.push(vec![edge]),
        }
    }
    for (number, group) in groups.iter().enumerate() {
        let excludes =
            |other: &&Vec<usize>| group.iter().all(|&one| other.iter().all(|&other| join.excludes(one, other)));
        if let Some(other) = groups[..number].iter().find(excludes) {
            let name = &graph[vertex].name;
            let label = |it: Diagnostic, edge: usize| {
                let supplied = offers[edge].iter().flatten().map(|name| &**name).join(", ");
                let text = format!("{} supplies ({supplied})", mismatch::giver(graph, join.edges[edge]));
                it.label(graph[join.edges[edge]].span, text)
            };
            let diagnostic = error!("these predecessors of `{name}` exclude one another, but supply different fields");
            let diagnostic = [group[0], other[0]].into_iter().fold(diagnostic, label);
            return Err(diagnostic.note("no event takes both paths, so they count as one input"));
        }
    }
    Ok(groups.iter().map(|group| group.iter().map(|&edge| join.edges[edge]).collect()).collect())
}

fn offered_twice(graph: &Graph, input: &Field, edges: [EdgeId; 2]) -> Diagnostic {
    let name = &graph[graph.target(edges[0])].name;
    let [one, other] = edges.map(|edge| mismatch::giver(graph, edge));
    error!(input.span, "two inputs of `{name}` offer `{}`", input.name)
        .note(format!("{one} and {other} both bring it, and it is not one value that both pass on unchanged"))
        .help(format!("give the two different names or, if either will do, merge them in a plain node before `{name}`"))
}
