//! Turns each group of tied clocks into a [`Domain`].

use petgraph::unionfind::UnionFind;

use super::balance::{Ratio, Solution};
use super::{Action, Cause, Channel, Clocks, Domain, Mode, Patience, Task};
use crate::analysis::fields::{Checked, Queue};
use crate::ir::{EntryKind, Graph, Stream};
use crate::prelude::*;

/// How a queue is filled.
pub struct Inflow {
    pub queue: QueueId,
    pub link: Ratio,
    /// Whether each event of the clock brings the same number of elements.
    pub is_regular: bool,
    pub is_straight: bool,
}

impl Inflow {
    pub fn new(clocks: &Clocks, id: QueueId, queue: &Queue) -> Self {
        let (ticks, count) = (clocks.of_inlet(queue.vertex, queue.inlet), queue.supplies[0].count);
        let (to, produce) = (clocks.of(queue.vertex).clock, count.saturating_mul(ticks.times));
        let link = Ratio { from: ticks.clock, to, produce, consume: queue.stream.step, queue: Some(id) };
        let is_regular = queue.supplies.iter().all(|supply| supply.count == count && !supply.is_per_item);
        Self { queue: id, link, is_regular, is_straight: ticks.is_straight }
    }
}

/// The firings that each clock causes, each with its rank in the order of one event.
type Fired = HashMap<ClockId, Vec<(usize, Action)>>;

pub struct Builder<'a> {
    pub checked: &'a Checked,
    pub clocks: &'a Clocks,
    pub solution: &'a Solution,
    pub cycles: &'a HashMap<VertexId, usize>,
}

impl Builder<'_> {
    pub fn domains(&self, feeds: &[Inflow], tied: &UnionFind<usize>) -> Vec<Domain> {
        let (graph, clocks) = (&self.checked.graph, self.clocks);
        let mut groups: BTreeMap<ClockId, Vec<&Inflow>> = BTreeMap::new();
        for source in graph.steady_entries() {
            groups.entry(ClockId::new(tied.find(clocks.of(source).clock.index()))).or_default();
        }
        let inflows = feeds.iter();
        inflows.for_each(|feed| groups.entry(ClockId::new(tied.find(feed.link.to.index()))).or_default().push(feed));

        let ranks = depth_first_ranks(graph);
        let mut fired = Fired::new();
        for vertex in graph.vertices().filter(|&vertex| graph.function(vertex).is_some()) {
            let edges = if graph[vertex].is_queued { Vec::new() } else { graph.incoming(vertex) };
            let rank =
                edges.iter().filter(|&&edge| graph.may_fire(edge)).filter_map(|edge| ranks.get(edge)).min().copied();
            let ticks = clocks.of(vertex);
            fired.entry(ticks.clock).or_default().push((rank.unwrap_or(0), Action::Fire(vertex, ticks.times)));
        }
        groups.into_iter().map(|(clock, feeds)| self.domain(clock, &feeds, &ranks, &fired)).collect()
    }

    fn domain(&self, any: ClockId, feeds: &[&Inflow], ranks: &HashMap<EdgeId, usize>, fired: &Fired) -> Domain {
        let (Checked { graph, queues, .. }, all) = (self.checked, &self.clocks.all);
        // What fills an irregular queue is in another domain. In this one a root of its own stands in for it.
        let producer = |feed: &Inflow| {
            if feed.is_regular {
                (matches!(all[feed.link.from].cause, Cause::Queued), feed.link.from)
            } else {
                (false, feed.link.to)
            }
        };
        let mut members = feeds.iter().flat_map(|feed| [producer(feed), (true, feed.link.to)]).collect_vec();
        members.extend(feeds.is_empty().then_some((false, any)));
        members.sort_unstable();
        members.dedup();
        let number = |member: (bool, ClockId)| members.partition_point(|&other| other < member);

        let mut cycles: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut tasks: Vec<Task> = Vec::new();
        for &(is_queued, clock) in &members {
            let vertex = all[clock].vertex;
            let own_cycle = self.cycles.get(&vertex).filter(|_| is_queued).into_iter();
            own_cycle.for_each(|&cycle| cycles.entry(cycle).or_default().push(tasks.len()));
            let (repetitions, (inputs, actions)) = (self.solution[clock].1, Default::default());
            tasks.push(Task { vertex, repetitions, inputs, actions, cycle: None, patience: Patience::Unlimited });
        }
        let mut cycles = cycles.into_values().sorted_by_key(|cycle| std::cmp::Reverse(cycle.len())).collect_vec();
        for (number, cycle) in cycles.iter_mut().enumerate() {
            cycle.sort_by_key(|&task| tasks[task].vertex);
            cycle.iter().for_each(|&task| tasks[task].cycle = Some(number));
        }

        let mut actions = members.iter().map(|(_, clock)| fired.get(clock).cloned().unwrap_or_default()).collect_vec();
        let mut channels = Vec::new();
        for feed in feeds {
            let (queue, from, to) = (&queues[feed.queue], number(producer(feed)), number((true, feed.link.to)));
            let edge = queue.supplies[0].edge;
            let beside = || queues.supplied_by(graph, edge).map(|(id, _)| id);
            let is_on_cycle = tasks[to].cycle.is_some() && tasks[to].cycle == tasks[from].cycle;
            tasks[to].inputs.push(channels.len());
            actions[from].push((ranks[&edge], Action::Push(channels.len())));
            // A gap between windows counts as the front of the later one, and the first window's comes as a delay.
            let (Stream { window, step, delay, .. }, gap) = (&queue.stream, queue.stream.gap());
            let (window, step, delay) = (window + gap, *step, delay + gap);
            let produce = if feed.is_regular { feed.link.produce } else { step };
            let is_feedback = is_on_cycle && beside().all(|id| queues[id].stream.delay > 0);
            let (queue, is_straight, ends_edge) = (feed.queue, feed.is_straight, beside().last() == Some(feed.queue));
            channels.push(Channel {
                queue,
                from,
                to,
                produce,
                window,
                step,
                delay,
                is_straight,
                is_feedback,
                ends_edge,
                ..Channel::default()
            });
        }
        for (task, actions) in tasks.iter_mut().zip(actions) {
            task.actions = actions.into_iter().sorted_by_key(|&(rank, _)| rank).map(|(_, action)| action).collect();
        }
        let roots = number((true, ClockId::new(0)));
        let task_of = (roots..tasks.len()).map(|task| (tasks[task].vertex, task)).collect();
        let has_sources = matches!(all[members[0].1].cause, Cause::Entry(EntryKind::Source));
        Domain { tasks, roots, has_sources, channels, cycles, task_of, first: Vec::new(), mode: Mode::Eager }
    }
}

/// Numbers the edges, from 1, in the order that an event first takes them.
fn depth_first_ranks(graph: &Graph) -> HashMap<EdgeId, usize> {
    let (mut ranks, mut seen) = (HashMap::new(), graph.per_vertex(false));
    for &root in graph.live() {
        let mut pending: Vec<EdgeId> = Vec::new();
        let mut enter = |vertex: VertexId, pending: &mut Vec<EdgeId>| {
            if !std::mem::replace(&mut seen[vertex.index()], true) {
                pending.extend(graph.outgoing(vertex).rev());
            }
        };
        enter(root, &mut pending);
        while let Some(edge) = pending.pop() {
            ranks.insert(edge, ranks.len() + 1);
            if !graph[graph.target(edge)].is_queued && graph.may_fire(edge) {
                enter(graph.target(edge), &mut pending);
            }
        }
    }
    ranks
}
