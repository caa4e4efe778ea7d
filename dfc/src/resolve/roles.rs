//! What the wiring says about a name that changes its signature.

use crate::prelude::*;
use crate::syntax::ast::{EntryKind, Name, Wiring};

#[derive(Default)]
pub struct Roles<'f> {
    pub entries: HashMap<Rc<str>, (EntryKind, Span)>,
    pub handled: HashMap<Rc<str>, Span>,
    /// The names that have a rule, each at its first line.
    pub ruled: Vec<&'f Name>,
    pub is_ruled: HashSet<Rc<str>>,
}

impl<'f> Roles<'f> {
    pub fn new(wiring: &'f [Wiring], problems: &mut Problems) -> Self {
        let mut roles = Self::default();
        for statement in wiring {
            match statement {
                Wiring::Chain(Some(kind), chain) => {
                    for name in chain.heads() {
                        let (first_kind, first) = *roles.entries.entry(name.text.clone()).or_insert((*kind, name.span));
                        if first_kind != *kind {
                            problems.push(two_kinds(name, *kind, first_kind, first));
                        }
                    }
                }
                Wiring::Handle(names, _) => roles.handled.extend(names.iter().map(|it| (it.text.clone(), it.span))),
                Wiring::Rule(name, ..) if roles.is_ruled.insert(name.text.clone()) => roles.ruled.push(name),
                _ => {}
            }
        }
        roles
    }
}

fn two_kinds(name: &Name, kind: EntryKind, first_kind: EntryKind, first: Span) -> Diagnostic {
    let diagnostic = error!("`{name}` cannot be both `{}` and `{}`", first_kind.keyword(), kind.keyword());
    let label = format!("`{}` here", first_kind.keyword());
    diagnostic.label(name.span, format!("`{}` here", kind.keyword())).label(first, label).help("declare a second node")
}
