//! The key and the `if` of a guard's use. They are Rust, with the parts of C++ that OFlux programs have there.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, UnOp, parse_quote};

use crate::diagnostic::count;
use crate::ir::{Condition, Field, Matching, names};
use crate::prelude::*;
use crate::resolve::inference::Inferred;
use crate::resolve::keys::{KeyPart, probe};
use crate::resolve::resolver::Resolver;
use crate::syntax::ast::{Expression, Name};
use crate::types::{
    Access, Formula, Meaning, OPTION, Operand, STRING, Shape, Ty, Usage, bare_name, dotted_name, to_owned,
};

const NODES: &str = "__dfc_nodes";

pub struct GuardExpressions<'a, 'r> {
    pub resolver: &'a mut Resolver<'r>,
    fields: &'a [Field],
    views: &'a [Field],
    pub has_arrow: bool,
    /// What the expressions are, for the comments in generated code.
    pub what: String,
}

/// Turns one expression into plain Rust.
struct Translator<'t, 'a, 'r> {
    all: &'t mut GuardExpressions<'a, 'r>,
    written: &'t Expression,
    /// The type that the next expression should have, for `self->x`.
    wanted: Option<Ty>,
    infers_conditions: bool,
    fault: Option<Diagnostic>,
}

impl<'a, 'r> GuardExpressions<'a, 'r> {
    pub fn new(resolver: &'a mut Resolver<'r>, node: &Name, fields: &'a [Field], views: &'a [Field]) -> Self {
        Self { resolver, fields, views, has_arrow: false, what: format!("a guard of `{node}`") }
    }

