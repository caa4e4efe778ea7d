//! [`Checked`] to [`Schedule`]: the firing order, and how often each vertex fires.

mod rate;

use self::rate::Rate;
use crate::check::Checked;
use crate::graph::{Graph, Kind, VertexId};
use crate::parse::ast::EntryKind;

pub struct Schedule {
    /// Each node once, after its predecessors.
    pub order: Vec<VertexId>,
    /// For each vertex, its firings in a period, unless they depend on the data.
    pub repetitions: Vec<Option<u64>>,
}

pub fn schedule(checked: &Checked) -> Schedule {
    let graph = &checked.graph;
    let order = graph.live().iter().copied().filter(|&vertex| graph.function(vertex).is_some()).collect();
    Schedule { order, repetitions: repetitions(graph) }
}

fn repetitions(graph: &Graph) -> Vec<Option<u64>> {
    let mut rates = graph.per_vertex(Rate::default());
    for &(kind, vertex) in &graph.entries {
        rates[vertex.index()] = Rate::fixed(i128::from(matches!(kind, EntryKind::Source | EntryKind::Door)));
    }
    let mut unknowns = (0..).map(Rate::unknown);
    for &vertex in graph.live() {
        let mut rest = rates[vertex.index()].clone();
        let mut share = |rest: &mut Rate| {
            let part = unknowns.next().unwrap_or_default();
            rest.add(&part, -1);
            part
        };
        let exits = match (&graph[vertex].kind, graph.function(vertex)) {
            (_, Some(function)) if function.splay.is_some() => vec![share(&mut rest), share(&mut rest)],
            (_, Some(function)) if function.error.is_some() => vec![share(&mut rest), rest],
            (Kind::Choice(lines), _) => {
                let mut exits: Vec<Rate> = lines.iter().map(|_| share(&mut rest)).collect();
                exits.push(rest);
                exits
            }
            _ => vec![rest],
        };
        for edge in graph.outgoing(vertex) {
            rates[graph.target(edge).index()].add(&exits[graph[edge].exit], 1);
        }
    }
    rates.iter().map(Rate::as_fixed).collect()
}
