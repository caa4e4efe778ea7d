//! `aggregate`. Each becomes a table with a queue for each key, and a few functions that share it.

mod calls;
mod code;
mod declare;
mod expressions;
mod finals;
mod model;
mod takers;
mod traits;
mod wiring;

use self::expressions::{Expressions, Sees};
use self::model::{Aggregate, FUNCTIONS, Part, PartKind, final_exit, is_builtin};
use self::takers::Takers;
use crate::ir::{Graph, Node, NodeKind};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles, clashes};
use crate::syntax::ast;

#[derive(Default)]
pub struct Aggregates(Vec<Aggregate>);

impl Op for Aggregates {
    fn rename(&mut self, file: &mut ast::File) {
        declare::name_final_exits(file);
    }

    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        let Some(takers) = file.aggregates.first().map(|_| Takers::new(file)) else { return Vec::new() };
        for written @ ast::Aggregate { name, .. } in &file.aggregates {
            let is_usable = resolver.problems.ok(declare::check_roles(name, roles)).is_some();
            match is_usable.then(|| resolver.aggregate(written, roles, &takers)).flatten() {
                Some(aggregate) => self.0.push(aggregate),
                None => resolver.damaged.extend([name.to_string(), final_exit(name)]),
            }
        }
        let (program, names) = (&mut resolver.program, self.0.iter().map(|aggregate| &aggregate.name));
        clashes::check_distinct(names.clone(), |name| format!("read_{}", rust::snake_case(name)), resolver.problems);
        program.public_types.extend(
            names.flat_map(|name| ["Values", "Queue"].map(|it| (Aggregate::type_name(name, it), name.clone()))),
        );
        let named = self.0.iter().flat_map(|aggregate| [Some(aggregate.update), aggregate.drain]).flatten();
        named.map(|id| Node { name: program.functions[id].name.clone(), kind: NodeKind::Function(id) }).collect()
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        if !self.0.is_empty() {
            wiring::insert(graph, &self.0);
            finals::arrange(graph, &self.0, problems);
        }
        let used = self.0.drain(..).filter(|aggregate| !graph.program.parts.is_unused(&aggregate.name.text));
        graph.code.extend(used.map(|aggregate| Box::new(aggregate) as _));
    }
}
