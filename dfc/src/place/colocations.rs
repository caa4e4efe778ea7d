//! What has to stay in one place, and why.

use super::Unit;
use crate::analysis::Schedule;
use crate::ir::{EntryKind, Graph, Shared};
use crate::prelude::*;

#[derive(Clone)]
pub struct Colocation {
    pub units: Vec<Unit>,
    pub kind: Bond,
    pub why: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bond {
    /// Joined sources, or the doors.
    Entries,
    /// The units stay together, and keep the sequential order.
    Order,
    /// The units stay together, but their stage may be parallel.
    Together,
}

impl Colocation {
    pub fn new(vertices: impl IntoIterator<Item = VertexId>, kind: Bond, why: String) -> Self {
        Self { units: vertices.into_iter().map(Unit::Vertex).collect(), kind, why }
    }
}

/// The most telling reasons come first.
pub fn of_flow(graph: &Graph, schedule: &Schedule, steady: &[bool]) -> Vec<Colocation> {
    let sources = schedule.periods.iter().map(|period| {
        let sources = period.sources.iter().map(|&(source, _)| source);
        let endings = sources.clone().filter_map(|source| graph.timing.endings.get(&source).copied());
        Colocation::new(sources.chain(endings), Bond::Entries, "is a source".to_owned())
    });
    let doors = Colocation::new(graph.entries_of(EntryKind::Door), Bond::Entries, "is a door".to_owned());
    let locks = |&&vertex: &&VertexId| graph.locks(vertex) && !graph.is_detached(vertex);
    let why = "takes each key of its guards in order";
    let guarded = graph.live().iter().filter(locks).map(|&it| Colocation::new([it], Bond::Order, why.to_owned()));
    let alarm = Colocation::new(graph.timing.ring, Bond::Entries, "waits for the next deadline".to_owned());
    let all = sources.chain([doors, alarm]).chain(sharers(graph)).chain(loops_and_joins(graph)).chain(followers(graph));
    let mut colocations: Vec<Colocation> = all.chain(gathers(graph)).chain(guarded).collect();
    colocations.iter_mut().for_each(|colocation| colocation.units.retain(|unit| steady[unit.vertex().index()]));
    colocations
}

pub fn loops_and_joins(graph: &Graph) -> impl Iterator<Item = Colocation> {
    let loops = graph.loops.iter().map(|found| {
        let vertices = found.members.iter().chain(&found.enters).chain(&found.resumes).copied();
        Colocation::new(vertices, Bond::Together, format!("is in the loop at `{}`", graph[found.members[0]].name))
    });
    let joins = graph.joins.iter().filter_map(|(&vertex, join)| {
        let fork = join.fork.as_ref()?;
        let vertices = fork.between.iter().copied().chain([fork.vertex]);
        let mut colocation =
            Colocation::new(vertices, Bond::Together, format!("is part of the join at `{}`", graph[vertex].name));
        colocation.units.push(Unit::Operands(vertex));
        Some(colocation)
    });
    loops.chain(joins)
}

/// A node that keeps an order has nothing to gain from leaving its queues.
fn sharers(graph: &Graph) -> impl Iterator<Item = Colocation> {
    let mut users: BTreeMap<Shared, Vec<Unit>> = BTreeMap::new();
    for vertex in graph.vertices().filter(|&vertex| !graph.is_detached(vertex)) {
        for shared in graph.shared(vertex) {
            let queues = graph[vertex].is_queued.then_some(Unit::Operands(vertex));
            users.entry(shared).or_default().extend([Unit::Vertex(vertex)].into_iter().chain(queues));
        }
    }
    users.into_iter().filter_map(|(shared, units)| {
        let why = match shared {
            Shared::State(state) => graph.program.states[state].why_ordered.clone(),
            Shared::World => "is a sink or a handler, whose output keeps its order".to_owned(),
            // A batch carries its first error along, and two nodes need no order between them to share a guard.
            Shared::FirstError | Shared::Claimed(_) => return None,
        };
        Some(Colocation { units, kind: Bond::Order, why })
    })
}

/// A gather stays with its splay only if its items borrow, or if the way that the splay ends decides what becomes of them.
fn gathers(graph: &Graph) -> impl Iterator<Item = Colocation> {
    graph.gathers.iter().map(|gather| {
        let can_leave_items = graph.function(gather.splay).is_some_and(|function| {
            function.is_source() || function.error.is_some() && function.splay.is_some_and(|splay| splay.is_eager)
        });
        let borrows = graph[gather.collect].declared.iter().flatten().any(|item| item.ty.borrows);
        let vertices =
            [gather.collect, gather.gathered].into_iter().chain((can_leave_items || borrows).then_some(gather.splay));
        Colocation::new(vertices, Bond::Together, format!("is part of the gather at `{}`", graph[gather.node].name))
    })
}

/// The vertices that stay with their predecessors.
fn followers(graph: &Graph) -> impl Iterator<Item = Colocation> {
    graph.live_functions().filter(|(_, function)| function.descriptor.stays).map(|(vertex, _)| {
        let why = "takes apart what has closed".to_owned();
        Colocation::new(graph.predecessors(vertex).chain([vertex]), Bond::Together, why)
    })
}
