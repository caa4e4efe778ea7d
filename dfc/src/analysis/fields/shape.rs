//! Checks that need only the shape of the graph.

use crate::ir::{Graph, NEXT};
use crate::prelude::*;

pub fn check(graph: &Graph, problems: &mut Problems) {
    check_entries(graph, problems);
    check_open_splays(graph, problems);
}

fn check_entries(graph: &Graph, problems: &mut Problems) {
    for &(kind, vertex) in graph.entries.iter().filter(|entry| graph.function(entry.1).is_some()) {
        if let Some(&edge) = graph.incoming(vertex).first() {
            let (name, keyword) = (&graph[vertex].name, kind.keyword());
            let diagnostic =
                error!(graph[edge].span, "`{name}` is marked `{keyword}`, so it cannot follow another node");
            problems.push(diagnostic);
        }
    }
}

fn check_open_splays(graph: &Graph, problems: &mut Problems) {
    let mut open = graph.per_vertex(0);
    for &vertex in graph.live() {
        let is_splay = graph.is_splay(vertex);
        if is_splay && open[vertex.index()] == limits::OPEN_SPLAYS {
            let splay = graph.function(vertex).and_then(|function| function.splay);
            let span = splay.map_or(graph[vertex].name.span, |splay| splay.span);
            problems.push(error!(span, "splays are nested deeper than the limit of {}", limits::OPEN_SPLAYS));
        }
        for edge in graph.outgoing(vertex).filter(|&edge| !graph.goes_back(edge)) {
            let inside = open[vertex.index()] + usize::from(is_splay && graph[edge].exit == NEXT);
            let target = &mut open[graph.target(edge).index()];
            *target = inside.max(*target);
        }
    }
}
