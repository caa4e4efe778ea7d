//! Nodes that wait: `async`, `limit`, `rate` and `timeout`.
//!
//! Each such vertex gets a table with its settings. In an async flow, `lines` then finds where else events have to wait.

mod checks;
mod lines;
mod pace;
mod ranks;

use self::pace::Pace;
use crate::ir::{Function, Graph, Taking, Waiting};
use crate::prelude::*;
use crate::resolve::{Op, Resolver};
use crate::syntax::ast;

/// The pace of each function that has `async` or a clause, by its name.
#[derive(Default)]
pub struct Waiters(HashMap<Rc<str>, Pace>);

impl Op for Waiters {
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        if function.asynchronous.is_some() || node.pace.span().is_some() {
            self.0.insert(node.name.text.clone(), Pace::new(resolver, node, function)?);
        }
        Some(())
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        graph.waits.is_async = graph.async_node().is_some();
        let pace_of = |graph: &Graph, vertex| {
            let function = graph.function(vertex).filter(|function| function.is_written())?;
            self.0.get(&function.name.text)
        };
        if graph.waits.is_async {
            let waits = |it| pace_of(graph, it).is_some() || graph[it].retry.as_ref().is_some_and(|retry| retry.waits);
            let first = graph.vertices().filter(|&vertex| waits(vertex)).collect();
            mark(graph, first);
            checks::of_nodes(graph, problems);
        }
        for vertex in graph.live().to_vec() {
            match pace_of(graph, vertex) {
                Some(pace) => pace.add_table(graph, vertex),
                None if graph.awaits(vertex) => Pace::default().add_table(graph, vertex),
                None => {}
            }
        }
    }

    fn finish(&mut self, graph: &mut Graph, problems: &mut Problems) {
        checks::warn_of_detached_splays(graph, problems);
        if graph.waits.is_async && !problems.has_errors() {
            checks::of_graph(graph, problems);
        }
        if graph.waits.is_async && !problems.has_errors() {
            problems.ok(lines::draw(graph));
        }
    }
}

/// Marks the `pending` vertices as waiting. A firing holds its states and guards meanwhile, so their other users wait too.
fn mark(graph: &mut Graph, mut pending: Vec<VertexId>) {
    let users = graph.live_functions().flat_map(|(vertex, it)| it.all_states().map(move |state| (state, vertex)));
    let mut users = users.into_group_map();
    while let Some(vertex) = pending.pop() {
        let Some(function) = graph.function(vertex).filter(|_| !graph.awaits(vertex)) else { continue };
        let (looks, takes): (Vec<_>, Vec<_>) = function.claimed().partition(|claimed| claimed.1 == Taking::Look);
        let held = function.state_ids().chain(takes.into_iter().map(|claimed| claimed.0)).collect_vec();
        let is_apart =
            graph.is_marked_detached(vertex) || graph.reached_from(graph.successors(vertex), None)[vertex.index()];
        graph.net[vertex].waiting = Some(if is_apart { Waiting::Apart } else { Waiting::InLine });
        pending.extend(held.iter().filter_map(|state| users.remove(state)).flatten());
        graph.waits.held.extend(held);
        // Nothing writes a `free` guard, so all can read it at once.
        looks.into_iter().for_each(|(guard, _)| graph.program.states[guard].is_param = true);
    }
}
