//! A flow file as it was written. Names are not looked up yet.

use std::fmt;

use crate::prelude::*;

/// A whole flow, or the body of a module or a plugin.
#[derive(Clone, Default)]
pub struct File {
    pub imports: Vec<Spanned<syn::ItemUse>>,
    pub constants: Vec<Constant>,
    pub records: Vec<Record>,
    pub type_aliases: Vec<TypeAlias>,
    pub type_bounds: Vec<TypeBounds>,
    pub nodes: Vec<Node>,
    pub aggregates: Vec<Aggregate>,
    pub shuffles: Vec<Shuffle>,
    pub aliases: Vec<Alias>,
    pub conditions: Vec<Condition>,
    pub guards: Vec<Guard>,
    /// The `precedence` statements. Each is a chain of guards, earliest first.
    pub precedences: Vec<Vec<Name>>,
    pub wiring: Vec<Wiring>,
    pub instances: Vec<Instance>,
    pub externals: Vec<External>,
    pub depends: Vec<Name>,
    /// Each guard of an instance that is only another name, and the guard that it stands for.
    pub shares: Vec<(Name, Name)>,
    /// The modules and plugins are all listed in the whole flow, wherever they were written.
    pub modules: Vec<Block>,
    pub plugins: Vec<Block>,
    /// The words of statements that did not parse. Nothing more is said about them, since it may be false.
    pub damaged: HashSet<String>,
    /// The constants, aliases and imports among those. Whatever uses one is taken to be faulty too, with no further message.
    pub lost_items: HashSet<String>,
}

/// A module or a plugin.
#[derive(Clone)]
pub struct Block {
    pub docs: Docs,
    pub name: Name,
    pub body: File,
    /// The length of its text.
    pub bytes: usize,
    /// About how much memory each copy of it takes.
    pub cost: usize,
}

#[derive(Clone)]
pub struct Instance {
    pub module: Name,
    pub name: Name,
    /// Each guard of the module, and the guard outside that it stands for.
    pub shares: Vec<(Name, Name)>,
}

/// A declaration of a kind that can be `external`.
#[derive(Clone)]
pub enum External {
    Node(Box<Node>),
    Condition(Condition),
    Guard(Guard),
    Instance(Instance),
}

/// The module or the plugin that something was written in.
pub type Owner = Option<Rc<str>>;

#[derive(Clone)]
pub struct Guard {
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
pub struct GuardUse {
    pub guard: Name,
    /// True for `/write`, and false for `/read`.
    pub writes: Option<bool>,
    /// The parts of the key. In these and in the condition, `g->f` has become `g?.f`.
    pub arguments: Vec<Expression>,
    pub condition: Option<Expression>,
    pub name: Option<Name>,
    /// How many of the node's other inputs come before it.
    pub position: usize,
    pub span: Span,
}

#[derive(Clone)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A name without the `r#` that it may have been written with. That of something in an instance or a plugin has dots.
#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

/// The lines of a doc comment.
pub type Docs = Vec<String>;

#[derive(Clone)]
pub struct Constant {
    pub docs: Docs,
    pub name: Name,
    pub ty: Option<WrittenType>,
    pub value: Expression,
}

/// Equal spellings share one tree.
pub type WrittenType = Spanned<Rc<syn::Type>>;

/// `type Name<generics> = Type;`
#[derive(Clone)]
pub struct TypeAlias {
    pub docs: Docs,
    pub name: Name,
    pub generics: syn::Generics,
    pub ty: WrittenType,
}

/// `type Type: Bound + Bound;`
#[derive(Clone)]
pub struct TypeBounds {
    pub ty: WrittenType,
    pub bounds: Spanned<Vec<syn::Path>>,
}

#[derive(Clone)]
pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    pub name: Name,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Node {
    pub docs: Docs,
    pub owner: Owner,
    pub is_abstract: bool,
    pub join: Option<Span>,
    /// The key of `join(key)`.
    pub keys: Vec<Name>,
    pub detached: Option<Span>,
    pub sharded: Option<Span>,
    pub name: Name,
    pub inputs: Vec<Field>,
    pub guards: Vec<GuardUse>,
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

#[derive(Clone)]
pub struct Failure {
    pub ty: Option<WrittenType>,
    pub span: Span,
}

#[derive(Clone)]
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

#[derive(Clone)]
pub struct Alias {
    pub name: Name,
    pub original: Name,
}

#[derive(Clone)]
pub struct Condition {
    pub docs: Docs,
    pub owner: Owner,
    pub name: Name,
    pub inputs: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub docs: Docs,
    pub role: Role,
    pub name: Option<Name>,
    /// Already Rust, even if it was written in C.
    pub ty: WrittenType,
    pub is_type_first: bool,
    /// Whether it was written as a C pointer.
    pub is_pointer: bool,
    pub span: Span,
}

#[derive(Clone)]
pub enum Role {
    Plain,
    State,
    Stream(Box<Stream>),
    Gather,
}

/// What may follow the type of a `stream` input.
#[derive(Clone)]
pub struct Stream {
    pub step: Option<Expression>,
    pub delay: Option<Expression>,
    pub initial: Option<Expression>,
}

#[derive(Clone)]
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
}

/// What stands between a choice's brackets. `None` is a star.
pub type Tests = Spanned<Vec<Option<Expression>>>;

#[derive(Clone)]
pub struct Expression {
    pub syntax: Rc<syn::Expr>,
    /// Whose conditions it can name.
    pub owner: Owner,
    pub span: Span,
}

impl Name {
    pub fn new(text: impl Into<Rc<str>>, span: Span) -> Self {
        Self { text: text.into(), span }
    }

    pub fn declared_twice(&self, other: Span) -> Diagnostic {
        let diagnostic = error!("`{self}` is declared twice").label(self.span.max(other), "declared again here");
        diagnostic.label(self.span.min(other), "first declared here")
    }

    /// The part after the last dot.
    pub fn local(&self) -> &str {
        self.text.rsplit('.').next().unwrap_or_default()
    }
}

impl File {
    pub fn declare(&mut self, declaration: External) {
        match declaration {
            External::Node(node) => self.nodes.push(*node),
            External::Condition(condition) => self.conditions.push(condition),
            External::Guard(guard) => self.guards.push(guard),
            External::Instance(instance) => self.instances.push(instance),
        }
    }
}

impl External {
    pub fn name(&self) -> &Name {
        match self {
            Self::Node(node) => &node.name,
            Self::Condition(condition) => &condition.name,
            Self::Guard(guard) => &guard.name,
            Self::Instance(instance) => &instance.name,
        }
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

/// Whether `name`, or an instance that it is in, is among the words of a faulty statement.
pub fn is_damaged(name: &str, damaged: &HashSet<String>) -> bool {
    damaged.contains(name) || name.split('.').any(|part| damaged.contains(part))
}

/// Refuses a name that comes twice.
pub fn distinct<'n>(mut names: impl Iterator<Item = &'n Name>) -> Fallible<()> {
    let mut seen = HashMap::new();
    names.find_map(|name| Some(name.declared_twice(seen.insert(&name.text, name.span)?))).map_or(Ok(()), Err)
}
