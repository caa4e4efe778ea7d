//! Resolves each aggregate into its queue's parts and the built-in functions that events pass through.

use syn::parse_quote;

use super::{Aggregate, Expressions, Part, Takers, final_exit};
use crate::ir::{Arrivals, Caption, Descriptor, Field, Function, Input, Matching, Passes, RoutingKey, Trigger};
use crate::ops::parameters::{detail, key_positions, key_type, plain_inputs};
use crate::prelude::*;
use crate::resolve::{KeyPart, Resolver, Roles, clashes};
use crate::syntax::ast::{self, EntryKind, Name, Term, Wiring, distinct};
use crate::types::constants;

/// Makes the `A` of `final A` a node of its own, if it is an aggregate.
pub fn name_final_exits(file: &mut ast::File) {
    let aggregates: HashSet<_> = file.aggregates.iter().map(|aggregate| aggregate.name.text.clone()).collect();
    let mut terms: Vec<&mut Term> = Vec::new();
    for statement in &mut file.wiring {
        if let Wiring::Chain(Some(EntryKind::Final), chain) = statement {
            terms.extend(&mut chain.0[0].terms);
        }
    }
    while let Some(term) = terms.pop() {
        match term {
            Term::Name(name) if aggregates.contains(&name.text) => name.text = final_exit(name).into(),
            Term::Name(_) | Term::Ports(_) => {}
            Term::Group(chain) => terms.extend(&mut chain.0[0].terms),
        }
    }
}

impl Resolver<'_> {
    pub fn aggregate(&mut self, written: &ast::Aggregate, roles: &Roles<'_>, takers: &Takers<'_>) -> Option<Aggregate> {
        clashes::check_usable(&written.name, self.problems);
        let inputs =
            self.fields(&written.inputs).filter(|_| rust::is_usable(&Aggregate::type_name(&written.name, "Queue")))?;
        self.problems.ok(check_names(written, &inputs))?;
        written.keys.iter().chain(&written.values).for_each(|it| clashes::check_usable(&it.name, self.problems));
        let last = written.last.as_ref().map(|size| self.window(size)).transpose();
        let last = self.problems.ok(last)?;
        let mut expressions = Expressions::new(self, written, takers);
        let key_formulas = expressions.keys(inputs.clone())?;
        let (values, until) = (expressions.values()?, expressions.until().ok()?);
        let Expressions { parts, fields, .. } = expressions;
        let names: Vec<Name> = written.keys.iter().map(|key| key.name.clone()).collect();
        let key = self.key_among(&names, &fields.iter().collect_vec(), &written.name)?;
        self.require_of_key(&written.name, &key, &["PartialEq", "Eq", "PartialOrd", "Ord", "Hash"]);
        let (name, state) = (written.name.clone(), self.program.states.next_idx());
        let update = self.program.functions.next_idx();
        let (keys, close, drain) = (None, None, None);
        let mut aggregate = Aggregate {
            name,
            state,
            inputs,
            fields,
            key,
            key_formulas,
            last,
            parts,
            values,
            until,
            keys,
            update,
            close,
            drain,
        };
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
        let values: Vec<String> = outputs.iter().map(Field::describe).collect();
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
            details: by.into_iter().chain(last).collect(),
            declaration: Some(format!("struct {} {{ {} }}", aggregate.values_type(), values.join(", "))),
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

pub fn check_roles(name: &Name, roles: &Roles<'_>) -> Fallible<()> {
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
