//! Holds an aggregate's final exit back until every `final` node that feeds the aggregate has fired.

use super::Aggregate;
use crate::ir::{EntryKind, Graph, order};
use crate::prelude::*;

/// All other `final` nodes keep the order of the file.
pub fn arrange(graph: &mut Graph, aggregates: &[Aggregate], problems: &mut Problems) {
    let [drains, updates] = [|it: &Aggregate| it.drain, |it: &Aggregate| Some(it.update)].map(|function| {
        let all = aggregates.iter().enumerate();
        all.filter_map(|(number, it)| Some((function(it)?, number))).collect::<HashMap<_, _>>()
    });
    let exit_of = |entry: VertexId| drains.get(&graph.function_id(entry)?).copied();
    let finals: Vec<VertexId> = graph.entries_of(EntryKind::Final).skip_while(|&it| exit_of(it).is_none()).collect();
    let fed_by = |entry: VertexId| -> Vec<usize> {
        let reached = graph.reached_from([entry], None);
        let fed = graph.live().iter().filter(|it| reached[it.index()]);
        let updates = fed.filter_map(|&it| updates.get(&graph.function_id(it)?).copied());
        updates.filter(|&id| Some(id) != exit_of(entry)).collect()
    };
    let feeds: HashMap<VertexId, Vec<usize>> = finals.iter().map(|&entry| (entry, fed_by(entry))).collect();
    // For each aggregate, how many of its feeders have yet to fire, and its final exit if that waits for them.
    let mut waits: Vec<(usize, Option<VertexId>)> = vec![(0, None); aggregates.len()];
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
        return problems.push(diagnostic.note("the final exits of some aggregates feed one another"));
    }
    if arranged != finals {
        let slots = graph.entries.iter_mut().filter(|entry| feeds.contains_key(&entry.1));
        slots.zip(arranged).for_each(|(slot, entry)| slot.1 = entry);
        order::sort(graph);
    }
}
