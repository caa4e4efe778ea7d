//! [`Program`] to [`Graph`]: follows the wiring, then gives aggregates, keyed joins, persisted shuffles, V arrays, gathers and loops vertices of their own.

mod aggregate;
mod assemble;
mod fan_out;
mod finals;
mod gather;
mod join;
mod keyed_join;
mod loops;
mod persist;
mod stop;
mod unpack;
mod wiring;

pub use persist::{Persistence, Spool};

use std::collections::{BTreeMap, HashSet};

use crate::diagnostic::Problems;
use crate::ir::{Graph, Program, VertexId, order};

/// `None` if the flow is too large. Nothing is reported about the names in `damaged`.
pub fn lower(
    mut program: Program,
    damaged: &HashSet<String>,
    has_threads: bool,
    is_instrumented: bool,
    problems: &mut Problems,
) -> Option<Graph> {
    let statements = std::mem::take(&mut program.wiring);
    let mut wired = wiring::follow(&program, statements, damaged, problems);
    let is_used = |vertex: VertexId| {
        program.nodes.get(vertex.index()).is_none_or(|node| !program.parts.is_unused(&node.name.text))
    };
    let entries = wired.entries.iter().copied().filter(|entry| is_used(entry.1)).collect();
    let stop = wired.stop.map(VertexId::new);
    let misspelt = std::mem::take(&mut wired.misspelt);
    let net = assemble::assemble(&program, wired, problems)?;
    let (order, position, gathers, joins, loops) = (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new(), Vec::new());
    let mut graph = Graph {
        program,
        net,
        entries,
        order,
        position,
        reached: 0,
        gathers,
        joins,
        loops,
        persistence: Persistence::default(),
        damaged: Vec::new(),
        is_instrumented,
    };
    graph.note_damage(damaged, misspelt);
    order::sort(&mut graph);
    aggregate::insert(&mut graph);
    finals::arrange(&mut graph, problems);
    keyed_join::insert(&mut graph, problems);
    stop.into_iter().for_each(|named| stop::insert(&mut graph, named, problems));
    persist::insert(&mut graph, problems);
    if has_threads {
        fan_out::insert(&mut graph);
    }
    unpack::insert(&mut graph);
    gather::rewire(&mut graph, problems);
    join::classify(&mut graph, problems);
    if problems.budget.is_exceeded() {
        return None;
    }
    if loops::insert(&mut graph, problems) {
        // A loop's vertices can come between a fork and its join.
        join::classify(&mut graph, &mut Problems::default());
        join::check_loops(&graph, problems);
    }
    gather::check(&mut graph, problems);
    Some(graph)
}
