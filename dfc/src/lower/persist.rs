//! Cuts the graph at each persisted shuffle: a built-in sink writes its events, and a built-in source reads them back.
//!
//! A run then has phases. Phase 0 fires the user's sources, and each later one the replays of what has been written.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Diagnostic, Problems, Span};
use crate::ir::{
    Builtin, Feed, Field, Function, Graph, Holds, Input, Kind, NEXT, State, StateId, VertexId, declaration_on, order,
};
use crate::limits;
use crate::resolve::Taking;
use crate::syntax::ast::{EntryKind, Name};
use crate::types::Access;

#[derive(Default)]
pub struct Persistence {
    pub spools: Vec<Spool>,
    /// What a manifest keeps, by name. A state that is not required is kept only if its type has serde.
    pub saved: Vec<(StateId, IsRequired)>,
}

pub type IsRequired = bool;

/// One persisted shuffle.
pub struct Spool {
    pub node: VertexId,
    pub spill: VertexId,
    pub replay: VertexId,
    pub writer: StateId,
    pub reader: StateId,
    /// The phase that replays it.
    pub phase: usize,
    span: Span,
}

pub fn insert(graph: &mut Graph, problems: &mut Problems) {
    let shuffles = graph.program.shuffles.iter().filter_map(|(&node, it)| Some((VertexId::new(node), it.persist?)));
    let is_live = |&(node, _): &(VertexId, Span)| graph.is_reached(node) && graph.function(node).is_some();
    let persisted: Vec<_> = shuffles.filter(is_live).collect();
    if let Some(&(_, span)) = persisted.get(limits::PERSISTED) {
        let message = format!("this is more than the limit of {} persisted shuffles", limits::PERSISTED);
        return problems.push(Diagnostic::error(message).at(span));
    }
    let fit = persisted.into_iter().filter(|&(node, span)| problems.ok(check(graph, node, span)).is_some());
    // The edges are found first, because a change makes the graph's order out of date.
    let fit: Vec<_> = fit.map(|(node, span)| (node, span, graph.incoming(node))).collect();
    if fit.is_empty() {
        return;
    }
    for (node, span, edges) in fit {
        let spool = add_spool(graph, node, span);
        edges.into_iter().for_each(|edge| graph.redirect(edge, spool.spill));
        graph.persistence.spools.push(spool);
    }
    order::sort(graph);
    let phases = phases(graph);
    graph.persistence.saved = saved(graph, &phases, problems);
}

