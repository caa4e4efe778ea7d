//! Gives each vertex a *clock*: a stream of events for each of which the vertex fires a whole number of times.
//!
//! An entry and a queued node each have their own clock, and so does an exit that only some events take. Where all the
//! exits of one vertex meet again, events follow the clock of that vertex again.

use std::ops::Range;

use crate::analysis::fields::Checked;
use crate::ir::{AFTER, EntryKind, FAILURE, Function, Graph, Kind, NEXT};
use crate::prelude::*;

/// A merge of more clocks than this is not taken apart again.
const MOST_PARTS: usize = 64;

/// How often something happens for each event of one clock.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Ticks {
    pub clock: ClockId,
    pub times: u64,
    /// Whether one path leads here from the clock, so that the order on the way is the same for every event.
    pub is_straight: bool,
}

pub struct Clock {
    pub vertex: VertexId,
    pub cause: Cause,
}

pub enum Cause {
    /// A source, a door, or a node that fires once.
    Entry(EntryKind),
    /// A node whose inputs wait in queues.
    Queued,
    /// One of `family`, which between them take each event of `whole` once.
    Share { family: Range<usize>, whole: Ticks },
    /// A splay, a loop, or a join that can be skipped.
    Open,
    /// Events of several clocks, which are listed unless there are too many.
    Mixed(Vec<Ticks>),
}

pub struct Clocks {
    pub all: IndexVec<ClockId, Clock>,
    vertices: Vec<Ticks>,
    exits: HashMap<(VertexId, usize), Ticks>,
    /// For each queued node, one for each inlet.
    inlets: HashMap<VertexId, Vec<Ticks>>,
}

impl Clocks {
    pub fn new(checked: &Checked, problems: &mut Problems) -> Self {
        let Checked { graph, fields, .. } = checked;
        let all = IndexVec::new();
        let vertices = graph.per_vertex(Ticks::default());
        let mut clocks = Self { all, vertices, exits: HashMap::new(), inlets: HashMap::new() };
        for &(kind, vertex) in &graph.entries {
            clocks.vertices[vertex.index()] = clocks.clock(vertex, Cause::Entry(kind));
        }
        for &vertex in graph.live() {
            let edges = graph.incoming(vertex);
            let ticks = if edges.is_empty() {
                clocks.of(vertex)
            } else if graph[vertex].is_queued {
                clocks.clock(vertex, Cause::Queued)
            } else if graph[vertex].in_loop.is_some() {
                clocks.clock(vertex, Cause::Open)
            } else if let Some(&edge) = edges.iter().find(|&&edge| graph.goes_back(edge)) {
                problems.push(merged_feedback(graph, edge));
                clocks.clock(vertex, Cause::Open)
            } else if graph.joins.contains_key(&vertex) {
                let inlets: Vec<Ticks> =
                    fields.inlets(vertex).iter().map(|inlet| clocks.merge(graph, vertex, &inlet.edges)).collect();
                let agree = inlets.iter().all(|inlet| (inlet.clock, inlet.times) == (inlets[0].clock, inlets[0].times));
                if agree { Ticks { is_straight: false, ..inlets[0] } } else { clocks.clock(vertex, Cause::Open) }
            } else {
                clocks.merge(graph, vertex, &edges)
            };
            clocks.vertices[vertex.index()] = ticks;
            clocks.leave(graph, vertex, ticks);
        }
        for vertex in graph.vertices().filter(|&vertex| graph[vertex].is_queued) {
            let inlets = fields.inlets(vertex).iter().map(|inlet| clocks.merge(graph, vertex, &inlet.edges)).collect();
            clocks.inlets.insert(vertex, inlets);
        }
        clocks
    }

    pub fn of(&self, vertex: VertexId) -> Ticks {
        self.vertices[vertex.index()]
    }

    pub fn of_inlet(&self, vertex: VertexId, inlet: usize) -> Ticks {
        self.inlets[&vertex][inlet]
    }

    fn on(&self, graph: &Graph, edge: EdgeId) -> Ticks {
        self.exits.get(&(graph.source(edge), graph[edge].exit)).copied().unwrap_or(self.of(graph.source(edge)))
    }

    fn clock(&mut self, vertex: VertexId, cause: Cause) -> Ticks {
        Ticks { clock: self.all.push(Clock { vertex, cause }), times: 1, is_straight: true }
    }

    /// Gives the exits of `vertex` their own clocks, where they differ from its own.
    fn leave(&mut self, graph: &Graph, vertex: VertexId, ticks: Ticks) {
        if graph.is_splay(vertex) {
            let outputs = self.clock(vertex, Cause::Open);
            self.exits.insert((vertex, NEXT), outputs);
        }
        let exits = alternatives(graph, vertex);
        if let Kind::Enter(id) = graph[vertex].kind {
            self.share(ways_out(graph, vertex, id), ticks);
        } else if graph[vertex].in_loop.is_some() {
            for exit in exits {
                let repeated = self.clock(vertex, Cause::Open);
                self.exits.entry((vertex, exit)).or_insert(repeated);
            }
        } else if exits.len() > 1 {
            self.share(exits.into_iter().map(|exit| (vertex, exit)).collect(), ticks);
        }
    }

