//! Puts the groups in a line of stages, as few as give each its parallelism.

use std::collections::HashMap;

use super::groups::Group;
use super::{Bond, Link, Order, Place, Stages, Tie, Unit};
use crate::graph::{FAILURE, Graph, Kind, NEXT, Shared};
use crate::resolve::Builtin;

/// Feeders are at level 0, parallel groups at odd levels and ordered ones at even levels. The last takes all the rest.
const LAST_LEVEL: usize = 16;
/// Until there are this many stages, ordered groups of one level get a stage each, so that they can overlap.
const FEW_STAGES: usize = 8;

/// Past this many stages, a node with a key gets none of its own.
const MOST_STAGES: usize = 16;

pub fn arrange(graph: &Graph, groups: &[Group], ties: &[Tie]) -> Stages {
    let (levels, follows) = levels(graph, groups);
    let mut stages = Stages {
        feeders: 0,
        orders: Vec::new(),
        places: vec![None; 2 * graph.net.node_count()],
        reasons: reasons(graph, groups, &levels, ties),
    };
    let mut order: Vec<usize> = (0..groups.len()).filter(|&group| !follows[group]).collect();
    order.sort_by_key(|&group| levels[group]);
    let (mut places, mut level, mut is_taken) = (vec![Place::Detached; groups.len()], 0, false);
    for number in order.into_iter().filter(|&number| !groups[number].is_detached) {
        let group = &groups[number];
        if group.has_entry {
            places[number] = Place::Feeder(stages.feeders);
            stages.feeders += 1;
            continue;
        }
        // Failures are rare, so a handler is not worth a stage.
        let is_failure = |&(_, link): &(usize, Link)| {
            let Link::Edge(edge) = link else { return false };
            graph[edge].exit == FAILURE && graph.function(graph.source(edge)).is_some()
        };
        let wants_stage = group.is_ordered && !group.inputs.iter().all(is_failure);
        let keyed = keyed(graph, group).filter(|_| stages.orders.len() < MOST_STAGES);
        let follows_keyed = matches!(stages.orders.last(), Some(Order::Keyed(_) | Order::Guarded(_)));
        let is_crowded = wants_stage && is_taken && stages.orders.len() < FEW_STAGES;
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
    note_shared_feeders(&mut stages, ties);
    stages
}

/// The order of `group`, if it is one node that keeps only that of each key.
fn keyed(graph: &Graph, group: &Group) -> Option<Order> {
    let [Unit::Vertex(vertex)] = group.units[..] else { return None };
    let function = graph.function(vertex)?;
    match function.builtin {
        Some(Builtin::Update(id)) if !graph.program.aggregates[id].key.is_empty() => Some(Order::Keyed(vertex)),
        // A keyed stage keeps all that a batch gives until it can put that in order, and a splay gives any amount.
        None if graph.partitions(vertex).is_some() && !function.locks() && function.splay.is_none() => {
            Some(Order::Keyed(vertex))
        }
        _ => (function.locks() && function.states().next().is_none()).then_some(Order::Guarded(vertex)),
    }
}

/// A user expects sources that are not joined to run at the same time.
fn note_shared_feeders(stages: &mut Stages, ties: &[Tie]) {
    let mut entries: HashMap<Option<Place>, Vec<&Tie>> = HashMap::new();
    for tie in ties.iter().filter(|tie| tie.kind == Bond::Entries && !tie.units.is_empty()) {
        entries.entry(stages.place(tie.units[0])).or_default().push(tie);
    }
    for unit in entries.values().filter(|ties| ties.len() > 1).flatten().flat_map(|tie| &tie.units) {
        let why = "takes turns with the other entries here, since a state or a borrow ties what they lead to";
        stages.reasons[unit.index()] = Some(why.to_owned());
    }
}

/// Each group's level, and whether it does no work and so just stays in the latest stage that feeds it.
fn levels(graph: &Graph, groups: &[Group]) -> (Vec<usize>, Vec<bool>) {
    let (mut levels, mut follows): (Vec<usize>, Vec<bool>) = Default::default();
    for group in groups {
        // The outputs of one splay, and the branches of one fan-out, have to be separate items to spread over workers.
        let spreads = |link: Link| {
            let Link::Edge(edge) = link else { return false };
            let (source, exit) = (graph.source(edge), graph[edge].exit);
            let is_free = |&&edge: &&_| graph.shared(graph.target(edge)).all(|shared| shared == Shared::FirstError);
            graph.is_splay(source) && exit == NEXT || graph[source].exits[exit].edges.iter().filter(is_free).count() > 1
        };
        let after =
            |&(before, link): &(usize, Link)| levels[before] + usize::from(levels[before] % 2 == 1 && spreads(link));
        let least = group.inputs.iter().map(after).max().unwrap_or(0);
        let only_routes = group.units.iter().all(|unit| matches!(graph[unit.vertex()].kind, Kind::Route));
        follows.push(only_routes && least > 0);
        levels.push(match least {
            _ if group.has_entry => 0,
            _ if only_routes && least > 0 => least,
            _ if group.is_ordered => least.max(1).next_multiple_of(2),
            _ => (least | 1).min(LAST_LEVEL),
        });
    }
    (levels, follows)
}

fn reasons(graph: &Graph, groups: &[Group], levels: &[usize], ties: &[Tie]) -> Vec<Option<String>> {
    let mut reasons = vec![None; 2 * graph.net.node_count()];
    for (tie, unit) in ties.iter().flat_map(|tie| tie.units.iter().map(move |unit| (tie, unit))) {
        reasons[unit.index()].get_or_insert_with(|| tie.why.clone());
    }
    for (group, &level) in groups.iter().zip(levels) {
        let why = if level == LAST_LEVEL && !group.is_ordered {
            "comes after too many stages"
        } else if group.units.iter().any(|unit| matches!(unit, &Unit::Operands(vertex) if graph[vertex].is_queued)) {
            "is on a cycle of feedback, or between nodes that keep one order"
        } else {
            "is between nodes that keep one order"
        };
        group.units.iter().for_each(|unit| _ = reasons[unit.index()].get_or_insert_with(|| why.to_owned()));
    }
    reasons
}
