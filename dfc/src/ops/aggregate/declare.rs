//! Resolves each aggregate into its queue's parts and the built-in functions that events pass through.

use std::collections::{HashMap, HashSet};

use quote::quote;
use syn::parse_quote;

use super::expressions::Expressions;
use super::model::{Aggregate, Part, final_exit};
use super::takers::Takers;
use crate::diagnostic::Diagnostic;
use crate::ir::{Arrivals, Caption, Descriptor, Field, Function, Input, Matching, Passes, RoutingKey, Trigger};
use crate::ops::parameters::{detail, key_positions, key_type, plain_inputs};
use crate::resolve::{KeyPart, Resolver, Roles, clashes};
use crate::syntax::ast::{self, EntryKind, Name, Term, Wiring};
use crate::types::constants;
use crate::{limits, rust};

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
            Term::Name(_) => {}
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
        let mut expressions = Expressions::new(self, written, takers, inputs.clone());
        let (computed, key_formulas) = expressions.keys()?;
        let (values, until) = (expressions.values()?, expressions.until().ok()?);
        let parts = expressions.parts;

        let mut fields = inputs.clone();
        fields.retain(|input| computed.iter().all(|key| key.name != input.name));
        fields.extend(computed.iter().cloned());
        let key = self.key_among(
            written.keys.iter().map(|key| &key.name),
            &fields.iter().collect::<Vec<_>>(),
            &written.name,
        )?;
        self.require_of_key(&key, &["PartialEq", "Eq", "PartialOrd", "Ord", "Hash"]);
        let (name, state, update) =
            (written.name.clone(), self.program.states.next_idx(), self.program.functions.next_idx());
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
        self.add_functions(&mut aggregate, computed, written, roles)?;
        self.program.states.push(aggregate.table(&self.program));
        Some(aggregate)
    }

    /// `computed` has the parts of the key that are expressions.
    fn add_functions(
        &mut self,
        aggregate: &mut Aggregate,
        computed: Vec<Field>,
        written: &ast::Aggregate,
        roles: &Roles<'_>,
    ) -> Option<()> {
        let (queue, name, table) =
            (aggregate.queue_type(), &written.name, Input::State(aggregate.state, written.name.span));
        let error = self.error(written.failure.as_ref(), roles.handled.get(&name.text).copied()).ok()?.or_else(|| {
            let error = Field::new(
                &Name { text: "error".into(), span: name.span },
                self.own_type(&parse_quote!(::dfc_runtime::Overflow)),
            );
            aggregate.parts.iter().any(Part::can_overflow).then_some(error)
        });
        error.iter().for_each(|error| self.must_own(error, "an aggregate"));
        // An aggregate only reads its fields.
        let read = |fields: &[Field]| plain_inputs(fields.iter().map(Field::shared));
        if !computed.is_empty() {
            let mut keys = Function::builtin(quote!(#queue::key), name, read(&aggregate.inputs), computed, None);
            (keys.passes, keys.descriptor.label) = (Passes::All(name.span), Caption::Part("key"));
            aggregate.keys = Some(self.program.functions.push(keys));
        }
        let mut outputs: Vec<Field> = aggregate.values.iter().map(|(field, _)| field.clone()).collect();
        let values: Vec<String> = outputs.iter().map(Field::describe).collect();
        if let Some(&(_, span)) = roles.entries.get(&*final_exit(name)) {
            let exit = Name { text: final_exit(name).into(), span };
            let at_end: Vec<Field> = aggregate.key.iter().map(KeyPart::owned_field).chain(outputs.clone()).collect();
            let drain =
                Function::builtin(quote!(#queue::drain), &exit, vec![table.clone()], at_end.clone(), None).splaying();
            aggregate.drain =
                Some(self.program.functions.push(Function { trigger: Trigger::Entry(EntryKind::Final), ..drain }));
            if aggregate.until.is_some() {
                let (key, values) = (key_type(&aggregate.key), aggregate.values_type());
                let ty = self.own_type(&parse_quote!(::core::option::Option<(#key, #values)>));
                outputs.push(Field::new(&Name { text: format!("closed by {name}").into(), span }, ty));
                let mut close = Function::builtin(
                    quote!(#queue::close),
                    &exit,
                    plain_inputs(outputs.last().cloned()),
                    at_end,
                    None,
                );
                close.descriptor.details.push("until".to_owned());
                aggregate.close = Some(self.program.functions.push(close.splaying()));
            }
        }
        let key = || aggregate.key.iter().map(|part| &part.field.name);
        let mut update = Function::builtin(
            quote!(#queue::update),
            name,
            [read(&aggregate.fields), vec![table]].concat(),
            outputs,
            error,
        );
        (update.docs, update.passes) =
            (written.docs.clone(), written.rest.map_or(Passes::Only(key().cloned().collect()), Passes::All));
        let (inputs, function) = (key_positions(&update, &aggregate.key), Some(quote!(#queue::partition)));
        update.descriptor = Descriptor {
            key: (!inputs.is_empty()).then_some(RoutingKey { inputs, function, fixed: None }),
            arrivals: if aggregate.is_windowed() { Arrivals::Windowed } else { Arrivals::InOrder },
            details: detail("by", key().map(|name| &**name))
                .into_iter()
                .chain(aggregate.last.map(|it| format!("last {it}")))
                .collect(),
            declaration: Some(format!("struct {} {{ {} }}", aggregate.values_type(), values.join(", "))),
            ..Descriptor::default()
        };
        aggregate.update = self.program.functions.push(update);
        Some(())
    }

    fn window(&self, size: &ast::Expression) -> Result<u64, Diagnostic> {
        let entries = constants::evaluate(&size.syntax, size.span, &self.program.scope, self.problems)?;
        let message = || format!("a window has from 1 to the limit of {} entries", limits::WINDOW_ENTRIES);
        (1..=limits::WINDOW_ENTRIES)
            .contains(&entries)
            .then_some(entries)
            .ok_or_else(|| Diagnostic::error(message()).at(size.span))
    }
}

pub fn check_roles(name: &Name, roles: &Roles<'_>) -> Result<(), Diagnostic> {
    if let Some(&(kind, span)) = roles.entries.get(&name.text) {
        let diagnostic = Diagnostic::error(format!("`{name}` is an aggregate, so it cannot be `{}`", kind.keyword()));
        return Err(diagnostic.at(span).help("start events at a node before it"));
    }
    match roles
        .is_ruled
        .contains(&name.text)
        .then(|| roles.ruled.iter().find(|ruled| ruled.text == name.text))
        .flatten()
    {
        Some(ruled) => {
            Err(Diagnostic::error(format!("`{name}` is an aggregate, so it cannot have a rule")).at(ruled.span))
        }
        None => Ok(()),
    }
}

fn check_names(written: &ast::Aggregate, inputs: &[Field]) -> Result<(), Diagnostic> {
    if let Some(input) = inputs.iter().find(|input| input.matching == Matching::Unnamed) {
        return Err(Diagnostic::error("an input of an aggregate needs a name").at(input.span));
    }
    let mut seen = HashMap::new();
    for name in written.keys.iter().chain(&written.values).map(|definition| &definition.name) {
        if let Some(first) = seen.insert(&name.text, name.span) {
            return Err(name.declared_twice(first));
        }
    }
    Ok(())
}
