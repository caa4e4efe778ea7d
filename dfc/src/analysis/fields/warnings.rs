//! What is allowed, but is more likely an oversight.

use crate::ir::{FAILURE, Graph, Kind, NEXT};
use crate::prelude::*;

pub fn check(graph: &Graph, problems: &mut Problems) {
    let parts = &graph.program.parts;
    for vertex in graph.net.node_indices() {
        let name = &graph[vertex].name;
        if graph.is_reached(vertex) {
            check_exits(graph, vertex, problems);
        } else if !(graph[vertex].is_helper || parts.lacks_host || parts.is_unused(&name.text)) {
            let diagnostic = Diagnostic::warning(format!("nothing reaches `{name}`")).at(name.span);
            let help = "events start at a `source`, a `door`, an `initial` or a `final` node";
            problems.push(diagnostic.help_if(graph.entries.is_empty() && graph.position(vertex) == 0, help));
        }
    }
}

fn check_exits(graph: &Graph, vertex: VertexId, problems: &mut Problems) {
    let (name, exits) = (&graph[vertex].name, &graph[vertex].exits);
    let mut warn =
        |message: String, span, help: String| problems.push(Diagnostic::warning(message).at(span).help(help));
    match (&graph[vertex].kind, graph.function(vertex)) {
        // Reading an aggregate needs no exit, and a built-in function fails only in extremes.
        (_, Some(function)) if function.is_builtin() => {}
        (_, Some(function)) => {
            let outputs = function.outputs.first().map(|output| output.span).or(function.rest());
            if let Some(span) = outputs.filter(|_| exits[NEXT].written.is_none()) {
                let help = format!("if that is meant, write `terminate {name};`");
                warn(format!("the outputs of `{name}` go nowhere"), span, help);
            }
            // For a source, having no handler is how a flow asks for a failure to end the run.
            if let Some(error) = function.error.as_ref().filter(|_| {
                let can_time_out = graph[vertex].throttle.is_some_and(|it| it.has_timeout);
                (function.signature.error.is_some() || can_time_out)
                    && exits[FAILURE].written.is_none()
                    && !function.is_source()
            }) {
                let name = graph.program.parts.instance_around(&name.text);
                let help = format!(
                    "write `handle error {name} -> stop;` to end the run, `-> Handler;` to go on, or `-> drop;` to ignore its failures"
                );
                warn(format!("`{name}` can fail, but has no handler"), error.span, help);
            }
        }
        (Kind::Choice(lines), _) if exits[lines.len()].written.is_none() => {
            let help = format!("if that is meant, write `{name} : [*] = drop;`");
            warn(format!("`{name}` drops the events that match no line"), lines[lines.len() - 1].span, help);
        }
        (Kind::Route, _) if graph.drops(vertex, NEXT) && graph.program.parts.is_outlet(&name.text) => {
            let instance = name.text.trim_end_matches(".Out");
            warn(
                format!("the outputs of `{instance}` go nowhere"),
                name.span,
                format!("if that is meant, write `terminate {instance};`"),
            );
        }
        (Kind::Route, _) if graph.drops(vertex, NEXT) => {
            let help = format!("write `{name} = ...;`, or `terminate {name};` if its events end here");
            warn(format!("`{name}` is abstract and has no rule"), name.span, help);
        }
        _ => {}
    }
}