    pub fn key_part(&mut self, written: &Expression, part @ KeyPart { field, owned }: &KeyPart) -> Option<Formula> {
        let (inferred, is_c) = (self.infer(&written.syntax), field.matching != Matching::ByName);
        let formula = self.translate(written, owned, false)?;
        let syntax = &owned.syntax;
        let is_place = matches!(*written.syntax, Expr::Field(_) | Expr::Index(_) | Expr::Path(_));
        let wanted = field.ty.erased();
        let coerced = |code| quote!(::core::convert::identity::<#wanted>(#code).to_owned());
        let is_whole = |ty: &Ty| ty.is_integer() || ty.key == "bool";
        match inferred {
            _ if part.is_nested() => Some(formula.map(|code| {
                let probe = probe(&field.ty, &code);
                quote!(@Key::<#syntax>::to_key(#probe))
            })),
            Inferred::Integer if is_c && owned.key.starts_with('u') && matches!(*written.syntax, Expr::Unary(_)) => {
                Some(formula.map(|code| quote!(::core::primitive::i128::from(#code) as #syntax)))
            }
            Inferred::Integer if owned.is_integer() => Some(formula),
            Inferred::Unknown if is_c && owned.is_integer() => Some(formula.map(|code| quote!(#code as #syntax))),
            Inferred::Unknown if field.ty.is_reference() && matches!(*written.syntax, Expr::Reference(_)) => {
                Some(formula.map(coerced))
            }
            Inferred::Unknown => Some(to_owned(formula, owned, is_place)),
            Inferred::Known(ty) if self.resolver.owned(&ty).key == owned.key && ty.is_reference() && owned.is_copy => {
                Some(formula.map(|code| quote!(*#code)))
            }
            Inferred::Known(ty) if self.resolver.owned(&ty).key == owned.key => {
                Some(to_owned(formula, owned, is_place || ty.is_reference()))
            }
            Inferred::Known(ty) if wanted.is_reference() && ty.feeds(&wanted) => {
                Some(formula.map(|code| coerced(if ty.is_reference() { code } else { quote!(&#code) })))
            }
            // C converts one integer into another unasked.
            Inferred::Known(ty) if is_c && is_whole(ty.referent()) && owned.is_integer() => {
                let deref = ty.is_reference().then(|| quote!(*));
                Some(formula.map(|code| quote!(#deref #code as #syntax)))
            }
            // A constant of the flow is a `usize`, but fits any integer.
            Inferred::Known(_) if formula.operands.is_empty() && owned.is_integer() && is_place => {
                Some(formula.map(|code| quote!(#code as #syntax)))
            }
            other => {
                let found = other.settled(self.resolver)?;
                let diagnostic = error!(written.span, "this key should be `{}`, but it is `{found}`", field.ty);
                self.resolver.problems.push(diagnostic.label(field.span, "declared here"));
                None
            }
        }
    }

    pub fn condition(&mut self, written: &Expression) -> Option<Formula> {
        self.translate(written, &self.resolver.own_type(&parse_quote!(bool)), true)
    }

    fn translate(&mut self, written: &Expression, wanted: &Ty, is_condition: bool) -> Option<Formula> {
        self.resolver.program.scope.mention(written.syntax.to_token_stream(), written.span);
        let type_of = &|name: &str| self.named(name).map(|field| Inferred::Known(field.ty.clone()));
        let numbers = self.resolver.check_numbers(&written.syntax, written, type_of);
        self.resolver.problems.ok(numbers)?;
        let mut expression = Expr::clone(&written.syntax);
        let wanted = Some(wanted.clone());
        let mut translator = Translator { all: self, written, wanted, infers_conditions: is_condition, fault: None };
        if is_condition {
            translator.truth(&mut expression);
        } else {
            translator.visit_expr_mut(&mut expression);
        }
        let fault = translator.fault;
        let meaning = |name: &Ident, usage| self.meaning(name, &usage, written);
        let formula = Formula::new(&expression, (written.span, &self.what), &self.resolver.program.scope, meaning);
        self.resolver.problems.ok(fault.map_or(formula, Err))
    }

    fn meaning(&self, word: &Ident, usage: &Usage, written: &Expression) -> Fallible<Option<Meaning>> {
        let (name, scope) = (word.unraw().to_string(), &self.resolver.program.scope);
        let error = |message: String| Diagnostic::error(message).at(written.locate(word.span()));
        Ok(match (usage, self.named(&name)) {
            (Usage::Call(_), _) => None,
            (_, Some(field)) => Some(Meaning::Operand(Operand::Field(field.name.clone()))),
            _ if name == NODES => Some(Meaning::Operand(Operand::Nodes)),
            (Usage::Value, _) if !scope.may_have(&name) => {
                let known = self.fields.iter().chain(self.views).map(|field| &*field.name);
                let suggestion = self.resolver.problems.closest(&name, known);
                let message = format!("`{name}` is not a field or a guard that this node takes");
                return Err(error(message).did_you_mean(suggestion));
            }
            _ => None,
        })
    }

    fn named(&self, name: &str) -> Option<&Field> {
        self.fields.iter().chain(self.views).find(|field| &*field.name == name)
    }

    /// The type of `expression`, if that is an integer and the node is written in C's style.
    fn c_integer(&self, expression: &Expr) -> Option<Ty> {
        let is_c = self.fields.iter().any(|field| field.matching != Matching::ByName);
        self.infer(expression).settled(self.resolver).filter(|ty| is_c && ty.is_integer())
    }

    fn view(&self, expression: &Expr) -> Option<&Field> {
        bare_name(expression).and_then(|name| self.views.iter().find(|view| name.unraw() == view.name))
    }

    fn infer(&self, expression: &Expr) -> Inferred {
        self.resolver.infer(expression, &|name| self.named(name).map(|field| Inferred::Known(field.ty.clone())))
    }
}

impl VisitMut for Translator<'_, '_, '_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let wanted = self.wanted.take();
        if let Some(call) = self.method_call(expression, wanted.clone()) {
            *expression = call;
            return;
        }
        match expression {
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) if self.all.view(expr).is_some() => {
                **expr = parse_quote!(#expr?);
                self.visit_expr_mut(expr);
            }
            // On an integer, C's `!` is a test, where Rust's would turn the bits over.
            Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) if self.all.c_integer(expr).is_some() => {
                let ty = self.all.c_integer(expr).map(|ty| ty.syntax.clone());
                self.visit_expr_mut(expr);
                *expression = parse_quote!((((#expr) == 0) as #ty));
            }
            Expr::Path(_) if is_null(expression) && self.all.resolver.program.scope.imported("NULL").is_none() => {
                let message = "only a guard can be null: a field that was a pointer is now a value".to_owned();
                self.refuse(expression, message);
            }
            Expr::Try(arrow) => {
                self.visit_expr_mut(&mut arrow.expr);
                let (target, guard) = (&arrow.expr, self.all.view(&arrow.expr).map(|view| view.name.to_string()));
                self.all.has_arrow |= guard.is_some();
                *expression = match guard {
                    Some(guard) => parse_quote!(#target.ok_or(::dfc_runtime::GuardError::Absent(#guard))?),
                    None => Expr::clone(target),
                };
            }
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => self.truth(expression),
            Expr::Binary(binary) => {
                if let Some(test) = self.null_test(binary) {
                    *expression = test;
                    return;
                }
                let is_comparison =
                    matches!(self.all.infer(&Expr::Binary(binary.clone())), Inferred::Known(ty) if ty.key == "bool");
                let known = [&binary.left, &binary.right].into_iter().find_map(|side| match self.all.infer(side) {
                    Inferred::Known(ty) => Some(self.all.resolver.owned(&ty)),
                    _ => None,
                });
                for side in [&mut binary.left, &mut binary.right] {
                    self.wanted = known.clone().or(wanted.clone().filter(|_| !is_comparison));
                    self.visit_expr_mut(side);
                }
            }
            _ => {
                self.wanted = wanted.filter(|_| matches!(expression, Expr::Paren(_) | Expr::Unary(_)));
                visit_mut::visit_expr_mut(self, expression);
            }
        }
    }
}

impl Translator<'_, '_, '_> {
    /// Where a `bool` belongs, a guard says whether it has a value, and an integer whether it is not 0.
    fn truth(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Paren(inner) => self.truth(&mut inner.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => self.truth(&mut unary.expr),
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.truth(&mut binary.left);
                self.truth(&mut binary.right);
            }
            _ if self.all.view(expression).is_some() => *expression = parse_quote!(#expression.is_some()),
            _ => {
                let inferred = self.all.infer(expression).settled(self.all.resolver);
                let written = expression.clone();
                let is_from_guard = match &*expression {
                    Expr::Unary(syn::ExprUnary { expr, .. }) => self.all.view(expr).is_some(),
                    _ => {
                        matches!(expression, Expr::Field(_) | Expr::MethodCall(_))
                            && expression.to_token_stream().to_string().contains("? .")
                    }
                };
                self.wanted = Some(self.all.resolver.own_type(&parse_quote!(bool)));
                self.visit_expr_mut(expression);
                match inferred {
                    Some(ty) if ty.is_integer() => *expression = parse_quote!(((#expression) != 0)),
                    Some(ty) if ty.key == "&bool" => *expression = parse_quote!((*#expression)),
                    Some(ty) if ty.key != "bool" => {
                        self.refuse(expression, format!("this must be a `bool`, but it is `{ty}`"));
                    }
                    None if is_from_guard && callee(&written).is_none_or(|(.., is_on_self)| !is_on_self) => {
                        *expression = parse_quote!(::dfc_runtime::internal::Truth::is_true(&(#expression)));
                    }
                    _ => {}
                }
            }
        }
    }

    /// `g == NULL` or `g != NULL`.
    fn null_test(&self, binary: &syn::ExprBinary) -> Option<Expr> {
        let is_null = |side: &Expr| is_null(side) || side.to_token_stream().to_string() == "0";
        let sides = [(&binary.left, &binary.right), (&binary.right, &binary.left)];
        let (guard, _) = sides.into_iter().find(|(guard, other)| self.all.view(guard).is_some() && is_null(other))?;
        match binary.op {
            BinOp::Eq(_) => Some(parse_quote!(#guard.is_none())),
            BinOp::Ne(_) => Some(parse_quote!(#guard.is_some())),
            _ => None,
        }
    }

    /// The call that `expression` stands for, if it names a condition or is `self->x`.
    fn method_call(&mut self, expression: &Expr, wanted: Option<Ty>) -> Option<Expr> {
        let (name, given, is_on_self) = callee(expression)?;
        let first = name.split('.').next()?;
        let (program, owner) = (&self.all.resolver.program, &self.written.owner);
        let is_unknown = given.is_some() && !name.contains('.') && !program.scope.defined.contains_key(&name);
        let is_unknown = is_unknown && !program.scope.has_glob();
        let id = match program.condition(owner, &name) {
            _ if !is_on_self && self.all.named(first).is_some() => return None,
            Some(id) if !is_on_self || program.conditions[id].owner == *owner => id,
            _ if is_on_self => {
                let output = wanted.unwrap_or_else(|| self.all.resolver.own_type(&parse_quote!(i32)));
                self.infer_method(expression, &name, given.as_deref().unwrap_or_default(), Some(output))?
            }
            _ if self.infers_conditions && is_unknown && !["Some", "Ok", "Err"].contains(&first) => {
                self.infer_method(expression, &name, given.as_deref()?, None)?
            }
            _ => return None,
        };
        let Condition { owner, name, inputs, .. } = self.all.resolver.program.conditions[id].clone();
        let by_name = || inputs.iter().map(|input| identifier(&input.name)).map(|name| parse_quote!(#name)).collect();
        let given: Vec<Expr> = given.unwrap_or_else(by_name);
        if given.len() != inputs.len() {
            let message = format!("`{name}` takes {}, but gets {} here", count(inputs.len(), "argument"), given.len());
            self.refuse(expression, message);
        }
        let arguments: Vec<Expr> =
            given.into_iter().zip(&inputs).map(|(argument, input)| self.argument(argument, input)).collect();
        let method = names::method(&name.text);
        let [owner, method, nodes] =
            [&names::nodes_trait(&owner), &method, NODES].map(|name| rust::is_usable(name).then(|| identifier(name)));
        let (owner, method) = (owner?, method?);
        Some(parse_quote!(#owner::#method(#nodes #(, #arguments)*)))
    }

    fn argument(&mut self, mut argument: Expr, input: &Field) -> Expr {
        let (inferred, is_guard) = (self.all.infer(&argument), self.all.view(&argument).is_some());
        let option = match &input.ty.shape {
            Shape::Named(path, items) if path == OPTION => items.first(),
            _ => None,
        };
        if option.is_some_and(|inner| inner.key == "()") && is_guard {
            return parse_quote!(#argument.map(|_| ()));
        }
        let is_c_number = |ty: &Ty| {
            input.matching != Matching::ByName && [ty, &input.ty].iter().all(|ty| ty.is_integer() || ty.is_float())
        };
        let (original, syntax) = (argument.clone(), &input.ty.syntax);
        self.wanted = Some(self.all.resolver.owned(&input.ty));
        self.visit_expr_mut(&mut argument);
        match (inferred, input.ty.access()) {
            (Inferred::Known(ty), _) if ty.key != input.ty.key && is_c_number(&ty) => {
                parse_quote!((#argument) as #syntax)
            }
            (Inferred::Known(ty), _) if option.is_some_and(|inner| inner.is_reference() && ty.feeds(inner)) => {
                parse_quote!(::core::option::Option::Some(&(#argument)))
            }
            (Inferred::Known(ty), _) if !ty.feeds(&input.ty) && !self.all.resolver.owned(&ty).feeds(&input.ty) => {
                self.refuse(&original, format!("this should be `{}`, but it is `{ty}`", input.ty));
                argument
            }
            (Inferred::Known(ty), Access::Value) if ty.is_reference() && input.ty.is_copy => parse_quote!(*#argument),
            (_, Access::Value) if input.ty.is_copy => argument,
            (_, Access::Value) if input.ty.key == STRING => parse_quote!((#argument).to_owned()),
            (_, Access::Value) => parse_quote!((#argument).clone()),
            _ => parse_quote!(&(#argument)),
        }
    }

    fn infer_method(&mut self, call: &Expr, name: &str, given: &[Expr], output: Option<Ty>) -> Option<ConditionId> {
        let (span, mut inputs) = (self.written.locate(call.span()), Vec::<Field>::new());
        for (number, argument) in given.iter().enumerate() {
            let Some(ty) = self.all.infer(argument).settled(self.all.resolver) else {
                let message =
                    format!("dfc cannot tell the type of this, so `{name}` has to be declared as a `condition`");
                self.refuse(argument, message);
                return None;
            };
            let own = bare_name(argument).map(|name| name.unraw().to_string());
            let own = own.filter(|own| inputs.iter().all(|input| *input.name != **own));
            let field = Field::new(&Name { text: own.unwrap_or(format!("field_{}", number + 1)).into(), span }, ty);
            // Of the standard library's types, only an `Option` is passed by value.
            let is_standard = |part: &&Ty| part.path().starts_with("std::") && part.path() != OPTION;
            let is_opaque = !field.ty.is_reference() && self.all.resolver.program.record(&field.ty).is_none();
            let is_opaque = is_opaque && self.all.resolver.program.parts_of([&field.ty]).iter().any(is_standard);
            inputs.push(if field.ty.is_copy && !is_opaque { field } else { field.shared() });
        }
        let condition = Condition { output, ..Condition::inferred(&self.written.owner, Name::new(name, span), inputs) };
        if condition.output.is_none() {
            self.all.resolver.problems.push(condition.warning());
        }
        Some(self.all.resolver.program.conditions.add(condition))
    }

    fn refuse(&mut self, at: &Expr, message: String) {
        self.fault.get_or_insert(Diagnostic::error(message).at(self.written.locate(at.span())));
    }
}

fn is_null(expression: &Expr) -> bool {
    bare_name(expression).is_some_and(|name| name == "NULL" || name == "nullptr")
}

/// The name that `expression` is or calls, its arguments, and whether `self->` comes first.
pub fn callee(expression: &Expr) -> Option<(String, Option<Vec<Expr>>, bool)> {
    let is_self =
        |base: &Expr| matches!(base, Expr::Try(arrow) if bare_name(&arrow.expr).is_some_and(|name| name == "self"));
    let list = |arguments: &Punctuated<Expr, _>| Some(arguments.iter().cloned().collect());
    Some(match expression {
        Expr::Field(field) if is_self(&field.base) => {
            (field.member.to_token_stream().to_string().replace("r#", ""), None, true)
        }
        Expr::MethodCall(call) if is_self(&call.receiver) => (call.method.unraw().to_string(), list(&call.args), true),
        Expr::MethodCall(call) => {
            (format!("{}.{}", dotted_name(&call.receiver)?, call.method.unraw()), list(&call.args), false)
        }
        Expr::Call(call) => (dotted_name(&call.func)?, list(&call.args), false),
        _ => (dotted_name(expression)?, None, false),
    })
}
