//! Decides which nodes of a domain may wait, for room in a queue or for a batch of firings.
//!
//! Waiting saves memory or time. It is allowed only where it cannot change the order of nodes that share something, and
//! cannot hold one branch back for the threshold of another.

use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::{DiGraph, NodeIndex};

use super::sharing::Sharing;
use super::{Domain, Mode, Patience, Strategy, gcd};
use crate::ir::{Graph, NEXT};
use crate::prelude::*;

/// Counting a node's firings pays only if it fires about this often in a row.
const SMALLEST_BATCH: u64 = 16;

/// What can be seen of each task from outside the flow. Both tables are indexed by the task's vertex.
pub struct Effects {
    /// Whether its events can reach a sink before they reach another queue of its domain.
    ends_a_branch: Vec<bool>,
    /// Whether they can reach a sink or a node with a state in that way.
    is_observed: Vec<bool>,
}

impl Effects {
    pub fn new(graph: &Graph, domains: &[Domain]) -> Self {
        let mut is_task = graph.per_vertex(false);
        for vertex in domains.iter().filter(|domain| domain.has_sources).flat_map(|domain| domain.task_of.keys()) {
            is_task[vertex.index()] = true;
        }
        let is_task = &is_task;
        let before = |vertex: VertexId| graph.predecessors(vertex).filter(move |_| !is_task[vertex.index()]);
        let leads_to =
            |is_target: &dyn Fn(VertexId) -> bool| graph.flood(graph.vertices().filter(|&it| is_target(it)), before);
        let is_sink = |vertex| graph.function(vertex).is_some() && graph[vertex].exits[NEXT].edges.is_empty();

        let is_observed = leads_to(&|vertex| is_sink(vertex) || graph.has_state(vertex));
        Self { ends_a_branch: leads_to(&is_sink), is_observed }
    }
}

/// Lets the tasks of `domain` wait as far as `strategy` asks and nobody could tell.
pub fn choose(domain: &mut Domain, strategy: Strategy, sharers: &HashMap<VertexId, Sharing>, effects: &Effects) {
    let sharing = |task: usize| sharers.get(&domain.tasks[task].vertex).copied();
    let sharing_tasks: Vec<usize> = (0..domain.tasks.len()).filter(|&task| sharing(task).is_some()).collect();
    let shares_outside = sharing_tasks.iter().any(|&task| sharing(task) == Some(Sharing::OutsideDomain));
    // Only sources can be made to wait.
    if !domain.has_sources || domain.channels.is_empty() || shares_outside {
        return;
    }
    if strategy == Strategy::Small {
        let Some(ordered) = behind_one_gate(domain, &sharing_tasks).filter(|_| domain.has_joins()) else { return };
        ordered.into_iter().for_each(|task| domain.tasks[task].patience = Patience::Never);
        domain.mode = Mode::Blocking;
    } else if sharing_tasks.is_empty() {
        domain.mode = batching(domain, effects);
    }
    if domain.mode != Mode::Eager && domain.has_joins() {
        for task in feeding_several_branches(domain, effects) {
            domain.tasks[task].patience = domain.tasks[task].patience.min(Patience::UntilNextInput);
        }
    }
}

/// A batch can last a whole period only if every observed task needs that period for its own thresholds.
fn batching(domain: &Domain, effects: &Effects) -> Mode {
    let repetitions = |task: usize| u64::from(domain.tasks[task].repetitions);
    let own_periods = own_periods(domain);
    let mut queued = domain.roots..domain.tasks.len();
    let is_held_back = |task: usize| effects.is_observed[domain.tasks[task].vertex.index()] && own_periods[task] > 1;
    let source_firings: u64 = (0..domain.roots).map(repetitions).sum();
    if domain.tasks.iter().all(|task| task.repetitions == 1) {
        Mode::Eager
    } else if !queued.clone().any(is_held_back) {
        Mode::Batched { is_lazy: true }
    } else if queued.any(|task| repetitions(task) >= SMALLEST_BATCH * source_firings) {
        Mode::Batched { is_lazy: false }
    } else {
        Mode::Eager
    }
}

