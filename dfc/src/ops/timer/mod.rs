//! `every D A -> B;`. A filter before `A` lets the flow's alarm through once in each period.

use crate::ir::{Function, Graph, Input, Node, NodeKind, State};
use crate::ops::time::{Scale, add_alarm};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles};
use crate::syntax::ast;

/// The function and the period of each timer.
#[derive(Default)]
pub struct Timers(HashMap<FunctionId, u64>);

impl Op for Timers {
    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, _: &Roles<'_>) -> Vec<Node> {
        let declare = |ast::Timer { name, period }: &ast::Timer| {
            let mut scale = Scale::new(resolver, None)?;
            let Ok(Some(period)) = scale.length(resolver, "every", Some(period)) else {
                resolver.damaged.insert(name.to_string());
                return None;
            };
            let mut function = Function::builtin(quote!(@Timer::take_turn), name, Vec::new(), Vec::new()).splaying();
            function.descriptor.details = scale.clauses;
            let id = resolver.program.functions.push(function);
            self.0.insert(id, period);
            Some(Node { name: name.clone(), kind: NodeKind::Function(id) })
        };
        file.timers.iter().filter_map(declare).collect()
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        let timers = graph.net.node_indices().filter(|&it| !graph.program.parts.is_unused(&graph[it].name.text));
        let timers = timers.filter_map(|vertex| Some((vertex, self.0.get_key_value(&graph.function_id(vertex)?)?)));
        for (vertex, (&id, &period)) in timers.collect_vec() {
            let (name, period) = (graph[vertex].name.clone(), number(period));
            let state =
                State::table(name.clone(), quote!(@Timer<#period>), quote!(@Timer::new()), "keeps its next turn");
            let state =
                Input::State(graph.program.states.push(State { part: Some("a timer".into()), ..state }), name.span);
            graph.program.functions[id].inputs = vec![state, add_alarm(graph, name.span)];
            graph.timing.timers.push(vertex);
        }
        super::time::add_ring(graph);
    }
}
