//! Chooses the loops that are shaped for vector instructions. None changes what a node is given.

use std::collections::{BTreeSet, HashMap};

use super::ahead::Ahead;
use super::blocks::Blocks;
use super::ir::Plan;
use super::slots::SlotId;
use super::survey::Survey;
use super::{ahead, blocks};
use crate::analysis::{Checked, Schedule, Strategy};
use crate::ids::{RoutineId, StateId, VertexId};
use crate::ir::{Graph, Outcome};
use crate::types::Shape;

/// More would not fit in registers.
const MOST_LOCAL_STATES: usize = 16;

#[derive(Default)]
pub struct Vectors {
    /// The routine of a lone source, if the loop that calls it is compiled for each width of vector.
    pub wide: Option<RoutineId>,
    /// Set if that loop keeps the flow's counters in local variables, and those of these states that rustc finds plain.
    pub local_states: Option<Vec<StateId>>,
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
    let blocks =
        (strategy == Strategy::Blocks && !graph.has_stop()).then(|| blocks::split(graph, schedule, plan)).flatten();
    let lone = schedule.lone_source().map(|source| plan.entries[&source]);
    let wide = lone.filter(|&routine| blocks.is_some() || is_numeric(graph, plan, routine));
    // A processor with no heap has little stack.
    let ahead = if has_heap { ahead::find(checked, schedule, plan) } else { HashMap::new() };
    // Firmware may give the address of any state to a device or an interrupt handler.
    let source = schedule.lone_source().filter(|_| wide.is_some() && has_heap);
    let local_states = source.map(|source| may_be_plain(graph, plan, source));
    Vectors { wide, local_states, blocks, ahead }
}

/// The states that events from `source` use, that no field borrows from, and that could be a number or an iterator.
fn may_be_plain(graph: &Graph, plan: &Plan, source: VertexId) -> Vec<StateId> {
    let is_reached = graph.reached_from([source], None);
    let functions = graph.live().iter().filter(|it| is_reached[it.index()]).filter_map(|&it| graph.function(it));
    let used: BTreeSet<StateId> = functions.flat_map(|function| function.states().map(|(state, _)| state)).collect();
    let is_candidate = |&id: &StateId| {
        let state = &graph.program.states[id];
        matches!(&state.value, Some(ty) if !ty.uses_heap() && !matches!(ty.shape, Shape::Array(..)))
            && state.partitions().is_none()
            && !plan.lent.contains(&SlotId::State(id))
    };
    used.into_iter().filter(is_candidate).take(MOST_LOCAL_STATES).collect()
}

/// Whether a routine works only on numbers, with the user's own nodes.
fn is_numeric(graph: &Graph, plan: &Plan, routine: RoutineId) -> bool {
    let Survey { used, vertices, .. } = Survey::of(graph, &plan.routines[routine].body);
    let mut functions = vertices.iter().filter_map(|&vertex| graph.function(vertex));
    !used.is_empty()
        && used.iter().all(|&id| plan.variables[id].ty.is_numeric())
        && functions.all(|function| {
            (!function.is_builtin() || function.descriptor.outcome == Outcome::EndsRun)
                && function.descriptor.claims.is_none()
        })
}
