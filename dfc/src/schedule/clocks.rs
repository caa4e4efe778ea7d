//! Counts events: each vertex fires a whole number of times for each event of one *anchor*.
//!
//! An entry and a queued node are anchors, and so is each exit that only some events take. Where all the exits of one
//! vertex meet again, their anchors cancel, and the count is that of the vertex.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Problems};
use crate::graph::{AFTER, EdgeId, FAILURE, Graph, Kind, NEXT, VertexId};
use crate::parse::ast::EntryKind;

pub type AnchorId = usize;

/// A merge of more anchors than this is not taken apart again.
const MOST_PARTS: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Clock {
    pub anchor: AnchorId,
    pub times: u64,
    /// Whether one path leads here from the anchor, so that the order on the way is the same for every event.
    pub is_straight: bool,
}

pub struct Anchor {
    pub vertex: VertexId,
    pub cause: Cause,
}

pub enum Cause {
    Entry(EntryKind),
    Queued,
    /// One of `family`, which between them take each event of `whole` once.
    Share {
        family: Range<AnchorId>,
        whole: Clock,
    },
    /// A splay, a loop, or a join that can be skipped.
    Open,
    /// Events of several anchors, which are listed unless there are too many.
    Mixed(Vec<Clock>),
}

pub struct Clocks {
    pub anchors: Vec<Anchor>,
    vertices: Vec<Clock>,
    exits: HashMap<(VertexId, usize), Clock>,
    /// For each queued node, one for each inlet.
    inlets: HashMap<VertexId, Vec<Clock>>,
}

impl Clocks {
    pub fn new(checked: &Checked, problems: &mut Problems) -> Self {
        let Checked { graph, fields, .. } = checked;
        let mut clocks = Self {
            anchors: Vec::new(),
            vertices: graph.per_vertex(Clock::default()),
            exits: HashMap::new(),
            inlets: HashMap::new(),
        };
        for &(kind, vertex) in &graph.entries {
            clocks.vertices[vertex.index()] = clocks.anchor(vertex, Cause::Entry(kind));
        }
        for &vertex in graph.live() {
            let edges = graph.incoming(vertex);
            let clock = if edges.is_empty() {
                clocks.of(vertex)
            } else if graph[vertex].is_queued {
                clocks.anchor(vertex, Cause::Queued)
            } else if graph[vertex].in_loop.is_some() {
                clocks.anchor(vertex, Cause::Open)
            } else if let Some(&edge) = edges.iter().find(|&&edge| graph.goes_back(edge)) {
                problems.push(merged_feedback(graph, edge));
                clocks.anchor(vertex, Cause::Open)
            } else if graph.joins.contains_key(&vertex) {
                let inlets: Vec<Clock> =
                    fields.inlets(vertex).iter().map(|inlet| clocks.merge(graph, vertex, &inlet.edges)).collect();
                let agree =
                    inlets.iter().all(|inlet| (inlet.anchor, inlet.times) == (inlets[0].anchor, inlets[0].times));
                if agree { Clock { is_straight: false, ..inlets[0] } } else { clocks.anchor(vertex, Cause::Open) }
            } else {
                clocks.merge(graph, vertex, &edges)
            };
            clocks.vertices[vertex.index()] = clock;
            clocks.leave(graph, vertex, clock);
        }
        for &vertex in graph.live().iter().filter(|&&vertex| graph[vertex].is_queued) {
            let inlets = fields.inlets(vertex).iter().map(|inlet| clocks.merge(graph, vertex, &inlet.edges)).collect();
            clocks.inlets.insert(vertex, inlets);
        }
        clocks
    }

    pub fn of(&self, vertex: VertexId) -> Clock {
        self.vertices[vertex.index()]
    }

    pub fn of_inlet(&self, vertex: VertexId, inlet: usize) -> Clock {
        self.inlets[&vertex][inlet]
    }

    fn on(&self, graph: &Graph, edge: EdgeId) -> Clock {
        self.exits.get(&(graph.source(edge), graph[edge].exit)).copied().unwrap_or(self.of(graph.source(edge)))
    }

    fn anchor(&mut self, vertex: VertexId, cause: Cause) -> Clock {
        self.anchors.push(Anchor { vertex, cause });
        Clock { anchor: self.anchors.len() - 1, times: 1, is_straight: true }
    }

    /// Gives the exits of `vertex` their own clocks, where they differ from its own.
    fn leave(&mut self, graph: &Graph, vertex: VertexId, clock: Clock) {
        if graph.is_splay(vertex) {
            let outputs = self.anchor(vertex, Cause::Open);
            self.exits.insert((vertex, NEXT), outputs);
        }
        let exits = alternatives(graph, vertex);
        if let Kind::Enter(id) = graph[vertex].kind {
            self.share(ways_out(graph, vertex, id), clock);
        } else if graph[vertex].in_loop.is_some() {
            for exit in exits {
                let repeated = self.anchor(vertex, Cause::Open);
                self.exits.entry((vertex, exit)).or_insert(repeated);
            }
        } else if exits.len() > 1 {
            self.share(exits.into_iter().map(|exit| (vertex, exit)).collect(), clock);
        }
    }

