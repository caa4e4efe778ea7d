//! A flow file as it was written. Names are not looked up yet.

use std::collections::HashSet;
use std::fmt;
use std::rc::Rc;

use crate::load::Span;

#[derive(Default)]
pub struct File {
    pub imports: Vec<Spanned<syn::ItemUse>>,
    pub constants: Vec<Constant>,
    pub records: Vec<Record>,
    pub nodes: Vec<Node>,
    pub aggregates: Vec<Aggregate>,
    pub aliases: Vec<Alias>,
    pub conditions: Vec<Condition>,
    pub wiring: Vec<Wiring>,
    /// The words of statements that did not parse. Nothing more is said about them, since it may be false.
    pub damaged: HashSet<String>,
}

#[derive(Clone)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A name without the `r#` that it may have been written with.
#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

/// The lines of a doc comment.
pub type Docs = Vec<String>;

pub struct Constant {
    pub docs: Docs,
    pub name: Name,
    pub value: Expression,
}

pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    pub name: Name,
    pub fields: Vec<Field>,
}

pub struct Node {
    pub docs: Docs,
    pub is_abstract: bool,
    pub join: Option<Span>,
    /// The key of `join(key)`.
    pub keys: Vec<Name>,
    pub detached: Option<Span>,
    pub name: Name,
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    /// `..`
    pub rest: Option<Span>,
    pub splay: Option<Splay>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy)]
pub struct Splay {
    pub is_eager: bool,
    pub span: Span,
}

pub struct Failure {
    pub ty: Option<Spanned<Rc<syn::Type>>>,
    pub span: Span,
}

pub struct Aggregate {
    pub docs: Docs,
    pub name: Name,
    pub inputs: Vec<Field>,
    pub keys: Vec<Definition>,
    pub last: Option<Expression>,
    pub until: Option<Expression>,
    pub values: Vec<Definition>,
    pub rest: Option<Span>,
    pub failure: Option<Failure>,
}

/// `name`, `name = value` or `name: Type = value`.
pub struct Definition {
    pub name: Name,
    pub ty: Option<Spanned<Rc<syn::Type>>>,
    pub value: Option<Expression>,
}

pub struct Alias {
    pub name: Name,
    pub original: Name,
}

pub struct Condition {
    pub docs: Docs,
    pub name: Name,
    pub inputs: Vec<Field>,
}

pub struct Field {
    pub docs: Docs,
    pub role: Role,
    pub name: Option<Name>,
    /// Already Rust, even if it was written in C.
    pub ty: Spanned<Rc<syn::Type>>,
    pub is_type_first: bool,
    pub span: Span,
}

pub enum Role {
    Plain,
    State,
    Stream(Box<Stream>),
    Gather,
}

/// What may follow the type of a `stream` input.
pub struct Stream {
    pub step: Option<Expression>,
    pub delay: Option<Expression>,
    pub initial: Option<Expression>,
}

pub enum Wiring {
    /// `A -> B;`, or the same after `source`, `initial`, `final` or `door`.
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
}

/// Stages joined by `->`. There is at least one.
pub struct Chain(pub Vec<Stage>);

/// Terms joined by `&`. There is at least one.
pub struct Stage {
    pub terms: Vec<Term>,
    pub span: Span,
}

pub enum Term {
    Name(Name),
    Group(Chain),
}

/// What stands between a choice's brackets. `None` is a star.
pub type Tests = Spanned<Vec<Option<Expression>>>;

#[derive(Clone)]
pub struct Expression {
    pub syntax: Rc<syn::Expr>,
    pub span: Span,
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
        }
    }

    pub fn ends(&self) -> Vec<&Name> {
        match self {
            Self::Name(name) => vec![name],
            Self::Group(chain) => chain.ends(),
        }
    }
}

impl Expression {
    /// Where one of this expression's tokens is in the flow file.
    pub fn locate(&self, token: proc_macro2::Span) -> Span {
        locate(self.span, token)
    }
}

/// Where a token is in the flow file, given where the text that it was parsed from is.
pub fn locate(piece: Span, token: proc_macro2::Span) -> Span {
    let range = token.byte_range();
    if range.is_empty() { piece } else { Span::from(piece.start + range.start..piece.start + range.end) }
}

impl EntryKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Initial => "initial",
            Self::Source => "source",
            Self::Door => "door",
            Self::Final => "final",
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
