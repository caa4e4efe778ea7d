//! Finds the units that cannot be parted: those that are tied, and all that lies on a path between two of them.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

use super::colocations::{Bond, Colocation};
use super::{Hop, Unit};
use crate::ir::{Graph, Kind};
use crate::prelude::*;

#[derive(Default)]
pub struct Group {
    pub units: Vec<Unit>,
    /// Each hop from an earlier group, with that group.
    pub inputs: Vec<(usize, Hop)>,
    /// Earlier groups that must not be in a later stage, though no event comes from them.
    pub after: Vec<usize>,
    pub has_entry: bool,
    pub is_ordered: bool,
    pub is_detached: bool,
}

/// Each group comes after those that feed it. The second unit of each of `precedences` does not come before the first.
/// `is_entry` says which vertices belong to a feeder.
pub fn find(
    graph: &Graph,
    steady: &[bool],
    hops: &[Hop],
    colocations: &[Colocation],
    precedences: &[[Unit; 2]],
    is_entry: impl Fn(VertexId) -> bool,
) -> Vec<Group> {
    let vertices = || graph.vertices().filter(|vertex| steady[vertex.index()]);
    let mut net: DiGraph<Option<Unit>, ()> = DiGraph::new();
    (0..2 * steady.len()).for_each(|_| _ = net.add_node(None));
    let node = |unit: Unit| NodeIndex::new(unit.index());
    for unit in vertices().flat_map(|vertex| [Unit::Vertex(vertex), Unit::before(graph, vertex)]) {
        net[node(unit)] = Some(unit);
    }

    let arcs = || hops.iter().map(|hop| hop.ends(graph)).chain(precedences.iter().copied()).map(|ends| ends.map(node));
    net.extend_with_edges(arcs().map(|[from, to]| (from, to)));
    for colocation in colocations {
        let ring = colocation.units.iter().zip(colocation.units.iter().cycle().skip(1));
        net.extend_with_edges(ring.map(|(&one, &next)| (node(one), node(next))));
    }

    // Nothing can come before a feeder, so whatever leads into one is part of it.
    let mut upstream = Dfs::empty(&net);
    upstream.stack.extend(vertices().filter(|&vertex| is_entry(vertex)).map(|vertex| node(Unit::Vertex(vertex))));
    while upstream.next(Reversed(&net)).is_some() {}
    net.extend_with_edges(arcs().filter(|[_, to]| upstream.discovered[to.index()]).map(|[from, to]| (to, from)));

    let (mut groups, mut group_of) = (Vec::new(), vec![0; net.node_count()]);
    for part in petgraph::algo::kosaraju_scc(&net).into_iter().rev().filter(|part| net[part[0]].is_some()) {
        part.iter().for_each(|node| group_of[node.index()] = groups.len());
        let units: Vec<Unit> = part.iter().filter_map(|&node| net[node]).collect();
        let has_entry = units.iter().any(|unit| is_entry(unit.vertex()));
        groups.push(Group { has_entry, is_detached: units[0].is_detached(graph), units, ..Group::default() });
    }
    let ordered = colocations.iter().filter(|colocation| colocation.kind != Bond::Together);
    for unit in ordered.flat_map(|colocation| &colocation.units) {
        groups[group_of[unit.index()]].is_ordered = true;
    }
    for (number, group) in groups.iter_mut().enumerate() {
        group.is_ordered |= group.units.iter().any(|&unit| match (unit, &graph[unit.vertex()].kind) {
            (Unit::Operands(vertex), _) => graph[vertex].is_queued,
            (_, &Kind::Collect(id)) => group_of[Unit::Vertex(graph.gathers[id].splay).index()] != number,
            _ => false,
        });
    }
    for &hop in hops {
        let [from, to] = hop.ends(graph).map(|unit| group_of[unit.index()]);
        groups[to].inputs.extend((from != to).then_some((from, hop)));
    }
    for [from, to] in precedences.iter().map(|ends| ends.map(|unit| group_of[unit.index()])) {
        groups[to].after.extend((from != to).then_some(from));
    }
    groups
}
