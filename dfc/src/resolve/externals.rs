//! Checks each `external` against the declaration that it names.

use super::resolver::Resolver;
use crate::ir::{Field, Matching, NodeKind};
use crate::prelude::*;
use crate::syntax::ast::{self, External, Name};

/// Where the real declaration is, and how it differs.
type Difference = Option<(Span, String)>;

impl Resolver<'_> {
    /// Resolving the nodes changes the parameters of conditions, so this comes before.
    pub fn external_declarations(&mut self, externals: &[External]) {
        for external in externals {
            match external {
                External::Condition(it) => self.check_external(&it.name, "condition", |all| all.external_condition(it)),
                External::Instance(it) => self.check_external(&it.name, "instance", |all| all.external_instance(it)),
                _ => {}
            }
        }
    }

    pub fn external_nodes(&mut self, externals: &[External]) {
        for external in externals {
            if let External::Node(node) = external {
                self.check_external(&node.name, "node", |all| all.external_node(node));
            }
        }
    }

    /// `compare` gives `None` if the flow has no `what` of that name.
    pub fn check_external(&mut self, name: &Name, what: &str, compare: impl FnOnce(&mut Self) -> Option<Difference>) {
        match compare(self) {
            None if !ast::is_damaged(&name.text, &self.damaged) => {
                let diagnostic = error!(name.span, "the flow has no {what} named `{name}`");
                self.problems.push(diagnostic.note("`external` names something that is declared elsewhere"));
                self.damaged.insert(name.to_string());
            }
            Some(Some((span, difference))) => {
                self.problems
                    .push(error!(name.span, "this does not match the declaration of `{name}`").label(span, difference));
            }
            _ => {}
        }
    }

    fn external_node(&mut self, written: &ast::Node) -> Option<Difference> {
        let node = *self.program.node_by_name.get(&written.name.text)?;
        let inputs = written.inputs.iter().filter(|input| !input.is_store()).cloned().collect_vec();
        let Some((inputs, outputs)) = self.fields(&inputs).zip(self.fields(&written.outputs)) else {
            return Some(None);
        };
        // A router with no declared fields takes these. They are then checked against the events that arrive.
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
        let id = self.program.condition(&None, &written.name.text)?;
        let inputs = self.fields(&written.inputs);
        let condition = &self.program.conditions[id];
        Some(inputs.and_then(|inputs| compare(&condition.name, "takes", &inputs, &condition.inputs)))
    }

    fn external_instance(&self, written: &ast::Instance) -> Option<Difference> {
        let module = self.program.parts.owners.get(&*written.name.text)?;
        let difference = || (written.original.span, format!("it is an instance of `{module}`"));
        Some((*module != written.original.text).then(difference))
    }
}

/// A type-first field may have another name, unless that belongs to one of its neighbours.
fn compare<'f>(name: &Name, verb: &str, written: &[Field], real: impl IntoIterator<Item = &'f Field>) -> Difference {
    let real: Vec<&Field> = real.into_iter().collect();
    let is_like = |(one, other): (&Field, &&Field)| {
        one.ty.is_same(&other.ty)
            && (one.name == other.name
                || [one.matching, other.matching] != [Matching::ByName; 2]
                    && real.iter().all(|real| real.name != one.name))
    };
    let list: Vec<String> = real.iter().map(|field| field.describe()).collect();
    (written.len() != real.len() || !written.iter().zip(&real).all(is_like))
        .then(|| (name.span, format!("this {verb} ({})", list.join(", "))))
}
