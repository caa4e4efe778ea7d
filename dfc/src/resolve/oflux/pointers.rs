//! A condition's pointer parameter takes a guard as an `Option`.

use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote};

use super::expressions::callee;
use crate::prelude::*;
use crate::resolve::resolver::Resolver;
use crate::syntax::ast;
use crate::types::{Ty, bare_name};

/// Finds the guards that conditions are given.
struct Pointers<'a, 'r> {
    resolver: &'a mut Resolver<'r>,
    node: &'a ast::Node,
    /// The type of the values of the guard with a name.
    value_of: &'a dyn Fn(&str) -> Option<Ty>,
}

impl VisitMut for Pointers<'_, '_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Some((name, Some(given), false)) = callee(expression) else { return };
        let program = &self.resolver.program;
        let Some(id) = program.condition(&self.node.owner, &name) else { return };
        for index in program.conditions[id].pointers.clone() {
            let is_it = |it: &&ast::GuardUse| {
                let argument = given.get(index).and_then(bare_name);
                argument.is_some_and(|name| name.unraw() == it.name.as_ref().unwrap_or(&it.guard).local())
            };
            let Some(value) = self.node.guards.iter().find(is_it).and_then(|it| (self.value_of)(&it.guard.text)) else {
                continue;
            };
            let program = &self.resolver.program;
            let (value, is_void) = (&value.syntax, program.conditions[id].inputs[index].ty.key == "()");
            let inner = if is_void { quote!(()) } else { quote!(&#value) };
            self.resolver.program.conditions.all[id].inputs[index].ty =
                self.resolver.own_type(&parse_quote!(::core::option::Option<#inner>));
            self.resolver.program.conditions.all[id].pointers.retain(|&pointer| pointer != index);
        }
    }
}

impl Resolver<'_> {
    /// Makes an `Option` of each pointer parameter of a condition that some node gives a guard.
    pub fn give_guards_to_pointers(&mut self, nodes: &[ast::Node], value_of: &dyn Fn(&str) -> Option<Ty>) {
        for node in nodes {
            for written in node.guards.iter().flat_map(|it| it.arguments.iter().chain(&it.condition)) {
                Pointers { resolver: self, node, value_of }.visit_expr_mut(&mut Expr::clone(&written.syntax));
            }
        }
    }
}
