//! Cuts a flow for a cluster: wherever its events may change process.
//!
//! Feeder 0 is in process 0, and feeder 1 in every process. A node with no state stays where its events are.

use super::colocations::{self, Bond, Colocation};
use super::groups::{self, Group};
use super::tails::tail;
use super::{Hop, Order, Place, StageKind, Stages, Unit, hops_of, take_back_cuts, unwritable};
use crate::analysis::{Checked, Needs};
use crate::ir::{Arrivals, Division, EntryKind, Function, Graph, Outcome, Shared};
use crate::prelude::*;

/// In which process something runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// Process 0.
    Home,
    /// Every process, each for the events that are already there.
    Each,
    /// The process that owns the event's partition.
    Partition,
}

pub struct Sites {
    pub stages: Stages,
    /// The site of each stage.
    sites: Vec<Site>,
}

/// Where a vertex has to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    Home,
    Shard,
    /// The flow says so.
    Shuffle,
    /// The node has a routing key, but it can also run unpartitioned in process 0.
    Key,
}

impl Sites {
    pub fn kind(&self, place: Place) -> StageKind {
        match self.of(place) {
            _ if self.stages.is_tail(place) => StageKind::Parallel,
            Site::Home => StageKind::Home,
            Site::Each => StageKind::Everywhere,
            Site::Partition => StageKind::Partitioned,
        }
    }

    pub fn of(&self, place: Place) -> Site {
        match place {
            Place::Stage(stage) => self.sites[stage],
            Place::Feeder(0) => Site::Home,
            _ => Site::Each,
        }
    }

    /// Whether each event for `vertex` goes to the process of its own partition.
    pub fn partitions(&self, graph: &Graph, vertex: VertexId) -> bool {
        let is_keyed = matches!(own_need(graph, vertex), Some(Need::Shuffle | Need::Key));
        is_keyed && self.stages.of(vertex).is_some_and(|place| self.of(place) == Site::Partition)
    }
}

/// `None` if the flow is refused.
pub fn on_cluster(checked: &Checked, problems: &mut Problems) -> Option<Sites> {
    let (graph, needs) = (&checked.graph, needs(&checked.graph));
    problems.ok(check(graph, &needs))?;
    let (mut colocations, obstacles) = (colocations(graph), unwritable(checked, &Needs::new(checked)));
    colocations.extend(problems.ok(in_order_of_time(graph, &needs))?);
    // A node that stays with its neighbour in process 0 can move another cut, so the cuts are then checked again.
    loop {
        let (mut sites, groups, places) = spread(graph, &needs, &colocations, problems)?;
        let more = take_back_cuts(graph, &sites.stages, &obstacles);
        if more.is_empty() {
            for feeder in [1, 0] {
                sites
                    .add_tail(tail(checked, &groups, &places, Place::Feeder(feeder)).into_iter().map(|it| &groups[it]));
            }
            return Some(sites);
        }
        colocations.splice(..0, more);
    }
}

/// Also gives the groups, and the place of each.
fn spread(
    graph: &Graph,
    needs: &[(Need, bool)],
    colocations: &[Colocation],
    problems: &mut Problems,
) -> Option<(Sites, Vec<Group>, Vec<Place>)> {
    let hops: Vec<Hop> = graph.live().iter().flat_map(|&vertex| hops_of(graph, vertex)).collect();
    let is_in_feeder = |vertex: VertexId| graph[vertex].is_queued || graph.is_source(vertex);
    let live: Vec<bool> = graph.net.node_indices().map(|vertex| graph.is_reached(vertex)).collect();

    let mut sites = Sites { stages: Stages { feeders: 2, ..Stages::empty(graph) }, sites: Vec::new() };
    let mut places: Vec<Place> = Vec::new();
    let groups = groups::find(graph, &live, &hops, colocations, &[], is_in_feeder);
    for group in &groups {
        let need = problems.ok(need_of(graph, group, needs, colocations))?;
        let place = sites.place(need, &group.inputs.iter().map(|&(before, _)| places[before]).collect_vec());
        group.units.iter().for_each(|unit| sites.stages.places[unit.index()] = Some(place));
        places.push(place);
    }
    // A user expects these nodes to run in all processes.
    let all = colocations.iter();
    for colocation in all.filter(|colocation| colocation.kind != Bond::Entries && colocation.units.len() > 1) {
        for unit in colocation.units.iter().filter(|unit| needs[unit.vertex().index()].0 != Need::Home) {
            let is_at_home = sites.stages.place(*unit).is_some_and(|place| sites.of(place) == Site::Home);
            let reason = &mut sites.stages.reasons[unit.index()];
            *reason = reason.take().or_else(|| is_at_home.then(|| colocation.why.clone()));
        }
    }
    Some((sites, groups, places))
}

