//! `aggregate`. Each becomes a table with a queue for each key, and a few functions that share it.

mod calls;
mod code;
mod declare;
mod expressions;
mod model;
mod summary;
mod takers;
mod traits;
mod wiring;

pub use self::declare::{declare_all, is_timed};
use self::expressions::{Expressions, Sees};
use self::model::{Aggregate, FUNCTIONS, is_builtin};
pub use self::summary::{Part, PartKind, Summary};
pub use self::takers::Takers;
use super::finals::final_exit;
use crate::ir::{Graph, Node, NodeKind};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles, clashes};
use crate::syntax::ast;

#[derive(Default)]
pub struct Aggregates(Vec<Aggregate>);

impl Op for Aggregates {
    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        self.0 = declare_all(resolver, file, roles, false, |resolver, written, takers| {
            resolver.aggregate(written, roles, takers)
        });
        let (program, names) = (&resolver.program, file.aggregates.iter().map(|aggregate| &aggregate.name));
        let names = names.filter(|name| !resolver.damaged.contains(&*name.text));
        clashes::check_distinct(names, |name| format!("read_{}", rust::snake_case(name)), resolver.problems);
        let named = self.0.iter().flat_map(|aggregate| [Some(aggregate.update), aggregate.drain]).flatten();
        named.map(|id| Node { name: program.functions[id].name.clone(), kind: NodeKind::Function(id) }).collect()
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        if !self.0.is_empty() {
            wiring::insert(graph, &self.0);
        }
        let used = self.0.drain(..).filter(|aggregate| !graph.program.parts.is_unused(&aggregate.name.text));
        graph.code.extend(used.map(|aggregate| Box::new(aggregate) as _));
    }
}
