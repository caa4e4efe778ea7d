//! A file, and the declarations in it.

use super::time::{Batch, EventTime, Timer};
use super::waiting::{Pace, Retry};
use super::wiring::Wiring;
use super::words::{Docs, Expression, Name, Owner, Spanned};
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
    pub timers: Vec<Timer>,
    pub retries: Vec<Retry>,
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
    /// What `import` lines bring in: each name, and the number of its file.
    pub imported: Vec<(Name, usize)>,
    /// The statements of each imported file, with its number. The whole flow lists them, each after those that it imports.
    pub libraries: Vec<(usize, File)>,
    /// The `flow<...>` statements.
    pub generics: Vec<Spanned<Vec<Parameter>>>,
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
    pub generics: Vec<Parameter>,
    pub body: File,
    /// Whether a library declares it.
    pub is_imported: bool,
    /// Whether its parameters did not parse, so that nothing can be said of its instances.
    pub is_faulty: bool,
    /// The length of its text.
    pub bytes: usize,
    /// About how much memory each copy of it takes.
    pub cost: usize,
}

/// `instance Module name ...;` or `node Name = Original ...;`.
#[derive(Clone)]
pub struct Instance {
    /// The module or the node that it is a copy of.
    pub original: Name,
    pub name: Name,
    /// Whether the wiring uses it as one node.
    pub is_node: bool,
    pub modifiers: Modifiers,
    /// How many copies there are, if it is an array.
    pub length: Option<Expression>,
    /// Whether each is a type or a number depends on its parameter.
    pub arguments: Vec<Spanned<TokenStream>>,
    pub bindings: Vec<Binding>,
}

/// `name = value`, after `where`.
#[derive(Clone)]
pub struct Binding {
    /// With none, a field is renamed on both sides.
    pub side: Option<Side>,
    pub name: Name,
    /// The value as a name, and as the name of a guard where the instance is, if it can be read so.
    pub target: Option<(Name, Name)>,
    /// The value as Rust, if it can be read so.
    pub value: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    In,
    Out,
}

/// A generic parameter.
#[derive(Clone)]
pub struct Parameter {
    /// That of a lifetime has its tick.
    pub name: Name,
    pub syntax: Rc<syn::GenericParam>,
}

/// What a generic parameter stands for in one instance.
#[derive(Clone)]
pub enum Argument {
    Type(WrittenType),
    Number(u64),
}

/// A node as it was declared, before an instance gave it types and new names.
#[derive(Clone)]
pub struct Origin {
    pub node: Node,
    /// The parameters of its module, and then its own.
    pub arguments: Vec<(Parameter, Argument)>,
}

/// The words that can come before the name of a node, each with its place.
#[derive(Clone, Copy, Default)]
pub struct Modifiers {
    pub join: Option<Span>,
    pub asynchronous: Option<Span>,
    pub detached: Option<Span>,
    pub sharded: Option<Span>,
    pub block: Option<Span>,
    pub divisible: Option<Span>,
    /// It says that the node can only be a source.
    pub source: Option<Span>,
}

/// A declaration of a kind that can be `external`.
#[derive(Clone)]
pub enum External {
    Node(Box<Node>),
    Condition(Condition),
    Guard(Guard),
    Instance(Box<Instance>),
}

#[derive(Clone)]
pub struct Guard {
    /// Whether checkpoints leave it out.
    pub is_transient: bool,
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
    /// The type of the guard's value as a generic module has written it.
    pub generic_value: Option<WrittenType>,
    pub span: Span,
}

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
    /// The generic node or module and its parameter, if the type is an argument that has to meet these bounds.
    pub demanded_by: Option<(Name, Parameter)>,
}

pub type Attributes = Vec<Spanned<TokenStream>>;

#[derive(Clone)]
pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    /// Those other than `derive`.
    pub attributes: Attributes,
    pub name: Name,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Node {
    pub docs: Docs,
    pub owner: Owner,
    pub is_abstract: bool,
    /// Whether it is declared with `exit`.
    pub is_exit: bool,
    pub modifiers: Modifiers,
    /// The key of `join(key)`.
    pub keys: Vec<Name>,
    pub at: Option<EventTime>,
    pub within: Option<Expression>,
    pub pace: Pace,
    pub name: Name,
    pub generics: Vec<Parameter>,
    pub inputs: Vec<Field>,
    pub guards: Vec<GuardUse>,
    pub outputs: Vec<Field>,
    /// `..`
    pub rest: Option<Span>,
    pub splay: Option<Splay>,
    pub failure: Option<Failure>,
    pub body: Option<Body>,
    pub origin: Option<Rc<Origin>>,
}

