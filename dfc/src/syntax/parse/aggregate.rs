//! The `aggregate` statement.

use super::time;
use dfc_grammar::Rule;

use super::{List, Reader, Tree, embedded};
use crate::prelude::*;
use crate::syntax::ast::{Aggregate, Definition, Docs, Expression};

impl Reader<'_> {
    pub fn aggregate(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        let inputs = self.fields(&tree.get(Rule::inputs), List::PlainInputs)?;
        let aggregate = self.read_aggregate(tree);
        self.file.aggregates.push(Aggregate { docs, inputs, ..self.problems.ok(aggregate)? });
        Some(())
    }

    fn read_aggregate(&mut self, tree: &Tree<'_>) -> Fallible<Aggregate> {
        let (by, list) = (tree.find(Rule::by), tree.get(Rule::values));
        if let Some(value) = list.all(Rule::value).nth(limits::FIELDS) {
            bail!(value.span(), "this list is longer than the limit of {} fields", limits::FIELDS);
        }
        if list.find(Rule::value).is_none() {
            return Err(error!(list.span(), "an aggregate needs a value").help("write `n = count()`"));
        }
        let until = clause(tree, Rule::until)?;
        let is_deadline = tree.find(Rule::until).is_some_and(|until| until.find(Rule::at_keyword).is_some());
        let keys = by.iter().flat_map(|by| by.all(Rule::key));
        Ok(Aggregate {
            docs: Docs::new(),
            name: tree.get(Rule::name).to_name(),
            inputs: Vec::new(),
            keys: keys.map(|key| self.definition(&key)).collect::<Result<_, _>>()?,
            at: time::event_time(tree)?,
            last: tree.find(Rule::last).map(|last| time::length(&last.get(Rule::clause))).transpose()?,
            every: time::duration(tree, Rule::every)?,
            idle: time::duration(tree, Rule::idle)?,
            until: until.clone().filter(|_| !is_deadline),
            deadline: until.filter(|_| is_deadline),
            top: clause(tree, Rule::top)?.zip(tree.find(Rule::top).map(|top| top.get(Rule::name).to_name())),
            values: list.all(Rule::value).map(|value| self.definition(&value)).collect::<Result<_, _>>()?,
            rest: list.find(Rule::rest).map(|rest| rest.span()),
            failure: self.failure(tree)?,
        })
    }

    fn definition(&mut self, tree: &Tree<'_>) -> Fallible<Definition> {
        let value = tree.find(Rule::clause).or_else(|| tree.find(Rule::expression));
        let ty = tree.find(Rule::rust_type).map(|ty| self.types.rust_type(&ty)).transpose();
        let written = value.as_ref().map(embedded::expression).transpose();
        Ok(Definition { name: tree.get(Rule::name).to_name(), ty: ty?, value: written? })
    }
}

fn clause(tree: &Tree<'_>, rule: Rule) -> Fallible<Option<Expression>> {
    tree.find(rule).map(|found| embedded::expression(&found.get(Rule::clause))).transpose()
}
