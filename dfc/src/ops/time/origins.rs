//! Finds where the events of a timed table come from.
//!
//! An *origin* is a vertex whose events reach the table in the order that it gives them: an entry, an exit of another timed
//! table, or a node that mixes or reorders the events before it.

use crate::ir::{Arrivals, EntryKind, Function, Graph, Promise, TimedTable, Waiting, makers};
use crate::prelude::*;

pub struct Origin {
    pub vertex: VertexId,
    /// Whether the table's watermark waits for it.
    pub holds: bool,
    /// The vertex that releases for the table whose watermark it follows, and whether to `Start` or to `Watermark`.
    pub follows: Option<(VertexId, Promise)>,
    /// The sources, and the vertices that release for tables, whose ends it ends with. With `None`, no end is known.
    pub ends_with: Option<BTreeSet<VertexId>>,
}

pub struct Finder<'g> {
    graph: &'g Graph,
    /// The table and the promise of each exit of a timed table.
    exits: HashMap<VertexId, (&'g TimedTable, Promise)>,
    is_steady: Vec<bool>,
    /// Whether an entry can go on after a source has ended.
    has_endings: bool,
}

impl<'g> Finder<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let tables = graph.timing.tables.iter();
        let exits = tables.flat_map(|table| table.exits.iter().map(move |&(exit, promise)| (exit, (table, promise))));
        let written = graph.sources_and_doors().filter(|&entry| !graph.is_builtin(entry)).collect_vec();
        let has_endings = written.len() > 1 || written.iter().any(|&entry| graph.is_sharded(entry));
        Self { graph, exits: exits.collect(), is_steady: graph.reached_from(graph.steady_entries(), None), has_endings }
    }

    /// The origins of `table` in the order of their vertices, and for each vertex whether it lies after one on the way there.
    pub fn origins(&self, table: &TimedTable) -> (Vec<Origin>, Vec<bool>) {
        let (found, is_between) = self.search(&table.admits, |vertex| self.is_start(vertex) || self.reorders(vertex));
        let has_steady = found.iter().any(|vertex| self.is_steady[vertex.index()]);
        // On a cluster, the end of a source could overtake the events that go through other processes.
        let is_before = self.graph.leading_to(table.admits.iter().copied());
        let spreads = |it| self.graph.is_sharded(it) || self.graph.descriptor(it).is_some_and(|it| it.key.is_some());
        let hears_ends = self.has_endings
            && (table.basis.is_event() || !self.graph.vertices().any(|it| is_before[it.index()] && spreads(it)));
        let origin = |vertex: VertexId| {
            let is_initial = self.graph.function(vertex).and_then(Function::entry) == Some(EntryKind::Initial);
            Origin {
                vertex,
                holds: self.is_steady[vertex.index()] || !has_steady,
                follows: self.followed(vertex, table, &is_between),
                ends_with: (hears_ends || is_initial).then(|| self.ends_with(vertex)).flatten(),
            }
        };
        (found.into_iter().map(origin).collect(), is_between)
    }

    /// A promise is about one field of an exit, so it holds only if `table` goes by that field as it has left there.
    fn followed(&self, exit: VertexId, table: &TimedTable, is_between: &[bool]) -> Option<(VertexId, Promise)> {
        let (graph, &(earlier, promise), field) = (self.graph, self.exits.get(&exit)?, table.time_field.as_ref()?);
        let promise = match (promise, &**field) {
            (Promise::Bounds, "start") => Promise::Start,
            (Promise::Bounds, "end") => Promise::Watermark,
            (Promise::Start | Promise::Watermark, _) if earlier.time_field == table.time_field => promise,
            _ => return None,
        };
        let after = graph.flood([exit], |it| graph.successors(it).filter(|next| is_between[next.index()]));
        let edges = table.admits.iter().flat_map(|&admit| graph.incoming(admit));
        let mut makers = edges.flat_map(|edge| makers(graph, edge, field));
        let is_changed = makers.any(|it| after[it.index()] && !graph.is_builtin(it));
        (earlier.basis.unit()? == table.basis.unit()? && !is_changed).then_some((earlier.release, promise))
    }

    /// Why the events of `origin` can come in another order in each run, if they can.
    pub fn disorder(&self, origin: VertexId) -> Option<&'static str> {
        let graph = self.graph;
        if graph.is_marked_detached(origin) || graph[origin].waiting == Some(Waiting::Apart) {
            return Some("this can give its events in the order that they finish");
        }
        let mixes = self.exits.get(&origin).map_or(self.matches_keys(origin), |(table, _)| !table.basis.is_event());
        let is_before = mixes.then(|| graph.leading_to([origin]))?;
        let entries = graph.sources_and_doors().filter(|it| is_before[it.index()]);
        let count: usize = entries.map(|it| 1 + usize::from(graph.is_sharded(it))).sum();
        (count > 1).then_some("this mixes the events of several sources, whatever their times")
    }

    /// The nearest vertices before `ends` at which `stops`, and for each vertex whether the search has passed it.
    fn search(&self, ends: &[VertexId], stops: impl Fn(VertexId) -> bool) -> (BTreeSet<VertexId>, Vec<bool>) {
        let (graph, goes_on) = (self.graph, |vertex| ends.contains(&vertex) || !stops(vertex));
        let mut seen = graph.flood(ends.iter().copied(), |it| graph.predecessors(it).filter(move |_| goes_on(it)));
        let found: BTreeSet<VertexId> = graph.vertices().filter(|&it| seen[it.index()] && !goes_on(it)).collect();
        found.iter().for_each(|vertex| seen[vertex.index()] = false);
        (found, seen)
    }

    fn is_start(&self, vertex: VertexId) -> bool {
        let is_entry = self.graph.function(vertex).is_some_and(|it| it.entry().is_some());
        is_entry && self.graph.incoming(vertex).is_empty()
            || self.exits.contains_key(&vertex)
            || self.graph.timing.timers.contains(&vertex)
            || self.graph.is_marked_detached(vertex)
            || self.graph[vertex].waiting == Some(Waiting::Apart)
    }

    fn reorders(&self, vertex: VertexId) -> bool {
        self.graph[vertex].is_queued || self.graph.is_join(vertex) || self.matches_keys(vertex)
    }

    fn matches_keys(&self, vertex: VertexId) -> bool {
        let graph = self.graph;
        let is_offer =
            |it| graph.descriptor(it).is_some_and(|it| matches!(it.arrivals, Arrivals::Operand(_)) && it.key.is_some());
        is_offer(vertex) || graph.predecessors(vertex).any(is_offer)
    }

    fn ends_with(&self, origin: VertexId) -> Option<BTreeSet<VertexId>> {
        let starts =
            if self.is_start(origin) { [origin].into() } else { self.search(&[origin], |it| self.is_start(it)).0 };
        let mut all = BTreeSet::new();
        for start in starts {
            match (self.exits.get(&start), self.graph.function(start)?.entry()) {
                (Some((table, _)), _) => all.insert(table.release),
                (_, Some(EntryKind::Source)) if !self.graph.is_builtin(start) => all.insert(start),
                (_, Some(EntryKind::Initial)) => continue,
                _ => return None,
            };
        }
        Some(all)
    }
}