    fn share(&mut self, exits: Vec<(VertexId, usize)>, whole: Ticks) {
        let family = self.all.len()..self.all.len() + exits.len();
        for (vertex, exit) in exits {
            let share = self.clock(vertex, Cause::Share { family: family.clone(), whole });
            self.exits.insert((vertex, exit), share);
        }
    }

    /// The clock of the events on all of `edges` together.
    fn merge(&mut self, graph: &Graph, vertex: VertexId, edges: &[EdgeId]) -> Ticks {
        let mut sum: BTreeMap<ClockId, u64> = BTreeMap::new();
        let add = |sum: &mut BTreeMap<ClockId, u64>, ticks: Ticks, factor: u64| {
            let times = sum.entry(ticks.clock).or_default();
            *times = times.saturating_add(ticks.times.saturating_mul(factor));
        };
        edges.iter().for_each(|&edge| add(&mut sum, self.on(graph, edge), 1));
        let is_straight =
            edges.len() == 1 && self.on(graph, edges[0]).is_straight && self.whole_families(&sum).is_none();
        // A clock depends only on earlier ones, so the latest is dealt with first.
        let mut parts = Vec::new();
        while let Some((&clock, &times)) = sum.last_key_value() {
            let complete = self.whole_families(&sum);
            match (&self.all[clock].cause, complete) {
                (Cause::Share { family, whole }, Some(common)) => {
                    for member in family.clone().map(ClockId::new) {
                        let rest = sum.remove(&member).unwrap_or(common) - common;
                        sum.extend((rest > 0).then_some((member, rest)));
                    }
                    add(&mut sum, *whole, common);
                    continue;
                }
                (Cause::Mixed(mixed), _) if !mixed.is_empty() && sum.len() + parts.len() > 1 => {
                    mixed.iter().for_each(|&part| add(&mut sum, part, times));
                }
                _ => parts.push(Ticks { clock, times, is_straight }),
            }
            sum.remove(&clock);
        }
        match parts.len() {
            1 => parts[0],
            count => self.clock(vertex, Cause::Mixed(if count > MOST_PARTS { Vec::new() } else { parts })),
        }
    }

    /// How many times `sum` has the whole family of its latest clock, if it has it at all.
    fn whole_families(&self, sum: &BTreeMap<ClockId, u64>) -> Option<u64> {
        let Cause::Share { family, .. } = &self.all[*sum.last_key_value()?.0].cause else { return None };
        family.clone().rev().map(ClockId::new).try_fold(u64::MAX, |least, member| Some(least.min(*sum.get(&member)?)))
    }
}

/// The exits of which each event takes one, other than a splay's outputs.
fn alternatives(graph: &Graph, vertex: VertexId) -> Vec<usize> {
    if let Kind::Choice(lines) = &graph[vertex].kind {
        return (0..=lines.len()).collect();
    }
    // A source that fails with no handler just stops.
    let ends = |function: &Function| function.is_source() && !graph.has_handler(vertex);
    let can_fail = graph.function(vertex).is_some_and(|function| function.error.is_some() && !ends(function));
    std::iter::once(if graph.is_splay(vertex) { AFTER } else { NEXT }).chain(can_fail.then_some(FAILURE)).collect()
}

/// The exits by which an event leaves a loop for good, if it always takes exactly one of them.
fn ways_out(graph: &Graph, enter: VertexId, id: LoopId) -> Vec<(VertexId, usize)> {
    let found = &graph.loops[id];
    let can_skip = |&vertex: &VertexId| graph.forked_join(vertex).is_some_and(|(_, fork)| fork.can_skip);
    if found.has_worklist || found.enters != [enter] || found.members.iter().any(can_skip) {
        return Vec::new();
    }
    let leaves = |&(vertex, exit): &(VertexId, usize)| {
        let own = graph[vertex].exits.get(exit);
        own.is_none_or(|exit| exit.edges.iter().all(|&edge| graph[graph.target(edge)].in_loop != Some(id)))
    };
    let exits = |vertex| alternatives(graph, vertex).into_iter().map(move |exit| (vertex, exit));
    found.members.iter().copied().flat_map(exits).filter(leaves).collect()
}

pub fn merged_feedback(graph: &Graph, edge: EdgeId) -> Diagnostic {
    let name = &graph[graph.target(edge)].name;
    error!("the feedback into `{name}` has no fixed rate")
        .label(graph[edge].span, "this closes a cycle through a `stream` input")
        .note("on such a cycle every node must fire a fixed number of times for each that comes before it")
        .help("close the cycle at a `join`, with no choice, failure or splay on the way that can lose or add events")
}
