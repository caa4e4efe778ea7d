//! Refuses what cannot work with a node that waits.

use petgraph::visit::{EdgeFiltered, EdgeRef};

use crate::ir::{EntryKind, Function, Graph, Loop, NEXT, Waiting, Yield};
use crate::prelude::*;

/// What can be told from each node by itself.
pub fn of_nodes(graph: &Graph, problems: &mut Problems) {
    for (vertex, function) in graph.live_functions() {
        let name = &graph[vertex].name;
        if let Some(span) = function.detached.filter(|_| function.asynchronous.is_none()) {
            let diagnostic = error!(span, "`{name}` would block the task of an async flow");
            problems.push(diagnostic.help("make it `async` too, and call `tokio::task::spawn_blocking` in it"));
        } else if let Some(diagnostic) = graph[vertex].waiting.and_then(|_| check_node(graph, vertex, function).err()) {
            problems.push(with_cause(diagnostic, graph, vertex));
        }
    }
    if let Some((spool, (_, function))) = graph.persistence.spools.first().zip(graph.async_node()) {
        let diagnostic = error!(spool.span, "an async flow cannot have a persisted shuffle");
        problems.push(diagnostic.label(function.name.span, "this is async"));
    }
}

fn check_node(graph: &Graph, vertex: VertexId, function: &Function) -> Fallible<()> {
    let name = &graph[vertex].name;
    if function.yields != Yield::Firings {
        bail!(name.span, "`{name}` works on blocks, so it cannot wait in a firing");
    }
    if graph.fixed_partitions(vertex).is_some() || graph.partitions(vertex).is_some() {
        return Err(
            error!(name.span, "`{name}` waits, so it cannot have partitions").help("keep its state by key in a guard")
        );
    }
    let Some(result) = function.outputs.iter().chain(&function.error).find(|result| result.ty.borrows) else {
        return Ok(());
    };
    let diagnostic =
        error!(result.span, "`{}` is borrowed, so it cannot wait for its turn after `{name}`", result.name);
    Err(diagnostic.help("give the field an owned type, and borrow from that in a later node"))
}

/// Adds why `vertex` waits, if that is not written on it.
pub fn with_cause(diagnostic: Diagnostic, graph: &Graph, vertex: VertexId) -> Diagnostic {
    let Some(function) = graph.function(vertex).filter(|it| it.asynchronous.is_none()) else { return diagnostic };
    let why = match function.all_states().find(|state| graph.waits.held.contains(state)) {
        Some(state) if graph[vertex].retry.as_ref().is_none_or(|retry| !retry.waits) => {
            format!("another node can hold `{}` across an `await`", graph.program.states[state].name)
        }
        _ => "the time between its retries must not block the task".to_owned(),
    };
    diagnostic.note(format!("`{}` waits as an async node does, because {why}", graph[vertex].name))
}

/// What needs the joins and the loops.
pub fn of_graph(graph: &Graph, problems: &mut Problems) {
    for found in graph.loops.iter().filter(|found| found.asynchronous.is_some()) {
        problems.ok(check_rounds(graph, found));
    }
    for vertex in graph.vertices().filter(|&vertex| graph[vertex].waiting == Some(Waiting::Apart)) {
        let Some(why) = need_for_order(graph, vertex) else { continue };
        let name = &graph[vertex].name;
        let what = if graph.is_marked_detached(vertex) { "be detached" } else { "wait inside a cycle" };
        let diagnostic = error!(name.span, "`{name}` cannot {what}, because it {why}");
        problems.push(with_cause(
            diagnostic.note("its events would go on in another order than the rest"),
            graph,
            vertex,
        ));
    }
    graph.waits.held.iter().for_each(|&state| _ = problems.ok(check_held(graph, state)));
}

