use crate::ir::{Field, Matching};
use crate::prelude::*;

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
    /// The name under which the last type-first declaration took this field by its position.
    pub alias: Option<Rc<str>>,
    pub origin: Origin,
}

/// Where a field got its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An output or the error of this vertex.
    Made(VertexId),
    /// This vertex took it by `&mut`.
    Changed(VertexId),
    /// It came to this vertex from outside the flow, or from one of several places.
    Arrived(VertexId),
}

impl Event {
    pub fn new<'f>(fields: impl IntoIterator<Item = &'f Field>, origin: Origin) -> Self {
        Self::default().with(fields, origin)
    }

    /// This event with the `added` fields. Each replaces the field of the same name.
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
        let named = self.get(name).filter(|carried| carried.field.matching != Matching::Unnamed);
        let by_alias = || self.fields.iter().find(|carried| carried.alias.as_deref() == Some(name));
        named.or_else(by_alias).map(|carried| &carried.field)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Carried, &Carried)| {
            one.field.name == other.field.name && one.field.ty.is_same(&other.field.ty) && one.origin == other.origin
        };
        self.fields.len() == other.fields.len() && self.fields.iter().zip(&other.fields).all(is_same)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().flat_map(|carried| [Some(&*carried.field.name), carried.alias.as_deref()]).flatten()
    }

    /// `(a: A, b: B)`, for messages.
    pub fn describe(&self) -> String {
        // No user can name a field that has a space in its name.
        describe(self.fields.iter().map(|carried| &carried.field).filter(|field| !field.name.contains(' ')))
    }
}

/// The fields that all of `events` bring to `vertex`, each with a type that all of them feed and that feeds the input
/// that has `asked` for it.
pub fn common<'i>(vertex: VertexId, events: &[&Event], asked: impl Fn(&str) -> Option<&'i Field>) -> Event {
    let first = events.iter().find(|event| !event.is_open).unwrap_or(&events[0]);
    if events.len() == 1 {
        return Event::clone(first);
    }
    let merge = |carried: &Carried| {
        let name = &carried.field.name;
        let mut all = Vec::new();
        for event in events {
            match event.get(name) {
                Some(supplied) => all.push(supplied),
                None if event.is_open => {}
                None => return None,
            }
        }
        let asked = asked(name);
        let mut candidates: Vec<&Field> = all.iter().map(|supplied| &supplied.field).collect();
        asked.into_iter().for_each(|asked| candidates.push(asked));
        candidates.dedup_by(|one, other| one.ty.is_same(&other.ty));
        candidates.retain(|candidate| all.iter().all(|supplied| supplied.field.ty.feeds(&candidate.ty)));
        let fitting =
            candidates.into_iter().find(|candidate| asked.is_none_or(|asked| candidate.ty.feeds(&asked.ty)))?;
        // A field that only comes back round a loop unchanged is still the same value.
        let is_one_value = all.iter().all(|other| {
            [carried.origin, Origin::Arrived(vertex)].contains(&other.origin) && other.field.ty.is_same(&fitting.ty)
        });
        Some(Carried {
            field: Field { ty: fitting.ty.clone(), span: fitting.span, ..carried.field.clone() },
            alias: carried.alias.clone().filter(|_| all.iter().all(|other| other.alias == carried.alias)),
            origin: if is_one_value { carried.origin } else { Origin::Arrived(vertex) },
        })
    };
    Event { fields: first.fields.iter().filter_map(merge).collect(), listed: None, is_open: first.is_open }
}

pub fn describe<'f>(fields: impl IntoIterator<Item = &'f Field>) -> String {
    format!("({})", fields.into_iter().map(Field::describe).join(", "))
}
