//! Makes each cycle within an event run in constant stack.
//!
//! An edge that goes back gets a `Resume` vertex, where its event is put aside until the loop's `Enter` takes it up. To
//! keep the depth-first order, whatever would run after such an edge is put aside too.

use std::collections::VecDeque;

use petgraph::visit::{EdgeFiltered, EdgeRef};

use crate::ir::{AFTER, AsyncLoop, FAILURE, Graph, Kind, Loop, NEXT, describe_path, order, shortest_path};
use crate::prelude::*;

/// Whether there is any loop.
pub fn insert(graph: &mut Graph, problems: &mut Problems) -> bool {
    let within_event =
        EdgeFiltered::from_fn(&graph.net, |edge| !graph[edge.target()].is_queued && graph.is_reached(edge.source()));
    let mut cycles = petgraph::algo::kosaraju_scc(&within_event);
    let loops_alone =
        |vertex| graph.is_reached(vertex) && graph.onward(vertex).any(|edge| graph.target(edge) == vertex);
    cycles.retain(|cycle| cycle.len() > 1 || loops_alone(cycle[0]));
    cycles.iter_mut().for_each(|cycle| cycle.sort_by_key(|&vertex| graph.position(vertex)));
    // petgraph gives each part after those that it leads to.
    cycles.reverse();
    for (id, cycle) in cycles.iter().enumerate() {
        cycle.iter().for_each(|&vertex| graph.net[vertex].in_loop = Some(LoopId::new(id)));
    }
    // Planned first for all loops, because a change makes the graph's order and its joins out of date.
    let plans: Vec<Changes> = cycles.iter().map(|cycle| Changes::new(graph, cycle)).collect();
    let after_damage = graph.after_damage();
    for cycle in cycles.iter().filter(|cycle| !after_damage[cycle[0].index()]) {
        problems.ok(check_way_out(graph, cycle));
    }
    // Last loop first, since splitting an exit renumbers the edges by which later loops are entered.
    for (id, (cycle, changes)) in cycles.iter().zip(plans).enumerate().rev() {
        let id = LoopId::new(id);
        let enters = changes.entrances.iter().map(|edges| graph.insert_before(edges, Kind::Enter(id))).collect();
        let mut resumes: Vec<VertexId> =
            changes.back_edges.iter().map(|&edge| graph.insert_before(&[edge], Kind::Resume(id))).collect();
        let kind = if changes.has_splay { AsyncLoop::BreadthFirst } else { AsyncLoop::Independent };
        let asynchronous = cycle.iter().any(|&vertex| graph.awaits(vertex)).then_some(kind);
        for &(vertex, exit, first) in changes.splits.iter().rev().filter(|_| asynchronous.is_none()) {
            let rest = graph.split_exit(vertex, exit, first);
            graph.net[rest].in_loop = Some(id);
            resumes.push(graph.insert_before(&[graph[vertex].exits[exit].edges[first]], Kind::Resume(id)));
        }
        resumes.iter().for_each(|&resume| graph.net[resume].in_loop = Some(id));
        let detached = cycle.iter().copied().find(|&vertex| graph.is_marked_detached(vertex));
        let has_worklist = (changes.has_splay || !changes.splits.is_empty()) && asynchronous.is_none();
        let (members, has_splay) = (cycle.clone(), changes.has_splay);
        graph.loops.push(Loop { members, enters, resumes, has_worklist, detached, has_splay, asynchronous });
    }
    graph.loops.reverse();
    if !cycles.is_empty() {
        order::sort(graph);
    }
    !cycles.is_empty()
}

struct Changes {
    /// For each vertex where events enter, the edges that they enter by.
    entrances: Vec<Vec<EdgeId>>,
    back_edges: Vec<EdgeId>,
    /// A vertex, an exit, and the number of the first edge that is put aside.
    splits: Vec<(VertexId, usize, usize)>,
    has_splay: bool,
}

