//! Checks that need only the shape of the graph.

use std::collections::{HashMap, VecDeque};

use crate::diagnostic::{Diagnostic, Problems};
use crate::graph::{EdgeId, Graph, NEXT, VertexId};
use crate::limits;

pub fn check(graph: &Graph, problems: &mut Problems) {
    check_entries(graph, problems);
    check_cycles(graph, problems);
    check_open_splays(graph, problems);
}

fn check_entries(graph: &Graph, problems: &mut Problems) {
    for &(kind, vertex) in graph.entries.iter().filter(|entry| graph.function(entry.1).is_some()) {
        if let Some(&edge) = graph.incoming(vertex).first() {
            let (name, keyword) = (&graph[vertex].name, kind.keyword());
            let diagnostic =
                Diagnostic::error(format!("`{name}` is marked `{keyword}`, so it cannot follow another node"));
            problems.push(diagnostic.at(graph[edge].span));
        }
    }
}

fn check_cycles(graph: &Graph, problems: &mut Problems) {
    for group in petgraph::algo::kosaraju_scc(&graph.net) {
        let Some(&first) = group.iter().min_by_key(|&&vertex| graph.position(vertex)) else { continue };
        if group.len() > 1 || graph.net.contains_edge(first, first) {
            let cycle = shortest_cycle(graph, first, |_| true);
            let diagnostic = Diagnostic::error(format!("these nodes form a cycle: {}", describe_path(graph, &cycle)));
            problems.push(
                cycle.last().into_iter().fold(diagnostic, |it, &edge| it.label(graph[edge].span, "this closes it")),
            );
        }
    }
}

/// The edges of a shortest way from `start` back to it, or none.
pub fn shortest_cycle(graph: &Graph, start: VertexId, may_use: impl Fn(EdgeId) -> bool) -> Vec<EdgeId> {
    let mut reached_by: HashMap<VertexId, EdgeId> = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(vertex) = queue.pop_front().filter(|_| !reached_by.contains_key(&start)) {
        for edge in graph.outgoing(vertex).filter(|&edge| may_use(edge)) {
            reached_by.entry(graph.target(edge)).or_insert_with(|| {
                queue.push_back(graph.target(edge));
                edge
            });
        }
    }
    let before = |&edge: &EdgeId| reached_by.get(&graph.source(edge)).copied().filter(|_| graph.source(edge) != start);
    let mut cycle: Vec<EdgeId> = std::iter::successors(reached_by.get(&start).copied(), before).collect();
    cycle.reverse();
    cycle
}

/// `A -> B -> C`, without the middle of a long path.
pub fn describe_path(graph: &Graph, path: &[EdgeId]) -> String {
    let vertices =
        path.first().map(|&edge| graph.source(edge)).into_iter().chain(path.iter().map(|&edge| graph.target(edge)));
    let mut names: Vec<&str> =
        vertices.filter(|&vertex| !graph[vertex].is_helper).map(|vertex| &*graph[vertex].name.text).collect();
    if names.len() > 20 {
        names.splice(10..names.len() - 8, ["..."]);
    }
    names.join(" -> ")
}

fn check_open_splays(graph: &Graph, problems: &mut Problems) {
    let mut open = graph.per_vertex(0);
    for &vertex in graph.live() {
        let splay = graph.function(vertex).and_then(|function| function.splay);
        if let Some(splay) = splay.filter(|_| open[vertex.index()] == limits::OPEN_SPLAYS) {
            let message = format!("splays are nested deeper than the limit of {}", limits::OPEN_SPLAYS);
            problems.push(Diagnostic::error(message).at(splay.span));
        }
        for edge in graph.outgoing(vertex) {
            let inside = open[vertex.index()] + usize::from(splay.is_some() && graph[edge].exit == NEXT);
            let target = &mut open[graph.target(edge).index()];
            *target = inside.max(*target);
        }
    }
}
