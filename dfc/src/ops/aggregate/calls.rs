//! Finds the calls of aggregate functions in an expression, and gives each different one a part of the queue.

use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprCall, Lit, parse_quote};

use super::{Expressions, FUNCTIONS, Part, PartKind, Sees, is_builtin};
use crate::diagnostic::count;
use crate::prelude::*;
use crate::resolve::Inferred;
use crate::syntax::ast::Expression;
use crate::types::{Formula, Shape, Ty, bare_name, to_owned};

struct Replacer<'e, 'a, 'r> {
    expressions: &'e mut Expressions<'a, 'r>,
    written: &'e Expression,
    /// The type that is asked of the next call, if that is the whole expression.
    asked: Option<&'e Ty>,
    is_whole: bool,
}

impl Expressions<'_, '_> {
    /// The formula and the type of an expression over aggregate functions, which is part of `written`.
    pub fn over_calls(
        &mut self,
        expression: &Expr,
        written: &Expression,
        sees: Sees,
        asked: Option<&Ty>,
    ) -> Option<(Formula, Inferred)> {
        let mut expression = expression.clone();
        let asked = asked.filter(|_| matches!(expression, Expr::Call(_)));
        let mut replacer = Replacer { expressions: self, written, asked, is_whole: true };
        replacer.visit_expr_mut(&mut expression);
        replacer.is_whole.then_some(())?;
        Some((self.formula(&expression, written, sees)?, self.infer(&expression, sees)))
    }
}

impl VisitMut for Replacer<'_, '_, '_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let asked = self.asked.take();
        let Expr::Call(call) = expression else { return visit_mut::visit_expr_mut(self, expression) };
        let Expr::Path(callee) = &*call.func else { return visit_mut::visit_expr_mut(self, expression) };
        let name = callee.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let builtin = FUNCTIONS.iter().find(|function| bare_name(&call.func).is_some_and(|name| name == function.0));
        // A tuple struct looks like a user's function, but is made of results.
        let is_result = |argument: &Expr| match argument {
            Expr::Call(inner) => bare_name(&inner.func).is_some_and(|name| is_builtin(&name.to_string())),
            _ => bare_name(argument).is_some_and(|name| self.expressions.is_result(&name.to_string())),
        };
        let is_constructor = ["Some", "Ok", "Err"].contains(&name.as_str()) || call.args.iter().any(is_result);
        if builtin.is_none() && (!name.starts_with(char::is_uppercase) || is_constructor) {
            if bare_name(&call.func).is_some() && !self.expressions.resolver.program.scope.may_have(&name) {
                return self.refuse_unknown(&name, call);
            }
            return visit_mut::visit_expr_mut(self, expression);
        }
        let text = call.to_token_stream().to_string();
        let known = self.expressions.calls.iter().position(|known| *known == text);
        match known.or_else(|| self.add(call, builtin.map(|function| function.1), asked)) {
            Some(number) => *expression = syn::parse_str(&placeholder(number)).unwrap_or(Expr::PLACEHOLDER),
            None => self.is_whole = false,
        }
    }
}

fn placeholder(number: usize) -> String {
    format!("__dfc_call_{number}")
}

