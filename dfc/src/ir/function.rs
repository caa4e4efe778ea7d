//! What one or more vertices call.

use super::{Descriptor, Feed, Field, Input, Reading, Signature, Stream, Taking, Told, names};
use crate::prelude::*;
use crate::syntax::ast::{self, Docs, EntryKind, Name, Owner};
use crate::types::Ty;

#[derive(Clone)]
pub struct Function {
    pub docs: Docs,
    pub name: Name,
    pub body: Body,
    pub trigger: Trigger,
    /// The words `async` and `detached`.
    pub asynchronous: Option<Span>,
    pub detached: Option<Span>,
    pub yields: Yield,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Field>,
    pub passes: Passes,
    pub splay: Option<ast::Splay>,
    /// The field that a handler gets, if it can fail. The signature has no error if only its wrapper can fail.
    pub error: Option<Field>,
    pub signature: Signature,
    pub descriptor: Descriptor,
    /// Set if it is an instance, or is in one that gave it types or new names.
    pub template: Option<Rc<Template>>,
}

/// A node as it was declared. Its method or its body is written with these names and types.
pub struct Template {
    pub name: Name,
    /// Each generic parameter with its argument.
    pub generics: Vec<(syn::GenericParam, TokenStream)>,
    /// One for each written input, states and params too.
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    pub error: Option<Field>,
}

/// Who writes a function.
#[derive(Clone)]
pub enum Body {
    /// The user, as a method of the trait of this module or plugin.
    Method(Owner),
    /// The user, in the flow. The function is printed under this path.
    Inline(ast::Body, TokenStream),
    /// Nobody: it is a door whose caller gives the outputs.
    Given,
    /// A built-in, under this path.
    Builtin(TokenStream),
}

/// How much one call of a function gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    /// The outcome of one firing.
    Firings,
    /// An iterator over the outcomes of all the firings that a source has at hand.
    Blocks,
    /// The same, and it can be called on pieces of its state, each of which is one block.
    Pieces,
    /// The outputs of many firings. It takes each input as a slice, and writes to the slice `out`.
    Slices,
}

/// What makes a function fire.
#[derive(Clone, Copy)]
pub enum Trigger {
    Event,
    /// An event from each predecessor. The span is that of the word `join`.
    Join(Span),
    Entry(EntryKind),
}

/// Which of the fields that reach a function go on with its outputs.
#[derive(Clone)]
pub enum Passes {
    /// The span is that of the `..`.
    All(Span),
    Only(Vec<Rc<str>>),
}

impl Function {
    /// A function that a built-in writes at `path`. No result may have a written lifetime other than `'static`.
    pub fn builtin(path: TokenStream, name: &Name, inputs: Vec<Input>, outputs: Vec<Field>) -> Self {
        Self {
            docs: Docs::new(),
            name: name.clone(),
            body: Body::Builtin(path),
            trigger: Trigger::Event,
            asynchronous: None,
            detached: None,
            yields: Yield::Firings,
            signature: Signature::new(&inputs, &outputs, None, false).unwrap_or_default(),
            inputs,
            outputs,
            passes: Passes::Only(Vec::new()),
            splay: None,
            error: None,
            descriptor: Descriptor::default(),
            template: None,
        }
    }

    /// This built-in function, able to fail with `error` if that is set.
    pub fn failing(self, error: Option<Field>) -> Self {
        let signature = Signature::new(&self.inputs, &self.outputs, error.as_ref(), false).unwrap_or_default();
        Self { error, signature, ..self }
    }

    /// This built-in function as an eager splay.
    pub fn splaying(self) -> Self {
        let signature = Signature::new(&self.inputs, &self.outputs, self.error.as_ref(), true).unwrap_or_default();
        Self { signature, splay: Some(ast::Splay { is_eager: true, span: self.name.span }), ..self }
    }

    /// The inputs that come from the event, each with how it is fed.
    pub fn feeds(&self) -> impl Iterator<Item = (&Field, &Feed)> {
        self.inputs.iter().filter_map(Input::field)
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.feeds().map(|(field, _)| field)
    }

    pub fn streams(&self) -> impl Iterator<Item = (&Field, &Stream)> {
        self.feeds()
            .filter_map(|(field, feed)| if let Feed::Stream(stream) = feed { Some((field, stream)) } else { None })
    }

    /// Each `gather` input, and the type that it collects.
    pub fn gathers(&self) -> impl Iterator<Item = (&Field, &Ty)> {
        self.feeds().filter_map(|(field, feed)| if let Feed::Gather(item) = feed { Some((field, item)) } else { None })
    }

    /// Whether it has an `index`, or a `gather` beside a stream.
    pub fn asks_about_windows(&self) -> bool {
        self.feeds().any(|(_, feed)| matches!(feed, Feed::Tags(_) | Feed::Index))
    }

