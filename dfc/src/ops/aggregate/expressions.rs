//! The expressions of one aggregate: its keys, its values and its `until`.

use syn::Expr;
use syn::ext::IdentExt;

use super::{Part, Takers, final_exit, is_builtin};
use crate::ir::Field;
use crate::prelude::*;
use crate::resolve::{Inferred, Resolver};
use crate::syntax::ast::{self, Definition, Expression};
use crate::types::{Formula, Meaning, Operand, Shape, Ty, Usage, to_owned};

pub struct Expressions<'a, 'r> {
    pub resolver: &'a mut Resolver<'r>,
    written: &'a ast::Aggregate,
    takers: &'a Takers<'a>,
    /// What arguments can name. A key that is worked out hides an input of its name.
    pub fields: Vec<Field>,
    pub parts: Vec<Part>,
    /// For each part, its call as written.
    pub calls: Vec<String>,
    /// The code and the type of each value so far, and of each call by its placeholder.
    pub results: HashMap<String, (TokenStream, Inferred)>,
}

type Typed = (Formula, Inferred);

/// What an expression can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sees {
    Fields,
    Values,
    KeysAndValues,
}

impl<'a, 'r> Expressions<'a, 'r> {
    pub fn new(resolver: &'a mut Resolver<'r>, written: &'a ast::Aggregate, takers: &'a Takers<'a>) -> Self {
        let (fields, parts, calls, results) = Default::default();
        Self { resolver, written, takers, fields, parts, calls, results }
    }

