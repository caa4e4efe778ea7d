//! Resolves each aggregate into its queue's parts and the built-in functions that events pass through.

mod calls;
mod expressions;
mod takers;

use std::collections::{HashMap, HashSet};

use quote::quote;
use syn::parse_quote;

use self::expressions::Expressions;
use self::takers::Takers;
use super::keys::KeyPart;
use super::roles::Roles;
use super::{Resolver, names};
use crate::diagnostic::Diagnostic;
use crate::ir::{Builtin, Field, Function, FunctionId, Holds, Input, Node, NodeKind, State, StateId, Style};
use crate::syntax::ast::{self, Docs, EntryKind, Name, Term, Wiring};
use crate::types::{Formula, Ty, constants};
use crate::{limits, rust};

pub struct Aggregate {
    pub docs: Docs,
    pub name: Name,
    pub state: StateId,
    pub inputs: Vec<Field>,
    /// As its expressions see them: the declared inputs, then the parts of the key that are worked out.
    pub fields: Vec<Field>,
    pub key: Vec<KeyPart>,
    /// One for each output of the function `keys`.
    pub key_formulas: Vec<Formula>,
    pub last: Option<u64>,
    pub parts: Vec<Part>,
    /// Each formula reads the parts of `self`, and has no operands.
    pub values: Vec<(Field, Formula)>,
    pub until: Option<Formula>,
    pub keys: Option<FunctionId>,
    pub update: FunctionId,
    /// Set if there is an `until` and a final exit. It takes the last output of `update`.
    pub close: Option<FunctionId>,
    pub drain: Option<FunctionId>,
}

/// One function of one queue.
pub struct Part {
    pub name: String,
    pub kind: PartKind,
    pub arguments: Vec<Formula>,
}

pub enum PartKind {
    Count,
    Sum(Ty),
    Extreme {
        ty: Ty,
        is_max: bool,
    },
    Mean,
    Variance,
    Ewma,
    Quantile,
    Converged,
    /// A type that implements `Aggregate`.
    Own(syn::Path),
}

impl Aggregate {
    /// Whether queues that have seen different events merge into what one queue would hold, whatever their order.
    pub fn commutes(&self) -> bool {
        let commutes = |part: &Part| match &part.kind {
            PartKind::Count => true,
            PartKind::Sum(ty) => ty.key == "u64",
            PartKind::Extreme { ty, .. } => ty.is_integer(),
            _ => false,
        };
        self.last.is_none() && self.until.is_none() && self.parts.iter().all(commutes)
    }
}

impl Part {
    pub fn can_overflow(&self) -> bool {
        matches!(&self.kind, PartKind::Sum(ty) if ty.is_integer())
    }
}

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

fn final_exit(aggregate: &Name) -> String {
    format!("final {aggregate}")
}

