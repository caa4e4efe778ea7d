//! The clauses about time. A duration is an expression, which is a literal or the name of a constant.

use super::words::{Expression, Name};

/// `at time in unit`, and what follows it.
#[derive(Clone)]
pub struct EventTime {
    pub time: Expression,
    pub unit: Name,
    pub late: Option<Expression>,
    pub ahead: Option<Expression>,
    pub quiet: Option<Expression>,
}

/// What may follow the type of a `batch` input.
#[derive(Clone)]
pub struct Batch {
    pub upto: Option<Expression>,
    pub within: Option<Expression>,
}

/// `every period A -> B;`. The wiring has the chain `name -> A -> B`.
#[derive(Clone)]
pub struct Timer {
    pub name: Name,
    pub period: Expression,
}

impl EventTime {
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        [&mut self.late, &mut self.ahead, &mut self.quiet].into_iter().flatten().chain([&mut self.time])
    }
}