impl Changes {
    fn new(graph: &Graph, cycle: &[VertexId]) -> Self {
        let is_inside = |vertex: VertexId| graph[vertex].in_loop == graph[cycle[0]].in_loop;
        let stays = |edge: EdgeId| is_inside(graph.target(edge));
        let mut goes_round: HashSet<VertexId> = HashSet::new();
        let (mut splits, mut has_splay) = (Vec::new(), false);
        for &vertex in cycle.iter().rev() {
            let comes_round = |edge| graph.may_fire(edge) && goes_round.contains(&graph.target(edge));
            let puts_aside = |edge: EdgeId| stays(edge) && (graph.goes_back(edge) || comes_round(edge));
            let exits = &graph[vertex].exits;
            let repeats = graph.is_splay(vertex) && exits[NEXT].edges.iter().any(|&edge| puts_aside(edge));
            has_splay |= repeats;
            let is_eager =
                graph.function(vertex).and_then(|function| function.splay).is_some_and(|splay| splay.is_eager);
            for (number, exit) in exits.iter().enumerate().filter(|(_, exit)| !exit.edges.is_empty()) {
                // An edge that goes back puts its event aside by itself.
                let is_aside = stays(exit.edges[0]) && graph.goes_back(exit.edges[0]);
                let comes_after = repeats && !is_aside && (number == NEXT || number == FAILURE && is_eager);
                let later = (1..exit.edges.len()).filter(|&index| puts_aside(exit.edges[index - 1]));
                splits.extend(comes_after.then_some(0).into_iter().chain(later).map(|first| (vertex, number, first)));
            }
            if graph.onward(vertex).any(puts_aside) {
                goes_round.insert(vertex);
            }
        }
        let from_outside = |&vertex: &VertexId| {
            let edges = graph.incoming(vertex).into_iter().filter(|&edge| !is_inside(graph.source(edge))).collect_vec();
            Some(edges).filter(|edges| !edges.is_empty())
        };
        let edges = cycle.iter().flat_map(|&vertex| graph.onward(vertex));
        let back_edges = edges.filter(|&edge| stays(edge) && graph.goes_back(edge)).collect();
        Self { entrances: cycle.iter().filter_map(from_outside).collect(), back_edges, splits, has_splay }
    }
}

/// An event can end at a vertex that has an exit all of whose branches can end. A splay may also push nothing.
fn check_way_out(graph: &Graph, cycle: &[VertexId]) -> Fallible<()> {
    let mut endless: HashSet<VertexId> = cycle.iter().copied().collect();
    let mut pending: VecDeque<VertexId> = cycle.iter().rev().copied().collect();
    while let Some(vertex) = pending.pop_front() {
        let ends = |exit: usize| {
            let edges = graph[vertex].exits.get(exit).into_iter().flat_map(|exit| &exit.edges);
            edges.filter(|&&edge| graph.may_fire(edge)).all(|&edge| !endless.contains(&graph.target(edge)))
        };
        let can_fail = graph.can_fail(vertex);
        let can_end = match &graph[vertex].kind {
            Kind::Choice(lines) => (0..=lines.len()).any(ends),
            _ => {
                let has_end = ends(if graph.is_splay(vertex) { AFTER } else { NEXT }) || can_fail && ends(FAILURE);
                has_end || graph.forked_join(vertex).is_some_and(|(_, fork)| fork.can_skip)
            }
        };
        if can_end && endless.remove(&vertex) {
            pending.extend(graph.predecessors(vertex).filter(|source| endless.contains(source)));
        }
    }
    let within = |edge: EdgeId| endless.contains(&graph.target(edge));
    let cycles = cycle.iter().filter(|vertex| endless.contains(vertex));
    let mut cycles = cycles.map(|&vertex| shortest_path(graph, vertex, vertex, within));
    let Some(path) = cycles.find(|path| !path.is_empty()) else { return Ok(()) };
    let feedback =
        "to feed one event's result into the next, close it at a `join` with a `stream` input that has a `delay`";
    let diagnostic = error!("this cycle has no way out: {}", describe_path(graph, &path));
    let diagnostic = diagnostic.label(graph[path[path.len() - 1]].span, "this closes it");
    Err(diagnostic.help("to iterate within one event, leave it by a choice, a failure or a splay").help(feedback))
}
