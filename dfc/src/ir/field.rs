//! The fields of events, and the inputs of functions.

use crate::prelude::*;
use crate::syntax::ast::{self, Name};
use crate::types::Ty;

#[derive(Clone)]
pub struct Field {
    pub name: Rc<str>,
    pub matching: Matching,
    pub ty: Ty,
    pub span: Span,
}

/// How an input finds its field, and how a field can be found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    ByName,
    ByNameOrPosition,
    /// The field has no name in the flow, so it is found by its position or else by its type.
    Unnamed,
}

/// One parameter of a function.
#[derive(Clone)]
pub enum Input {
    Field(Field, Feed),
    State(StateId, Span),
    Param(StateId, Span, Reading),
    /// What the executor tells a source, with the name of its parameter.
    Told(Rc<str>, Told),
    /// The share of the input that a source reads, with the name of its parameter and the word `sharded`.
    Shard(Rc<str>, Span),
    /// A parameter that the function's [`Claims`](super::Claims) supply, with its name and its type.
    Claimed(Rc<str>, TokenStream),
}

/// How a param is read, which depends on what writes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// Nothing writes it, so its readers have no state.
    Fixed,
    /// Only doors write it. Nothing may borrow from it.
    Tuned,
    InOrder,
}

#[derive(Clone, Copy)]
pub enum Told {
    /// The `Shard` of a source that is not sharded, which is the whole input.
    WholeShard,
    StopFlag,
}

/// How an input field gets its value.
#[derive(Clone)]
pub enum Feed {
    Plain,
    Stream(Stream),
    /// It gets all the items of a splay, each of which has this type.
    Gather(Ty),
    /// It gets a field, of this type, from each event whose elements the firing takes from a stream.
    Tags(Ty),
    /// It gets the number of the firing, and nothing from an event.
    Index,
}

/// How a `stream` input takes elements from its queue. All counts are in elements.
#[derive(Clone)]
pub struct Stream {
    /// The arrays around the elements, outermost first.
    pub lengths: Vec<u64>,
    pub window: u64,
    pub step: u64,
    pub delay: u64,
    pub initial: Option<ast::Expression>,
}

impl Stream {
    /// How many elements lie between one window and the next.
    pub fn gap(&self) -> u64 {
        self.step.saturating_sub(self.window)
    }
}

impl Input {
    pub fn field(&self) -> Option<(&Field, &Feed)> {
        if let Self::Field(field, feed) = self { Some((field, feed)) } else { None }
    }
}

impl Field {
    pub fn new(name: &Name, ty: Ty) -> Self {
        Self { name: name.text.clone(), matching: Matching::ByName, ty, span: name.span }
    }

    /// A state's name without that of its instance or plugin.
    pub fn local(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The same field, for a function that only reads it.
    pub fn shared(&self) -> Self {
        let ty = if self.ty.is_scalar() { self.ty.erased() } else { self.ty.shared() };
        Self { ty, matching: Matching::ByName, ..self.clone() }
    }

    /// `name: Type`, for messages.
    pub fn describe(&self) -> String {
        if self.matching == Matching::Unnamed { self.ty.to_string() } else { format!("{}: {}", self.name, self.ty) }
    }
}

/// The lengths of the arrays in a field that a queue takes apart or puts together.
pub fn known_lengths(field: &Field, lengths: Vec<Option<u64>>) -> Fallible<Vec<u64>> {
    lengths.into_iter().collect::<Option<_>>().ok_or_else(|| {
        error!(field.span, "the length of `{}` decides a rate, so dfc has to know it", field.name)
            .help("use a number, or a `const` of this flow that is made of whole numbers and `+ - * / % <<`")
    })
}
