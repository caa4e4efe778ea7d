//! The clauses about time, and timers.

use dfc_grammar::Rule;

use super::embedded;
use super::tree::Tree;
use crate::prelude::*;
use crate::syntax::ast::{EventTime, Expression};

/// The `at` of an aggregate or a node, if it has one.
pub fn event_time(declaration: &Tree<'_>) -> Fallible<Option<EventTime>> {
    let Some(at) = declaration.find(Rule::at) else { return Ok(None) };
    Ok(Some(EventTime {
        time: embedded::expression(&at.get(Rule::clause))?,
        unit: at.get(Rule::unit).to_name(),
        late: duration(&at, Rule::late)?,
        ahead: duration(&at, Rule::ahead)?,
        quiet: duration(&at, Rule::quiet)?,
    }))
}

/// The duration in the clause `rule` of `tree`, if it has that.
pub fn duration(tree: &Tree<'_>, rule: Rule) -> Fallible<Option<Expression>> {
    if let Some(second) = tree.all(rule).nth(1) {
        bail!(second.span(), "this clause comes twice");
    }
    tree.find(rule).map(|clause| length(&clause.get(Rule::duration))).transpose()
}

/// A duration, or a `last` that may be one.
pub fn length(written: &Tree<'_>) -> Fallible<Expression> {
    let is_number = |text: &str| text.chars().all(|it| it.is_ascii_digit() || it == '_' || it == '.');
    match written.text().split_whitespace().collect_vec()[..] {
        [number, unit] if is_number(number) && unit.chars().all(char::is_alphabetic) => {
            Err(error!(written.span(), "a duration has no space in it").help(format!("write `{number}{unit}`")))
        }
        // Elsewhere a number cannot have a unit.
        [text] if text.starts_with(|it: char| it.is_ascii_digit()) && text.len() < 64 => {
            let Ok(lit) = syn::parse_str(text) else { return embedded::expression(written) };
            let syntax = syn::Expr::Lit(syn::ExprLit { attrs: Vec::new(), lit }).into();
            Ok(Expression { syntax, owner: None, span: written.span() })
        }
        _ => embedded::expression(written),
    }
}
