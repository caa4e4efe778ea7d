//! Proves that the inputs of each join stay in step, and solves the balance equations.

use petgraph::unionfind::UnionFind;

use super::balance::{self, Ratio};
use super::tasks::{Builder, Inflow};
use super::{Cause, Clock, Clocks, Domain, Ticks, merged_feedback};
use crate::analysis::fields::{Checked, Queue};
use crate::ir::{EntryKind, Graph, Kind};
use crate::prelude::*;

/// Each vertex's repetitions, and the domains. Every source and every queued node is in one.
pub fn solve(checked: &Checked, clocks: &Clocks, problems: &mut Problems) -> Option<(Vec<Option<u64>>, Vec<Domain>)> {
    let graph = &checked.graph;
    let cycles = feedback_cycles(graph);
    let feeds = checked.queues.all.iter_enumerated().map(|(id, queue)| Inflow::new(clocks, id, queue)).collect_vec();
    let tied = tie(checked, clocks, &feeds, &cycles, problems);
    if problems.has_errors() {
        return None;
    }

    // A merge with initial or final events has the steady rate of its other part.
    let steady = clocks.all.iter_enumerated().filter_map(|(mixed, clock)| {
        let Cause::Mixed(parts) = &clock.cause else { return None };
        let is_once =
            |part: &&Ticks| matches!(clocks.all[part.clock].cause, Cause::Entry(EntryKind::Initial | EntryKind::Final));
        let [only] = parts.iter().filter(|part| !is_once(part)).collect_vec()[..] else { return None };
        Some(Ratio { from: only.clock, to: mixed, produce: only.times, consume: 1, queue: None })
    });
    let links: Vec<Ratio> = feeds.iter().filter(|feed| feed.is_regular).map(|feed| feed.link).chain(steady).collect();
    let solution = balance::solve(checked, clocks, &links, problems)?;

    let mut per_period: IndexVec<ClockId, Option<u64>> = IndexVec::new();
    for (clock, found) in clocks.all.iter_enumerated() {
        let (root, count) = solution[clock];
        per_period.push(match (&clocks.all[root].cause, &found.cause) {
            (Cause::Entry(EntryKind::Source | EntryKind::Door), _) => Some(count.into()),
            (Cause::Entry(_), _) => Some(0),
            (_, Cause::Mixed(parts)) if !parts.is_empty() => parts
                .iter()
                .try_fold(0, |sum: u64, part| sum.checked_add(per_period[part.clock]?.checked_mul(part.times)?)),
            (Cause::Mixed(_), _) => per_period
                .get(root)
                .and_then(|&merged| merged?.checked_mul(count.into()))
                .filter(|total| total.is_multiple_of(solution[root].1.into()))
                .map(|total| total / u64::from(solution[root].1)),
            _ => None,
        });
    }
    let of_vertex = |vertex| {
        let known = Some(clocks.of(vertex)).filter(|ticks| ticks.times < u64::MAX);
        known.and_then(|ticks| per_period.get(ticks.clock)?.as_ref()?.checked_mul(ticks.times))
    };
    let builder = Builder { checked, clocks, solution: &solution, cycles: &cycles };
    Some((graph.net.node_indices().map(of_vertex).collect(), builder.domains(&feeds, &tied)))
}

/// For each vertex on a cycle through a queue, a number that it shares with the others on it.
fn feedback_cycles(graph: &Graph) -> HashMap<VertexId, usize> {
    if !graph.live().iter().any(|&vertex| graph[vertex].is_queued) {
        return HashMap::new();
    }
    let cycles = petgraph::algo::kosaraju_scc(&graph.net).into_iter().enumerate();
    let cycles = cycles.filter(|(_, cycle)| cycle.len() > 1 || graph.net.contains_edge(cycle[0], cycle[0]));
    cycles.flat_map(|(number, cycle)| cycle.into_iter().map(move |vertex| (vertex, number))).collect()
}

