//! A flow's declarations, with every name and type understood.

use std::collections::HashMap;
use std::rc::Rc;

use super::scope::Scope;
use super::signature::Signature;
use super::ty::Ty;
use super::{Aggregate, KeyedJoin};
use crate::load::Span;
use crate::parse::ast::{self, Docs, EntryKind, Name};

pub struct Program {
    pub scope: Scope,
    pub records: Vec<Record>,
    pub states: Vec<State>,
    pub functions: Vec<Function>,
    pub aggregates: Vec<Aggregate>,
    /// One for each keyed join that events reach. The graph adds them.
    pub matchers: Vec<Matcher>,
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
    pub holds: Holds,
}

pub enum Holds {
    /// A field of the user's `State`.
    Value(Ty),
    /// The queues of this aggregate.
    Queues(usize),
    /// What waits in this matcher.
    Operands(usize),
}

/// The table of a keyed join.
pub struct Matcher {
    pub function: FunctionId,
    pub state: StateId,
    /// The fields of each operand besides the key, with the types that they wait in.
    pub operands: Vec<Vec<Field>>,
}

/// A function that dfc writes itself, with the number of its aggregate or its matcher.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    /// Works out the parts of the key that are expressions.
    Keys(usize),
    Update(usize),
    /// Takes a key that `until` has closed to the final exit.
    Close(usize),
    /// Takes every key to the final exit.
    Drain(usize),
    /// Adds this operand to the table, and pushes the set that it completes.
    Offer(usize, usize),
}

/// What one or more nodes call.
pub struct Function {
    pub docs: Docs,
    pub name: Name,
    pub builtin: Option<Builtin>,
    /// Set if its nodes start events.
    pub entry: Option<EntryKind>,
    pub join: Option<Span>,
    /// Set in place of `join` if that has a key.
    pub keyed: Option<KeyedJoin>,
    pub detached: Option<Span>,
    pub inputs: Vec<Input>,
    /// One for each input field.
    pub feeds: Vec<Feed>,
    pub outputs: Vec<Field>,
    pub rest: Option<Span>,
    /// The fields that it passes on even without `..`.
    pub keeps: Vec<Rc<str>>,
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
    /// With plain inputs, and with no `..`. Nothing that it gives may have a written lifetime other than `'static`.
    pub fn builtin(
        builtin: Builtin,
        name: &Name,
        inputs: Vec<Input>,
        outputs: Vec<Field>,
        error: Option<Field>,
    ) -> Self {
        let is_splay = matches!(builtin, Builtin::Close(_) | Builtin::Drain(_) | Builtin::Offer(..));
        Self {
            docs: Docs::new(),
            name: name.clone(),
            builtin: Some(builtin),
            entry: matches!(builtin, Builtin::Drain(_)).then_some(EntryKind::Final),
            join: None,
            keyed: None,
            detached: None,
            feeds: inputs.iter().filter(|input| matches!(input, Input::Field(_))).map(|_| Feed::Plain).collect(),
            signature: Signature::new(&inputs, &outputs, error.as_ref(), is_splay).unwrap_or_default(),
            inputs,
            outputs,
            rest: None,
            keeps: Vec::new(),
            splay: is_splay.then_some(ast::Splay { is_eager: true, span: name.span }),
            error,
        }
    }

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

    /// A door with no inputs has no code: its caller gives the outputs.
    pub fn is_bare_door(&self) -> bool {
        self.entry == Some(EntryKind::Door) && self.inputs.is_empty()
    }

    pub fn has_method(&self) -> bool {
        self.builtin.is_none() && !self.is_bare_door()
    }

    /// Whether the field `name` goes on from the event that reaches it.
    pub fn passes(&self, name: &str) -> bool {
        self.rest.is_some() || self.keeps.iter().any(|kept| &**kept == name)
    }

    /// The name of the generated struct for several outputs.
    pub fn output_struct(&self) -> Option<String> {
        (self.outputs.len() > 1 && self.has_method()).then(|| format!("{}Out", self.name))
    }
}

impl State {
    /// The type of a field of the user's `State`.
    pub fn ty(&self) -> Option<&Ty> {
        if let Holds::Value(ty) = &self.holds { Some(ty) } else { None }
    }
}

impl Field {
    pub fn new(name: &Name, ty: Ty) -> Self {
        Self { name: name.text.clone(), style: Style::NameFirst, ty, span: name.span }
    }

    /// The same field, for a function that only reads it.
    pub fn shared(&self) -> Self {
        let ty = if self.ty.is_scalar() { self.ty.erased() } else { self.ty.shared() };
        Self { ty, style: Style::NameFirst, ..self.clone() }
    }

    /// `name: Type`, for messages.
    pub fn describe(&self) -> String {
        if self.style == Style::Unnamed { self.ty.to_string() } else { format!("{}: {}", self.name, self.ty) }
    }
}