/// The Rust that a node runs.
#[derive(Clone)]
pub struct Body {
    pub block: Spanned<Rc<syn::Block>>,
    /// The `use` lines of its library, if it is in one.
    pub library: Option<Rc<[syn::ItemUse]>>,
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
    pub at: Option<EventTime>,
    /// A number of entries, or a duration.
    pub last: Option<Expression>,
    pub every: Option<Expression>,
    pub idle: Option<Expression>,
    pub until: Option<Expression>,
    /// What follows `until at`.
    pub deadline: Option<Expression>,
    pub values: Vec<Definition>,
    /// The count and the value of `top`.
    pub top: Option<(Expression, Name)>,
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
    pub attributes: Attributes,
    pub role: Role,
    pub name: Option<Name>,
    /// Already Rust, even if it was written in C.
    pub ty: WrittenType,
    /// The first value of a state or a param.
    pub first: Option<Expression>,
    pub is_type_first: bool,
    /// Whether it was written as a C pointer.
    pub is_pointer: bool,
    pub span: Span,
}

#[derive(Clone)]
pub enum Role {
    Plain,
    State {
        /// Whether checkpoints leave it out.
        is_transient: bool,
    },
    Param,
    Stream(Box<Stream>),
    Gather,
    Batch(Box<Batch>),
    /// The operand of a keyed join that supplies it stays.
    Keep,
    /// The number of the window of a `stream` input.
    Index,
}

/// What may follow the type of a `stream` input.
#[derive(Clone)]
pub struct Stream {
    pub step: Option<Expression>,
    pub delay: Option<Expression>,
    pub initial: Option<Expression>,
}

impl Node {
    /// A node that takes and gives nothing.
    pub fn new(name: Name) -> Self {
        let (docs, owner, modifiers, keys, generics, inputs, guards, outputs) = Default::default();
        let (is_abstract, is_exit, at, within, rest, splay, failure, body, origin) = Default::default();
        Self {
            docs,
            owner,
            is_abstract,
            is_exit,
            modifiers,
            keys,
            at,
            within,
            pace: Pace::default(),
            name,
            generics,
            inputs,
            guards,
            outputs,
            rest,
            splay,
            failure,
            body,
            origin,
        }
    }

    /// The place of its name in its declaration. All instances of one declaration share a signature.
    pub fn declared_at(&self) -> Span {
        self.origin.as_ref().map_or(self.name.span, |origin| origin.node.name.span)
    }

    /// Its states and its params.
    pub fn stores(&mut self) -> impl Iterator<Item = &mut Field> {
        self.inputs.iter_mut().filter(|input| input.is_store())
    }

    /// The expressions in its uses of guards.
    pub fn guard_expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.guards.iter_mut().flat_map(|guard| guard.arguments.iter_mut().chain(&mut guard.condition))
    }

    /// The expressions in its clauses about time and pace.
    pub fn time_expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.at.iter_mut().flat_map(EventTime::expressions).chain(&mut self.within).chain(self.pace.expressions())
    }

    /// Remembers the node as it is now, unless an earlier form is remembered.
    pub fn keep_origin(&mut self) -> &mut Rc<Origin> {
        let origin = self.origin.take().unwrap_or_else(|| Origin { node: self.clone(), arguments: Vec::new() }.into());
        self.origin.insert(origin)
    }
}

impl Field {
    pub fn new(name: Name, ty: WrittenType) -> Self {
        let (docs, attributes, first, is_type_first, is_pointer) = Default::default();
        Self {
            docs,
            attributes,
            role: Role::Plain,
            span: name.span,
            name: Some(name),
            ty,
            first,
            is_type_first,
            is_pointer,
        }
    }

    /// Whether it is a state or a param, and so no part of an event.
    pub fn is_store(&self) -> bool {
        matches!(self.role, Role::State { .. } | Role::Param)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| *own.text == *name)
    }
}

impl Parameter {
    /// Whether it is a lifetime, or a type that is not bound by `'static`.
    pub fn may_borrow(&self) -> bool {
        !matches!(*self.syntax, syn::GenericParam::Const(_)) && !self.has_bound("'static")
    }

    pub fn is_sized(&self) -> bool {
        !self.has_bound("? Sized")
    }

    fn has_bound(&self, text: &str) -> bool {
        matches!(&*self.syntax, syn::GenericParam::Type(it) if it.bounds.iter().any(|bound| bound.to_token_stream().to_string() == text))
    }
}

impl Instance {
    /// `node name = original;`
    pub fn of_alias(Alias { name, original }: Alias) -> Self {
        let (modifiers, length, arguments, bindings) = Default::default();
        Self { original, name, is_node: true, modifiers, length, arguments, bindings }
    }
}

impl Aggregate {
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        let values = self.keys.iter_mut().chain(&mut self.values).flat_map(|it| &mut it.value);
        let clauses = [&mut self.last, &mut self.every, &mut self.idle, &mut self.until, &mut self.deadline];
        let times = self.at.iter_mut().flat_map(EventTime::expressions);
        values.chain(clauses.into_iter().flatten()).chain(times).chain(self.top.iter_mut().map(|top| &mut top.0))
    }
}

impl File {
    pub fn declare(&mut self, declaration: External) {
        match declaration {
            External::Node(node) => self.nodes.push(*node),
            External::Condition(condition) => self.conditions.push(condition),
            External::Guard(guard) => self.guards.push(guard),
            External::Instance(instance) => self.instances.push(*instance),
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