/// For each task, how many periods it and its ancestors would complete by themselves in one period of the domain.
fn own_periods(domain: &Domain) -> Vec<u64> {
    let mut periods: Vec<u64> = domain.tasks.iter().map(|task| task.repetitions.into()).collect();
    let mut pending: Vec<usize> = (0..periods.len()).rev().collect();
    while let Some(task) = pending.pop() {
        for next in domain.successors(task) {
            let common = gcd(periods[task], periods[next]);
            pending.extend((std::mem::replace(&mut periods[next], common) != common).then_some(next));
        }
    }
    periods
}

/// The queued tasks whose ways to the sinks do not all pass through one later task.
fn feeding_several_branches(domain: &Domain, effects: &Effects) -> Vec<usize> {
    let queued = domain.roots..domain.tasks.len();
    let ends = queued.clone().filter(|&task| effects.ends_a_branch[domain.tasks[task].vertex.index()]);
    let tree = dominator_tree(domain, ends, |from, to| (to, from));
    let forks = |&task: &usize| tree.immediate_dominator(NodeIndex::new(task)) == Some(tree.root());
    queued.filter(forks).collect()
}

/// A task and all its descendants, if those include `sharing_tasks` and get their input through that task alone.
///
/// If none of them waits, their order depends only on how often that task has fired, and the tasks before it can wait.
fn behind_one_gate(domain: &Domain, sharing_tasks: &[usize]) -> Option<Vec<usize>> {
    let Some(&first) = sharing_tasks.first() else { return Some(Vec::new()) };
    // Tasks that delays let fire at the start do so in an order of their own.
    if !domain.first.is_empty() {
        return None;
    }
    let tree = dominator_tree(domain, 0..domain.roots, |from, to| (from, to));
    let dominators = |task: usize| tree.dominators(NodeIndex::new(task)).into_iter().flatten().map(NodeIndex::index);
    // Tasks are in the graph's order, so a task's dominators have lower numbers than it has.
    let mut gate = first;
    for &task in sharing_tasks {
        let (mut ours, mut theirs) = (dominators(gate).peekable(), dominators(task).peekable());
        gate = loop {
            let (&one, &other) = (ours.peek()?, theirs.peek()?);
            if one == other {
                break one;
            }
            if one > other {
                ours.next()
            } else {
                theirs.next()
            };
        };
    }
    let is_queued = |task: &usize| (domain.roots..domain.tasks.len()).contains(task);
    let gate = dominators(gate).take_while(is_queued).find(|&task| domain.tasks[task].cycle.is_none())?;

    let (mut behind, mut is_behind, mut next) = (vec![gate], vec![false; domain.tasks.len()], 0);
    is_behind[gate] = true;
    while let Some(&task) = behind.get(next) {
        behind.extend(domain.successors(task).filter(|&later| !std::mem::replace(&mut is_behind[later], true)));
        next += 1;
    }
    let mut inputs = behind[1..].iter().flat_map(|&task| &domain.tasks[task].inputs);
    inputs.all(|&input| is_behind[domain.channels[input].from]).then_some(behind)
}

/// The dominators of the tasks, seen from an extra vertex that leads to `starts`. `direct` turns each channel.
fn dominator_tree(
    domain: &Domain,
    starts: impl Iterator<Item = usize>,
    direct: fn(usize, usize) -> (usize, usize),
) -> Dominators<NodeIndex> {
    let mut graph = DiGraph::<(), ()>::new();
    let vertices: Vec<NodeIndex> = domain.tasks.iter().map(|_| graph.add_node(())).collect();
    let root = graph.add_node(());
    let channels = domain.channels.iter().map(|channel| direct(channel.from, channel.to));
    graph.extend_with_edges(channels.map(|(from, to)| (vertices[from], vertices[to])));
    graph.extend_with_edges(starts.map(|task| (root, vertices[task])));
    dominators::simple_fast(&graph, root)
}
