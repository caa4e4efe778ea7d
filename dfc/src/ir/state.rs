//! What lasts from one event to the next: the user's states, and the tables of built-ins.

use super::field::Field;
use crate::prelude::*;
use crate::syntax::ast::{Docs, GuardKind, Name};
use crate::types::Ty;

pub struct State {
    pub name: Name,
    /// The docs of its field in the user's `State`.
    pub docs: Docs,
    /// Its Rust type. With fixed partitions, it is the type of one of them.
    pub ty: TokenStream,
    /// The constant that the flow makes it from or, if it has a `value`, any expression. With none, it is a field of `State`, which the user makes.
    pub initial: Option<TokenStream>,
    /// The type of the state, if nodes take it whole as `state name: T`.
    pub value: Option<Ty>,
    /// Whether it is a param that nothing writes.
    pub is_param: bool,
    /// The values of the user's types that it holds.
    pub contents: Vec<Field>,
    pub scope: Division,
    pub merge: Option<Merge>,
    pub combined: Option<Combining>,
    /// Whether it has a method `set_deferring`, by which it lets updates wait while nothing but the sources runs.
    pub defers: bool,
    pub snapshot: Snapshot,
    /// What it is, as in "a guard", if checkpoints save it. They store these words, and a part whose words have changed no longer fits.
    pub part: Option<String>,
    /// Why it needs a heap, as in "keeps a queue for each key".
    pub heap: Option<&'static str>,
    /// Why the nodes that use it run in order, as in "updates its queues in order".
    pub why_ordered: String,
    /// What an editor shows for it, if it is not shown with its node or as a plain value.
    pub declaration: Option<String>,
}

/// How a state can be divided among threads and processes.
pub enum Division {
    /// The state cannot be divided.
    Whole,
    /// It exists once for each of this many partitions.
    Fixed(u64),
    /// It is a table whose keys are independent. It can be spread over processes if `is_portable`.
    ByKey { is_portable: bool, split: Option<Split> },
    /// Each process has its own copy of the state.
    PerProcess,
    /// All threads use it at once, as this type, and each firing claims the keys that it needs.
    Claimed(TokenStream, GuardKind),
}

/// The types with which threads take a table apart by key.
pub struct Split {
    /// What the flow keeps in place of the table, and its first value. It dereferences to the table.
    pub table: TokenStream,
    pub initial: TokenStream,
    /// The type that the table's method `parts` returns, and the type of one of those parts.
    pub parts: TokenStream,
    pub part: TokenStream,
    /// One entry, as the processes of a cluster collect them.
    pub entry: TokenStream,
}

/// Says that updates can be made to empty copies of a table and merged later, in any order.
pub struct Merge {
    /// The type of the value for one key, which implements the runtime's `Combine`.
    pub value: TokenStream,
}

/// The types by which each worker keeps a table of its own, and merges it at any time. Both are generic in `value`.
pub struct Combining {
    /// What holds the table while the workers run, and what its method `local` gives each of them.
    pub shared: TokenStream,
    pub local: TokenStream,
    pub value: TokenStream,
}

/// How a commit of a persisted job saves a state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Snapshot {
    Serde,
    /// The state has its own methods `save`, `describe` and `restore`.
    Methods,
    /// It cannot be saved, so all its users have to run in one phase.
    Impossible,
    Needless,
}

impl State {
    /// A table that the flow makes, with no contents of the user's, that is neither divided nor saved.
    pub fn table(name: Name, ty: TokenStream, initial: TokenStream, why_ordered: &str) -> Self {
        Self {
            name,
            docs: Docs::new(),
            ty,
            initial: Some(initial),
            value: None,
            is_param: false,
            contents: Vec::new(),
            scope: Division::Whole,
            merge: None,
            combined: None,
            defers: false,
            snapshot: Snapshot::Needless,
            part: None,
            heap: None,
            why_ordered: why_ordered.to_owned(),
            declaration: None,
        }
    }

    /// A field of the user's `State`.
    pub fn of_user(name: Name, ty: TokenStream, contents: Vec<Field>) -> Self {
        let why_ordered = format!("uses state `{name}`");
        let part = Some("a state".to_owned());
        Self {
            initial: None,
            contents,
            snapshot: Snapshot::Serde,
            part,
            ..Self::table(name, ty, quote!(), &why_ordered)
        }
    }

    /// Whether the flow keeps it out of `State`.
    pub fn is_table(&self) -> bool {
        self.initial.is_some()
    }

    /// Whether it is a state or a param of a node's that the flow makes itself.
    pub fn has_first_value(&self) -> bool {
        self.initial.is_some() && self.value.is_some()
    }

    /// The name of its type, if that is an input or an output of dfc-std, which a checkpoint saves as a place in its files.
    pub fn file_type(&self) -> Option<&str> {
        self.value.as_ref()?.path().strip_prefix("dfc_std::io::").filter(|name| ["Input", "Output"].contains(name))
    }

    pub fn partitions(&self) -> Option<u64> {
        if let Division::Fixed(count) = self.scope { Some(count) } else { None }
    }

    pub fn split(&self) -> Option<&Split> {
        if let Division::ByKey { split, .. } = &self.scope { split.as_ref() } else { None }
    }

    /// A clause about how `node` uses `field`, which is among the contents.
    pub fn describe_use(&self, node: &Name, field: &Field) -> String {
        match self.scope {
            _ if self.is_param => format!("`{node}` reads param `{}`", self.name),
            _ if self.is_table() && !self.has_first_value() => format!("`{}` keeps field `{}`", self.name, field.name),
            Division::Claimed(..) => format!("`{node}` takes guard `{}`", self.name),
            _ => format!("`{node}` uses state `{}`", self.name),
        }
    }

    /// The user's types in it.
    pub fn types(&self) -> impl Iterator<Item = &Ty> {
        self.contents.iter().map(|field| &field.ty)
    }
}