/// A round that passed no waiting node would be a recursive call.
fn check_rounds(graph: &Graph, found: &Loop) -> Fallible<()> {
    let is_plain = |vertex: VertexId| graph[vertex].in_loop == graph[found.members[0]].in_loop && !graph.awaits(vertex);
    let plain = EdgeFiltered::from_fn(&graph.net, |edge| {
        is_plain(edge.source()) && is_plain(edge.target()) && !graph[edge.target()].is_queued
    });
    let Some(cycle) = petgraph::algo::kosaraju_scc(&plain).into_iter().find(|cycle| cycle.len() > 1) else {
        return Ok(());
    };
    let name = &graph[cycle.into_iter().min_by_key(|&vertex| graph.position(vertex)).unwrap_or_default()].name;
    let diagnostic =
        error!(name.span, "an event can go round this async loop through `{name}` without reaching an async node");
    Err(diagnostic.help("make a node on that way `async` too, or let one node do those rounds"))
}

fn need_for_order(graph: &Graph, vertex: VertexId) -> Option<String> {
    let after = graph.reached_from([vertex], None);
    if let Some((&join, _)) = graph.forks().find(|(_, fork)| fork.between.contains(&vertex)) {
        return Some(format!("is part of the join at `{}`", graph[join].name));
    }
    let is_inside =
        |splay| splay != vertex && graph.reached_from(graph.targets(splay, NEXT), Some(splay))[vertex.index()];
    let feeds = |collect: VertexId, splay| graph.reached_from([vertex], Some(splay))[collect.index()];
    if let Some(gather) = graph.gathers.iter().find(|it| is_inside(it.splay) && feeds(it.collect, it.splay)) {
        return Some(format!("is part of the gather at `{}`", graph[gather.node].name));
    }
    let bypassed = graph.reached_from(graph.entries.iter().map(|entry| entry.1), Some(vertex));
    let mut joins = graph.joins.keys().filter(|&&join| graph[join].is_queued && after[join.index()] && join != vertex);
    if let Some(&join) = joins.find(|join| bypassed[join.index()]) {
        return Some(format!("feeds only some inputs of the join at `{}`", graph[join].name));
    }
    let is_on_cycle = graph.reached_from(graph.successors(vertex), None)[vertex.index()];
    let is_fed_back =
        |&it: &VertexId| graph[it].is_queued && after[it.index()] && graph.reached_from([it], None)[vertex.index()];
    let queued = graph.vertices().filter(|_| is_on_cycle).find(is_fed_back)?;
    Some(format!("is on the way back to the queues of `{}`", graph[queued].name))
}

/// In a sequential run, each event would see what the one before it has left in `state` at all its users.
fn check_held(graph: &Graph, state: StateId) -> Fallible<()> {
    let is_once = |function: &Function| matches!(function.entry(), Some(EntryKind::Initial | EntryKind::Final));
    let users = graph.live_functions().filter(|(vertex, function)| {
        function.state_ids().contains(&state) && graph[*vertex].waiting == Some(Waiting::InLine) && !is_once(function)
    });
    let users = users.map(|(vertex, _)| (vertex, graph.leading_to([vertex]))).collect_vec();
    for ((one, before_one), (other, before_other)) in users.iter().tuple_combinations() {
        if graph.entries.iter().any(|(_, entry)| before_one[entry.index()] && before_other[entry.index()]) {
            let (one, other, state) = (&graph[*one].name, &graph[*other].name, &graph.program.states[state].name);
            let diagnostic = error!(
                other.span,
                "`{one}` and `{other}` share state `{state}`, which one of them holds while it waits"
            );
            let help = format!(
                "if they need no order between them, make it a guard: `exclusive {} () => ...;`",
                state.local()
            );
            return Err(diagnostic.at(one.span).help(help));
        }
    }
    Ok(())
}

pub fn warn_of_detached_splays(graph: &Graph, problems: &mut Problems) {
    let loops = graph.loops.iter().filter(|found| found.has_splay && found.asynchronous.is_none());
    for vertex in loops.filter_map(|found| found.detached) {
        let name = &graph[vertex].name;
        let message =
            format!("this loop is one firing of `{name}`, so the outputs of its splay go round one at a time");
        problems.push(Diagnostic::warning(message).at(name.span).help("to have many under way, make the node `async`"));
    }
}
