//! The declaration and the use of a guard.

use dfc_grammar::Rule;

use super::{List, Reader, Tree, embedded};
use crate::prelude::*;
use crate::syntax::ast::{Docs, Guard, GuardKind, GuardUse};
use crate::syntax::oflux::{Position, c_type};

/// Options of OFlux that change nothing here.
const IGNORED: [&str; 3] = ["gc", "unordered", "nullok"];

impl Reader<'_> {
    pub fn guard(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<Guard> {
        let kinds = [GuardKind::Exclusive, GuardKind::ReadWrite, GuardKind::Pool, GuardKind::Free];
        let kind = kinds.into_iter().find(|kind| kind.keyword() == tree.get(Rule::guard_kind).text())?;
        let (options, is_transient) =
            ([&IGNORED[..], &["transient"]].concat(), tree.all(Rule::name).any(|it| it.text() == "transient"));
        for option in tree.all(Rule::name).filter(|option| !options.contains(&option.text())) {
            self.unknown_word(&option, "an option of a guard", &options);
        }
        let (key, written) = (self.fields(&tree.get(Rule::inputs), List::PlainInputs), tree.get(Rule::c_type));
        let is_c = c_type::looks_like_c(written.text());
        let value = if is_c { embedded::c_type(tree, Position::Output) } else { self.types.rust_type(&written) };
        Some(Guard {
            is_transient,
            docs,
            kind,
            name: tree.get(Rule::path).to_name(),
            value: self.problems.ok(value)?,
            key: key?,
        })
    }

    pub fn guard_uses(&mut self, inputs: &Tree<'_>) -> Option<Vec<GuardUse>> {
        let (mut uses, mut position) = (Vec::new(), 0);
        for child in inputs.children() {
            match child.rule() {
                Rule::guard_use if uses.len() == limits::GUARD_USES => {
                    let limit = limits::GUARD_USES;
                    self.problems.push(error!(child.span(), "this node takes more than the limit of {limit} guards"));
                    return None;
                }
                Rule::guard_use => uses.push(self.guard_use(&child, position)),
                Rule::named_field | Rule::c_field if child.text().trim() != "void" => position += 1,
                _ => {}
            }
        }
        uses.into_iter().collect()
    }

    fn guard_use(&mut self, tree: &Tree<'_>, position: usize) -> Option<GuardUse> {
        let (list, mut writes, mut name) = (tree.get(Rule::arguments), None, None);
        for word in tree.all(Rule::name) {
            match word.text() {
                _ if word.span() > list.span() => name = Some(word.to_name()),
                "read" => writes = writes.or(Some(false)),
                "write" | "upgradeable" => writes = Some(true),
                option if IGNORED.contains(&option) => {}
                _ => self.unknown_word(&word, "a way to take a guard", &["read", "write"]),
            }
        }
        let arguments = list.all(Rule::expression).map(|argument| embedded::guard_expression(&argument)).collect();
        let condition = tree.find(Rule::expression).as_ref().map(embedded::guard_expression).transpose();
        let (arguments, condition) = (self.problems.ok(arguments)?, self.problems.ok(condition)?);
        let guard = tree.get(Rule::path).to_name();
        Some(GuardUse { guard, writes, arguments, condition, name, position, generic_value: None, span: tree.span() })
    }
}
