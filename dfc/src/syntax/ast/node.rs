//! Nodes, conditions and their fields.

use super::generics::{Argument, Parameter};
use super::time::{Batch, EventTime};
use super::waiting::Pace;
use super::words::{Attributes, Docs, Expression, Name, Owner, Spanned, WrittenType};
use crate::prelude::*;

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

/// A node as it was declared, before an instance gave it types and new names.
#[derive(Clone)]
pub struct Origin {
    pub node: Node,
    /// The parameters of its module, and then its own.
    pub arguments: Vec<(Parameter, Argument)>,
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
