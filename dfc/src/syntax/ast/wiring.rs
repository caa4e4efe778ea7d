//! The statements that wire nodes together.

use super::words::{Expression, Name, Spanned};
use crate::prelude::*;

#[derive(Clone)]
pub enum Wiring {
    /// `A -> B;`, or the same after `source`, `initial`, `final`, `checkpoint` or `door`.
    Chain(Option<EntryKind>, Chain),
    /// `X = A;` and `X : [tests] = A;`
    Rule(Name, Option<Tests>, Chain),
    /// `X &= A;`
    Beside(Name, Chain),
    Handle(Vec<Name>, Chain),
    Terminate(Vec<Name>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Initial,
    Source,
    Door,
    Final,
    /// It becomes a `Final` before names are resolved.
    Checkpoint,
    /// The executor fires it when the flow's alarm is due. No flow writes this kind or the next.
    Alarm,
    /// The executor fires it when a source has ended.
    Ending,
}

/// Stages joined by `->`. There is at least one.
#[derive(Clone)]
pub struct Chain(pub Vec<Stage>);

/// Terms joined by `&`. There is at least one.
#[derive(Clone)]
pub struct Stage {
    pub terms: Vec<Term>,
    pub span: Span,
}

#[derive(Clone)]
pub enum Term {
    Name(Name),
    Group(Chain),
    /// Stands for a chain that is wired elsewhere: the names that it starts with, and those that it ends with.
    Ports([Vec<Name>; 2]),
}

/// What stands between a choice's brackets. `None` is a star.
pub type Tests = Spanned<Vec<Option<Expression>>>;

impl Wiring {
    /// The names before its `=` or its arrow, and its chain.
    pub fn parts(&mut self) -> (&mut [Name], Option<&mut Chain>) {
        match self {
            Self::Chain(_, chain) => (&mut [], Some(chain)),
            Self::Rule(name, _, chain) | Self::Beside(name, chain) => (std::slice::from_mut(name), Some(chain)),
            Self::Handle(names, chain) => (names, Some(chain)),
            Self::Terminate(names) => (names, None),
        }
    }

    /// The tests of a line of a choice.
    pub fn tests(&mut self) -> impl Iterator<Item = &mut Expression> {
        let tests = if let Self::Rule(_, Some(tests), _) = self { Some(&mut tests.value) } else { None };
        tests.into_iter().flatten().flatten()
    }
}

impl Chain {
    /// The names that an event entering the chain reaches first.
    pub fn heads(&self) -> Vec<&Name> {
        self.0[0].terms.iter().flat_map(Term::heads).collect()
    }

    /// The names that what follows the chain follows.
    pub fn ends(&self) -> Vec<&Name> {
        self.0[self.0.len() - 1].terms.iter().flat_map(Term::ends).collect()
    }
}

impl Term {
    pub fn heads(&self) -> Vec<&Name> {
        match self {
            Self::Name(name) => vec![name],
            Self::Group(chain) => chain.heads(),
            Self::Ports([heads, _]) => heads.iter().collect(),
        }
    }

    pub fn ends(&self) -> Vec<&Name> {
        match self {
            Self::Name(name) => vec![name],
            Self::Group(chain) => chain.ends(),
            Self::Ports([_, ends]) => ends.iter().collect(),
        }
    }
}

impl EntryKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Initial => "initial",
            Self::Source | Self::Ending => "source",
            Self::Alarm => "every",
            Self::Door => "door",
            Self::Final => "final",
            Self::Checkpoint => "checkpoint",
        }
    }
}
