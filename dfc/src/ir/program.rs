//! A flow's declarations, with every name and type understood.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::conditions::Conditions;
use super::signature::Signature;
use crate::diagnostic::Span;
use crate::resolve::{Aggregate, Guard, GuardId, GuardUse, KeyedJoin, Shuffle, Taking, names};
use crate::syntax::Parts;
use crate::syntax::ast::{self, Docs, EntryKind, Name, Owner};
use crate::types::{Scope, Ty};

pub struct Program {
    pub scope: Scope,
    pub records: Vec<Record>,
    pub states: Vec<State>,
    pub functions: Vec<Function>,
    pub aggregates: Vec<Aggregate>,
    /// One for each keyed join that events reach. The graph adds them.
    pub matchers: Vec<Matcher>,
    /// By the number of their node.
    pub shuffles: BTreeMap<usize, Shuffle>,
    pub conditions: Conditions,
    pub guards: Vec<Guard>,
    pub parts: Parts,
    /// Everything that wiring can name, in the order of the file.
    pub nodes: Vec<Node>,
    pub node_by_name: HashMap<Rc<str>, usize>,
    pub wiring: Vec<ast::Wiring>,
}

pub type StateId = usize;
pub type FunctionId = usize;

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
    /// Set if it exists once for each of this many partitions.
    pub partitions: Option<u64>,
}

pub enum Holds {
    /// A field of the user's `State`.
    Value(Ty),
    Guard(GuardId),
    /// The queues of this aggregate.
    Queues(usize),
    /// What waits in this matcher.
    Operands(usize),
    /// The two ends of a persisted shuffle's file.
    Writer,
    Reader,
}

/// The table of a keyed join.
pub struct Matcher {
    pub function: FunctionId,
    pub state: StateId,
    /// The fields of each operand besides the key, with the types that they wait in.
    pub operands: Vec<Vec<Field>>,
}

/// A function that dfc writes itself, with the number of its aggregate, its matcher or its spool.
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
    /// After an offer has failed: pushes the key of the operand that the table has dropped, for the handler.
    Dropped(usize),
    /// Ends the run with an error of the vertex with this index.
    Stop(usize),
    /// Writes an event of a persisted shuffle.
    Spill(usize),
    /// The source that reads those events back.
    Replay(usize),
}

/// What one or more nodes call.
pub struct Function {
    pub docs: Docs,
    pub name: Name,
    pub owner: Owner,
    pub builtin: Option<Builtin>,
    /// Set if its nodes start events.
    pub entry: Option<EntryKind>,
    pub join: Option<Span>,
    /// Set in place of `join` if that has a key.
    pub keyed: Option<KeyedJoin>,
    pub detached: Option<Span>,
    pub sharded: Option<Span>,
    pub inputs: Vec<Input>,
    /// One for each input field.
    pub feeds: Vec<Feed>,
    pub guards: Vec<GuardUse>,
    pub outputs: Vec<Field>,
    pub rest: Option<Span>,
    /// The fields that it passes on even without `..`.
    pub keeps: Vec<Rc<str>>,
    pub splay: Option<ast::Splay>,
    /// The field that a handler gets, if it can fail. Its signature has no error if only its guards can fail it.
    pub error: Option<Field>,
    pub signature: Signature,
}

pub enum Input {
    Field(Field),
    State(StateId, Span),
    /// With the name of its parameter.
    Shard(Rc<str>),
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
        let is_splay =
            matches!(builtin, Builtin::Close(_) | Builtin::Drain(_) | Builtin::Offer(..) | Builtin::Dropped(_));
        Self {
            docs: Docs::new(),
            name: name.clone(),
            owner: None,
            guards: Vec::new(),
            builtin: Some(builtin),
            entry: match builtin {
                Builtin::Drain(_) => Some(EntryKind::Final),
                Builtin::Replay(_) => Some(EntryKind::Source),
                _ => None,
            },
            sharded: matches!(builtin, Builtin::Replay(_)).then_some(name.span),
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
            Input::State(..) | Input::Shard(_) => None,
        })
    }

    pub fn states(&self) -> impl Iterator<Item = (StateId, Span)> {
        self.inputs.iter().filter_map(|input| match input {
            Input::State(state, span) => Some((*state, *span)),
            Input::Field(_) | Input::Shard(_) => None,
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
        self.entry == Some(EntryKind::Door) && self.inputs.is_empty() && self.guards.is_empty()
    }

    /// Whether it takes a guard that others may have to wait for.
    pub fn locks(&self) -> bool {
        self.guards.iter().any(|guard| guard.taking != Taking::Look)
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
        (self.outputs.len() > 1 && self.has_method()).then(|| names::outputs(self))
    }
}

impl Program {
    /// One function for each method. The instances of a module all have the same.
    pub fn methods(&self) -> impl Iterator<Item = &Function> {
        let mut seen = HashSet::new();
        self.functions.iter().filter(move |function| function.has_method() && seen.insert(function.name.span))
    }

    /// Those of the flow, rather than of a module that has no instance.
    pub fn used_states(&self) -> impl Iterator<Item = (StateId, &State)> {
        self.states.iter().enumerate().filter(|(_, state)| !self.parts.is_unused(&state.name.text))
    }
}

impl State {
    pub fn new(name: Name, holds: Holds) -> Self {
        Self { name, holds, partitions: None }
    }

    /// Whether the flow keeps it out of `State`.
    pub fn is_table(&self) -> bool {
        !matches!(self.holds, Holds::Value(_) | Holds::Guard(_))
    }

    /// The type of a field of the user's `State`.
    pub fn ty(&self) -> Option<&Ty> {
        if let Holds::Value(ty) = &self.holds { Some(ty) } else { None }
    }
}

impl Field {
    pub fn new(name: &Name, ty: Ty) -> Self {
        Self { name: name.text.clone(), style: Style::NameFirst, ty, span: name.span }
    }

    /// A state's name without that of its instance or plugin.
    pub fn local(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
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
