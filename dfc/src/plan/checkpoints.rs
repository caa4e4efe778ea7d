//! Decides what a checkpoint saves, and refuses a flow that has something which it could not.

use super::Plan;
use crate::analysis::Checked;
use crate::ir::{AsyncLoop, Division, EntryKind, Function, Graph, Name, Taking, Ty};
use crate::prelude::*;

/// Every queue is saved too.
#[derive(Default)]
pub struct Saved {
    pub states: BTreeSet<StateId>,
    /// The waits of an async flow whose events are saved. A checkpoint waits for those of any other to go on.
    pub waits: BTreeSet<WaitId>,
}

pub fn saved(checked: &Checked, plan: &Plan, problems: &mut Problems) -> Saved {
    let graph = &checked.graph;
    if let Some(spool) = graph.persistence.spools.first() {
        let diagnostic = error!(spool.span, "a flow with a `persist` shuffle cannot have checkpoints");
        problems.push(diagnostic.help("checkpoints resume a job by themselves, so leave `persist` out"));
    }
    let states = states(graph);
    states.iter().for_each(|&id| _ = problems.ok(check_state(graph, id)));
    graph
        .entries_of(EntryKind::Initial)
        .filter_map(|it| unprepared(graph, &states, it))
        .for_each(|it| problems.push(it));
    for queue in &checked.queues.all {
        let types = queue.holds.iter().map(|it| &it.1).chain(queue.stamps.iter().map(|it| &it.field.ty));
        problems.ok(check_types(graph, &graph[queue.vertex].name, "the queue of", types));
    }
    let waits = graph.waits.all.indices().filter(|&wait| problems.ok(is_saved(graph, plan, wait)) == Some(true));
    Saved { states, waits: waits.collect() }
}

/// What no node changes, and a param that only doors do, is given anew in each run.
fn states(graph: &Graph) -> BTreeSet<StateId> {
    let tuned: HashSet<StateId> = graph.live_functions().flat_map(|(_, it)| it.tuned_params()).collect();
    let changed = graph.live_functions().flat_map(|(_, function)| {
        function.state_ids().chain(function.claimed().filter(|it| it.1 != Taking::Look).map(|it| it.0))
    });
    let all = changed.filter(|id| !tuned.contains(id)).chain(graph.timing.alarm);
    all.filter(|&id| graph.program.states[id].part.is_some()).collect()
}

/// The states that `vertex` can change.
fn changed(graph: &Graph, vertex: VertexId) -> impl Iterator<Item = StateId> {
    graph.function(vertex).into_iter().flat_map(Function::all_states).filter(|&id| !graph.program.states[id].is_param)
}

/// Whether an `initial` node only fills transient states, by itself or through its successors. Then it fires in each run.
pub fn only_prepares(graph: &Graph, saved: &BTreeSet<StateId>, entry: VertexId) -> bool {
    let is_reached = graph.reached_from([entry], None);
    let reached = graph.vertices().filter(|it| is_reached[it.index()]).collect_vec();
    let are_transient = |vertices: &[VertexId]| {
        let mut states = vertices.iter().flat_map(|&it| changed(graph, it)).peekable();
        states.peek().is_some() && states.all(|id| !saved.contains(&id))
    };
    are_transient(&[entry])
        || are_transient(&reached) && !reached.iter().any(|&it| graph[it].is_queued || graph.awaits(it))
}

/// The warning for an `initial` node that fires only once, though it has a state that each run starts afresh.
fn unprepared(graph: &Graph, saved: &BTreeSet<StateId>, entry: VertexId) -> Option<Diagnostic> {
    let state = changed(graph, entry).find(|id| !saved.contains(id)).filter(|_| !only_prepares(graph, saved, entry))?;
    let (name, state) = (&graph[entry].name, &graph.program.states[state].name);
    let diagnostic =
        Diagnostic::warning(format!("`{name}` fires once in a job, but `{state}` starts afresh in each run"));
    Some(diagnostic.at(name.span).help("fill the transient states in an `initial` node that has no others"))
}

fn check_state(graph: &Graph, id: StateId) -> Fallible<()> {
    let (program, state) = (&graph.program, &graph.program.states[id]);
    let (name, cure) = match &state.scope {
        Division::Claimed(_, kind) => (&state.name, format!("write `{}/transient`", kind.keyword())),
        _ if state.value.is_some() => (&state.name, format!("write `state transient {}`", state.name.local())),
        _ => return check_types(graph, &state.name, "the table of", state.types()),
    };
    let diagnostic = match (program.without_serde_in(id), program.shared_part(id)) {
        (Some(part), _) => {
            error!(name.span, "a checkpoint has to save `{name}`, but `{part}` cannot be written to a disk")
        }
        (_, Some(part)) => error!(name.span, "a restart would cut `{name}` off from whatever else shares its `{part}`"),
        _ => return check_ranges(graph, name, state.types()),
    };
    // The node may be a library's.
    let cure =
        if name.local() == &*name.text { cure } else { format!("{cure} in its node, or use a node of your own") };
    Err(diagnostic.help(format!("if it can start afresh in each run, {cure}")))
}

/// serde leaves out whether such a range has given its last item, so a restart would give that again.
fn check_ranges<'t>(graph: &'t Graph, name: &Name, types: impl IntoIterator<Item = &'t Ty>) -> Fallible<()> {
    if graph.program.parts_of(types).iter().all(|part| part.path() != "std::ops::RangeInclusive") {
        return Ok(());
    }
    Err(error!(name.span, "a checkpoint has to save `{name}`, but cannot tell whether a `RangeInclusive` has ended")
        .help("use a `Range`, or a pair of numbers"))
}

/// No adapter reaches into a table or a queue.
fn unwritable<'t>(graph: &Graph, types: impl IntoIterator<Item = &'t Ty>) -> Option<Ty> {
    types.into_iter().find_map(|ty| graph.program.without_serde(ty).or_else(|| ty.needs_adapter().then(|| ty.clone())))
}

fn check_types<'t>(graph: &Graph, node: &Name, holder: &str, types: impl IntoIterator<Item = &'t Ty>) -> Fallible<()> {
    let Some(part) = unwritable(graph, types) else { return Ok(()) };
    Err(error!(node.span, "a checkpoint has to save {holder} `{node}`, but `{part}` cannot be written to a disk there")
        .help("give the field a type that has serde's traits, such as a `Vec` or a `String`"))
}

/// A worklist may last as long as the job, so it has to be saved. Other events that can be many are, if that is sure to work.
fn is_saved(graph: &Graph, plan: &Plan, wait: WaitId) -> Fallible<bool> {
    let own = &graph.waits.all[wait];
    let Some(vertex) = own.node().filter(|_| graph.waits.lines[own.line].len() == 1) else { return Ok(false) };
    let types = || plan.waiters[&wait].fields.iter().map(|(_, ty)| ty.referent());
    let is_sure = || unwritable(graph, types()).is_none() && types().all(|ty| graph.program.is_known_to_have_serde(ty));
    match graph.async_loop(vertex) {
        _ if graph.is_source(vertex) || graph.completes_other_events(vertex) => Ok(false),
        Some((_, AsyncLoop::BreadthFirst)) => {
            check_types(graph, &graph[vertex].name, "the worklist of", types()).map(|()| true)
        }
        in_loop => Ok((in_loop.is_some() || own.follows_splay) && is_sure()),
    }
}