    /// Whether it joins, gathers or takes a stream, and so does not fire once for each event.
    pub fn regroups(&self) -> bool {
        self.join().is_some() || self.feeds().any(|(_, feed)| !matches!(feed, Feed::Plain))
    }

    /// Its states, and its params that some node writes.
    pub fn states(&self) -> impl Iterator<Item = (StateId, Span)> {
        self.inputs.iter().filter_map(|input| match *input {
            Input::State(state, span) | Input::Param(state, span, Reading::Tuned | Reading::InOrder) => {
                Some((state, span))
            }
            _ => None,
        })
    }

    /// Its params that nothing writes.
    pub fn params(&self) -> impl Iterator<Item = StateId> {
        let inputs = self.inputs.iter();
        inputs.filter_map(|input| if let &Input::Param(state, _, Reading::Fixed) = input { Some(state) } else { None })
    }

    /// Its params that only doors write.
    pub fn tuned_params(&self) -> impl Iterator<Item = StateId> {
        let inputs = self.inputs.iter();
        inputs.filter_map(|input| if let &Input::Param(state, _, Reading::Tuned) = input { Some(state) } else { None })
    }

    pub fn state_ids(&self) -> impl Iterator<Item = StateId> {
        self.states().map(|(state, _)| state)
    }

    pub fn has_state(&self) -> bool {
        self.states().next().is_some()
    }

    /// Whether it has a `StopFlag` among its inputs.
    pub fn takes_stop_flag(&self) -> bool {
        self.inputs.iter().any(|it| matches!(it, Input::Told(_, Told::StopFlag)))
    }

    /// The states that it claims keys of.
    pub fn claimed(&self) -> impl Iterator<Item = (StateId, Taking)> {
        self.descriptor.claims.iter().flat_map(|claims| claims.states.iter().copied())
    }

    /// The states that it takes, and then those that it claims.
    pub fn all_states(&self) -> impl Iterator<Item = StateId> {
        self.state_ids().chain(self.claimed().map(|(state, _)| state))
    }

    /// Whether it claims a key that others may have to wait for.
    pub fn locks(&self) -> bool {
        self.claimed().any(|(_, taking)| taking != Taking::Look)
    }

    pub fn entry(&self) -> Option<EntryKind> {
        if let Trigger::Entry(kind) = self.trigger { Some(kind) } else { None }
    }

    pub fn join(&self) -> Option<Span> {
        if let Trigger::Join(span) = self.trigger { Some(span) } else { None }
    }

    pub fn sharded(&self) -> Option<Span> {
        self.inputs.iter().find_map(|input| if let &Input::Shard(_, span) = input { Some(span) } else { None })
    }

    pub fn rest(&self) -> Option<Span> {
        if let Passes::All(span) = self.passes { Some(span) } else { None }
    }

    /// Whether the field `name` goes on from the event that reaches it.
    pub fn passes_on(&self, name: &str) -> bool {
        name == names::TAG || !matches!(&self.passes, Passes::Only(names) if names.iter().all(|kept| &**kept != name))
    }

    pub fn is_source(&self) -> bool {
        self.entry() == Some(EntryKind::Source)
    }

    /// Whether it is a source whose body gives an iterator.
    pub fn gives_blocks(&self) -> bool {
        matches!(self.yields, Yield::Blocks | Yield::Pieces)
    }

    pub fn is_bare_door(&self) -> bool {
        matches!(self.body, Body::Given)
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self.body, Body::Builtin(_))
    }

    pub fn has_method(&self) -> bool {
        matches!(self.body, Body::Method(_))
    }

    /// Whether the user or a library has written its code.
    pub fn is_written(&self) -> bool {
        matches!(self.body, Body::Method(_) | Body::Inline(..))
    }

    /// The name in its declaration, which all its instances share.
    pub fn declared_name(&self) -> &Name {
        self.template.as_ref().map_or(&self.name, |template| &template.name)
    }

    /// The parameters that its method or its body is generic in, each with its argument.
    pub fn generics(&self) -> &[(syn::GenericParam, TokenStream)] {
        self.template.as_ref().map_or(&[], |template| &template.generics)
    }

    pub fn owner(&self) -> &Owner {
        if let Body::Method(owner) = &self.body { owner } else { &None }
    }

    /// The name of the node within its module or plugin, from which its method is named.
    pub fn in_trait(&self) -> &str {
        if self.owner().is_some() { self.declared_name().local() } else { &self.declared_name().text }
    }

    /// The name of the generated struct for several outputs. A body and a generic method give a tuple instead.
    pub fn output_struct(&self) -> Option<String> {
        let owner = || self.owner().as_deref().map(rust::capitalised).unwrap_or_default();
        (self.outputs.len() > 1 && self.has_method() && self.generics().is_empty())
            .then(|| format!("{}{}Out", owner(), names::type_start(self.in_trait())))
    }
}
