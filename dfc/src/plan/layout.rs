//! Decides how each merge is written: in line after its paths, or as a routine that each path calls.
//!
//! In line is what a person would write, and lets borrows end where they are last used. It works when the paths exclude
//! one another, are short, and leave nothing behind that a merged field depends on.

use crate::analysis::{Carried, Checked, Needs, Origin};
use crate::ir::{Graph, Kind};
use crate::place::{Hop, Lendings, Stages};
use crate::prelude::*;

/// The most vertices between a fork and a merge that is written in line.
const LONGEST_DETOUR: usize = 24;

pub struct Layout {
    is_routine: Vec<bool>,
    is_inline_merge: Vec<bool>,
    is_pinned: Vec<bool>,
    merges_of_fork: Vec<Vec<VertexId>>,
}

impl Layout {
    /// The vertices that are `entered` from other code get routines too.
    pub fn new(checked: &Checked, needs: &Needs<'_>, cuts: Option<Cuts<'_>>, entered: &HashSet<VertexId>) -> Self {
        let graph = &checked.graph;
        let [is_routine, is_inline_merge, is_pinned] = [false; 3].map(|at_first| graph.per_vertex(at_first));
        let mut layout = Self { is_routine, is_inline_merge, is_pinned, merges_of_fork: graph.per_vertex(Vec::new()) };
        for &vertex in graph.live() {
            let edges = graph.incoming(vertex);
            let is_in_loop_head =
                edges.iter().any(|&edge| matches!(graph[graph.source(edge)].kind, Kind::Enter(_) | Kind::Resume(_)));
            if graph[vertex].is_queued || is_in_loop_head || entered.contains(&vertex) {
                layout.is_routine[vertex.index()] = true;
                continue;
            }
            if graph.joins.contains_key(&vertex) {
                let firing = checked.fields.inlets(vertex).iter();
                let mut firing = firing.filter(|inlet| inlet.edges.iter().any(|&edge| graph.may_fire(edge)));
                layout.is_routine[vertex.index()] =
                    firing.next().is_some_and(|inlet| inlet.edges.len() > 1) || firing.next().is_some();
                continue;
            }
            if edges.len() == 1 {
                continue;
            }
            // A value that goes into an arena on the way would arrive as a reference.
            let stores = |&inner: &VertexId| {
                cuts.and_then(|it| it.lendings)
                    .is_some_and(|it| needs.arriving(inner).keys().any(|name| it.goes_into_arena(inner, name)))
            };
            let detour =
                layout.detour(graph, cuts.map(|it| it.stages), &edges).filter(|it| !it.between.iter().any(stores));
            match detour.filter(|detour| detour.can_carry(checked, needs, vertex, &edges)) {
                Some(Detour { fork, between }) => {
                    layout.is_inline_merge[vertex.index()] = true;
                    layout.merges_of_fork[fork.index()].push(vertex);
                    between.iter().for_each(|&inner| layout.pin(inner));
                }
                None => layout.is_routine[vertex.index()] = true,
            }
        }
        layout
    }

    pub fn is_routine(&self, vertex: VertexId) -> bool {
        self.is_routine[vertex.index()]
    }

    pub fn is_inline_merge(&self, vertex: VertexId) -> bool {
        self.is_inline_merge[vertex.index()]
    }

    /// Whether `vertex` must stay in its predecessor's routine, to reach a merge there.
    pub fn is_pinned(&self, vertex: VertexId) -> bool {
        self.is_pinned[vertex.index()]
    }

    pub fn pin(&mut self, vertex: VertexId) {
        self.is_pinned[vertex.index()] = true;
    }

    /// The in-line merges of the paths that part at `fork`, earliest first.
    pub fn merges(&self, fork: VertexId) -> &[VertexId] {
        &self.merges_of_fork[fork.index()]
    }

    /// Walks back from a merge, latest vertex first, until one vertex is left.
    fn detour(&self, graph: &Graph, stages: Option<&Stages>, edges: &[EdgeId]) -> Option<Detour> {
        let mut frontier = BTreeSet::new();
        let mut between = HashSet::new();
        let mut edges = edges.to_vec();
        loop {
            for &edge in &edges {
                frontier.insert((graph.position(graph.source(edge)), graph.source(edge)));
            }
            let stays =
                |edge| !graph.waits.cuts(edge) && stages.is_none_or(|it| it.crossing(graph, Hop::Edge(edge)).is_none());
            if !edges.iter().all(|&edge| is_last_thing_done(graph, edge) && stays(edge)) {
                return None;
            }
            let (_, latest) = frontier.pop_last()?;
            if frontier.is_empty() {
                return Some(Detour { fork: latest, between });
            }
            if self.is_routine(latest)
                || graph.joins.contains_key(&latest)
                || graph.awaits(latest)
                || between.len() == LONGEST_DETOUR
            {
                return None;
            }
            between.insert(latest);
            edges = graph.incoming(latest);
        }
    }
}

/// Whether an event that takes `edge` never comes back to its source.
fn is_last_thing_done(graph: &Graph, edge: EdgeId) -> bool {
    let source = graph.source(edge);
    let is_last = graph[source].exits[graph[edge].exit].edges.last() == Some(&edge);
    is_last && !graph.is_splay(source) && !matches!(graph[source].kind, Kind::Gathered(_))
}

/// The vertices on the paths from a fork to a merge.
struct Detour {
    fork: VertexId,
    between: HashSet<VertexId>,
}

impl Detour {
    fn can_carry(&self, checked: &Checked, needs: &Needs<'_>, merge: VertexId, edges: &[EdgeId]) -> bool {
        let Checked { graph, fields, .. } = checked;
        let mut lends = false;
        for &vertex in self.between.iter().chain([&self.fork]) {
            let Some(function) = graph.function(vertex) else { continue };
            let returns_borrow = function.outputs.iter().chain(&function.error).any(|result| result.ty.borrows);
            for (input, name) in function.fields().zip(fields.taken(vertex)) {
                let is_owned = fields.arriving(vertex).get(name).is_some_and(|given| !given.field.ty.is_reference());
                lends |= is_owned && input.ty.is_reference() && returns_borrow;
            }
        }
        needs.arriving(merge).keys().filter_map(|name| fields.arriving(merge).get(name)).all(|merged| {
            let ty = &merged.field.ty;
            let before = |&edge: &EdgeId| fields.on(graph, edge).get(fields.name_before(edge, &merged.field.name));
            let given: Vec<&Carried> = edges.iter().filter_map(before).collect();
            let is_made_on_the_way = given.iter().all(|given| self.makes(given.origin));
            let is_untouched =
                given.iter().all(|other| other.origin == given[0].origin && other.field.name == given[0].field.name);
            given.iter().all(|given| given.field.ty.key == ty.key)
                && (ty.is_primitive()
                    || !(lends && ty.borrows) && (ty.is_scalar() || is_made_on_the_way || is_untouched))
        })
    }

    fn makes(&self, origin: Origin) -> bool {
        match origin {
            Origin::Made(vertex) => self.between.contains(&vertex) || vertex == self.fork,
            Origin::Arrived(vertex) => self.between.contains(&vertex),
            // It may be a value from before the fork that was changed in place.
            Origin::Changed(_) => false,
        }
    }
}

/// The placement that a plan follows.
#[derive(Clone, Copy)]
pub struct Cuts<'a> {
    pub stages: &'a Stages,
    /// How each field crosses between threads. It is `None` on a cluster, where every field crosses as bytes.
    pub lendings: Option<&'a Lendings>,
}
