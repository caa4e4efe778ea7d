//! Finds how the predecessors of each join relate: which exclude one another, and in what order the others arrive.

use fixedbitset::FixedBitSet;
use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::DiGraph;

use crate::ir::{Exit, Fork, Graph, Join, Kind, NEXT};
use crate::prelude::*;

/// The memory for each vertex that a join lists, here and in the plan.
const LISTED_BYTES: usize = 64;

/// A join all of whose predecessors exclude one another is an ordinary merge, and gets no entry.
pub fn classify(graph: &mut Graph, problems: &mut Problems) {
    graph.joins.clear();
    let is_join = |&vertex: &VertexId| {
        graph.function(vertex).is_some_and(|function| function.join().is_some() && function.entry().is_none())
    };
    let vertices: Vec<VertexId> = graph.vertices().filter(is_join).collect();
    if vertices.is_empty() {
        return;
    }
    let dominators = dominators(graph);
    let mut vertices = vertices.into_iter().map(|vertex| (vertex, graph.incoming(vertex))).collect_vec();
    vertices.retain(|(vertex, edges)| {
        let Some(&edge) = edges.get(limits::JOIN_EDGES) else { return true };
        problems.push(too_wide(graph, edge));
        graph.net[*vertex].kind = Kind::Unknown;
        false
    });
    // What is found about one join bears on those after it, which a cycle can put before it.
    loop {
        for _ in 0..=vertices.len() {
            let mut has_changed = false;
            for (vertex, edges) in &vertices {
                let fork = dominators.immediate_dominator(*vertex).filter(|fork| fork.index() < graph.net.node_count());
                let join = relate(graph, *vertex, edges.clone(), fork);
                // Each join lists the vertices before it, which is quadratic if many joins have one distant fork.
                let listed = join.origins.iter().chain(join.fork.as_ref().map(|fork| &fork.between)).map(BTreeSet::len);
                if problems.budget.spend(LISTED_BYTES * listed.sum::<usize>(), graph[*vertex].name.span).is_none() {
                    return;
                }
                let waits = |graph: &Graph| edges.iter().map(|&edge| graph.may_fire(edge)).collect_vec();
                let before = waits(graph);
                graph.joins.remove(vertex);
                if (0..edges.len()).any(|one| (0..one).any(|other| !join.excludes(one, other))) {
                    graph.joins.insert(*vertex, join);
                }
                has_changed |= waits(graph) != before;
            }
            if !has_changed {
                break;
            }
        }
        let unforked = graph.joins.iter().filter(|&(&vertex, join)| join.fork.is_none() && !graph[vertex].is_queued);
        let unforked: Vec<VertexId> = unforked.map(|(&vertex, _)| vertex).collect();
        if unforked.is_empty() {
            return;
        }
        unforked.into_iter().for_each(|vertex| graph.net[vertex].is_queued = true);
    }
}

/// From a root of its own, which comes after the graph's vertices and leads to every entry.
fn dominators(graph: &Graph) -> Dominators<VertexId> {
    let root = VertexId::new(graph.net.node_count());
    let edges = graph.net.edge_indices().map(|edge| (graph.source(edge), graph.target(edge)));
    let rooted = DiGraph::<(), ()>::from_edges(edges.chain(graph.entries.iter().map(|&(_, entry)| (root, entry))));
    dominators::simple_fast(&rooted, root)
}

pub fn too_wide(graph: &Graph, edge: EdgeId) -> Diagnostic {
    error!(graph[edge].span, "this join has more than the limit of {} predecessors", limits::JOIN_EDGES)
}

