//! Says why an event does not fit a declaration.

use super::event::{self, Event};
use super::{Fields, matching};
use crate::ir::{Access, FAILURE, Field, Graph, Kind, Matching, Shape, Yield};
use crate::prelude::*;

/// How far upstream to look for where a field was lost.
const SEARCH_DEPTH: usize = 16;

pub fn check_edge(graph: &Graph, fields: &Fields, edge: EdgeId, inputs: &[&Field], problems: &mut Problems) {
    let (source, event) = (graph.source(edge), fields.on(graph, edge));
    let taker = &graph[graph.target(edge)].name;
    for (input, field) in inputs.iter().zip(matching::bind(inputs, event)) {
        if problems.budget.is_exceeded() {
            return;
        }
        let Some(mut diagnostic) = explain(&taker.text, input, field, event, problems) else { continue };
        let giver = giver(graph, edge);
        diagnostic = (diagnostic.label(graph[edge].span, format!("`{taker}` follows {giver} here")))
            .note(format!("`{taker}` takes {}", event::describe(inputs.iter().copied())))
            .note(format!("{giver} gives {}", event.describe()));
        if let Some(help) = where_lost(graph, fields, source, &input.name).filter(|_| field.is_none()) {
            diagnostic = diagnostic.help(help);
        }
        problems.push(suggest_join(diagnostic, graph, fields, graph.target(edge), &input.name));
    }
}

/// Helps with a node on a cycle, if only some of its predecessors supply the field `name`.
pub fn suggest_join(error: Diagnostic, graph: &Graph, fields: &Fields, vertex: VertexId, name: &str) -> Diagnostic {
    let (edges, node) = (graph.incoming(vertex), &graph[vertex].name);
    let supplies = |&edge: &EdgeId| fields.is_known(graph.source(edge)) && fields.on(graph, edge).find(name).is_some();
    let is_split = edges.iter().any(supplies) && !edges.iter().all(supplies);
    if !is_split || graph.joins.contains_key(&vertex) || !edges.iter().any(|&edge| graph.goes_back(edge)) {
        return error;
    }
    error.help(format!( "to feed one event's result into the next, write `node join {node}`, and give the input that comes back `stream` and `delay 1`"
    ))
}

/// Who a user would say that the events on `edge` come from.
pub fn giver(graph: &Graph, mut edge: EdgeId) -> String {
    loop {
        let source = graph.source(edge);
        let name = &graph[source].name;
        match (&graph[source].kind, graph.incoming(source).first()) {
            (&Kind::Gathered(id), _) => {
                return format!("the event that reaches `{}`", graph[graph.gathers[id].splay].name);
            }
            (Kind::Node(_), _) if graph[edge].exit == FAILURE => return format!("a failure of `{name}`"),
            (Kind::Route | Kind::Enter(_) | Kind::Resume(_) | Kind::Unpack { .. }, Some(&before))
                if graph[source].is_helper =>
            {
                edge = before;
            }
            _ => return format!("`{name}`"),
        }
    }
}

/// `None` if `field` feeds `input`, or might be among the fields that an open event does not list.
pub fn explain(taker: &str, input: &Field, field: Option<&Field>, event: &Event, log: &Problems) -> Option<Diagnostic> {
    let Some(field) = field else { return (!event.is_open).then(|| missing(taker, input, event, log)) };
    if field.ty.feeds(&input.ty) {
        return None;
    }
    let diagnostic = wrong_type(taker, input, field);
    let regroups = field.ty.flattened().0.key == input.ty.referent().flattened().0.key
        || matches!(&field.ty.shape, Shape::VArray(item, _) if item.feeds(&input.ty));
    Some(match (&field.ty.shape, input.ty.access()) {
        _ if regroups && field.ty.key != input.ty.referent().key => {
            diagnostic.help("to regroup the elements, mark the input `stream`")
        }
        (Shape::Reference { to, .. }, Access::Value) if to.key == input.ty.key || input.ty.feeds(&field.ty) => {
            diagnostic.help(format!("the field is only borrowed: take `{}`", field.ty))
        }
        _ => diagnostic,
    })
}

pub fn wrong_type(taker: &str, input: &Field, given: &Field) -> Diagnostic {
    let diagnostic = error!("field `{}` has the wrong type for `{taker}`", input.name);
    diagnostic.label(input.span, format!("takes `{}`", input.ty)).label(given.span, format!("gives `{}`", given.ty))
}

pub fn missing(taker: &str, input: &Field, event: &Event, problems: &Problems) -> Diagnostic {
    if input.matching != Matching::Unnamed {
        return error!(input.span, "no field `{}` reaches `{taker}`", input.name)
            .did_you_mean(problems.closest(&input.name, event.names()));
    }
    let fitting = event.fields.iter().filter(|carried| carried.field.ty.feeds(&input.ty)).count();
    let how_many = if fitting > 1 { "more than one field" } else { "no field" };
    let diagnostic = error!(input.span, "{how_many} of type `{}` reaches `{taker}`", input.ty);
    if fitting > 1 { diagnostic.help("name the one that it takes") } else { diagnostic }
}

fn where_lost(graph: &Graph, fields: &Fields, mut vertex: VertexId, name: &str) -> Option<String> {
    for _ in 0..SEARCH_DEPTH {
        let here = &graph[vertex].name;
        if graph.function(vertex).is_some_and(|function| function.streams().any(|(input, _)| &*input.name == name)) {
            return Some(format!("`..` does not cross a stream: list `{name}` among the outputs of `{here}`"));
        }
        let spool = graph.persistence.spools.iter().find(|spool| spool.node == vertex);
        if let Some(spool) = spool.filter(|_| fields.arriving(vertex).find(name).is_none()) {
            let is_lost_here = fields.arriving(spool.spill).find(name).is_some();
            return is_lost_here.then(|| {
                format!("a persisted shuffle keeps only its node's inputs: list `{name}` among those of `{here}`")
            });
        }
        if fields.arriving(vertex).find(name).is_some() && graph.function(vertex).is_some() {
            return Some(format!("`{name}` reaches `{here}`: add `..` to its outputs to pass it on"));
        }
        let mut edges = graph.incoming(vertex);
        edges.retain(|&edge| fields.is_known(graph.source(edge)));
        let offers = edges.iter().any(|&edge| fields.on(graph, edge).find(name).is_some());
        if offers && graph.function(vertex).is_some_and(|it| it.yields == Yield::Slices && it.regroups()) {
            return Some(format!("`{name}` is lost at `{here}`: let a node beside that take it, and `join` the two"));
        }
        if offers && (graph[vertex].is_queued || matches!(graph[vertex].kind, Kind::Unpack { .. })) {
            return Some(format!(
                "`..` does not cross a stream or a queue: list `{name}` among the inputs of `{here}`"
            ));
        }
        if offers && graph.joins.contains_key(&vertex) {
            return Some(format!("`{name}` is lost at `{here}`, whose inputs bring different values for it"));
        }
        let (with, without): (Vec<EdgeId>, _) =
            edges.iter().partition(|&&edge| fields.on(graph, edge).find(name).is_some());
        match (with.first(), without.first()) {
            (Some(_), Some(&edge)) => {
                let other = &graph[graph.source(edge)].name;
                return Some(format!(
                    "`{name}` is lost at `{here}`, because its predecessor `{other}` does not supply it"
                ));
            }
            (Some(&edge), None) if graph[vertex].is_helper => vertex = graph.source(edge),
            (Some(_), None) => {
                return Some(format!("`{name}` is lost at `{here}`, whose predecessors give it different types"));
            }
            (None, edge) => vertex = graph.source(*edge?),
        }
    }
    None
}
