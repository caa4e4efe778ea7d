//! Finds the queued nodes whose order among the others could be observed.

use super::Domain;
use crate::analysis::fields::Checked;
use crate::ir::Shared;
use crate::prelude::*;

/// What two tasks can have in common.
#[derive(PartialEq, Eq, Hash)]
enum Common {
    Vertex(VertexId),
    Shared(Shared),
}

/// Whose events those of a queued node meet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// They meet only the events of other queued nodes in the same domain.
    WithinDomain,
    /// They meet the events of an entry, or of a queued node in another domain.
    OutsideDomain,
}

/// The queued nodes, of domains with sources, whose events meet those of another or of an entry at a merge or a state.
///
/// Entries keep their order among themselves in any schedule, and initial and final nodes run apart from the rest.
pub fn sharers(checked: &Checked, domains: &[Domain]) -> HashMap<VertexId, Sharing> {
    let graph = &checked.graph;
    let with_sources = domains.iter().filter(|domain| domain.has_sources).enumerate();
    let movable: HashMap<VertexId, usize> =
        with_sources.flat_map(|(number, domain)| domain.task_of.keys().map(move |&vertex| (vertex, number))).collect();
    let (mut sharers, mut first_user) = (HashMap::new(), HashMap::new());
    if movable.is_empty() {
        return sharers;
    }
    let entries = graph.steady_entries().map(|entry| (entry, None));
    for (start, task) in entries.chain(movable.keys().map(|&vertex| (vertex, Some(vertex)))) {
        let mut pending = vec![start];
        let mut claim = |common| {
            let other = first_user.get(&common).copied();
            if let Some(other) = other.filter(|&other| other != task) {
                let [ours, theirs] = [task, other].map(|task| task.map(|vertex| movable[&vertex]));
                let sharing = if ours == theirs { Sharing::WithinDomain } else { Sharing::OutsideDomain };
                for vertex in [task, other].into_iter().flatten() {
                    let known = sharers.entry(vertex).or_insert(sharing);
                    *known = sharing.max(*known);
                }
            }
            first_user.entry(common).or_insert(task);
            other.is_none()
        };
        while let Some(vertex) = pending.pop() {
            if claim(Common::Vertex(vertex)) {
                for shared in graph.shared(vertex) {
                    claim(Common::Shared(shared));
                }
                pending.extend(graph.successors(vertex).filter(|target| !movable.contains_key(target)));
            }
        }
    }
    sharers
}
