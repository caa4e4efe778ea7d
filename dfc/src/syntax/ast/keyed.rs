//! What keeps state by key: guards, aggregates and shuffles.

use super::node::{Failure, Field};
use super::time::EventTime;
use super::words::{Docs, Expression, Name, WrittenType};
use crate::prelude::*;

#[derive(Clone)]
pub struct Guard {
    /// Whether checkpoints leave it out.
    pub is_transient: bool,
    pub docs: Docs,
    pub kind: GuardKind,
    pub name: Name,
    pub key: Vec<Field>,
    pub value: WrittenType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuardKind {
    Exclusive,
    ReadWrite,
    Pool,
    Free,
}

#[derive(Clone)]
pub struct Aggregate {
    pub docs: Docs,
    pub name: Name,
    pub inputs: Vec<Field>,
    pub keys: Vec<Definition>,
    pub at: Option<EventTime>,
    /// A number of entries, or a duration.
    pub last: Option<Expression>,
    pub every: Option<Expression>,
    pub idle: Option<Expression>,
    pub until: Option<Expression>,
    /// What follows `until at`.
    pub deadline: Option<Expression>,
    pub values: Vec<Definition>,
    /// The count and the value of `top`.
    pub top: Option<(Expression, Name)>,
    pub rest: Option<Span>,
    pub failure: Option<Failure>,
}

#[derive(Clone)]
pub struct Shuffle {
    pub node: Name,
    pub is_by_range: bool,
    /// For `hash`, the expressions that are hashed. For `range`, a key and then the list of bounds.
    pub arguments: Vec<Expression>,
    pub partitions: Option<Expression>,
    pub persist: Option<Span>,
    pub span: Span,
}

/// `name`, `name = value` or `name: Type = value`.
#[derive(Clone)]
pub struct Definition {
    pub name: Name,
    pub ty: Option<WrittenType>,
    pub value: Option<Expression>,
}

impl Aggregate {
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        let values = self.keys.iter_mut().chain(&mut self.values).flat_map(|it| &mut it.value);
        let clauses = [&mut self.last, &mut self.every, &mut self.idle, &mut self.until, &mut self.deadline];
        let times = self.at.iter_mut().flat_map(EventTime::expressions);
        values.chain(clauses.into_iter().flatten()).chain(times).chain(self.top.iter_mut().map(|top| &mut top.0))
    }
}

impl GuardKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Exclusive => "exclusive",
            Self::ReadWrite => "readwrite",
            Self::Pool => "pool",
            Self::Free => "free",
        }
    }
}
