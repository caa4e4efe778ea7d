//! Cuts the graph at each persisted shuffle: a built-in sink writes its events, and a built-in source reads them back.
//!
//! A run then has phases. Phase 0 fires the user's sources, and each later one the replays of what has been written.

use super::declare::Shuffle;
use crate::ir::{
    Access, Caption, Division, EntryKind, Field, Function, Graph, Input, IsRequired, NEXT, Name, Outcome, Snapshot,
    Spool, State, Taking, Trigger, declaration_on, order,
};
use crate::ops::parameters::plain_inputs;
use crate::prelude::*;

/// `shuffles` has each shuffle that events reach, with its vertex and the name of its type.
pub fn insert(graph: &mut Graph, shuffles: &[(VertexId, Ident, Shuffle)], problems: &mut Problems) {
    let persisted: Vec<_> = shuffles.iter().filter_map(|it| Some((it, it.2.persist?))).collect();
    if let Some(&(_, span)) = persisted.get(limits::PERSISTED) {
        return problems.push(error!(span, "this is more than the limit of {} persisted shuffles", limits::PERSISTED));
    }
    let fit = persisted.into_iter();
    let fit = fit.filter(|&((node, _, shuffle), span)| problems.ok(check(graph, *node, shuffle, span)).is_some());
    // The edges are found first, because a change makes the graph's order out of date.
    let fit: Vec<_> = fit.map(|(it, span)| (it, span, graph.incoming(it.0))).collect();
    if fit.is_empty() {
        return;
    }
    for ((node, name, shuffle), span, edges) in fit {
        let spool = add_spool(graph, *node, name, shuffle, span);
        edges.into_iter().for_each(|edge| graph.redirect(edge, spool.spill));
        graph.persistence.spools.push(spool);
    }
    order::sort(graph);
    let phases = phases(graph);
    graph.persistence.saved = saved(graph, &phases, problems);
}

fn check(graph: &Graph, node: VertexId, shuffle: &Shuffle, span: Span) -> Fallible<()> {
    let refusal = |why: &str| error!(span, "`{}` cannot be persisted, because {why}", graph[node].name);
    let Some(function) = graph.function(node) else { return Ok(()) };
    if function.regroups() {
        return Err(refusal("it joins, gathers or takes a stream").help("persist a plain node before or after it"));
    }
    if let Some(door) = graph.entries_of(EntryKind::Door).next() {
        return Err(refusal("a rerun could not skip what comes through a door").at(graph[door].name.span));
    }
    let mut finals = graph.entries_of(EntryKind::Final);
    if let Some(entry) = finals.find(|&entry| graph.reached_from([entry], None)[node.index()]) {
        let diagnostic = refusal(&format!("`{}` feeds it after the input has ended", graph[entry].name));
        return Err(diagnostic.note("`final` nodes fire after all blocks have been read back"));
    }
    let after = graph.reached_from(graph.successors(node), None);
    if after[node.index()] {
        return Err(refusal("it is on a cycle, so its input would never end"));
    }
    let bypassed = graph.reached_from(graph.entries.iter().map(|entry| entry.1), Some(node));
    let joins = |&&vertex: &&VertexId| after[vertex.index()] && bypassed[vertex.index()] && graph.is_join(vertex);
    if let Some(&join) = graph.live().iter().find(joins) {
        let diagnostic = refusal(&format!("it feeds only some inputs of the join at `{}`", graph[join].name));
        return Err(diagnostic.note("its events come later than the others, and in another order"));
    }
    for (field, stored) in function.fields().zip(&shuffle.stored) {
        let unfit = || (!stored.ty.feeds(&field.ty)).then(|| field.ty.clone());
        if let Some(part) = graph.program.without_serde(&field.ty).or_else(unfit) {
            return Err(refusal(&format!("`{part}` cannot be written to a disk and read back")).at(field.span));
        }
        let is_lent =
            |edge| declaration_on(graph, edge, &field.name).is_some_and(|it| it.ty.access() == Access::Mutable);
        if field.ty.access() == Access::Mutable && graph.incoming(node).into_iter().any(is_lent) {
            return Err(refusal(&format!("it would change only a copy of `{}`", field.name)).at(field.span));
        }
    }
    Ok(())
}

