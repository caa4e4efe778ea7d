//! Chooses the loops that are shaped for vector instructions. None changes what a node is given.

use std::collections::HashMap;

use super::ahead::{self, Ahead};
use super::blocks::{self, Blocks};
use super::survey::Survey;
use super::{Plan, RoutineId};
use crate::check::Checked;
use crate::graph::Graph;
use crate::resolve::Builtin;
use crate::schedule::{Schedule, Strategy};

#[derive(Default)]
pub struct Vectors {
    /// The routine of a lone source, if the loop that calls it is compiled for each width of vector.
    pub wide: Option<RoutineId>,
    /// Set if that loop takes events in blocks.
    pub blocks: Option<Blocks>,
    pub ahead: HashMap<RoutineId, Ahead>,
}

pub fn find_vectors(
    checked: &Checked,
    schedule: &Schedule,
    plan: &Plan,
    strategy: Strategy,
    has_heap: bool,
) -> Vectors {
    let graph = &checked.graph;
    // Instruments time each firing.
    if graph.is_instrumented {
        return Vectors::default();
    }
    // A block would take the events after a fatal failure through the nodes before it, and the earlier ones not far enough.
    let has_stop = graph.live().iter().any(|&vertex| matches!(graph.builtin(vertex), Some(Builtin::Stop(_))));
    let blocks = (strategy == Strategy::Blocks && !has_stop).then(|| blocks::split(graph, schedule, plan)).flatten();
    let lone = schedule.lone_source().map(|source| plan.entries[&source]);
    let wide = lone.filter(|&routine| blocks.is_some() || is_numeric(graph, plan, routine));
    // A processor with no heap has little stack.
    let ahead = if has_heap { ahead::find(checked, schedule, plan) } else { HashMap::new() };
    Vectors { wide, blocks, ahead }
}

/// Whether a routine works only on numbers, with the user's own nodes.
fn is_numeric(graph: &Graph, plan: &Plan, routine: RoutineId) -> bool {
    let Survey { used, vertices, .. } = Survey::of(graph, &plan.routines[routine].body);
    let mut functions = vertices.iter().filter_map(|&vertex| graph.function(vertex));
    !used.is_empty()
        && used.iter().all(|&id| plan.variables[id].ty.is_numeric())
        && functions
            .all(|function| matches!(function.builtin, None | Some(Builtin::Stop(_))) && function.guards.is_empty())
}