    /// The parts of the key that are worked out from `inputs`. They become the last of the fields.
    pub fn keys(&mut self, inputs: Vec<Field>) -> Option<Vec<Formula>> {
        self.fields = inputs;
        let (mut fields, mut formulas) = (Vec::new(), Vec::new());
        for (key, value) in self.written.keys.iter().filter_map(|key| Some((key, key.value.as_ref()?))) {
            let formula = self.formula(&value.syntax, value, Sees::Fields)?;
            let (inferred, asked) = (self.infer(&value.syntax, Sees::Fields), self.asked(key).ok()?);
            let is_place = matches!(*value.syntax, Expr::Field(_) | Expr::Index(_) | Expr::Path(_));
            let ty = match self.settle(key, inferred.clone(), asked)? {
                ty if key.ty.is_some() => ty.erased(),
                ty if is_place && !ty.is_copy && matches!(inferred, Inferred::Known(_)) => ty.shared(),
                // The expression may well give an owned value, which a taker's `&` would fit too.
                ty if !is_place && matches!(inferred, Inferred::Unknown) => self.resolver.owned(&ty),
                ty => ty.erased(),
            };
            formulas.push(match ty.shape {
                Shape::Reference { .. } if is_place => formula.map(|code| quote!(&#code)),
                _ => to_owned(formula, &ty, is_place),
            });
            fields.push(Field::new(&key.name, ty));
        }
        self.fields.retain(|input| fields.iter().all(|key| key.name != input.name));
        self.fields.extend(fields);
        Some(formulas)
    }

    pub fn values(&mut self) -> Option<Vec<(Field, Formula)>> {
        let mut values = Vec::new();
        for (definition, value) in self.written.values.iter().filter_map(|it| Some((it, it.value.as_ref()?))) {
            let asked = self.asked(definition).ok()?;
            let (formula, inferred) = self.over_calls(&value.syntax, value, Sees::Values, asked.as_ref())?;
            let ty = self.settle(definition, inferred.clone(), asked)?;
            let field =
                Field::new(&definition.name, if definition.ty.is_some() { ty } else { self.resolver.owned(&ty) });
            self.resolver.must_own(&field, "an aggregate");
            let is_owned = matches!(inferred, Inferred::Known(ty) if !ty.is_reference());
            let formula = if is_owned { formula } else { to_owned(formula, &field.ty, false) };
            let code = whole(formula.fill(&[]));
            if code.to_string().len() > 4 * limits::RUST_BYTES {
                let limit = 4 * limits::RUST_BYTES;
                return self.resolver.problems.refuse(error!(
                    value.span,
                    "with the values that it names, this is longer than the limit of {limit} bytes"
                ));
            }
            self.results.insert(definition.name.to_string(), (code, Inferred::Known(field.ty.clone())));
            values.push((field, formula));
        }
        Some(values)
    }

    pub fn until(&mut self) -> Result<Option<Formula>, ()> {
        let Some(until) = &self.written.until else { return Ok(None) };
        let (formula, inferred) = self.over_calls(&until.syntax, until, Sees::KeysAndValues, None).ok_or(())?;
        let Some(ty) = inferred.settled(self.resolver).filter(|ty| ty.key != "bool") else { return Ok(Some(formula)) };
        self.resolver.problems.refuse(error!(until.span, "`until` takes a `bool`, but this is `{ty}`")).ok_or(())
    }

    /// The expressions of `at` and of `until at`. `None` if either is faulty.
    pub fn times(&mut self) -> Option<(Option<Typed>, Option<Typed>)> {
        let (mut time, mut deadline) = (None, None);
        if let Some(ast::EventTime { time: at, .. }) = &self.written.at {
            time = Some((self.formula(&at.syntax, at, Sees::Fields)?, self.infer(&at.syntax, Sees::Fields)));
        }
        if let Some(until) = &self.written.deadline {
            deadline = Some(self.over_calls(&until.syntax, until, Sees::KeysAndValues, None)?);
        }
        Some((time, deadline))
    }

    pub fn infer(&self, expression: &Expr, sees: Sees) -> Inferred {
        self.resolver.infer(expression, &|name| self.type_of(name, sees))
    }

    fn type_of(&self, name: &str, sees: Sees) -> Option<Inferred> {
        match self.results.get(name).filter(|_| sees != Sees::Fields) {
            Some((_, inferred)) => Some(inferred.clone()),
            None => self.field(name).map(|field| Inferred::Known(field.ty.clone())),
        }
    }

    /// `expression` is part of `written`. `None` if it names what it cannot see.
    pub fn formula(&mut self, expression: &Expr, written: &Expression, sees: Sees) -> Option<Formula> {
        self.resolver.program.scope.mention(written.syntax.to_token_stream(), written.span);
        let numbers = self.resolver.check_numbers(expression, written, &|name| self.type_of(name, sees));
        let what = format!("the aggregate `{}`", self.written.name);
        let lookup = |name: &Ident, usage| self.meaning(name, &usage, written, sees);
        let formula =
            numbers.and(Formula::new(expression, (written.span, &what), &self.resolver.program.scope, lookup));
        self.resolver.problems.ok(formula)
    }

    fn meaning(&self, word: &Ident, usage: &Usage, written: &Expression, sees: Sees) -> Fallible<Option<Meaning>> {
        let (name, scope, aggregate) = (word.unraw().to_string(), &self.resolver.program.scope, &self.written.name);
        let error = |message: String| Diagnostic::error(message).at(written.locate(word.span()));
        let is_key = self.written.keys.iter().any(|key| *key.name.text == name);
        let result = self.results.get(&name).filter(|_| sees != Sees::Fields);
        let meaning = match (usage, result, self.field(&name)) {
            (Usage::Call(_) | Usage::Value, None, None)
                if self.resolver.program.condition(&written.owner, &name).is_some() =>
            {
                return Err(error(format!("an aggregate cannot ask the condition `{name}`"))
                    .help("call a function that the flow imports"));
            }
            (Usage::Call(_) | Usage::Unparsed, None, None)
                if is_builtin(&name) && !scope.defined.contains_key(&name) =>
            {
                return Err(error(format!(
                    "`{name}` cannot be called inside a key, a macro or another function's argument"
                ))
                .help("a key and an argument see one event; a macro can name an earlier value"));
            }
            (Usage::Call(_), ..) => return Ok(None),
            (_, Some((code, _)), _) => Meaning::Code(code.clone()),
            (_, _, Some(field)) if sees == Sees::Fields || sees == Sees::KeysAndValues && is_key => {
                Meaning::Operand(Operand::Field(field.name.clone()))
            }
            (_, _, Some(_)) if is_key => {
                return Err(error(format!("a value cannot depend on the key `{name}`"))
                    .help("work that out in a node after it"));
            }
            (_, _, Some(_)) => {
                return Err(error(format!("`{name}` is a field of one event, so here it needs an aggregate function"))
                    .help(format!("write `max({name})`, `mean({name})` or the like")));
            }

            (Usage::Value, ..) if !scope.may_have(&name) => {
                let what = if sees == Sees::Fields { "an input" } else { "an earlier value" };
                let known = self.fields.iter().map(|field| &*field.name).chain(self.results.keys().map(String::as_str));
                let suggestion = self.resolver.problems.closest(&name, known);
                return Err(error(format!("`{name}` is not {what} of `{aggregate}`")).did_you_mean(suggestion));
            }
            _ => return Ok(None),
        };
        Ok(Some(meaning))
    }

    /// Whether `word` can only be an earlier value.
    pub fn is_result(&self, word: &str) -> bool {
        self.field(word).is_none() && self.results.contains_key(word)
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| &*field.name == name)
    }

    /// The type that is written for a key or a value, or else that of the input which takes it.
    fn asked(&mut self, definition: &Definition) -> Result<Option<Ty>, ()> {
        let name = &self.written.name;
        let taker = || self.takers.find([&name.text, &final_exit(name)], &definition.name.text).map(|input| &input.ty);
        definition.ty.as_ref().or_else(taker).map(|ty| self.resolver.ty(ty).ok_or(())).transpose()
    }

    fn settle(&mut self, definition: &Definition, inferred: Inferred, asked: Option<Ty>) -> Option<Ty> {
        let name = &definition.name;
        match (inferred, asked, &definition.ty) {
            (Inferred::Known(ty), Some(asked), Some(written))
                if ty.is_primitive() && ty.key != asked.key && !matches!(asked.shape, Shape::Named(..)) =>
            {
                self.resolver.problems.refuse(error!(written.span, "`{name}` is `{ty}`, not `{asked}`"))
            }
            (Inferred::Known(ty), _, None) if !matches!(ty.shape, Shape::Other) => Some(ty),
            (_, Some(asked), _) => Some(asked),
            (inferred, None, _) => inferred.settled(self.resolver).or_else(|| {
                let diagnostic = error!(name.span, "dfc cannot tell the type of `{name}`");
                self.resolver.problems.refuse(diagnostic.help(format!("write it: `{name}: Type = ...`")))
            }),
        }
    }
}
