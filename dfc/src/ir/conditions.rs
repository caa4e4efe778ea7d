//! The conditions of a flow, of its modules and of its plugins.

use super::field::Field;
use crate::prelude::*;
use crate::syntax::Parts;
use crate::syntax::ast::{Docs, Name, Owner};
use crate::types::Ty;

#[derive(Clone, Default)]
pub struct Conditions {
    pub all: IndexVec<ConditionId, Condition>,
    by_name: HashMap<(Owner, String), ConditionId>,
}

/// A method that expressions call.
#[derive(Clone)]
pub struct Condition {
    pub docs: Docs,
    pub owner: Owner,
    pub name: Name,
    pub inputs: Vec<Field>,
    /// The inputs that were written as C pointers.
    pub pointers: Vec<usize>,
    /// The type that the method returns, if it stands for `self->x`. Any other condition returns `bool`.
    pub output: Option<Ty>,
}

impl Condition {
    /// A condition that the flow uses but does not declare.
    pub fn inferred(owner: &Owner, name: Name, inputs: Vec<Field>) -> Self {
        Self { docs: Docs::new(), owner: owner.clone(), name, inputs, pointers: Vec::new(), output: None }
    }

    /// The warning that it is not declared.
    pub fn warning(&self) -> Diagnostic {
        let (name, inputs): (_, Vec<String>) = (&self.name, self.inputs.iter().map(Field::describe).collect());
        let warning = Diagnostic::warning(format!("`{name}` is not declared, so it is taken to be a condition"));
        warning.at(name.span).help(format!("to declare it, write `condition {name} ({}) => bool;`", inputs.join(", ")))
    }
}

impl Conditions {
    pub fn add(&mut self, condition: Condition) -> ConditionId {
        self.by_name.insert((condition.owner.clone(), condition.name.to_string()), self.all.next_idx());
        self.all.push(condition)
    }

    /// What `name` means where `owner` writes it: its own, else the flow's, else that of the instance or plugin it names.
    pub fn find(&self, owner: &Owner, name: &str, parts: &Parts) -> Option<ConditionId> {
        let get = |owner: Owner, name: &str| self.by_name.get(&(owner, name.to_owned())).copied();
        get(owner.clone(), name).or_else(|| get(None, name)).or_else(|| {
            let (prefix, name) = name.rsplit_once('.')?;
            get(Some(parts.owner_at(owner, prefix)?), name)
        })
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Condition> {
        self.all.iter()
    }
}

index_as!(Conditions, all: ConditionId => Condition);
