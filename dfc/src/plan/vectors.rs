//! Chooses the loops that are shaped for vector instructions. None changes what a node is given.

use super::ahead::{self, Ahead, not_numeric};
use super::{Blocks, Plan, Role, SlotId, Survey, blocks};
use crate::analysis::{Checked, Schedule, Strategy};
use crate::ir::{EntryKind, Function, Graph, Outcome, Shape, Yield};
use crate::prelude::*;

/// More would not fit in registers.
const MOST_LOCAL_STATES: usize = 16;

#[derive(Default)]
pub struct Vectors {
    /// The routine of a lone source, if the loop that calls it is compiled for each width of vector.
    pub wide: Option<RoutineId>,
    /// Set if that loop keeps the flow's counters in local variables, and those of these states that rustc finds plain.
    pub local_states: Option<Vec<StateId>>,
    /// The loops over a block, if the source's loop takes events in blocks.
    pub blocks: Option<Blocks>,
    pub ahead: HashMap<RoutineId, Ahead>,
    /// For each node that is in none of these loops, why it is not.
    pub obstacles: HashMap<VertexId, String>,
}

pub fn vectorise(checked: &Checked, schedule: &Schedule, plan: &Plan, strategy: Strategy, has_heap: bool) -> Vectors {
    let graph = &checked.graph;
    if graph.is_instrumented || graph.waits.is_async {
        let why = if graph.waits.is_async { "the flow is async" } else { "an instrumented build times each firing" };
        let obstacle = |&vertex| (vertex, why.to_owned());
        return Vectors { obstacles: graph.live().iter().map(obstacle).collect(), ..Vectors::default() };
    }
    if !plan.signals.paths.is_empty() {
        let on_paths: HashSet<VertexId> =
            plan.signals.paths.iter().flat_map(|path| path.members.iter().chain([&path.root])).copied().collect();
        let why =
            |vertex| plan.signals.obstacles.get(&vertex).cloned().unwrap_or_else(|| "no block comes to it".to_owned());
        let others = graph.vertices().filter(|vertex| !on_paths.contains(vertex));
        return Vectors { obstacles: others.map(|vertex| (vertex, why(vertex))).collect(), ..Vectors::default() };
    }
    // A block would take the events after a fatal failure through the nodes before it, and the earlier ones not far enough.
    let blocks = (strategy == Strategy::Blocks
        && !graph.has_stop()
        && graph.timing.tables.is_empty()
        && graph.timing.ring.is_none())
    .then(|| blocks::split(graph, schedule, plan))
    .flatten();
    let mut vectors = Vectors { blocks, obstacles: outside_the_loop(graph, schedule), ..Vectors::default() };
    if let Some(source) = schedule.lone_source().filter(|_| graph.timing.ring.is_none()) {
        let survey = Survey::of(graph, &plan.routines[plan.entries[&source]].body);
        match obstacle(graph, plan, &survey).filter(|_| vectors.blocks.is_none()) {
            Some(why) => vectors.obstacles.extend(survey.vertices.iter().map(|&vertex| (vertex, why.clone()))),
            None => {
                survey.vertices.iter().for_each(|vertex| _ = vectors.obstacles.remove(vertex));
                vectors.wide = Some(plan.entries[&source]);
                // Firmware may give the address of any state to a device or an interrupt handler.
                vectors.local_states = has_heap.then(|| may_be_plain(graph, plan, source));
            }
        }
    }
    let routines = plan.routines.iter_enumerated();
    for (id, routine) in routines.filter(|(_, it)| graph[it.vertex].is_queued && matches!(it.role, Role::Fires)) {
        match ahead::find(checked, schedule, plan, routine) {
            Ok(_) if !has_heap => {
                let why = "a processor with no heap has too little stack for many outputs".to_owned();
                vectors.obstacles.insert(routine.vertex, why);
            }
            Ok(ahead) => {
                vectors.obstacles.remove(&routine.vertex);
                vectors.ahead.insert(id, ahead);
            }
            Err(why) => _ = vectors.obstacles.insert(routine.vertex, why),
        }
    }
    for (vertex, _) in graph.live_functions().filter(|(_, function)| function.yields == Yield::Slices) {
        vectors.obstacles.insert(vertex, "no block is at hand, so it fires for one event at a time".to_owned());
    }
    // Where a block was at hand, what kept it from going on matters most.
    for (vertex, why) in &plan.signals.obstacles {
        vectors.obstacles.entry(*vertex).and_modify(|it| it.clone_from(why));
    }
    vectors
}

/// Why each vertex is in no vector loop, unless it turns out to be in the routine of a lone source or to be a filter.
fn outside_the_loop(graph: &Graph, schedule: &Schedule) -> HashMap<VertexId, String> {
    let after_sources = graph.reached_from(graph.entries_of(EntryKind::Source), None);
    let after_queues = graph.reached_from(graph.vertices().filter(|&it| graph[it].is_queued), None);
    let why = |vertex: VertexId| match () {
        () if !after_sources[vertex.index()] => "no source feeds it",
        () if after_queues[vertex.index()] => "it follows a queue, and fires for one event at a time",
        () if graph.entries_of(EntryKind::Source).nth(1).is_some() => "the flow has several sources, which take turns",
        () if graph.timing.ring.is_some() => "the flow looks at its clock between events",
        () if schedule.lone_source().is_none() => "its source fills a queue",
        () => "it runs in a function of its own, after a merge, in a loop, or after about 40 nodes",
    };
    graph.live().iter().map(|&vertex| (vertex, why(vertex).to_owned())).collect()
}

/// The states that events from `source` use, that no field borrows from, and that could be a number or an iterator.
fn may_be_plain(graph: &Graph, plan: &Plan, source: VertexId) -> Vec<StateId> {
    let is_reached = graph.reached_from([source], None);
    let functions = graph.live().iter().filter(|it| is_reached[it.index()]).filter_map(|&it| graph.function(it));
    let used: BTreeSet<StateId> = functions.flat_map(Function::state_ids).collect();
    let is_candidate = |&id: &StateId| {
        let state = &graph.program.states[id];
        let is_small = matches!(&state.value, Some(ty) if !ty.uses_heap() && !matches!(ty.shape, Shape::Array(..)));
        is_small && state.partitions().is_none() && !plan.lent.contains(&SlotId::State(id))
    };
    used.into_iter().filter(is_candidate).take(MOST_LOCAL_STATES).collect()
}

/// Why the surveyed steps are not only the user's own nodes, working on numbers.
fn obstacle(graph: &Graph, plan: &Plan, Survey { used, vertices, .. }: &Survey) -> Option<String> {
    let has_table =
        |it: &&Function| it.is_builtin() && it.descriptor.outcome != Outcome::EndsRun || it.descriptor.claims.is_some();
    let table = vertices.iter().filter_map(|&vertex| graph.function(vertex)).find(has_table);
    let field = used.iter().find_map(|&id| not_numeric(&plan.variables[id])).map(|why| format!("in its loop, {why}"));
    let has_table = || Some(format!("in its loop, `{}` uses a table or a guard", table?.name));
    field.or_else(has_table).or_else(|| used.is_empty().then(|| "its loop has no fields".to_owned()))
}
