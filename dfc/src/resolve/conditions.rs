//! Resolves the declarations of conditions.

use super::resolver::Resolver;
use crate::diagnostic::Diagnostic;
use crate::ir::Condition;
use crate::syntax::ast;
use crate::types::Access;

impl Resolver<'_> {
    pub fn conditions(&mut self, conditions: &[ast::Condition]) {
        for ast::Condition { docs, owner, name, inputs: written } in conditions {
            let Some(inputs) = self.fields(written) else {
                self.damaged.insert(name.to_string());
                continue;
            };
            for input in inputs.iter().filter(|input| input.ty.access() == Access::Mutable) {
                self.problems
                    .push(Diagnostic::error("a condition cannot change a field").at(input.span).help("take it by `&`"));
            }
            let pointers = (0..written.len()).filter(|&index| written[index].is_pointer).collect();
            self.program.conditions.add(Condition {
                docs: docs.clone(),
                pointers,
                ..Condition::inferred(owner, name.clone(), inputs)
            });
        }
    }
}
