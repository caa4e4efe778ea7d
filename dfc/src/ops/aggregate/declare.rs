//! Resolves each aggregate into its queue's parts and the built-in functions that events pass through.

use syn::parse_quote;

use super::{Aggregate, Expressions, Part, Summary, Takers, final_exit};
use crate::ir::{Arrivals, Caption, Descriptor, Field, Function, Input, Matching, Passes, RoutingKey, Trigger};
use crate::ops::parameters::{detail, key_positions, key_type, plain_inputs};
use crate::prelude::*;
use crate::resolve::{KeyPart, Resolver, Roles, clashes};
use crate::syntax::ast::{self, EntryKind, Name, distinct};
use crate::types::{Scope, constants, durations};

impl Resolver<'_> {
    /// `has_entries` says whether a `last` is a number of entries.
    pub fn summary(&mut self, written: &ast::Aggregate, has_entries: bool, takers: &Takers<'_>) -> Option<Summary> {
        clashes::check_usable(&written.name, self.problems);
        let inputs =
            self.fields(&written.inputs).filter(|_| rust::is_usable(&Summary::type_name(&written.name, "Queue")))?;
        self.problems.ok(check_names(written, &inputs))?;
        written.keys.iter().chain(&written.values).for_each(|it| clashes::check_usable(&it.name, self.problems));
        let last = written.last.as_ref().filter(|_| has_entries).map(|size| self.window(size)).transpose();
        let (last, top) = (self.problems.ok(last)?, self.top(written));
        let top = self.problems.ok(top)?;
        let mut expressions = Expressions::new(self, written, takers);
        let key_formulas = expressions.keys(inputs.clone())?;
        let (values, until) = (expressions.values()?, expressions.until().ok()?);
        let (time, deadline) = expressions.times()?;
        let Expressions { parts, fields, .. } = expressions;
        let names: Vec<Name> = written.keys.iter().map(|key| key.name.clone()).collect();
        let key = self.key_among(&names, &fields.iter().collect_vec(), &written.name)?;
        self.require_of_key(&written.name, &key, &["PartialEq", "Eq", "PartialOrd", "Ord", "Hash"]);
        for ((value, _), (_, name)) in
            values.iter().cartesian_product(&written.top).filter(|(it, top)| it.0.name == top.1.text)
        {
            self.require_derives(&value.ty, &["PartialEq", "PartialOrd"], &format!("`top` by `{name}`"), name.span);
        }
        let name = written.name.clone();
        Some(Summary { name, inputs, fields, key, key_formulas, last, parts, values, until, time, deadline, top })
    }

    fn top(&self, written: &ast::Aggregate) -> Fallible<Option<(u64, Rc<str>)>> {
        let Some((count, value)) = &written.top else { return Ok(None) };
        let names = || written.values.iter().map(|it| &*it.name.text);
        if !names().contains(&&*value.text) {
            let diagnostic = error!(value.span, "`{value}` is not a value of `{}`", written.name);
            return Err(diagnostic.did_you_mean(self.problems.closest(&value.text, names())));
        }
        Ok(Some((self.count(count, "`top` keeps", "keys")?, value.text.clone())))
    }

    /// The `N` of `top N` or `upto N`. The other arguments are the words around the range in an error.
    pub fn count(&self, written: &ast::Expression, verb: &str, things: &str) -> Fallible<u64> {
        let count = constants::evaluate(&written.syntax, written.span, &self.program.scope, self.problems)?;
        let allowed = (1..=limits::ITEMS_TOGETHER).contains(&count).then_some(count);
        allowed.ok_or_else(|| error!(written.span, "{verb} from 1 to the limit of {} {things}", limits::ITEMS_TOGETHER))
    }

    pub(super) fn aggregate(
        &mut self,
        written: &ast::Aggregate,
        roles: &Roles<'_>,
        takers: &Takers<'_>,
    ) -> Option<Aggregate> {
        let summary = self.summary(written, true, takers)?;
        let (state, update) = (self.program.states.next_idx(), self.program.functions.next_idx());
        let mut aggregate = Aggregate { summary, state, keys: None, update, close: None, drain: None };
        self.add_functions(&mut aggregate, written, roles)?;
        self.program.states.push(aggregate.table(&self.program));
        Some(aggregate)
    }

    fn add_functions(&mut self, aggregate: &mut Aggregate, written: &ast::Aggregate, roles: &Roles<'_>) -> Option<()> {
        let computed = aggregate.fields[aggregate.fields.len() - aggregate.key_formulas.len()..].to_vec();
        let (queue, name) = (aggregate.queue_type(), &written.name);
        let table = Input::State(aggregate.state, written.name.span);
        let error = self.error(written.failure.as_ref(), roles.handled.get(&name.text).copied()).ok()?.or_else(|| {
            let error =
                Field::new(&Name::new("error", name.span), self.own_type(&parse_quote!(::dfc_runtime::Overflow)));
            aggregate.parts.iter().any(Part::can_overflow).then_some(error)
        });
        error.iter().for_each(|error| self.must_own(error, "an aggregate"));
        // An aggregate only reads its fields.
        let read = |fields: &[Field]| plain_inputs(fields.iter().map(Field::shared));
        if !computed.is_empty() {
            let mut keys = Function::builtin(quote!(#queue::key), name, read(&aggregate.inputs), computed);
            (keys.passes, keys.descriptor.label) = (Passes::All(name.span), Caption::Part("key"));
            aggregate.keys = Some(self.program.functions.push(keys));
        }
        let mut outputs: Vec<Field> = aggregate.values.iter().map(|(field, _)| field.clone()).collect();

        if let Some(&(_, span)) = roles.entries.get(&*final_exit(name)) {
            let exit = Name { text: final_exit(name).into(), span };
            let at_end: Vec<Field> = aggregate.key.iter().map(KeyPart::owned_field).chain(outputs.clone()).collect();
            let drain = Function::builtin(quote!(#queue::drain), &exit, vec![table.clone()], at_end.clone()).splaying();
            aggregate.drain =
                Some(self.program.functions.push(Function { trigger: Trigger::Entry(EntryKind::Final), ..drain }));
            if aggregate.until.is_some() {
                let (key, values) = (key_type(&aggregate.key), aggregate.values_type());
                let ty = self.own_type(&parse_quote!(::core::option::Option<(#key, #values)>));
                outputs.push(Field::new(&Name { text: format!("closed by {name}").into(), span }, ty));
                let closed = plain_inputs(outputs.last().cloned());
                let mut close = Function::builtin(quote!(#queue::close), &exit, closed, at_end);
                close.descriptor.details.push("until".to_owned());
                aggregate.close = Some(self.program.functions.push(close.splaying()));
            }
        }
        let key = || aggregate.key.iter().map(|part| &part.field.name);
        let taken = [read(&aggregate.fields), vec![table]].concat();
        let mut update = Function::builtin(quote!(#queue::update), name, taken, outputs).failing(error);
        (update.docs, update.passes) =
            (written.docs.clone(), written.rest.map_or(Passes::Only(key().cloned().collect()), Passes::All));
        let (inputs, function) = (key_positions(&update, &aggregate.key), Some(quote!(#queue::partition)));
        let (by, last) = (detail("by", key().map(|name| &**name)), aggregate.last.map(|it| format!("last {it}")));
        update.descriptor = Descriptor {
            key: (!inputs.is_empty()).then_some(RoutingKey { inputs, function, fixed: None }),
            arrivals: if aggregate.is_windowed() { Arrivals::Windowed } else { Arrivals::InOrder },
            details: by
                .into_iter()
                .chain(last)
                .chain(aggregate.top.iter().map(|(count, value)| format!("top {count} by {value}")))
                .collect(),
            declaration: Some(aggregate.declaration()),
            ..Descriptor::default()
        };
        aggregate.update = self.program.functions.push(update);
        Some(())
    }

    fn window(&self, size: &ast::Expression) -> Fallible<u64> {
        let entries = constants::evaluate(&size.syntax, size.span, &self.program.scope, self.problems)?;
        let message = || format!("a window has from 1 to the limit of {} entries", limits::WINDOW_ENTRIES);
        let allowed = (1..=limits::WINDOW_ENTRIES).contains(&entries).then_some(entries);
        allowed.ok_or_else(|| Diagnostic::error(message()).at(size.span))
    }
}

/// Declares those aggregates of `file` that close with time, or else all the others.
pub fn declare_all<T>(
    resolver: &mut Resolver<'_>,
    file: &ast::File,
    roles: &Roles<'_>,
    are_timed: bool,
    declare: impl Fn(&mut Resolver<'_>, &ast::Aggregate, &Takers<'_>) -> Option<T>,
) -> Vec<T> {
    let wanted = file.aggregates.iter().filter(|it| is_timed(it, &resolver.program.scope) == are_timed).collect_vec();
    let Some(takers) = wanted.first().map(|_| Takers::new(file)) else { return Vec::new() };
    let mut all = Vec::new();
    for written @ ast::Aggregate { name, .. } in wanted {
        let is_usable = resolver.problems.ok(check_roles(name, roles)).is_some();
        let Some(declared) = is_usable.then(|| declare(resolver, written, &takers)).flatten() else {
            resolver.damaged.extend([name.to_string(), final_exit(name)]);
            continue;
        };
        all.push(declared);
        resolver
            .program
            .public_types
            .extend(["Values", "Queue"].map(|it| (Summary::type_name(name, it), name.clone())));
        if let Some((count, _)) = written.top.as_ref().filter(|_| !roles.entries.contains_key(&*final_exit(name))) {
            let diagnostic = Diagnostic::warning(format!("`{name}` has no final exit, so `top` has no effect"));
            resolver.problems.push(diagnostic.at(count.span).help(format!("write `final {name} -> ...;`")));
        }
    }
    all
}

fn check_roles(name: &Name, roles: &Roles<'_>) -> Fallible<()> {
    if let Some(&(kind, span)) = roles.entries.get(&name.text) {
        let diagnostic = error!(span, "`{name}` is an aggregate, so it cannot be `{}`", kind.keyword());
        return Err(diagnostic.help("start events at a node before it"));
    }
    let find_rule = || roles.ruled.iter().find(|ruled| ruled.text == name.text);
    match roles.is_ruled.contains(&name.text).then(find_rule).flatten() {
        Some(ruled) => Err(error!(ruled.span, "`{name}` is an aggregate, so it cannot have a rule")),
        None => Ok(()),
    }
}

fn check_names(written: &ast::Aggregate, inputs: &[Field]) -> Fallible<()> {
    if let Some(input) = inputs.iter().find(|input| input.matching == Matching::Unnamed) {
        bail!(input.span, "an input of an aggregate needs a name");
    }
    distinct(written.keys.iter().chain(&written.values).map(|definition| &definition.name))
}

/// Whether it closes with time.
pub fn is_timed(it: &ast::Aggregate, scope: &Scope) -> bool {
    let has_length = it.last.as_ref().is_some_and(|last| durations::is_duration(last, scope));
    it.at.is_some() || it.every.is_some() || it.idle.is_some() || it.deadline.is_some() || has_length
}
