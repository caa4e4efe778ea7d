//! Finds the filters that can fire for many windows before the rest of their routine does.

use std::collections::HashMap;

use super::blocks::is_pure;
use super::ir::{Plan, Step};
use super::slots::SlotId;
use super::survey::Survey;
use crate::analysis::{Checked, Schedule};
use crate::ids::{QueueId, RoutineId, VariableId};
use crate::types::{Shape, Ty};

/// Fewer would not fill a vector.
const FEWEST_FIRINGS: u64 = 16;
/// How many numbers the outputs hold in all. They are on the stack.
const MOST_VALUES: u64 = 1024;

/// The first two steps of a routine, which take a window and give it to a node with no state.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub queue: QueueId,
    pub window: VariableId,
    /// All that the later steps need.
    pub output: VariableId,
    pub firings: u64,
}

pub fn find(checked: &Checked, schedule: &Schedule, plan: &Plan) -> HashMap<RoutineId, Ahead> {
    let graph = &checked.graph;
    let ahead = |id: RoutineId| {
        let routine = &plan.routines[id];
        let [Step::Dequeue { queue, value: Some(window), stamps }, step @ Step::Fire(fire), later @ ..] =
            &routine.body[..]
        else {
            return None;
        };
        let [Some(output)] = fire.outputs[..] else { return None };
        let most = MOST_VALUES.checked_div(values(&plan.variables[output].ty)?)?;
        let firings = schedule.repetitions[routine.vertex.index()]?.min(most);
        let fits = schedule.batched.contains(&routine.vertex)
            && firings >= FEWEST_FIRINGS
            && checked.queues[*queue].is_window()
            && !plan.lent.contains(&SlotId::Queue(*queue))
            && stamps.is_empty()
            && plan.variables[*window].ty.is_numeric()
            && is_pure(graph, step)
            && Survey::of(graph, later).inputs().eq([output]);
        fits.then_some((id, Ahead { queue: *queue, window: *window, output, firings }))
    };
    plan.routines.indices().filter_map(ahead).collect()
}

/// How many numbers a primitive or an array of them has.
fn values(ty: &Ty) -> Option<u64> {
    match &ty.shape {
        Shape::Primitive => Some(1),
        Shape::Array(item, length) => values(item)?.checked_mul((*length)?),
        _ => None,
    }
}
