//! A flow's declarations, with every name and type understood.

use std::collections::HashMap;
use std::rc::Rc;

use super::scope::Scope;
use super::signature::Signature;
use super::ty::Ty;
use crate::load::Span;
use crate::parse::ast::{self, Docs, EntryKind, Name};

pub struct Program {
    pub scope: Scope,
    pub records: Vec<Record>,
    pub states: Vec<State>,
    pub functions: Vec<Function>,
    pub conditions: Vec<Condition>,
    /// Everything that wiring can name, in the order of the file.
    pub nodes: Vec<Node>,
    pub node_by_name: HashMap<Rc<str>, usize>,
    pub wiring: Vec<ast::Wiring>,
}

pub type StateId = usize;
pub type FunctionId = usize;
pub type ConditionId = usize;

pub struct Node {
    pub name: Name,
    pub kind: NodeKind,
}

pub enum NodeKind {
    Function(FunctionId),
    /// It has a rule or is abstract, and it may have declared fields.
    Router(Option<Vec<Field>>),
}

pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    pub name: Name,
    pub fields: Vec<(Docs, Field)>,
}

pub struct State {
    pub name: Name,
    pub ty: Ty,
}

/// What one or more nodes call.
pub struct Function {
    pub docs: Docs,
    pub name: Name,
    /// Set if its nodes start events.
    pub entry: Option<EntryKind>,
    pub join: Option<Span>,
    pub detached: Option<Span>,
    pub inputs: Vec<Input>,
    /// One for each input field.
    pub feeds: Vec<Feed>,
    pub outputs: Vec<Field>,
    pub rest: Option<Span>,
    pub splay: Option<ast::Splay>,
    /// The field that a handler gets, if it can fail.
    pub error: Option<Field>,
    pub signature: Signature,
}

pub enum Input {
    Field(Field),
    State(StateId, Span),
}

/// How an input field gets its value.
pub enum Feed {
    Plain,
    Stream(Stream),
    /// With the type of what is collected.
    Gather(Ty),
}

/// All counts are in elements.
#[derive(Clone)]
pub struct Stream {
    /// The arrays around the elements, outermost first.
    pub lengths: Vec<u64>,
    pub window: u64,
    pub step: u64,
    pub delay: u64,
    pub initial: Option<ast::Expression>,
}

#[derive(Clone)]
pub struct Condition {
    pub docs: Docs,
    pub name: Name,
    pub inputs: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: Rc<str>,
    pub style: Style,
    pub ty: Ty,
    pub span: Span,
}

/// How a field was written, which decides how it may match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    NameFirst,
    TypeFirst,
    /// Its name is made up.
    Unnamed,
}

impl Function {
    /// The inputs that come from the event.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Field(field) => Some(field),
            Input::State(..) => None,
        })
    }

    pub fn states(&self) -> impl Iterator<Item = (StateId, Span)> {
        self.inputs.iter().filter_map(|input| match input {
            Input::State(state, span) => Some((*state, *span)),
            Input::Field(_) => None,
        })
    }

    pub fn streams(&self) -> impl Iterator<Item = (&Field, &Stream)> {
        self.fields()
            .zip(&self.feeds)
            .filter_map(|(field, feed)| if let Feed::Stream(stream) = feed { Some((field, stream)) } else { None })
    }

    /// Each `gather` input, and the type that it collects.
    pub fn gathers(&self) -> impl Iterator<Item = (&Field, &Ty)> {
        self.fields()
            .zip(&self.feeds)
            .filter_map(|(field, feed)| if let Feed::Gather(item) = feed { Some((field, item)) } else { None })
    }

    pub fn is_source(&self) -> bool {
        self.entry == Some(EntryKind::Source)
    }

    /// A door with no inputs has no method: its caller gives the outputs.
    pub fn has_method(&self) -> bool {
        self.entry != Some(EntryKind::Door) || !self.inputs.is_empty()
    }

    /// The name of the generated struct for several outputs.
    pub fn output_struct(&self) -> Option<String> {
        (self.outputs.len() > 1 && self.has_method()).then(|| format!("{}Out", self.name))
    }
}

impl Field {
    /// `name: Type`, for messages.
    pub fn describe(&self) -> String {
        if self.style == Style::Unnamed { self.ty.to_string() } else { format!("{}: {}", self.name, self.ty) }
    }
}
