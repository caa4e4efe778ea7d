use std::rc::Rc;

use crate::graph::VertexId;
use crate::resolve::{Field, Style};

/// The fields of the events at one point of the graph.
#[derive(Clone, Default)]
pub struct Event {
    pub fields: Vec<Carried>,
    /// The fields that the last declaration listed, which is what a type-first reader counts positions in.
    pub listed: Option<Vec<Rc<str>>>,
    /// Whether there may be more: it comes from a faulty or unreached part of the flow.
    pub is_open: bool,
}

#[derive(Clone)]
pub struct Carried {
    pub field: Field,
    /// What the last declaration that matched it by position called it.
    pub alias: Option<Rc<str>>,
    pub origin: Origin,
}

/// Where a field got its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An output or the error of this vertex.
    Made(VertexId),
    /// It came to this vertex from outside the flow, or from one of several places.
    Arrived(VertexId),
}

impl Event {
    pub fn new<'f>(fields: impl IntoIterator<Item = &'f Field>, origin: Origin) -> Self {
        Self::default().with(fields, origin)
    }

    /// The same with `added`, each in place of its namesake.
    pub fn with<'f>(mut self, added: impl IntoIterator<Item = &'f Field>, origin: Origin) -> Self {
        for field in added {
            let carried = Carried { field: field.clone(), alias: None, origin };
            match self.fields.iter_mut().find(|old| old.field.name == field.name) {
                Some(old) => *old = carried,
                None => self.fields.push(carried),
            }
        }
        self
    }

    /// The field with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Carried> {
        self.fields.iter().find(|carried| &*carried.field.name == name)
    }

    /// The field that a user means by `name`.
    pub fn find(&self, name: &str) -> Option<&Field> {
        let named = self.get(name).filter(|carried| carried.field.style != Style::Unnamed);
        named
            .or_else(|| self.fields.iter().find(|carried| carried.alias.as_deref() == Some(name)))
            .map(|carried| &carried.field)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().flat_map(|carried| [Some(&*carried.field.name), carried.alias.as_deref()]).flatten()
    }

    /// `(a: A, b: B)`, for messages.
    pub fn describe(&self) -> String {
        describe(self.fields.iter().map(|carried| &carried.field))
    }
}

pub fn describe<'f>(fields: impl IntoIterator<Item = &'f Field>) -> String {
    format!("({})", fields.into_iter().map(Field::describe).collect::<Vec<_>>().join(", "))
}