impl Sites {
    /// Makes `groups` the first stage, if there are any.
    fn add_tail<'g>(&mut self, groups: impl ExactSizeIterator<Item = &'g Group>) {
        if groups.len() > 0 {
            for place in self.stages.places.iter_mut().flatten() {
                if let Place::Stage(stage) = place {
                    *stage += 1;
                }
            }
            groups.flat_map(|it| &it.units).for_each(|unit| self.stages.places[unit.index()] = Some(Place::Stage(0)));
            self.stages.tails += 1;
            self.sites.insert(0, Site::Each);
            self.stages.orders.insert(0, Order::Free);
        }
    }

    fn place(&mut self, need: Need, inputs: &[Place]) -> Place {
        let only = inputs.first().copied().filter(|first| inputs.iter().all(|other| other == first));
        let site = match (need, only) {
            (Need::Shard, _) => return Place::Feeder(1),
            (Need::Shuffle | Need::Key, _) => Site::Partition,
            _ if inputs.is_empty() => return Place::Feeder(0),
            (_, Some(only)) if need == Need::Nothing || self.of(only) == Site::Home => return only,
            (Need::Nothing, _) if inputs.iter().any(|&input| self.of(input) != Site::Home) => Site::Each,
            _ => Site::Home,
        };
        if site == Site::Partition || self.sites.last() != Some(&site) {
            self.sites.push(site);
            self.stages.orders.push(if site == Site::Home { Order::Total } else { Order::Free });
        }
        Place::Stage(self.sites.len() - 1)
    }
}

/// Where a node has to run, as far as its own declaration decides that.
fn own_need(graph: &Graph, vertex: VertexId) -> Option<Need> {
    let function = graph.function(vertex)?;
    match function.states().next().map(|(state, _)| &graph.program.states[state].scope) {
        _ if function.sharded().is_some() => Some(Need::Shard),
        Some(Division::ByKey { is_portable: true, .. }) => Some(Need::Key),
        None | Some(Division::PerProcess) if function.is_builtin() => Some(Need::Nothing),
        _ => (graph.fixed_partitions(vertex).is_some() || graph.partitions(vertex).is_some()).then_some(Need::Shuffle),
    }
}

/// For each vertex, what it needs, and whether it also uses something that is in process 0.
fn needs(graph: &Graph) -> Vec<(Need, bool)> {
    let sharded = graph.program.functions.iter().filter(|function| function.sharded().is_some());
    let sharded: HashSet<StateId> = sharded.flat_map(Function::state_ids).collect();
    let need = |vertex: VertexId| {
        let Some(function) = graph.function(vertex) else { return (Need::Nothing, false) };
        let is_plain = |state: StateId| !sharded.contains(&state) && graph.program.states[state].partitions().is_none();
        let uses_home = function.claimed().next().is_some()
            || !function.is_builtin() && function.states().any(|(state, _)| is_plain(state));
        let need = own_need(graph, vertex).unwrap_or_else(|| {
            let is_per_shard = function.states().any(|(state, _)| sharded.contains(&state)) && !function.is_source();
            let is_home = uses_home || graph[vertex].is_queued || function.entry().is_some() || function.is_builtin();
            match (is_per_shard, is_home || graph.shared(vertex).any(|shared| shared == Shared::World)) {
                (true, _) => Need::Shard,
                (_, true) => Need::Home,
                _ => Need::Nothing,
            }
        });
        (need, uses_home)
    };
    graph.net.node_indices().map(need).collect()
}

