//! Resolves the clauses of an aggregate that closes with time.

use syn::parse_quote;

use super::model::Window;
use crate::ir::{EntryKind, Field, Function, Name, Trigger, Ty};
use crate::ops::aggregate::{PartKind, Summary, Takers};
use crate::ops::finals::final_exit;
use crate::ops::time::{Scale, time_type};
use crate::prelude::*;
use crate::resolve::{Inferred, Resolver, Roles};
use crate::syntax::ast;
use crate::types::{bare_name, durations};

impl Resolver<'_> {
    pub(super) fn timed_aggregate(
        &mut self,
        written: &ast::Aggregate,
        roles: &Roles<'_>,
        takers: &Takers<'_>,
    ) -> Option<Window> {
        let (name, mut scale) = (&written.name, Scale::new(self, written.at.as_ref())?);
        let length = written.last.as_ref().filter(|last| durations::is_duration(last, &self.program.scope));
        self.problems.ok(check_clauses(written, length.is_some()))?;
        let lengths = [("last", length), ("every", written.every.as_ref()), ("idle", written.idle.as_ref())];
        let [length, every, idle] = lengths.map(|(word, written)| scale.length(self, word, written).ok());
        let (length, every, idle) = (length?, every?, idle?);
        let summary = self.summary(written, length.is_none(), takers)?;
        let exit = roles.entries.get(&*final_exit(name)).map(|&(_, span)| Name::new(final_exit(name), span));
        let time = self.time_of(written, &summary, exit.is_some());
        let (time, rest) = (self.problems.ok(time)?, self.passed_on(written, &summary)?);

        let error = self.error(written.failure.as_ref(), roles.handled.get(&name.text).copied()).ok()?;
        let late = || Field::new(&Name::new("error", name.span), self.own_type(&parse_quote!(::dfc_runtime::Late)));
        let error = error.or_else(|| scale.basis.is_event().then(late));
        error.iter().for_each(|error| self.must_own(error, "an aggregate"));

        let Scale { basis, mut clauses, .. } = scale;
        clauses.extend(summary.last.map(|entries| format!("last {entries}")));
        clauses.extend(
            written.deadline.iter().filter_map(|it| Some(format!("until at {}", rust::expression_text(&it.syntax)?))),
        );
        clauses.extend(summary.top.iter().map(|(count, value)| format!("top {count} by {value}")));
        let is_time =
            |input: &&Field| written.at.iter().any(|at| bare_name(&at.time.syntax) == Some(&identifier(&input.name)));
        let time_field = summary.inputs.iter().find(is_time).map(|input| input.name.clone());
        let mut node = Function::builtin(TokenStream::new(), name, Vec::new(), Vec::new());
        node.docs.clone_from(&written.docs);
        let node = self.program.functions.push(node);
        let exit = exit.map(|exit| {
            let function = Function::builtin(TokenStream::new(), &exit, Vec::new(), Vec::new());
            self.program.functions.push(Function { trigger: Trigger::Entry(EntryKind::Final), ..function })
        });
        let window = Window { summary, basis, time, time_field, every, length, idle, clauses, rest, error, node, exit };
        self.problems.ok(check_window(written, &window)).map(|()| window)
    }

    /// The type of `start` and `end`.
    fn time_of(&self, written: &ast::Aggregate, summary: &Summary, has_exit: bool) -> Fallible<Ty> {
        let typed = |inferred: &Inferred, span| match inferred.clone().settled(self) {
            Some(ty) => time_type(&ty, span),
            None => Err(error!(span, "dfc cannot tell the type of this time").help("cast it, as in `x as i64`")),
        };
        for (deadline, (_, inferred)) in written.deadline.iter().zip(&summary.deadline) {
            if !matches!(inferred, Inferred::Unknown) {
                typed(inferred, deadline.span)?;
            }
        }
        match written.at.as_ref().zip(summary.time.as_ref()) {
            Some((at, (_, inferred))) => typed(inferred, at.time.span),
            None if has_exit => Ok(self.own_type(&parse_quote!(::std::time::SystemTime))),
            None => Ok(self.own_type(&parse_quote!(u64))),
        }
    }

    /// The inputs that `..` passes on. They wait with their event, so they are owned.
    fn passed_on(&mut self, written: &ast::Aggregate, summary: &Summary) -> Option<Vec<Field>> {
        let Some(span) = written.rest else { return Some(Vec::new()) };
        let is_given = |input: &&Field| written.keys.iter().chain(&written.values).any(|it| it.name.text == input.name);
        let mut rest = Vec::new();
        for input in summary.inputs.iter().filter(|input| !is_given(input)) {
            let ty = self.owned(&input.ty);
            if ty.borrows {
                let diagnostic =
                    error!(input.span, "a copy of `{}` would still borrow, so it cannot wait for its time", input.name);
                return self.problems.refuse(diagnostic.label(span, "this passes it on"));
            }
            rest.push(Field { ty, ..input.shared() });
        }
        Some(rest)
    }
}

fn check_clauses(written: &ast::Aggregate, has_length: bool) -> Fallible<()> {
    if let Some(deadline) = written.deadline.as_ref().filter(|_| written.at.is_none()) {
        let diagnostic = error!(deadline.span, "`until at` is a time of the events, so the aggregate needs an `at`");
        return Err(diagnostic.help("to close a key by the clock, use `idle`"));
    }
    let Some(every) = &written.every else { return Ok(()) };
    if let Some(last) = written.last.as_ref().filter(|_| !has_length) {
        return Err(error!(last.span, "with `every`, `last` is a duration").help("give it a unit, as in `last 5min`"));
    }
    let Some(other) = [&written.idle, &written.until, &written.deadline].into_iter().flatten().next() else {
        return Ok(());
    };
    Err(error!(other.span, "the keys of a window close with it, so they cannot also close by themselves")
        .label(every.span, "this makes windows")
        .help("leave out one of the two"))
}

fn check_window(written: &ast::Aggregate, window: &Window) -> Fallible<()> {
    let mut names = written.keys.iter().chain(&written.values).map(|it| &it.name);
    if let Some(name) = names.find(|it| ["start", "end"].contains(&&*it.text)).filter(|_| window.exit.is_some()) {
        let diagnostic = error!(name.span, "the final exit of `{}` has a field `{name}` already", written.name);
        return Err(diagnostic.help("choose another name"));
    }
    let (Some(last), Some(length), Some(every)) = (&written.last, window.length, window.every) else { return Ok(()) };
    if length.div_ceil(every) > limits::OVERLAPPING_WINDOWS {
        bail!(last.span, "an event would lie in more than the limit of {} windows", limits::OVERLAPPING_WINDOWS);
    }
    if window.overlaps() && window.summary.parts.iter().any(|part| matches!(part.kind, PartKind::Converged)) {
        bail!(last.span, "windows that overlap have no running values, so `converged` has nothing to look at");
    }
    Ok(())
}
