//! Finds and shows paths, for diagnostics.

use std::collections::VecDeque;

use super::graph::Graph;
use crate::prelude::*;

/// The edges of a shortest way from `start` to `end`, which may be the same, or none.
pub fn shortest_path(graph: &Graph, start: VertexId, end: VertexId, may_use: impl Fn(EdgeId) -> bool) -> Vec<EdgeId> {
    let mut reached_by: HashMap<VertexId, EdgeId> = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(vertex) = queue.pop_front().filter(|_| !reached_by.contains_key(&end)) {
        for edge in graph.outgoing(vertex).filter(|&edge| may_use(edge)) {
            reached_by.entry(graph.target(edge)).or_insert_with(|| {
                queue.push_back(graph.target(edge));
                edge
            });
        }
    }
    let before = |&edge: &EdgeId| reached_by.get(&graph.source(edge)).copied().filter(|_| graph.source(edge) != start);
    let mut path: Vec<EdgeId> = std::iter::successors(reached_by.get(&end).copied(), before).collect();
    path.reverse();
    path
}

/// `A -> B -> C`, without the middle of a long path.
pub fn describe_path(graph: &Graph, path: &[EdgeId]) -> String {
    let vertices =
        path.first().map(|&edge| graph.source(edge)).into_iter().chain(path.iter().map(|&edge| graph.target(edge)));
    let names = vertices.filter(|&vertex| !graph[vertex].is_helper).map(|vertex| &*graph[vertex].name.text).collect();
    describe_names(names)
}

pub fn describe_names(mut names: Vec<&str>) -> String {
    if names.len() > 20 {
        names.splice(10..names.len() - 8, ["..."]);
    }
    names.join(" -> ")
}
