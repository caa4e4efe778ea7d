//! An aggregate that closes with time, with its names and types understood.

use crate::ir::{Basis, Field, Ty};
use crate::ops::aggregate::Summary;
use crate::prelude::*;

/// Lengths of time are in the unit of its basis.
pub struct Window {
    pub summary: Summary,
    pub basis: Basis,
    /// The type of `start` and `end`.
    pub time: Ty,
    pub time_field: Option<Rc<str>>,
    pub every: Option<u64>,
    /// That of `last D`.
    pub length: Option<u64>,
    pub idle: Option<u64>,
    pub clauses: Vec<String>,
    /// The inputs that `..` passes on, in the types in which they wait.
    pub rest: Vec<Field>,
    pub error: Option<Field>,
    /// What its node and its final exit call until the table is in the graph.
    pub node: FunctionId,
    pub exit: Option<FunctionId>,
}

impl Window {
    /// Whether an event lies in several windows.
    pub fn overlaps(&self) -> bool {
        self.length.zip(self.every).is_some_and(|(length, every)| length > every)
    }

    /// Whether its entries expire one at a time.
    pub fn evicts(&self) -> bool {
        self.length.is_some() && self.every.is_none()
    }

    /// What a checkpoint calls its table.
    pub fn describe_part(&self) -> String {
        let lengths = [("last", self.length), ("every", self.every)].into_iter();
        let unit = self.basis.unit().unwrap_or(1);
        let clauses = lengths.filter_map(|(word, length)| {
            Some(format!(" {word} {:?}", std::time::Duration::from_nanos(length?.saturating_mul(unit))))
        });
        self.summary.describe_part() + &clauses.collect::<String>()
    }

    pub fn key_fields(&self) -> impl Iterator<Item = Field> {
        self.summary.key.iter().map(crate::resolve::KeyPart::owned_field)
    }

    pub fn value_fields(&self) -> impl Iterator<Item = Field> {
        self.summary.values.iter().map(|(field, _)| field.clone())
    }

    /// `start` or `end`.
    pub fn bound(&self, name: &str) -> Field {
        Field::new(&crate::ir::Name::new(name, self.summary.name.span), self.time.clone())
    }

    /// The fields of the running exit.
    pub fn running(&self) -> Vec<Field> {
        self.key_fields().chain(self.value_fields()).chain(self.rest.clone()).collect()
    }

    /// The fields that the final exit has for one key. The keys of one window share their start.
    pub fn row(&self) -> Vec<Field> {
        self.key_fields().chain(self.value_fields()).chain(self.every.is_none().then(|| self.bound("start"))).collect()
    }
}
