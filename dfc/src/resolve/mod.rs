//! A syntax tree to a `Program`: what each name and type means, and the signature of each node.

mod block_forms;
pub mod clashes;
mod declarations;
mod externals;
mod feeds;
mod inference;
mod keys;
mod nodes;
mod oflux;
mod resolver;
mod roles;
mod templates;
mod type_statements;

pub use inference::Inferred;
pub use keys::{KeyPart, has_float, lend, probe};
pub use oflux::GuardExpressions;
pub use resolver::{Op, Ops, Resolver};
pub use roles::Roles;

use crate::ir::{Program, Words};
use crate::prelude::*;
use crate::syntax::{Expanded, ast};
use crate::types::constants::{self, Defines};
use crate::types::{Can, Item, Scope};

/// Adds to the damaged names of the file those whose statement has an error.
pub fn resolve(flow: &mut Expanded, defines: &Defines, ops: &mut Ops, problems: &mut Problems) -> Program {
    let (file, parts) = (&mut flow.file, std::mem::take(&mut flow.parts));
    ops.iter_mut().for_each(|op| op.rename(file));
    let program = Program { scope: scope_of(file, defines, problems), parts, ..Program::default() };
    let (types, state_by_name, first_values, written) = Default::default();
    let mut resolver =
        Resolver { program, problems, damaged: file.damaged.clone(), types, state_by_name, first_values, written };
    resolver.type_statements(file);
    resolver.records(&file.records);
    resolver.conditions(&file.conditions);
    resolver.external_declarations(&file.externals);
    ops.iter_mut().for_each(|op| op.before_nodes(&mut resolver, file));
    let mut roles = Roles::new(&file.wiring, resolver.problems);
    roles.handled.extend(file.retries.iter().map(|retry| (retry.node.text.clone(), retry.node.span)));
    resolver.nodes(file, &roles, ops);
    resolver.external_nodes(&file.externals);
    ops.iter_mut().for_each(|op| op.after_nodes(&mut resolver, file, &roles));
    let Resolver { mut program, damaged, .. } = resolver;
    clashes::check(&program, problems);
    (program.words, file.damaged) = (words_of(&program), damaged);
    program
}

fn scope_of(file: &ast::File, defines: &Defines, problems: &mut Problems) -> Scope {
    let mut scope = Scope { lost_items: file.lost_items.clone(), ..Scope::default() };
    file.imports.iter().for_each(|import| scope.import(import, problems));
    constants::declare(file, defines, &mut scope, problems);
    for record in &file.records {
        scope.define(&record.name, Item::Record, problems);
        let is_copy = record.derives.iter().any(|path| path.is_ident("Copy"));
        scope.abilities.insert(record.name.to_string(), if is_copy { Can::COPY } else { Can::CLONE });
    }
    for wiring in &file.wiring {
        if let ast::Wiring::Rule(_, Some(tests), _) = wiring {
            tests.value.iter().flatten().for_each(|test| scope.mention(test.syntax.to_token_stream(), test.span));
        }
    }
    scope
}

fn words_of(program: &Program) -> Words {
    let mut variables: HashSet<&str> = program.states.iter().map(|state| &*state.name.text).collect();
    for function in &program.functions {
        variables.extend(function.parameters(program).map(|(name, _)| name));
        variables.extend(function.outputs.iter().chain(&function.error).map(|field| &*field.name));
    }
    Words::new(&program.scope, program.named_types().map(|(name, _)| name), &variables)
}
