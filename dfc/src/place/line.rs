//! Puts the groups in a line of stages, as few as give each its parallelism.

use super::colocations::{Bond, Colocation};
use super::freedoms::Freedoms;
use super::groups::Group;
use super::{Depths, Hop, Order, Place, Stages, Unit};
use crate::ir::{Division, Graph, Kind, NEXT, Shared};
use crate::prelude::*;

/// The code for a stage can grow with the number of hops, since items pass through it. This bounds their product.
const MOST_STAGE_HOPS: usize = 100_000;
/// Until there are this many stages, ordered groups of one level get a stage each, so that they can overlap.
const FEW_STAGES: usize = 8;

/// About how many stages a flow can have. After these, the nodes that are left run in order.
fn most_stages(groups: &[Group]) -> usize {
    let hops: usize = groups.iter().map(|group| group.inputs.len()).sum();
    (MOST_STAGE_HOPS / hops.max(1)).clamp(16, 256).next_multiple_of(2)
}

pub fn arrange(
    graph: &Graph,
    groups: &[Group],
    colocations: &[Colocation],
    depths: &Depths,
    freedoms: &Freedoms,
) -> Stages {
    let most_stages = most_stages(groups);
    let (levels, follows) = levels(graph, groups, most_stages, freedoms);
    let reasons = reasons(graph, groups, &levels, colocations);
    let mut stages = Stages { detached_depth: depths.deepest(graph), reasons, ..Stages::empty(graph) };
    (stages.pieces, stages.local_tables) = (freedoms.pieces, freedoms.tables.clone());
    stages.feeders = usize::from(stages.pieces.is_some());
    let order = (0..groups.len()).filter(|&group| !follows[group]).sorted_by_key(|&group| levels[group]);
    let (mut places, mut level, mut is_taken) = (vec![Place::Detached; groups.len()], 0, false);
    let mut depth = 0;
    for number in order.into_iter().filter(|&number| !groups[number].is_detached) {
        let group = &groups[number];
        if group.has_entry {
            places[number] = Place::Feeder(stages.feeders);
            stages.feeders += 1;
            continue;
        }
        // Failures are rare, so a handler is not worth a stage.
        let is_failure = |&(_, hop): &(usize, Hop)| matches!(hop, Hop::Edge(edge) if graph.is_failure(edge));
        let wants_stage = group.is_ordered && !group.inputs.iter().all(is_failure);
        // A splay occupies its stage until its last job has been handed out, so the jobs' results need another.
        let own_depth = group.units.iter().map(|unit| depths.most(unit.vertex())).max().unwrap_or(0);
        let is_other_lane = std::mem::replace(&mut depth, own_depth) != own_depth && group.is_ordered;
        let keyed = keyed(graph, group).filter(|_| group.is_ordered && stages.orders.len() < most_stages);
        let follows_keyed = matches!(stages.orders.last(), Some(Order::Keyed(_) | Order::Guarded(_)));
        let is_crowded = wants_stage && is_taken && stages.orders.len() < FEW_STAGES
            || is_other_lane && stages.orders.len() < most_stages;
        if levels[number] != level || is_crowded || keyed.is_some() || follows_keyed {
            (level, is_taken) = (levels[number], false);
            stages.orders.push(keyed.unwrap_or(if level.is_multiple_of(2) { Order::Total } else { Order::Free }));
        }
        is_taken |= wants_stage;
        places[number] = Place::Stage(stages.orders.len() - 1);
    }
    for (number, group) in groups.iter().enumerate() {
        if let Some(latest) = group.inputs.iter().map(|&(before, _)| places[before]).max().filter(|_| follows[number]) {
            places[number] = latest;
        }
        group.units.iter().for_each(|unit| stages.places[unit.index()] = Some(places[number]));
    }
    note_shared_feeders(&mut stages, colocations);
    freedoms.obstacles.iter().for_each(|&(source, why)| stages.note_whole(source, why));
    note_splays(graph, &mut stages);
    stages
}

/// The order of `group`, if it is one node that keeps only that of each key.
fn keyed(graph: &Graph, group: &Group) -> Option<Order> {
    let [Unit::Vertex(vertex)] = group.units[..] else { return None };
    let function = graph.function(vertex)?;
    let is_divided = |(state, _): (StateId, _)| {
        matches!(graph.program.states[state].scope, Division::Fixed(_) | Division::ByKey { .. })
    };
    let has_partitions =
        function.descriptor.key.as_ref().is_some_and(|key| key.function.is_some()) && function.states().any(is_divided);
    // A keyed stage keeps all that a batch gives until it can put that in order, and a splay gives any amount.
    if has_partitions && !function.locks() && function.splay.is_none() {
        return Some(Order::Keyed(vertex));
    }
    (function.locks() && !function.has_state()).then_some(Order::Guarded(vertex))
}

fn note_splays(graph: &Graph, stages: &mut Stages) {
    let splays = graph.live().iter().filter(|&&vertex| graph.function(vertex).is_some_and(|it| it.splay.is_some()));
    // One piece gives many events, as one firing of a splay does.
    let splays = splays.chain(stages.pieces.as_ref().map(|it| &it.source));
    let mut pending: Vec<_> = splays.flat_map(|&splay| graph[splay].exits[NEXT].edges.iter().copied()).collect();
    while let Some(edge) = pending.pop() {
        let next = graph.target(edge);
        if stages.of(next) == stages.of(graph.source(edge)) && stages.after_splays.insert(next) {
            pending.extend(graph.outgoing(next));
        }
    }
}