fn add_spool(graph: &mut Graph, node: VertexId, owner: &Ident, shuffle: &Shuffle, span: Span) -> Spool {
    let name = graph[node].name.clone();
    let heap = Some("keeps the blocks of a persisted shuffle");
    let ends = [("writer", quote!(@Writer), heap), ("reader", quote!(@Reader), None)];
    let [writer, reader] = ends.map(|(what, ty, heap)| {
        let name = Name { text: format!("{name} {what}").into(), span };
        let table = State::table(name, ty.clone(), quote!(#ty::new()), "takes its blocks in order");
        graph.program.states.push(State { scope: Division::PerProcess, heap, ..table })
    });
    let fields = graph.inputs(node);
    let mut inputs = plain_inputs(fields.map(|field| Field { matching: field.matching, ..field.shared() }));
    inputs.push(Input::State(writer, span));
    let mut write = Function::builtin(quote!(#owner::write), &name, inputs, Vec::new());
    (write.descriptor.outcome, write.descriptor.label) = (Outcome::MayEndRun, Caption::Part("writer"));
    let inputs = vec![Input::State(reader, span), Input::Shard("shard".into(), name.span)];
    let mut read = Function::builtin(quote!(#owner::read), &name, inputs, shuffle.stored.clone());
    (read.trigger, read.descriptor.label) = (Trigger::Entry(EntryKind::Source), Caption::Part("reader"));
    let [spill, replay] = [write, read].map(|function| graph.add_call(node, function));
    graph.add_edge(replay, NEXT, node, span);
    graph.entries.push((EntryKind::Source, replay));
    Spool { node, spill, replay, writer, reader, phase: 1, partitions: shuffle.partitions, span }
}

/// Settles the phase of each spool, and gives those in which each vertex fires. `final` nodes count as the last.
fn phases(graph: &mut Graph) -> Vec<BTreeSet<usize>> {
    let reached = graph.persistence.spools.iter().map(|spool| graph.reached_from([spool.replay], None)).collect_vec();
    let spools = &mut graph.persistence.spools;
    for _ in 0..spools.len() {
        for later in 0..spools.len() {
            let before = spools.iter().zip(&reached).filter(|(_, reached)| reached[spools[later].spill.index()]);
            spools[later].phase = before.map(|(spool, _)| spool.phase).max().unwrap_or(0) + 1;
        }
    }
    let last = spools.iter().map(|spool| spool.phase).max().unwrap_or(0);
    let sources = graph.reached_from(graph.entries_of(EntryKind::Source).filter(|&it| !graph.is_builtin(it)), None);
    let finals = graph.reached_from(graph.entries_of(EntryKind::Final), None);
    let replays = graph.persistence.spools.iter().map(|spool| spool.phase).zip(reached);
    let mut phases = graph.per_vertex(BTreeSet::new());
    for (phase, reached) in replays.chain([(0, sources), (last, finals)]) {
        phases.iter_mut().zip(reached).for_each(|(phases, is_reached)| phases.extend(is_reached.then_some(phase)));
    }
    phases
}

fn saved(graph: &Graph, phases: &[BTreeSet<usize>], problems: &mut Problems) -> Vec<(StateId, IsRequired)> {
    let Some(last) = graph.persistence.spools.iter().max_by_key(|spool| spool.phase) else { return Vec::new() };
    let (program, mut users) = (&graph.program, BTreeMap::<StateId, Vec<(VertexId, IsRequired)>>::new());
    let refusal =
        |name: &Name, why: String| Diagnostic::error(why).at(name.span).label(last.span, "a rerun starts here");
    for (vertex, function) in graph.live_functions() {
        let guards = function.claimed().filter(|it| matches!(it.1, Taking::Write | Taking::Item));
        let guards = guards.map(|(state, taking)| (state, taking == Taking::Write));
        for (state, is_required) in function.states().map(|(state, _)| (state, !function.is_source())).chain(guards) {
            users.entry(state).or_default().push((vertex, is_required));
        }
        if function.streams().next().is_some() && phases[vertex.index()].len() > 1 {
            let why = format!("the queue of `{}` is fed both before and after a persisted shuffle", graph[vertex].name);
            problems.push(refusal(&graph[vertex].name, why).note("what waits in a queue is not saved"));
        }
    }
    let mut saved = Vec::new();
    for (id, users) in users {
        let State { name, snapshot, .. } = &program.states[id];
        let when: BTreeSet<usize> =
            users.iter().flat_map(|(vertex, _)| phases[vertex.index()].iter().copied()).collect();
        let is_required = users.iter().any(|&(vertex, is_required)| is_required && !phases[vertex.index()].is_empty());
        match snapshot {
            Snapshot::Impossible if when.len() > 1 => {
                let why = format!("`{name}` gets its input both before and after a persisted shuffle");
                problems.push(
                    refusal(name, why)
                        .help(format!("what `{name}` holds is not saved, so persist all that leads to it")),
                );
            }
            Snapshot::Impossible | Snapshot::Needless => {}
            _ if when.first().is_none_or(|&first| first == last.phase) => {}
            _ => match program.without_serde_in(id).filter(|_| is_required) {
                Some(part) => {
                    let why = format!("`{name}` has to be saved for a rerun, but `{part}` cannot be written to a disk");
                    problems.push(refusal(name, why).help("keep that in the type that implements `Nodes`"));
                }
                None => match program.shared_part(id).filter(|_| is_required) {
                    Some(part) => {
                        let why = format!("a rerun would cut `{name}` off from whatever else shares its `{part}`");
                        let help =
                            "make the whole state one `Arc<Mutex<T>>`, or keep it in the type that implements `Nodes`";
                        problems.push(refusal(name, why).help(help));
                    }
                    None => saved.push((id, is_required)),
                },
            },
        }
    }
    saved.sort_by_key(|&(id, _)| &program.states[id].name.text);
    saved
}
