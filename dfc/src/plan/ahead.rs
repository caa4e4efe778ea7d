//! Finds the filters that can fire for many windows before the rest of their routine does.

use super::blocks::is_pure;
use super::{Plan, Routine, SlotId, Step, Survey, Variable};
use crate::analysis::{Checked, Schedule};
use crate::ir::Yield;
use crate::prelude::*;
use crate::types::Ty;

/// Fewer would not fill a vector.
const FEWEST_FIRINGS: u64 = 16;
/// How many numbers the outputs hold in all. They are on the stack.
const MOST_VALUES: u64 = 1024;

/// The first two steps of a routine, which take a window and give it to a node with no state.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub queue: QueueId,
    pub window: VariableId,
    /// The variable for the filter's output, which is all that the later steps need.
    pub output: VariableId,
    pub firings: u64,
}

/// `routine` fires a queued node. The error says why that cannot fire ahead.
pub fn find(checked: &Checked, schedule: &Schedule, plan: &Plan, routine: &Routine) -> Result<Ahead, String> {
    let graph = &checked.graph;
    let [Step::Dequeue { queue, value: Some(window), stamps }, step @ Step::Fire(fire), later @ ..] = &routine.body[..]
    else {
        return Err("it has several queues, or changes its input".to_owned());
    };
    let [Some(output)] = fire.outputs[..] else {
        return Err("it is not a filter with one output".to_owned());
    };
    [*window, output].iter().try_for_each(|&id| not_numeric(&plan.variables[id]).map_or(Ok(()), Err))?;
    let most = values(&plan.variables[output].ty).and_then(|values| MOST_VALUES.checked_div(values)).unwrap_or(0);
    let firings = schedule.repetitions[routine.vertex.index()].unwrap_or(0).min(most);
    let conditions = [
        (checked.queues[*queue].is_window() && stamps.is_empty(), "it takes something other than one window"),
        (graph.function(fire.vertex).is_some_and(|it| it.yields == Yield::Firings), "it has a block form"),
        (is_pure(graph, step), "it has a state, can fail, splays or is a sink"),
        (most >= FEWEST_FIRINGS, "its output is not a few numbers"),
        (firings >= FEWEST_FIRINGS, "it fires fewer than 16 times in a period"),
        (schedule.batched.contains(&routine.vertex), "the schedule fires it as soon as it has a window"),
        (
            !plan.lent.contains(&SlotId::Queue(*queue)) && Survey::of(graph, later).inputs().eq([output]),
            "later nodes need its window",
        ),
    ];
    let ahead = Ok(Ahead { queue: *queue, window: *window, output, firings });
    conditions.iter().find(|it| !it.0).map_or(ahead, |it| Err(it.1.to_owned()))
}

/// Why a variable keeps a loop from being shaped for vectors, if it does.
pub fn not_numeric(Variable { field, ty, .. }: &Variable) -> Option<String> {
    let element = ty.referent().flattened().0;
    let is_opaque = element.abilities.is_empty() && !element.path().is_empty() && !element.borrows;
    let cure = if is_opaque { format!(". If it is `Copy`, write `type {element}: Copy;`") } else { String::new() };
    (!ty.is_numeric()).then(|| format!("`{field}: {ty}` is not known to be made of numbers{cure}"))
}

/// How many simple values a type has, if it is one or an array of them.
fn values(ty: &Ty) -> Option<u64> {
    let (element, lengths) = ty.flattened();
    lengths.into_iter().try_fold(1, |all: u64, length| all.checked_mul(length?)).filter(|_| element.is_simple())
}
