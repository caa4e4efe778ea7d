//! Checks each `external` against the declaration that it names.

use super::Resolver;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Field, NodeKind, Style};
use crate::syntax::ast::{self, External, Name, Role};

/// Where the real declaration is, and how it differs.
type Difference = Option<(Span, String)>;

impl Resolver<'_> {
    /// Either those of nodes, or all the others: resolving the nodes changes the parameters of conditions.
    pub fn externals(&mut self, externals: &[External], of_nodes: bool) {
        for external in externals.iter().filter(|external| matches!(external, External::Node(_)) == of_nodes) {
            let (name, what, found) = match external {
                External::Node(node) => (&node.name, "node", self.external_node(node)),
                External::Condition(condition) => (&condition.name, "condition", self.external_condition(condition)),
                External::Guard(guard) => (&guard.name, "guard", self.external_guard(guard)),
                External::Instance(instance) => (&instance.name, "instance", self.external_instance(instance)),
            };
            match found {
                None if !ast::is_damaged(&name.text, &self.damaged) => {
                    let diagnostic = Diagnostic::error(format!("the flow has no {what} named `{name}`")).at(name.span);
                    self.problems.push(diagnostic.note("`external` names something that is declared elsewhere"));
                    self.damaged.insert(name.to_string());
                }
                Some(Some((span, difference))) => {
                    let message = format!("this does not match the declaration of `{name}`");
                    self.problems.push(Diagnostic::error(message).at(name.span).label(span, difference));
                }
                _ => {}
            }
        }
    }

    fn external_node(&mut self, written: &ast::Node) -> Option<Difference> {
        let node = *self.program.node_by_name.get(&written.name.text)?;
        let inputs: Vec<_> =
            written.inputs.iter().filter(|input| !matches!(input.role, Role::State)).cloned().collect();
        let Some((inputs, outputs)) = self.fields(&inputs).zip(self.fields(&written.outputs)) else {
            return Some(None);
        };
        // It is then checked against the events that arrive.
        if let NodeKind::Router(declared @ None) = &mut self.program.nodes[node].kind {
            *declared = Some(inputs);
            return Some(None);
        }
        let node = &self.program.nodes[node];
        Some(match &node.kind {
            NodeKind::Router(declared) => {
                declared.as_ref().and_then(|declared| compare(&node.name, "takes", &inputs, declared))
            }
            NodeKind::Function(_) if written.is_abstract => Some((node.name.span, "this is not abstract".to_owned())),
            &NodeKind::Function(id) => {
                let function = &self.program.functions[id];
                compare(&node.name, "takes", &inputs, function.fields())
                    .or_else(|| compare(&node.name, "gives", &outputs, &function.outputs))
            }
        })
    }

    fn external_condition(&mut self, written: &ast::Condition) -> Option<Difference> {
        let id = self.program.conditions.find(&None, &written.name.text, &self.program.parts)?;
        let inputs = self.fields(&written.inputs);
        let condition = &self.program.conditions[id];
        Some(inputs.and_then(|inputs| compare(&condition.name, "takes", &inputs, &condition.inputs)))
    }

    fn external_guard(&mut self, written: &ast::Guard) -> Option<Difference> {
        let id = *self.guard_by_name.get(&written.name.text)?;
        Some(self.guard(written).and_then(|guard| {
            let real = &self.program.guards[id];
            (!real.is_like(&guard)).then(|| (real.name.span, format!("this is `{}`", real.describe())))
        }))
    }

    fn external_instance(&self, written: &ast::Instance) -> Option<Difference> {
        let module = self.program.parts.owners.get(&*written.name.text)?;
        Some(
            (*module != written.module.text).then(|| (written.module.span, format!("it is an instance of `{module}`"))),
        )
    }
}

/// A type-first field may have another name, unless that belongs to one of its neighbours.
fn compare<'f>(name: &Name, verb: &str, written: &[Field], real: impl IntoIterator<Item = &'f Field>) -> Difference {
    let real: Vec<&Field> = real.into_iter().collect();
    let is_like = |(one, other): (&Field, &&Field)| {
        one.ty.is_same(&other.ty)
            && (one.name == other.name
                || [one.style, other.style] != [Style::NameFirst; 2] && real.iter().all(|real| real.name != one.name))
    };
    let list: Vec<String> = real.iter().map(|field| field.describe()).collect();
    (written.len() != real.len() || !written.iter().zip(&real).all(is_like))
        .then(|| (name.span, format!("this {verb} ({})", list.join(", "))))
}