fn check(graph: &Graph, needs: &[(Need, bool)]) -> Fallible<()> {
    if let Some(door) = graph.entries_of(EntryKind::Door).next() {
        let diagnostic = error!("a cluster has no doors, because `run_cluster` does not return between events");
        let diagnostic = diagnostic.at(graph[door].name.span);
        return Err(diagnostic.help("make it a source that reads from a channel"));
    }
    let spread = || graph.vertices().filter(|vertex| matches!(needs[vertex.index()].0, Need::Shard | Need::Shuffle));
    let after = graph.reached_from(spread(), None);
    if let Some(&queued) = graph.live().iter().find(|&&vertex| graph[vertex].is_queued && after[vertex.index()]) {
        let origin = spread().find(|&origin| graph.reached_from([origin], None)[queued.index()]).unwrap_or(queued);
        let what = if graph.joins.contains_key(&queued) { "join by rate" } else { "take a stream" };
        let diagnostic = error!(graph[queued].name.span, "on a cluster, `{}` cannot {what}", graph[queued].name);
        let diagnostic =
            diagnostic.label(origin_span(graph, origin), "its events come from all processes, in no fixed order");
        return Err(diagnostic.help("use an aggregate with `by` and `last`, or a keyed join"));
    }
    let Some(vertex) = spread().find(|vertex| needs[vertex.index()].1) else { return Ok(()) };
    let name = &graph[vertex].name;
    let diagnostic =
        error!(name.span, "on a cluster, `{name}` runs in every process, but uses what is only in process 0");
    let diagnostic =
        diagnostic.note("guards are there, and each state that is neither partitioned nor a sharded source's");
    Err(diagnostic.help("use that in a node after it, or keep what is only read in the type that implements `Nodes`"))
}

fn origin_span(graph: &Graph, vertex: VertexId) -> Span {
    let sharded = graph.function(vertex).and_then(Function::sharded);
    graph.fixed_partitions(vertex).map(|(_, span)| span).or(sharded).unwrap_or(graph[vertex].name.span)
}

/// A stage can run while an earlier one waits to send, so the users of a state have to be in one.
fn colocations(graph: &Graph) -> Vec<Colocation> {
    let mut users: BTreeMap<StateId, Vec<VertexId>> = BTreeMap::new();
    for (vertex, function) in graph.live_functions() {
        function.all_states().for_each(|state| users.entry(state).or_default().push(vertex));
    }
    let sharers = users.into_iter().map(|(state, users)| {
        Colocation::new(users, Bond::Order, format!("uses `{}`", graph.program.states[state].name))
    });
    let gathers = graph.gathers.iter().map(|gather| {
        let why = format!("is part of the gather at `{}`", graph[gather.node].name);
        Colocation::new([gather.splay, gather.collect, gather.gathered], Bond::Together, why)
    });
    let is_sharded = |&vertex: &VertexId| graph.is_sharded(vertex);
    let (mut sharded, mut at_home): (Vec<_>, Vec<_>) = graph.entries_of(EntryKind::Source).partition(is_sharded);
    // A queue is only as large as the sequential order needs, so all that leads to it runs in that order.
    at_home.extend(graph.live().iter().filter(|&&vertex| graph[vertex].is_queued));
    at_home.extend(graph.timing.ring);
    for (source, &ending) in &graph.timing.endings {
        if is_sharded(source) { sharded.push(ending) } else { at_home.push(ending) }
    }
    let feeders = [sharded, at_home].map(|vertices| Colocation::new(vertices, Bond::Entries, String::new()));
    sharers.chain(colocations::loops_and_joins(graph)).chain(gathers).chain(feeders).collect()
}

