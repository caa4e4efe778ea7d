//! A file, and the modules, plugins and instances in it.

use super::generics::Parameter;
use super::keyed::{Aggregate, Guard, Shuffle};
use super::node::{Alias, Condition, Modifiers, Node};
use super::time::Timer;
use super::types::{Constant, Record, TypeAlias, TypeBounds};
use super::waiting::Retry;
use super::wiring::Wiring;
use super::words::{Docs, Expression, Name, Spanned};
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

/// A declaration of a kind that can be `external`.
#[derive(Clone)]
pub enum External {
    Node(Box<Node>),
    Condition(Condition),
    Guard(Guard),
    Instance(Box<Instance>),
}

impl Instance {
    /// `node name = original;`
    pub fn of_alias(Alias { name, original }: Alias) -> Self {
        let (modifiers, length, arguments, bindings) = Default::default();
        Self { original, name, is_node: true, modifiers, length, arguments, bindings }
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
