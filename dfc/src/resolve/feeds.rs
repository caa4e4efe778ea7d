//! Resolves the inputs of a node: its states, and how each field is fed.

use super::resolver::Resolver;
use super::roles::Roles;
use crate::ir::{Feed, Field, Input, Reading, Stream, Told, known_lengths};
use crate::prelude::*;
use crate::syntax::ast::{self, EntryKind, Role};
use crate::types::{Access, Shape, Ty, constants};

impl Resolver<'_> {
    /// Notes which nodes write which states. That decides how the params of those names are read.
    pub fn note_writers(&mut self, nodes: &[ast::Node], roles: &Roles<'_>) {
        for node in nodes {
            let is_door = roles.entries.get(&node.name.text).is_some_and(|(kind, _)| *kind == EntryKind::Door);
            for name in node.inputs.iter().filter(|it| matches!(it.role, Role::State { .. })).flat_map(|it| &it.name) {
                let reading = self.written.entry(name.text.clone()).or_insert(Reading::Tuned);
                *reading = if is_door { *reading } else { Reading::InOrder };
            }
        }
    }

    /// `fields` has one for each written input.
    pub fn inputs(&mut self, node: &ast::Node, is_source: bool, fields: Vec<Field>) -> Option<Vec<Input>> {
        let inputs = || node.inputs.iter().zip(&fields);
        let find =
            |is_wanted: fn(&Role) -> bool| inputs().find(|(input, _)| is_wanted(&input.role)).map(|it| it.0.span);
        let has_stream = find(|role| matches!(role, Role::Stream(_))).is_some();
        if let (Some(gather), Some(join), false) =
            (find(|role| matches!(role, Role::Gather)), node.modifiers.join, has_stream)
        {
            let diagnostic = error!(gather, "a node that gathers from a splay cannot also join").at(join);
            return self.problems.refuse(diagnostic.help("gather in one node, and do the rest in its successor"));
        }
        let inputs = node.inputs.iter().zip(fields).map(|(input, field)| {
            let told = field.ty.key.trim_start_matches("dfc_runtime::");
            let feed = match (&input.role, node.modifiers.sharded) {
                (&Role::State { is_transient }, _) => {
                    self.must_own(&field, "a state");
                    let state = self.state(&field, input.first.as_ref());
                    self.program.states[state].part.take_if(|_| is_transient);
                    return Some(Input::State(state, field.span));
                }
                (Role::Param, _) => {
                    self.must_own(&field, "a param");
                    let reading = self.written.get(&field.name).copied().unwrap_or(Reading::Fixed);
                    let state = self.state(&field, input.first.as_ref());
                    self.program.states[state].is_param = reading == Reading::Fixed;
                    return Some(Input::Param(state, field.span, reading));
                }
                (_, Some(span)) if told == "Shard" => return Some(Input::Shard(field.name, span)),
                _ if is_source && told == "Shard" => return Some(Input::Told(field.name, Told::WholeShard)),
                _ if is_source && told == "StopFlag" => return Some(Input::Told(field.name, Told::StopFlag)),
                (Role::Plain | Role::Keep | Role::Batch(_), _) => Ok(Feed::Plain),
                (Role::Stream(stream), _) => self.stream(&field, stream).map(Feed::Stream),
                (Role::Gather, _) => gathered(&field).map(if has_stream { Feed::Tags } else { Feed::Gather }),
                (Role::Index, _) => index(&field, has_stream),
            };
            Some(Input::Field(field, self.problems.ok(feed)?))
        });
        inputs.collect_vec().into_iter().collect()
    }

    fn stream(&mut self, field: &Field, written: &ast::Stream) -> Fallible<Stream> {
        let error = |message: String| Diagnostic::error(message).at(field.span);
        let name = &field.name;
        if field.ty.access() == Access::Mutable {
            let message = format!("`{name}` is a window on a queue, so it cannot be changed");
            return Err(error(message).help("take it by value"));
        }
        let lengths = known_lengths(field, field.ty.referent().flattened().1)?;
        let product = |lengths: &[u64]| lengths.iter().fold(1, |product: u64, &length| product.saturating_mul(length));
        let (window, item) = (product(&lengths), product(lengths.get(1..).unwrap_or_default()));
        let evaluate =
            |size: &ast::Expression| constants::evaluate(&size.syntax, size.span, &self.program.scope, self.problems);
        let elements =
            |size: &Option<_>| Ok(size.as_ref().map(evaluate).transpose()?.map(|it| it.saturating_mul(item)));
        let (step, delay): (Option<u64>, Option<u64>) = (elements(&written.step)?, elements(&written.delay)?);
        let (step, delay) = (step.unwrap_or(window), delay.unwrap_or(0));
        if window == 0 || step == 0 {
            return Err(error(format!("`{name}` consumes no elements, so its node would fire for ever")));
        }

        if window.max(step).max(delay) > limits::QUEUE_ELEMENTS {
            bail!(field.span, "the queue of `{name}` is larger than the limit of {} elements", limits::QUEUE_ELEMENTS);
        }
        if let Some(initial) = &written.initial {
            self.program.scope.mention(initial.syntax.to_token_stream(), initial.span);
        }
        Ok(Stream { lengths, window, step, delay, initial: written.initial.clone() })
    }
}

fn gathered(field: &Field) -> Fallible<Ty> {
    let has_fixed_length = matches!(field.ty.referent().shape, Shape::Array(..));
    let item = field.ty.referent().item().filter(|_| !has_fixed_length && field.ty.access() != Access::Mutable);
    let refusal = || error!(field.span, "`{}` cannot hold what is gathered", field.ty);
    item.cloned().ok_or_else(|| refusal().help("write `Vec<T>`, `&[T]` or `VArray<T, N>`"))
}

fn index(Field { name, ty, span, .. }: &Field, has_stream: bool) -> Fallible<Feed> {
    if !has_stream {
        return Err(error!(*span, "`{name}` numbers windows, but its node has no `stream` input")
            .help("to number events, count them in a `state`"));
    }
    if ty.key != "u64" {
        bail!(*span, "an `index` is a `u64`");
    }
    Ok(Feed::Index)
}