/// The events of one source keep their order only if they change process once, and all go to one stage. So a node that
/// judges them by time stays with each earlier node that they would be sent to.
fn in_order_of_time(graph: &Graph, needs: &[(Need, bool)]) -> Fallible<Vec<Colocation>> {
    let timed = graph.live_functions().filter(|(_, it)| it.descriptor.arrivals == Arrivals::ByTime).collect_vec();
    let entries =
        |sharded| graph.entries.iter().map(|entry| entry.1).filter(move |&it| graph.is_sharded(it) == sharded);
    let [from_all, from_home] = [true, false].map(|sharded| graph.reached_from(entries(sharded), None));
    let colocate = |(vertex, Function { name, .. }): (VertexId, &Function)| {
        let is_before = graph.leading_to([vertex]);
        let before = graph.vertices().filter(|it| is_before[it.index()]).map(|it| (it, needs[it.index()].0));
        if let Some((shuffled, _)) = before.clone().find(|&(_, need)| need == Need::Shuffle) {
            return Err(error!(name.span, "on a cluster, `{name}` cannot go by the time of its events")
                .label(origin_span(graph, shuffled), "they come from all processes, in no fixed order")
                .help(format!("put `{name}` before the shuffled node, or leave the shuffle out")));
        }
        let is_sent = |&(it, need): &(VertexId, Need)| {
            need == Need::Key || from_all[it.index()] && (need == Need::Home || from_home[it.index()])
        };
        let why = format!("keeps the order of its events for the watermark of `{name}`");
        Ok(Colocation::new(before.filter(is_sent).map(|it| it.0).chain([vertex]), Bond::Together, why))
    };
    timed.into_iter().map(colocate).collect()
}

fn need_of(graph: &Graph, group: &Group, needs: &[(Need, bool)], colocations: &[Colocation]) -> Fallible<Need> {
    let need = |unit: &Unit| if let Unit::Vertex(vertex) = unit { needs[vertex.index()].0 } else { Need::Nothing };
    let with = |wanted: &[Need]| {
        let found = group.units.iter().copied().filter(|unit| wanted.contains(&need(unit)));
        found.min_by_key(|unit| graph.position(unit.vertex()))
    };
    let units: HashSet<Unit> = group.units.iter().copied().collect();
    // A successor within the group would get its events in the partition of the first node's key.
    let follower = || {
        let successors = group.units.iter().flat_map(|unit| graph.outgoing(unit.vertex()));
        let successors = successors.map(|edge| graph.target(edge));
        let with_key =
            successors.filter(|&next| graph.descriptor(next).is_none_or(|it| it.outcome != Outcome::Failures));
        with_key.map(|next| Unit::before(graph, next)).find(|next| units.contains(next))
    };
    let mut shuffled = group.units.iter().copied();
    let shuffled = shuffled.find(|unit| need(unit) == Need::Shuffle && graph.fixed_partitions(unit.vertex()).is_some());
    let (subject, obstacle) = match (shuffled.or(with(&[Need::Shuffle])), with(&[Need::Shard])) {
        (Some(shuffled), _) => (shuffled, with(&[Need::Home, Need::Shard, Need::Key, Need::Nothing]).or_else(follower)),
        (_, Some(sharded)) => (sharded, with(&[Need::Home, Need::Key])),
        _ if with(&[Need::Home, Need::Key]).is_none() => return Ok(Need::Nothing),
        _ if with(&[Need::Home, Need::Nothing]).or_else(follower).is_none() => return Ok(Need::Key),
        _ => return Ok(Need::Home),
    };
    let Some(obstacle) = obstacle else { return Ok(need(&subject)) };
    let obstacle =
        group.units.iter().copied().find(|&other| obstacle == subject && other != subject).unwrap_or(obstacle);
    let [name, other] = [subject, obstacle].map(|unit| &graph[unit.vertex()].name);
    let what = if need(&subject) == Need::Shard { "run in every process" } else { "be partitioned" };
    let span = origin_span(graph, subject.vertex());
    let diagnostic = error!(span, "on a cluster, `{name}` cannot {what}, because it has to stay with `{other}`");
    let diagnostic = diagnostic.at(other.span);
    let binding = colocations.iter().filter(|colocation| {
        colocation.kind != Bond::Entries && colocation.units.len() > 1 && units.contains(&colocation.units[0])
    });
    let notes = binding.take(3).map(|colocation| {
        let [first, last] =
            [colocation.units[0], colocation.units[colocation.units.len() - 1]].map(|unit| &graph[unit.vertex()].name);
        if colocation.kind == Bond::Order {
            format!("`{first}` {}, and so does `{last}`", colocation.why)
        } else {
            format!("`{first}` {}", colocation.why)
        }
    });
    Err(notes
        .fold(diagnostic, Diagnostic::note)
        .note("nodes that are tied run in one place, with all that lies between them")
        .help("give the nodes before it and after it a state each, or do this work outside the loop, gather or join"))
}