/// A user expects sources that are not joined to run at the same time.
fn note_shared_feeders(stages: &mut Stages, colocations: &[Colocation]) {
    let mut entries: HashMap<Option<Place>, Vec<&Colocation>> = HashMap::new();
    let all = colocations.iter();
    for colocation in all.filter(|colocation| colocation.kind == Bond::Entries && !colocation.units.is_empty()) {
        entries.entry(stages.place(colocation.units[0])).or_default().push(colocation);
    }
    let crowded = entries.values().filter(|colocations| colocations.len() > 1);
    for unit in crowded.flatten().flat_map(|colocation| &colocation.units) {
        let why = "takes turns with the other entries here, since a state or a borrow ties what they lead to";
        stages.reasons[unit.index()] = Some(why.to_owned());
    }
}

/// Each group's level, and whether it does no work and so just stays in the latest stage that feeds it.
///
/// Feeders are at level 0, parallel groups at odd levels and ordered ones at even levels. The `last` takes all the rest.
fn levels(graph: &Graph, groups: &[Group], last: usize, freedoms: &Freedoms) -> (Vec<usize>, Vec<bool>) {
    let (mut levels, mut follows): (Vec<usize>, Vec<bool>) = Default::default();
    for group in groups {
        // The outputs of one splay, and the branches of one fan-out, have to be separate items to spread over workers.
        let spreads = |hop: Hop| {
            let Hop::Edge(edge) = hop else { return false };
            let (source, exit) = (graph.source(edge), graph[edge].exit);
            let is_free = |&&edge: &&_| {
                let target = graph.target(edge);
                graph.shared(target).all(|shared| shared == Shared::FirstError) && !freedoms.is_update(graph, target)
            };
            graph.is_splay(source) && exit == NEXT || graph[source].exits[exit].edges.iter().filter(is_free).count() > 1
        };
        let after =
            |&(before, hop): &(usize, Hop)| levels[before] + usize::from(levels[before] % 2 == 1 && spreads(hop));
        let least =
            group.inputs.iter().map(after).chain(group.after.iter().map(|&before| levels[before])).max().unwrap_or(0);
        let only_routes = group.units.iter().all(|unit| matches!(graph[unit.vertex()].kind, Kind::Route));
        // `stop` stays with the node that failed, so that no later event gets past that.
        let is_stop = matches!(group.units[..], [unit] if graph.ends_run(unit.vertex()));
        let is_update =
            !group.is_ordered && matches!(group.units[..], [unit] if freedoms.is_update(graph, unit.vertex()));
        let latest =
            group.inputs.iter().map(|&(before, _)| levels[before]).max().filter(|level| is_update && level % 2 == 1);
        let least = latest.unwrap_or(least);
        let stays = only_routes && least > 0 && !lends_from_splay(graph, group)
            || is_stop && !group.inputs.is_empty()
            || latest.is_some();
        follows.push(stays);
        levels.push(match least {
            _ if group.has_entry => 0,
            _ if stays => least,
            _ if group.is_ordered => least.max(1).next_multiple_of(2),
            _ => (least | 1).min(last),
        });
    }
    (levels, follows)
}

/// Whether it is a fan-out of values that a splay makes. Its branches borrow them, which they cannot do from the stage of
/// the splay, since that would have to keep every value until the firing had ended.
fn lends_from_splay(graph: &Graph, group: &Group) -> bool {
    let makes_values = |&(_, hop): &(usize, Hop)| {
        let Hop::Edge(edge) = hop else { return false };
        let splay = graph.function(graph.source(edge)).filter(|it| it.splay.is_some() && graph[edge].exit == NEXT);
        splay.is_some_and(|splay| splay.outputs.iter().any(|output| !output.ty.borrows && !output.ty.is_scalar()))
    };
    group.inputs.iter().any(makes_values)
        && group.units.iter().any(|unit| graph.outgoing(unit.vertex()).nth(1).is_some())
}

fn reasons(graph: &Graph, groups: &[Group], levels: &[usize], colocations: &[Colocation]) -> Vec<Option<String>> {
    let mut reasons = vec![None; 2 * graph.net.node_count()];
    let members = colocations.iter().flat_map(|colocation| colocation.units.iter().map(move |unit| (colocation, unit)));
    for (colocation, unit) in members {
        reasons[unit.index()].get_or_insert_with(|| colocation.why.clone());
    }
    for (group, &level) in groups.iter().zip(levels) {
        let why =
            if level > 0 && level.is_multiple_of(2) && !group.is_ordered && !graph.ends_run(group.units[0].vertex()) {
                "comes after too many stages"
            } else if group.units.iter().any(|unit| matches!(unit, &Unit::Operands(vertex) if graph[vertex].is_queued))
            {
                "is on a cycle of feedback, or between nodes that keep one order"
            } else {
                "is between nodes that keep one order"
            };
        group.units.iter().for_each(|unit| _ = reasons[unit.index()].get_or_insert_with(|| why.to_owned()));
    }
    reasons
}