pub fn relate(graph: &Graph, vertex: VertexId, edges: Vec<EdgeId>, fork: Option<VertexId>) -> Join {
    let count = edges.len();
    // For each edge upstream, the join's edges that an event on it can go on to. At an inner join only the last operand
    // carries the event on.
    let mut leads_to: HashMap<EdgeId, FixedBitSet> = HashMap::new();
    let (mut origins, mut between) = (vec![BTreeSet::new(); count], BTreeSet::new());
    for (number, &last) in edges.iter().enumerate() {
        let (mut pending, mut seen) = (vec![(last, true)], BTreeSet::new());
        while let Some((edge, carries)) = pending.pop() {
            let source = graph.source(edge);
            leads_to.entry(edge).or_insert_with(|| FixedBitSet::with_capacity(count)).extend(carries.then_some(number));
            if !seen.insert((source, carries)) {
                continue;
            }
            let before =
                if Some(source) == fork || graph[source].is_queued { Vec::new() } else { graph.incoming(source) };
            if before.is_empty() {
                origins[number].insert(source);
            }
            between.insert(source);
            pending.extend(before.into_iter().map(|edge| (edge, carries && graph.may_fire(edge))));
        }
    }

    let mut earlier = vec![FixedBitSet::with_capacity(count); count];
    let leads = |exit: &Exit| exit.edges.iter().any(|edge| leads_to.contains_key(edge));
    for &inner in &between {
        let mut taken = FixedBitSet::with_capacity(count);
        for (number, exit) in graph[inner].exits.iter().enumerate() {
            // A splay's other exits come after its outputs. Those of any other vertex exclude one another.
            if !graph.is_splay(inner) {
                taken.clear();
            }
            let before_exit = taken.clone();
            for next in exit.edges.iter().filter_map(|edge| leads_to.get(edge)) {
                next.ones().for_each(|edge| earlier[edge].union_with(&taken));
                taken.union_with(next);
            }
            if number != NEXT {
                taken = before_exit;
            }
        }
    }

    let fork = fork.filter(|fork| origins.iter().flatten().all(|origin| origin == fork)).and_then(|fork| {
        between.remove(&fork);
        let exits: Vec<usize> = (0..graph[fork].exits.len()).filter(|&exit| leads(&graph[fork].exits[exit])).collect();
        let exit = Some(exits[0]).filter(|_| exits.len() == 1);
        let on_the_way = || between.iter().copied().chain(exit.is_none().then_some(fork));
        let has_splay = on_the_way().any(|inner| graph.is_splay(inner) && leads(&graph[inner].exits[NEXT]));
        let repeats = has_splay || (0..count).any(|edge| earlier[edge][edge]) || between.contains(&vertex);
        let can_fail = |inner| graph.can_fail(inner);
        let can_skip = on_the_way().any(|inner| can_fail(inner) || matches!(graph[inner].kind, Kind::Choice(_)));
        (!repeats && !graph[vertex].is_queued).then_some(Fork { vertex: fork, exit, between, can_skip })
    });

    let mut join = Join { edges, earlier, origins, never_last: FixedBitSet::with_capacity(count), fork };
    for edge in 0..count {
        // Some operand comes after it, and neither that nor anything that could stand in for it ever comes before.
        let is_awaited = |later: usize| {
            join.earlier[later][edge]
                && join.earlier[edge].ones().all(|before| before != later && !join.excludes(before, later))
        };
        let never_last = (0..count).any(is_awaited);
        join.never_last.set(edge, never_last);
    }
    join
}

/// An operand waits in a local variable, which does not outlive one round of a loop that the fork is in.
pub fn check_loops(graph: &Graph, problems: &mut Problems) {
    for (&vertex, join) in &graph.joins {
        let Some(fork) = &join.fork else { continue };
        let is_resumed =
            |&inner: &VertexId| matches!(graph[inner].kind, Kind::Resume(id) if graph[fork.vertex].in_loop == Some(id));
        if fork.between.iter().any(is_resumed) {
            let (name, fork) = (&graph[vertex].name, &graph[fork.vertex].name);
            problems.push(
                error!(name.span, "the operands of `{name}` could come from different rounds of a loop")
                    .label(fork.span, "a branch from here goes round the loop before they have all arrived")
                    .help("go round the loop only after the join"),
            );
        }
    }
}
