//! The final exits of tables. Each is a node of its own, which waits for every `final` node that feeds its table.

use crate::ir::{EntryKind, Graph, order};
use crate::prelude::*;
use crate::resolve::Op;
use crate::syntax::ast::{self, Name, Term, Wiring};

pub struct Finals;

impl Op for Finals {
    fn rename(&mut self, file: &mut ast::File) {
        name_final_exits(file);
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        arrange(graph, problems);
    }
}

/// The name of the node by which what a table has closed leaves.
pub fn final_exit(table: &Name) -> String {
    format!("final {table}")
}

/// `name`, and the names of its aliases.
pub fn with_aliases<'f>(file: &'f ast::File, name: &'f Name) -> Vec<&'f Name> {
    let mut all = vec![name];
    for next in 0..=file.aliases.len() {
        let Some(&original) = all.get(next) else { break };
        all.extend(file.aliases.iter().filter(|alias| alias.original.text == original.text).map(|alias| &alias.name));
    }
    all
}

/// Makes the `A` of `final A` a node of its own, if it is an aggregate or a keyed join.
fn name_final_exits(file: &mut ast::File) {
    let joins = file.nodes.iter().filter(|node| !node.keys.is_empty()).flat_map(|node| with_aliases(file, &node.name));
    let tables: HashSet<_> = file.aggregates.iter().map(|it| &it.name).chain(joins).map(|it| it.text.clone()).collect();
    let mut terms: Vec<&mut Term> = Vec::new();
    for statement in &mut file.wiring {
        if let Wiring::Chain(Some(EntryKind::Final), chain) = statement {
            terms.extend(&mut chain.0[0].terms);
        }
    }
    while let Some(term) = terms.pop() {
        match term {
            Term::Name(name) if tables.contains(&name.text) => name.text = final_exit(name).into(),
            Term::Name(_) | Term::Ports(_) => {}
            Term::Group(chain) => terms.extend(&mut chain.0[0].terms),
        }
    }
}

/// All other `final` nodes keep the order of the file.
fn arrange(graph: &mut Graph, problems: &mut Problems) {
    let exit_of =
        |entry: VertexId| graph.function(entry).filter(|it| it.is_builtin())?.state_ids().next().map(StateId::index);
    let finals: Vec<VertexId> = graph.entries_of(EntryKind::Final).skip_while(|&it| exit_of(it).is_none()).collect();
    let fed_by = |entry: VertexId| -> Vec<usize> {
        let reached = graph.reached_from([entry], None);
        let fed = graph.live().iter().filter(|it| reached[it.index()]);
        let tables = fed.filter_map(|&it| exit_of(it));
        tables.filter(|&id| Some(id) != exit_of(entry)).collect()
    };
    let feeds: HashMap<VertexId, Vec<usize>> = finals.iter().map(|&entry| (entry, fed_by(entry))).collect();
    // For each table, how many of its feeders have yet to fire, and its final exit if that waits for them.
    let mut waits: Vec<(usize, Option<VertexId>)> = vec![(0, None); graph.program.states.len()];
    feeds.values().flatten().for_each(|&id| waits[id].0 += 1);

    let mut arranged = Vec::new();
    for &entry in &finals {
        if let Some(id) = exit_of(entry).filter(|&id| waits[id].0 > 0) {
            waits[id].1 = Some(entry);
            continue;
        }
        let mut ready = vec![entry];
        while let Some(entry) = ready.pop() {
            arranged.push(entry);
            for &id in feeds[&entry].iter().rev() {
                waits[id].0 -= 1;
                ready.extend(if waits[id].0 == 0 { waits[id].1.take() } else { None });
            }
        }
    }
    let mut stuck = waits.iter().filter_map(|&(_, exit)| exit).map(|exit| &graph[exit].name);
    if let Some(first) = stuck.next() {
        let diagnostic = error!(first.span, "`{first}` would fire before all its events have come");
        let diagnostic = stuck.fold(diagnostic, |it, other| it.label(other.span, "this waits too"));
        return problems.push(diagnostic.note("the final exits of some nodes feed one another"));
    }
    if arranged != finals {
        let slots = graph.entries.iter_mut().filter(|entry| feeds.contains_key(&entry.1));
        slots.zip(arranged).for_each(|(slot, entry)| slot.1 = entry);
        order::sort(graph);
    }
}