impl Replacer<'_, '_, '_> {
    /// The number of a new part. `parameters` is set for a built-in function.
    fn add(&mut self, call: &ExprCall, parameters: Option<&[&str]>, asked: Option<&Ty>) -> Option<usize> {
        let Expr::Path(syn::ExprPath { path: callee, .. }) = &*call.func else { return None };
        let name = callee.segments.last()?.ident.to_string();
        if let Some(parameters) = parameters.filter(|parameters| parameters.len() != call.args.len()) {
            let other = if name == "count" { ", or `sum(test)`" } else { "" };
            let help = format!("write `{name}({})`{other}", parameters.join(", "));
            return self.refuse(call, error!("`{name}` takes {}", count(parameters.len(), "argument")).help(help));
        }
        let given: Vec<&Expr> = call.args.iter().collect();
        let (kind, arguments) = match (name.as_str(), parameters.map(|_| given.as_slice())) {
            (_, None) => {
                let arguments =
                    given.iter().map(|argument| self.expressions.formula(argument, self.written, Sees::Fields));
                (PartKind::Own(callee.clone()), arguments.collect::<Option<_>>()?)
            }
            ("sum", Some([x])) => self.sum(x, asked)?,
            ("min" | "max", Some([x])) => self.extreme(x, name == "max", asked)?,
            ("mean", Some([x])) => (PartKind::Mean, vec![self.float(x, Sees::Fields)?]),
            ("variance", Some([x])) => (PartKind::Variance, vec![self.exact(x, Sees::Fields)?]),
            ("ewma", Some([x, alpha])) => {
                (PartKind::Ewma, vec![self.float(x, Sees::Fields)?, self.setting(alpha, "alpha", 1.0)?])
            }
            ("quantile", Some([x, q])) => {
                (PartKind::Quantile, vec![self.float(x, Sees::Fields)?, self.setting(q, "q", 1.0)?])
            }
            ("converged", Some([a, epsilon])) => (
                PartKind::Converged,
                vec![self.exact(a, Sees::Values)?, self.setting(epsilon, "epsilon", f64::INFINITY)?],
            ),
            _ => (PartKind::Count, Vec::new()),
        };
        let Expressions { resolver, parts, calls, results, .. } = &mut *self.expressions;
        let ty = match &kind {
            PartKind::Count => resolver.own_type(&parse_quote!(u64)),
            PartKind::Sum { ty, .. } | PartKind::Extreme { ty, .. } => ty.clone(),
            PartKind::Converged => resolver.own_type(&parse_quote!(bool)),
            PartKind::Own(path) => resolver.own_type(&parse_quote!(<#path as ::dfc_runtime::Aggregate>::Output)),
            _ => resolver.own_type(&parse_quote!(f64)),
        };
        let base = Some(rust::snake_case(&name)).filter(|base| rust::is_usable(base)).unwrap_or("own".to_owned());
        let mut names = (1..).map(|number| if number == 1 { base.clone() } else { format!("{base}_{number}") });
        let name = names.find(|name| parts.iter().all(|part| part.name != *name))?;
        let member = rust::identifier(&name);
        results.insert(placeholder(parts.len()), (quote!(self.#member.value()), Inferred::Known(ty)));
        calls.push(call.to_token_stream().to_string());
        parts.push(Part { name, kind, arguments });
        Some(parts.len() - 1)
    }

    fn sum(&mut self, x: &Expr, asked: Option<&Ty>) -> Option<(PartKind, Vec<Formula>)> {
        let (formula, inferred) = self.number(x, Sees::Fields)?;
        let wide = |ty: &Ty| match ty.referent() {
            ty if ty.is_float() => Some("f64"),
            ty if ty.key.ends_with("128") || !ty.is_primitive() => None,
            ty => Some(if ty.key.starts_with('i') { "i64" } else { "u64" }),
        };
        let wide = match &inferred {
            Inferred::Known(ty) if ty.referent().key.ends_with("128") => {
                return self.refuse(x, error!("`sum` works in 64 bits, so it cannot take `{ty}`"));
            }
            Inferred::Known(ty) => wide(ty).or_else(|| wide(asked?)),
            Inferred::Integer => asked.and_then(wide).filter(|&wide| wide != "f64").or(Some("i64")),
            Inferred::Float => Some("f64"),
            Inferred::Unknown => asked.and_then(wide),
        };
        let Some(wide) = wide.map(|wide| format_ident!("{wide}")) else { return self.refuse_untyped(x) };
        let ty = self.expressions.resolver.own_type(&parse_quote!(#wide));
        let is_narrow = matches!(&inferred, Inferred::Known(ty) if ["i8", "i16", "i32"].contains(&&*ty.referent().key));
        Some((PartKind::Sum { ty: ty.clone(), is_narrow }, vec![widened(formula, &inferred, &ty)]))
    }

    fn extreme(&mut self, x: &Expr, is_max: bool, asked: Option<&Ty>) -> Option<(PartKind, Vec<Formula>)> {
        let formula = self.expressions.formula(x, self.written, Sees::Fields)?;
        let ty = match self.expressions.infer(x, Sees::Fields) {
            Inferred::Known(ty) => Some(ty),
            other => asked.cloned().or(other.settled(self.expressions.resolver)),
        };
        let Some(ty) = ty.map(|ty| self.expressions.resolver.owned(&ty)) else { return self.refuse_untyped(x) };
        let span = self.written.locate(x.span());
        let user = format!("the {} of `{}`", if is_max { "maximum" } else { "minimum" }, x.to_token_stream());
        self.expressions.resolver.require_derives(&ty, &["PartialEq", "PartialOrd"], &user, span);
        if ty.borrows {
            return self.refuse(x, error!("`{ty}` is borrowed, but an aggregate owns what it holds"));
        }
        let formula = to_owned(formula, &ty, true);
        Some((PartKind::Extreme { ty, is_max }, vec![formula]))
    }

    fn float(&mut self, x: &Expr, sees: Sees) -> Option<Formula> {
        let (formula, inferred) = self.number(x, sees)?;
        if let Inferred::Integer = inferred {
            return Some(formula.map(|code| quote!(#code as i64 as f64)));
        }
        Some(widened(formula, &inferred, &self.expressions.resolver.own_type(&parse_quote!(f64))))
    }

    /// For a function of differences, which one float would lose between large integers.
    fn exact(&mut self, x: &Expr, sees: Sees) -> Option<Formula> {
        Some(self.number(x, sees)?.0.map(|code| quote!(::dfc_runtime::internal::widen(#code))))
    }

    /// A float from 0 to `most`. Only an `epsilon` can change, with the values.
    fn setting(&mut self, value: &Expr, name: &str, most: f64) -> Option<Formula> {
        if literal(value).is_some_and(|value| !(0.0..=most).contains(&value)) {
            let range = if most.is_finite() { format!("from 0 to {most}") } else { "0 or more".to_owned() };
            return self.refuse(value, error!("`{name}` must be {range}"));
        }
        let formula = self.float(value, if most.is_finite() { Sees::Fields } else { Sees::Values })?;
        if formula.operands.is_empty() {
            Some(formula)
        } else {
            self.refuse(value, error!("`{name}` must be the same for every event"))
        }
    }

    fn number(&mut self, x: &Expr, sees: Sees) -> Option<(Formula, Inferred)> {
        let (formula, inferred) = match sees {
            Sees::Fields => (self.expressions.formula(x, self.written, sees)?, self.expressions.infer(x, sees)),
            _ => self.expressions.over_calls(x, self.written, sees, None)?,
        };
        let Inferred::Known(ty) = &inferred else { return Some((formula, inferred)) };
        let (referent, records) = (ty.referent(), &self.expressions.resolver.program.records);
        let may_be_number = match &referent.shape {
            Shape::Primitive => !["char", "()"].contains(&referent.key.as_str()),
            // A type of the user's may be an alias of a number.
            Shape::Named(path, _) => {
                path != "str" && !path.starts_with("std::") && records.iter().all(|record| *record.name.text != *path)
            }
            shape => matches!(shape, Shape::Other),
        };
        if may_be_number {
            Some((formula, inferred))
        } else {
            self.refuse(x, error!("this must be a number, but it is `{ty}`"))
        }
    }

    fn refuse_untyped<T>(&mut self, x: &Expr) -> Option<T> {
        let diagnostic = error!("dfc cannot tell the type of this");
        self.refuse(x, diagnostic.help("cast it with `as`, or give the value a type: `name: Type = ...`"))
    }

    fn refuse_unknown(&mut self, name: &str, call: &ExprCall) {
        let names = FUNCTIONS.map(|function| function.0);
        let diagnostic = error!("no aggregate function is named `{name}`")
            .note(format!("the built-in ones are {}", crate::diagnostic::list(names, "and")))
            .did_you_mean(self.expressions.resolver.problems.closest(name, names));
        self.refuse::<()>(&call.func, diagnostic);
        self.is_whole = false;
    }

    fn refuse<T>(&mut self, at: &impl Spanned, diagnostic: Diagnostic) -> Option<T> {
        self.expressions.resolver.problems.refuse(diagnostic.at(self.written.locate(at.span())))
    }
}

fn widened(formula: Formula, inferred: &Inferred, wide: &Ty) -> Formula {
    match inferred {
        Inferred::Known(ty) if ty.key == wide.key => formula,
        Inferred::Integer | Inferred::Float => formula,
        _ => formula.map(|code| quote!(::dfc_runtime::internal::widen(#code))),
    }
}

fn literal(value: &Expr) -> Option<f64> {
    match value {
        Expr::Unary(negated) if matches!(negated.op, syn::UnOp::Neg(_)) => literal(&negated.expr).map(|value| -value),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        _ => None,
    }
}