fn check(graph: &Graph, node: VertexId, span: Span) -> Result<(), Diagnostic> {
    let refusal =
        |why: &str| Diagnostic::error(format!("`{}` cannot be persisted, because {why}", graph[node].name)).at(span);
    let Some(function) = graph.function(node) else { return Ok(()) };
    if function.join.is_some() || function.feeds.iter().any(|feed| !matches!(feed, Feed::Plain)) {
        return Err(refusal("it joins, gathers or takes a stream").help("persist a plain node before or after it"));
    }
    if let Some(door) = graph.entries_of(EntryKind::Door).next() {
        return Err(refusal("a rerun could not skip what comes through a door").at(graph[door].name.span));
    }
    if let Some(entry) =
        graph.entries_of(EntryKind::Final).find(|&entry| graph.reached_from([entry], None)[node.index()])
    {
        let diagnostic = refusal(&format!("`{}` feeds it after the input has ended", graph[entry].name));
        return Err(diagnostic.note("`final` nodes fire after all blocks have been read back"));
    }
    let after = graph.reached_from(graph.outgoing(node).map(|edge| graph.target(edge)), None);
    if after[node.index()] {
        return Err(refusal("it is on a cycle, so its input would never end"));
    }
    let bypassed = graph.reached_from(graph.entries.iter().map(|entry| entry.1), Some(node));
    let joins = |&&vertex: &&VertexId| {
        after[vertex.index()] && bypassed[vertex.index()] && graph.function(vertex).is_some_and(|it| it.join.is_some())
    };
    if let Some(&join) = graph.live().iter().find(joins) {
        let diagnostic = refusal(&format!("it feeds only some inputs of the join at `{}`", graph[join].name));
        return Err(diagnostic.note("its events come later than the others, and in another order"));
    }
    for (field, stored) in function.fields().zip(graph.shuffle(node).iter().flat_map(|shuffle| &shuffle.stored)) {
        if let Some(part) =
            graph.program.without_serde(&field.ty).or_else(|| (!stored.ty.feeds(&field.ty)).then(|| field.ty.clone()))
        {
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

fn add_spool(graph: &mut Graph, node: VertexId, span: Span) -> Spool {
    let (name, id, writer) = (graph[node].name.clone(), graph.persistence.spools.len(), graph.program.states.len());
    for (what, holds) in [("writer", Holds::Writer), ("reader", Holds::Reader)] {
        graph.program.states.push(State::new(Name { text: format!("{name} {what}").into(), span }, holds));
    }
    let shuffle = &graph.program.shuffles[&node.index()];
    let fields = graph.program.functions[shuffle.function].fields();
    let inputs = fields.map(|field| Input::Field(Field { style: field.style, ..field.shared() }));
    let functions = [
        Function::builtin(
            Builtin::Spill(id),
            &name,
            inputs.chain([Input::State(writer, span)]).collect(),
            Vec::new(),
            None,
        ),
        Function::builtin(
            Builtin::Replay(id),
            &name,
            vec![Input::State(writer + 1, span)],
            shuffle.stored.clone(),
            None,
        ),
    ];
    let [spill, replay] = functions.map(|function| {
        graph.program.functions.push(function);
        graph.add_helper(node, Kind::Node(graph.program.functions.len() - 1))
    });
    graph.add_edge(replay, NEXT, node, span);
    graph.entries.push((EntryKind::Source, replay));
    Spool { node, spill, replay, writer, reader: writer + 1, phase: 1, span }
}

/// Settles the phase of each spool, and gives those in which each vertex fires. `final` nodes count as the last.
fn phases(graph: &mut Graph) -> Vec<BTreeSet<usize>> {
    let reached: Vec<_> =
        graph.persistence.spools.iter().map(|spool| graph.reached_from([spool.replay], None)).collect();
    let spools = &mut graph.persistence.spools;
    for _ in 0..spools.len() {
        for later in 0..spools.len() {
            let before = spools.iter().zip(&reached).filter(|(_, reached)| reached[spools[later].spill.index()]);
            spools[later].phase = before.map(|(spool, _)| spool.phase).max().unwrap_or(0) + 1;
        }
    }
    let last = spools.iter().map(|spool| spool.phase).max().unwrap_or(0);
    let sources =
        graph.reached_from(graph.entries_of(EntryKind::Source).filter(|&it| graph.builtin(it).is_none()), None);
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
    for (vertex, function) in graph.live().iter().filter_map(|&vertex| Some((vertex, graph.function(vertex)?))) {
        let guards = function.guards.iter().filter(|it| matches!(it.taking, Taking::Write | Taking::Item));
        let guards = guards.map(|it| (program.guards[it.guard].state, it.taking == Taking::Write));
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
        let State { name, holds, .. } = &program.states[id];
        let when: BTreeSet<usize> =
            users.iter().flat_map(|(vertex, _)| phases[vertex.index()].iter().copied()).collect();
        let is_required = users.iter().any(|&(vertex, is_required)| is_required && !phases[vertex.index()].is_empty());
        match holds {
            Holds::Operands(_) if when.len() > 1 => {
                let why = format!("`{name}` gets operands both before and after a persisted shuffle");
                problems.push(refusal(name, why).help(format!("persist all of its operands, or `{name}` itself")));
            }
            Holds::Operands(_) | Holds::Writer | Holds::Reader => {}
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
