//! The clauses of nodes that wait, and `retry`.

use super::words::{Expression, Name};
use crate::prelude::*;

/// A node's `limit`, `rate` and `timeout`.
#[derive(Clone, Default)]
pub struct Pace {
    pub limit: Option<Expression>,
    /// So many in a unit of time.
    pub rate: Option<(Expression, Name)>,
    pub timeout: Option<Expression>,
}

/// `handle error node retry count after wait if [test]`.
#[derive(Clone)]
pub struct Retry {
    pub node: Name,
    pub count: Option<Expression>,
    pub wait: Option<Expression>,
    pub test: Option<Expression>,
    pub span: Span,
}

impl Pace {
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.limit.iter_mut().chain(self.rate.iter_mut().map(|rate| &mut rate.0)).chain(&mut self.timeout)
    }

    /// The place of its first clause.
    pub fn span(&self) -> Option<Span> {
        self.limit.iter().chain(self.rate.iter().map(|rate| &rate.0)).chain(&self.timeout).map(|it| it.span).min()
    }
}

impl Retry {
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        [&mut self.count, &mut self.wait, &mut self.test].into_iter().flatten()
    }
}
