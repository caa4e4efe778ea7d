//! Finds the stateless nodes at the end of a cluster's feeder. They become a stage of their own, which all cores can run.

use super::groups::Group;
use super::{Hop, Place, passengers};
use crate::analysis::{Checked, Needs};
use crate::ir::{Access, Graph, Shared};
use crate::prelude::*;
use crate::types::{Can, Shape, Ty};

/// Types of `std` whose copy, once it has been written as bytes and read back, cannot be told from them.
const PLAIN: [&str; 4] = ["std::string::String", "std::vec::Vec", "std::option::Option", "std::boxed::Box"];

/// The numbers of those `groups` that are the tail of `feeder`. `places` has the place of each.
pub fn tail(checked: &Checked, groups: &[Group], places: &[Place], feeder: Place) -> Vec<usize> {
    let (graph, needs) = (&checked.graph, Needs::new(checked));
    // Nothing that marks the time may overtake an event.
    if graph.timing.ring.is_some() || !graph.timing.tables.is_empty() {
        return Vec::new();
    }
    let mut is_in = (0..groups.len()).map(|it| places[it] == feeder && is_stateless(graph, &groups[it])).collect_vec();
    // An event does not come back to the feeder, so all that leads to one of its groups stays there too.
    loop {
        let before = is_in.clone();
        for (number, group) in groups.iter().enumerate().rev().filter(|it| places[it.0] == feeder) {
            if !is_in[number] {
                group.inputs.iter().for_each(|&(earlier, _)| is_in[earlier] = false);
            }
        }
        for (number, group) in groups.iter().enumerate() {
            let can_come = |&(earlier, hop): &(usize, Hop)| is_in[earlier] || is_copied_exactly(checked, &needs, hop);
            is_in[number] = is_in[number] && group.inputs.iter().all(can_come);
        }
        if is_in == before {
            break;
        }
    }
    let tail = (0..groups.len()).filter(|&number| is_in[number]).collect_vec();
    let has_work = tail.iter().flat_map(|&it| &groups[it].units).any(|unit| graph.is_declared_node(unit.vertex()));
    let has_receiver =
        groups.iter().zip(places).any(|(it, &place)| place != feeder && it.inputs.iter().any(|it| is_in[it.0]));
    if has_work && has_receiver { tail } else { Vec::new() }
}

fn is_stateless(graph: &Graph, group: &Group) -> bool {
    let mut vertices = group.units.iter().map(|unit| unit.vertex());
    !group.inputs.is_empty()
        && vertices.all(|vertex| {
            let has_nothing =
                graph.function(vertex).is_none_or(|it| it.claimed().next().is_none() && it.entry().is_none());
            let is_free = graph.shared(vertex).all(|shared| shared == Shared::FirstError);
            has_nothing && is_free && !graph[vertex].is_queued && graph[vertex].throttle.is_none()
        })
}

/// Whether it is an `Arc` that goes to a tail as it is. Only the library's types are known to be `Send` and `Sync`.
pub fn stays_shared(ty: &Ty) -> bool {
    ty.path() == "std::sync::Arc"
        && ty.arguments().iter().all(|it| it.path().starts_with("dfc_std::") && it.arguments().is_empty())
}

/// The flow does not ask for this cut, so it must need no trait of the user's types and change no value.
fn is_copied_exactly(checked: &Checked, needs: &Needs<'_>, hop: Hop) -> bool {
    let program = &checked.graph.program;
    let is_plain = |part: &Ty| match &part.shape {
        Shape::Named(path, _) => !part.can(Can::BE_ERROR) && (!path.starts_with("std::") || PLAIN.contains(&&**path)),
        _ => part.access() != Access::Mutable,
    };
    let can_go = |ty: &Ty| program.is_known_to_have_serde(ty) && program.parts_of([ty]).into_iter().all(is_plain);
    matches!(hop, Hop::Edge(_))
        && passengers(checked, needs, hop).into_iter().all(|(_, _, ty)| can_go(ty) || stays_shared(ty))
}
