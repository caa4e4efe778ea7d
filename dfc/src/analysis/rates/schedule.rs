//! The order of firings and the sizes of the queues.

use super::{Domain, Mode, TaskWake};
use crate::analysis::fields::Checked;
use crate::ir::{Function, Graph};
use crate::prelude::*;

/// A strategy for ordering the firings of a flow's nodes. All strategies produce the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Strategy {
    /// Favours throughput: each node fires for as much of a period as fits in its queues.
    #[default]
    Fast,
    /// Favours small queues: each node fires as soon as it can.
    Small,
    /// Like `fast`, but a source fires 64 times before the nodes after it do, so that they can be vectorised. The
    /// source must never wait for input.
    Blocks,
}

#[derive(Default)]
pub struct Schedule {
    /// For each vertex, its firings in a period, unless they depend on the data.
    pub repetitions: Vec<Option<u64>>,
    /// The most elements that each queue holds.
    pub capacities: IndexVec<QueueId, u64>,
    /// What runs once an event on an edge is in its queues.
    pub wakes: HashMap<EdgeId, Wake>,
    /// For a source or a queued node that has to wait for room: each queue that it fills, and by how much.
    pub rooms: HashMap<VertexId, Vec<(QueueId, u64)>>,
    /// The queued nodes that count their firings first, rather than test before each.
    pub batched: HashSet<VertexId>,
    /// Lists of queued nodes that are tried in turn until none can fire.
    pub rounds: Vec<Vec<VertexId>>,
    /// The periods of the sources, in the order that they take turns.
    pub periods: Vec<Period>,
    /// What delays let fire at the start: before the initial nodes if one of them feeds it, else after them.
    pub first_wakes: [Vec<Wake>; 2],
    pub domains: Vec<Domain>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wake {
    Node(VertexId),
    Round(usize),
}

/// Sources that are joined, or one that is not.
pub struct Period {
    pub sources: Vec<(VertexId, u32)>,
    pub sweep: Option<Sweep>,
}

/// The round that fires the nodes that a push does not wake, or that had no room.
pub struct Sweep {
    pub round: usize,
    /// Whether it runs only when a source has no room and at the end of a period, rather than after each firing.
    pub is_lazy: bool,
    /// If a node can be left waiting for room at the end of the input: each queue, and the numbers of its producer and
    /// its consumer among the sources and then the round.
    pub links: Vec<(QueueId, usize, usize)>,
}

impl Schedule {
    /// The source of a flow whose period is one firing of it.
    pub fn lone_source(&self) -> Option<VertexId> {
        let [Period { sources, sweep: None }] = &self.periods[..] else { return None };
        if let [(source, 1)] = sources[..] { Some(source) } else { None }
    }

    /// Whether `source` can end a turn with no event, so that a timer or another source gets its thread.
    pub fn can_give_way(&self, graph: &Graph, source: VertexId) -> bool {
        let is_able = |it: &Function| it.takes_stop_flag() && (it.gives_blocks() || it.splay.is_some());
        let is_alone = |it: &Period| matches!(it.sources[..], [(only, _)] if only == source) && it.sweep.is_none();
        graph.function(source).is_some_and(is_able) && !graph.awaits(source) && self.periods.iter().any(is_alone)
    }

    /// Takes over what was decided for one domain, and gives the wake that starts each of its nodes.
    pub fn add(&mut self, checked: &Checked, domain: &Domain) -> Vec<(VertexId, Wake)> {
        let vertices = |tasks: &[usize]| tasks.iter().map(|&task| domain.tasks[task].vertex).collect_vec();
        let first_cycle = self.rounds.len();
        self.rounds.extend(domain.cycles.iter().take_while(|cycle| cycle.len() > 1).map(|cycle| vertices(cycle)));
        let global = |wake: TaskWake| match wake {
            TaskWake::Task(task) => Wake::Node(domain.tasks[task].vertex),
            TaskWake::Cycle(cycle) => Wake::Round(first_cycle + cycle),
        };
        for (number, channel) in domain.channels.iter().enumerate() {
            self.capacities[channel.queue] = channel.capacity;
            let edges = checked.queues[channel.queue].supplies.iter().map(|supply| supply.edge);
            self.wakes.extend(edges.filter_map(|edge| Some((edge, global(domain.wake(number)?)))));
            if domain.tests_room(channel) && channel.from != channel.to {
                self.rooms.entry(domain.tasks[channel.from].vertex).or_default().push((channel.queue, channel.produce));
            }
        }

        let queued: Vec<usize> = (domain.roots..domain.tasks.len()).collect();
        let sweep = (domain.mode != Mode::Eager).then(|| {
            self.rounds.push(vertices(&queued));
            let links = domain.channels.iter().filter(|_| domain.has_joins());
            let links = links.map(|channel| (channel.queue, channel.from, channel.to));
            let is_lazy = domain.mode == Mode::Batched { is_lazy: true };
            Sweep { round: self.rounds.len() - 1, is_lazy, links: links.collect() }
        });
        let acyclic = domain.tasks[domain.roots..].iter().filter(|task| task.cycle.is_none());
        self.batched.extend(acyclic.filter(|_| domain.is_batched()).map(|task| task.vertex));
        let start = |&task: &usize| {
            sweep.as_ref().map_or_else(|| global(domain.wake_from_outside(task)), |sweep| Wake::Round(sweep.round))
        };
        let starts = domain.first.iter().map(|task| (domain.tasks[*task].vertex, start(task))).collect();
        if domain.has_sources {
            let sources = domain.tasks[..domain.roots].iter().map(|task| (task.vertex, task.repetitions));
            self.periods.push(Period { sources: sources.collect(), sweep });
        }
        starts
    }
}
