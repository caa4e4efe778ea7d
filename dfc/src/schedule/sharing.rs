//! Finds the queued nodes whose order among the others could be observed.

use std::collections::{HashMap, HashSet};

use super::domain::Domain;
use crate::check::Checked;
use crate::graph::{Shared, VertexId};
use crate::parse::ast::EntryKind;

/// What two tasks can have in common.
#[derive(PartialEq, Eq, Hash)]
enum Common {
    Vertex(VertexId),
    Shared(Shared),
}

/// The queued nodes, of domains with sources, whose events meet those of another or of an entry at a merge or a state.
///
/// Entries keep their order among themselves in any schedule, and initial and final nodes run apart from the rest.
pub fn sharers(checked: &Checked, domains: &[Domain]) -> HashSet<VertexId> {
    let graph = &checked.graph;
    let movable: HashSet<VertexId> =
        domains.iter().filter(|domain| domain.has_sources).flat_map(|domain| domain.task_of.keys().copied()).collect();
    let (mut sharers, mut first_user) = (HashSet::new(), HashMap::new());
    if movable.is_empty() {
        return sharers;
    }
    let entries =
        graph.entries_of(EntryKind::Source).chain(graph.entries_of(EntryKind::Door)).map(|entry| (entry, None));
    for (start, task) in entries.chain(movable.iter().map(|&vertex| (vertex, Some(vertex)))) {
        let mut pending = vec![start];
        let mut claim = |common| {
            let other = first_user.get(&common).copied();
            sharers.extend(other.filter(|&other| other != task).into_iter().flat_map(|other| [other, task]).flatten());
            first_user.entry(common).or_insert(task);
            other.is_none()
        };
        while let Some(vertex) = pending.pop() {
            if claim(Common::Vertex(vertex)) {
                for shared in graph.shared(vertex) {
                    claim(Common::Shared(shared));
                }
                pending.extend(
                    graph.outgoing(vertex).map(|edge| graph.target(edge)).filter(|target| !movable.contains(target)),
                );
            }
        }
    }
    sharers
}