impl Resolver<'_> {
    pub fn aggregates(&mut self, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        let Some(takers) = file.aggregates.first().map(|_| Takers::new(file)) else { return Vec::new() };
        let mut nodes = Vec::new();
        for written in &file.aggregates {
            let is_usable = self.problems.ok(check_roles(&written.name, roles)).is_some();
            match is_usable.then(|| self.aggregate(written, roles, &takers)).flatten() {
                Some(aggregate) => {
                    nodes.extend([Some(aggregate.update), aggregate.drain].into_iter().flatten().map(|id| Node {
                        name: self.program.functions[id].name.clone(),
                        kind: NodeKind::Function(id),
                    }));
                    self.program
                        .states
                        .push(State::new(written.name.clone(), Holds::Queues(self.program.aggregates.len())));
                    self.program.aggregates.push(aggregate);
                }
                None => self.damaged.extend([written.name.to_string(), final_exit(&written.name)]),
            }
        }
        nodes
    }

    fn aggregate(&mut self, written: &ast::Aggregate, roles: &Roles<'_>, takers: &Takers<'_>) -> Option<Aggregate> {
        names::check_usable(&written.name, self.problems);
        let inputs = self.fields(&written.inputs)?;
        self.problems.ok(check_names(written, &inputs))?;
        written.keys.iter().chain(&written.values).for_each(|it| names::check_usable(&it.name, self.problems));
        let last = written.last.as_ref().map(|size| self.window(size)).transpose();
        let last = self.problems.ok(last)?;
        let mut expressions = Expressions::new(self, written, takers, inputs.clone());
        let (computed, key_formulas) = expressions.keys()?;
        let (values, until) = (expressions.values()?, expressions.until().ok()?);
        let parts = expressions.parts;

        let mut fields = inputs.clone();
        fields.retain(|input| computed.iter().all(|key| key.name != input.name));
        fields.extend(computed.iter().cloned());
        let all: Vec<&Field> = fields.iter().collect();
        let key = written.keys.iter().map(|key| self.input_named(&key.name, &all, &written.name).cloned()).collect();
        let key: Vec<Field> = self.problems.ok(key)?;
        let key = self.key(written.keys.iter().map(|key| &key.name).zip(key))?;
        for part in &key {
            self.require_derives(
                &part.owned,
                &["PartialEq", "Eq", "PartialOrd", "Ord", "Hash"],
                "a key",
                part.field.span,
            );
        }
        let keys = (!computed.is_empty()).then(|| {
            let function = Function::builtin(
                Builtin::Keys(self.program.aggregates.len()),
                &written.name,
                read(&inputs),
                computed,
                None,
            );
            self.add_function(Function { rest: Some(written.name.span), ..function })
        });
        let (docs, name, state) = (written.docs.clone(), written.name.clone(), self.program.states.len());
        let aggregate = Aggregate {
            docs,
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
            update: 0,
            close: None,
            drain: None,
        };
        self.with_exits(aggregate, written, roles)
    }

    fn with_exits(&mut self, aggregate: Aggregate, written: &ast::Aggregate, roles: &Roles<'_>) -> Option<Aggregate> {
        let (id, name) = (self.program.aggregates.len(), &written.name);
        let table = || Input::State(aggregate.state, name.span);
        let mut outputs: Vec<Field> = aggregate.values.iter().map(|(field, _)| field.clone()).collect();
        let owned = aggregate.key.iter().map(|part| Field { ty: part.owned.clone(), ..part.field.shared() });
        let at_end: Vec<Field> = owned.chain(outputs.clone()).collect();
        let exit = roles.entries.get(&*final_exit(name)).map(|&(_, span)| Name { text: final_exit(name).into(), span });
        let drain = exit.as_ref().map(|exit| {
            self.add_function(Function::builtin(Builtin::Drain(id), exit, vec![table()], at_end.clone(), None))
        });
        let close = exit.filter(|_| aggregate.until.is_some() && rust::is_usable(name.local())).map(|exit| {
            let (key, values) =
                (aggregate.key.iter().map(|part| &part.owned.syntax), rust::identifier(&names::values(&name.text)));
            let key = if aggregate.key.len() == 1 { quote!(#(#key)*) } else { quote!((#(#key),*)) };
            let ty = self.own_type(&parse_quote!(::core::option::Option<(#key, #values)>));
            let closed = Field::new(&Name { text: format!("closed by {name}").into(), span: exit.span }, ty);
            outputs.push(closed.clone());
            self.add_function(Function::builtin(Builtin::Close(id), &exit, vec![Input::Field(closed)], at_end, None))
        });
        let error = self.error(written.failure.as_ref(), roles.handled.get(&name.text).copied()).ok()?.or_else(|| {
            let ty = self.own_type(&parse_quote!(::dfc_runtime::Overflow));
            let error = Field::new(&Name { text: "error".into(), span: name.span }, ty);
            aggregate.parts.iter().any(Part::can_overflow).then_some(error)
        });
        error.iter().for_each(|error| self.must_own(error, "an aggregate"));
        let inputs = read(&aggregate.fields).into_iter().chain([table()]).collect();
        let keeps = aggregate.key.iter().map(|part| part.field.name.clone()).collect();
        let update = Function::builtin(Builtin::Update(id), name, inputs, outputs, error);
        let update = self.add_function(Function { rest: written.rest, keeps, ..update });
        Some(Aggregate { update, close, drain, ..aggregate })
    }

    fn add_function(&mut self, function: Function) -> FunctionId {
        self.program.functions.push(function);
        self.program.functions.len() - 1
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

/// An aggregate only reads its fields.
fn read(fields: &[Field]) -> Vec<Input> {
    fields.iter().map(|field| Input::Field(field.shared())).collect()
}

fn check_roles(name: &Name, roles: &Roles<'_>) -> Result<(), Diagnostic> {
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
    if let Some(input) = inputs.iter().find(|input| input.style == Style::Unnamed) {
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
