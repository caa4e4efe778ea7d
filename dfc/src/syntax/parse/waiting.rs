//! The clauses of nodes that wait, and `retry`.

use dfc_grammar::Rule;

use super::tree::Tree;
use super::{embedded, time};
use crate::prelude::*;
use crate::syntax::ast::{Expression, Name, Pace, Retry};

pub fn pace(node: &Tree<'_>) -> Fallible<Pace> {
    if let Some(second) = node.all(Rule::limit).nth(1).or(node.all(Rule::rate).nth(1)) {
        bail!(second.span(), "this clause comes twice");
    }
    let rate = node.find(Rule::rate).map(|rate| Ok((count(&rate)?, rate.get(Rule::unit).to_name())));
    let limit = node.find(Rule::limit).as_ref().map(count).transpose()?;
    Ok(Pace { limit, rate: rate.transpose()?, timeout: time::duration(node, Rule::timeout)? })
}

fn count(clause: &Tree<'_>) -> Fallible<Expression> {
    embedded::expression(&clause.get(Rule::count))
}

/// What `clause` says of `node`.
pub fn retry(clause: &Tree<'_>, node: Name) -> Fallible<Retry> {
    let test = clause.find(Rule::retry_test).map(|test| embedded::expression(&test.get(Rule::expression)));
    let count = clause.find(Rule::count).map(|_| count(clause)).transpose()?;
    Ok(Retry { node, count, wait: time::duration(clause, Rule::after)?, test: test.transpose()?, span: clause.span() })
}