    fn share(&mut self, exits: Vec<(VertexId, usize)>, whole: Clock) {
        let family = self.anchors.len()..self.anchors.len() + exits.len();
        for (vertex, exit) in exits {
            let share = self.anchor(vertex, Cause::Share { family: family.clone(), whole });
            self.exits.insert((vertex, exit), share);
        }
    }

    /// The clock of the events on all of `edges` together.
    fn merge(&mut self, graph: &Graph, vertex: VertexId, edges: &[EdgeId]) -> Clock {
        let mut sum: BTreeMap<AnchorId, u64> = BTreeMap::new();
        let add = |sum: &mut BTreeMap<AnchorId, u64>, clock: Clock, factor: u64| {
            let times = sum.entry(clock.anchor).or_default();
            *times = times.saturating_add(clock.times.saturating_mul(factor));
        };
        edges.iter().for_each(|&edge| add(&mut sum, self.on(graph, edge), 1));
        let is_straight =
            edges.len() == 1 && self.on(graph, edges[0]).is_straight && self.whole_families(&sum).is_none();
        // An anchor depends only on earlier ones, so the latest is dealt with first.
        let mut parts = Vec::new();
        while let Some((&anchor, &times)) = sum.last_key_value() {
            let complete = self.whole_families(&sum);
            match (&self.anchors[anchor].cause, complete) {
                (Cause::Share { family, whole }, Some(common)) => {
                    for member in family.clone() {
                        let rest = sum.remove(&member).unwrap_or(common) - common;
                        sum.extend((rest > 0).then_some((member, rest)));
                    }
                    add(&mut sum, *whole, common);
                    continue;
                }
                (Cause::Mixed(mixed), _) if !mixed.is_empty() && sum.len() + parts.len() > 1 => {
                    mixed.iter().for_each(|&part| add(&mut sum, part, times));
                }
                _ => parts.push(Clock { anchor, times, is_straight }),
            }
            sum.remove(&anchor);
        }
        match parts.len() {
            1 => parts[0],
            count => self.anchor(vertex, Cause::Mixed(if count > MOST_PARTS { Vec::new() } else { parts })),
        }
    }

    /// How many times `sum` has the whole family of its latest anchor, if it has it at all.
    fn whole_families(&self, sum: &BTreeMap<AnchorId, u64>) -> Option<u64> {
        let Cause::Share { family, .. } = &self.anchors[*sum.last_key_value()?.0].cause else { return None };
        family.clone().rev().try_fold(u64::MAX, |least, member| Some(least.min(*sum.get(&member)?)))
    }
}

/// The exits of which each event takes one, other than a splay's outputs.
fn alternatives(graph: &Graph, vertex: VertexId) -> Vec<usize> {
    if let Kind::Choice(lines) = &graph[vertex].kind {
        return (0..=lines.len()).collect();
    }
    // A source that fails with no handler just stops.
    let ends =
        |function: &crate::resolve::Function| function.is_source() && graph[vertex].exits[FAILURE].written.is_none();
    let can_fail = graph.function(vertex).is_some_and(|function| function.error.is_some() && !ends(function));
    std::iter::once(if graph.is_splay(vertex) { AFTER } else { NEXT }).chain(can_fail.then_some(FAILURE)).collect()
}

/// The exits by which an event leaves a loop for good, if it always takes exactly one of them.
fn ways_out(graph: &Graph, enter: VertexId, id: usize) -> Vec<(VertexId, usize)> {
    let found = &graph.loops[id];
    let can_skip = |&vertex: &VertexId| graph.forked_join(vertex).is_some_and(|(_, fork)| fork.can_skip);
    if found.has_worklist || found.enters != [enter] || found.members.iter().any(can_skip) {
        return Vec::new();
    }
    let leaves = |&(vertex, exit): &(VertexId, usize)| {
        graph[vertex]
            .exits
            .get(exit)
            .is_none_or(|exit| exit.edges.iter().all(|&edge| graph[graph.target(edge)].in_loop != Some(id)))
    };
    found
        .members
        .iter()
        .flat_map(|&vertex| alternatives(graph, vertex).into_iter().map(move |exit| (vertex, exit)))
        .filter(leaves)
        .collect()
}

pub fn merged_feedback(graph: &Graph, edge: EdgeId) -> Diagnostic {
    let name = &graph[graph.target(edge)].name;
    Diagnostic::error(format!("the feedback into `{name}` has no fixed rate"))
        .label(graph[edge].span, "this closes a cycle through a `stream` input")
        .note("on such a cycle every node must fire a fixed number of times for each that comes before it")
        .help("close the cycle at a `join`, with no choice, failure or splay on the way that can lose or add events")
}