/// Groups the clocks that queues tie together. A group follows joined sources or one other clock, but never two.
fn tie(
    checked: &Checked,
    clocks: &Clocks,
    feeds: &[Inflow],
    cycles: &HashMap<VertexId, usize>,
    problems: &mut Problems,
) -> UnionFind<usize> {
    let Checked { graph, queues, .. } = checked;
    let mut groups = UnionFind::new(clocks.all.len());
    let leader = |(id, clock): (_, &Clock)| Some(id).filter(|_| !matches!(clock.cause, Cause::Queued));
    let mut leaders: Vec<Option<ClockId>> = clocks.all.iter_enumerated().map(leader).collect();
    let is_source = |clock: ClockId| matches!(clocks.all[clock].cause, Cause::Entry(EntryKind::Source));
    let mut refused = None;
    for &Inflow { queue: id, link: Ratio { from, to, .. }, is_regular, .. } in feeds {
        let queue = &queues[id];
        let on_cycle = |vertex| cycles.get(&vertex).is_some_and(|cycle| cycles.get(&queue.vertex) == Some(cycle));
        let closing = queue.supplies.iter().map(|supply| supply.edge).find(|&edge| on_cycle(graph.source(edge)));
        let is_fixed =
            is_regular && matches!(clocks.all[from].cause, Cause::Queued) && on_cycle(clocks.all[from].vertex);
        let (one, other) = (leaders[groups.find_mut(from.index())], leaders[groups.find_mut(to.index())]);
        let error = match (closing, one.zip(other)) {
            (Some(edge), _) if !is_fixed => Some(blame(merged_feedback(graph, edge), graph, clocks, from)),
            _ if !is_regular && queues.of(queue.vertex).count() > 1 => Some(irregular(graph, queue)),
            (_, Some((one, other))) if one != other && !(is_source(one) && is_source(other)) => {
                Some(out_of_step(graph, clocks, queue, [other, one]))
            }
            _ => None,
        };
        match error {
            Some(error) if refused.replace(queue.vertex) != Some(queue.vertex) => problems.push(error),
            Some(_) => {}
            None if is_regular => {
                groups.union(from.index(), to.index());
                leaders[groups.find_mut(to.index())] = other.or(one);
            }
            None => leaders[groups.find_mut(to.index())] = Some(to),
        }
    }
    groups
}

fn irregular(graph: &Graph, queue: &Queue) -> Diagnostic {
    error!("the inputs of `{}` can fall out of step", graph[queue.vertex].name)
        .label(queue.span, "the number of elements that an event brings to this depends on the data")
        .help("take the V array whole, without `stream`, or give every predecessor the same grouping")
}

fn out_of_step(graph: &Graph, clocks: &Clocks, queue: &Queue, leaders: [ClockId; 2]) -> Diagnostic {
    let name = &graph[queue.vertex].name;
    let diagnostic = error!(name.span, "the inputs of `{name}` can fall out of step");
    let diagnostic = leaders.iter().fold(diagnostic, |it, &leader| blame(it, graph, clocks, leader));
    let is_entry = |&leader: &ClockId| matches!(clocks.all[leader].cause, Cause::Entry(_));
    if leaders.iter().all(is_entry) {
        let [one, other] = leaders.map(|leader| &graph[clocks.all[leader].vertex].name);
        let note = format!("`{one}` and `{other}` have no fixed ratio: only sources can be fired in step");
        return (diagnostic.note(note)).help("bring both operands in by one entry, or keep one in a `state`");
    }
    if leaders.iter().all(|&leader| matches!(clocks.all[leader].cause, Cause::Queued)) {
        return diagnostic
            .note("each branch would take the whole of a chunk before the next, and a chunk can be of any length")
            .help(
                "take it apart before the branches part, in a node such as `node Each (stream x: T) => (x: T) { x }`",
            );
    }
    diagnostic.help("keep one token for each event: `gather` after a splay, give a `VArray` that may be empty, or have a handler recover")
        .help("or match the operands by a key: `node join(id)`")
}

/// Says why the events of a clock come when they do.
fn blame(diagnostic: Diagnostic, graph: &Graph, clocks: &Clocks, clock: ClockId) -> Diagnostic {
    let vertex = clocks.all[clock].vertex;
    let name = &graph[vertex].name;
    let why = match (&clocks.all[clock].cause, &graph[vertex].kind) {
        (Cause::Entry(_), _) => return diagnostic,
        (Cause::Mixed(_), _) => {
            let label =
                format!("`{name}` merges events that do not all come from one firing of an entry or a queued node");
            return diagnostic.label(name.span, label).help("join those paths instead of merging them");
        }
        (Cause::Queued, _) => "gets a varying number of elements",
        _ if graph[vertex].in_loop.is_some() => "is in a loop",
        _ if graph.timing.timers.contains(&vertex) => "goes by the clock",
        _ if graph.timing.table_giving(vertex).is_some() => "holds its events back",
        (Cause::Open, _) if graph.is_splay(vertex) => "splays",
        (Cause::Open, _) => "is skipped for some events",
        (Cause::Share { .. }, Kind::Choice(_)) => "chooses",
        (Cause::Share { .. }, _) => "can fail",
    };
    diagnostic.label(name.span, format!("the rate depends on the data from here: `{name}` {why}"))
}
