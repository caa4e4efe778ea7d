//! Resolves the guards that one node takes.

use syn::parse_quote;

use super::Declared;
use crate::diagnostic::count;
use crate::ir::{Field, Function, Program, Taking, Ty};
use crate::prelude::*;
use crate::resolve::{GuardExpressions, Resolver, clashes};
use crate::syntax::ast::{self, GuardKind, Name};
use crate::types::{Formula, Shape};

pub struct GuardUse {
    pub guard: GuardId,
    pub taking: Taking,
    /// The guard as expressions see it: a field of type `Option<&T>`.
    pub view: Field,
    /// How many of the node's other inputs come before it.
    pub position: usize,
    /// The formula for each part of the key, which gives that part as an owned value.
    pub key: Vec<Formula>,
    pub condition: Option<Formula>,
    /// Whether each can be worked out before any guard is held.
    pub key_is_early: bool,
    pub condition_is_early: bool,
    /// Whether an expression fails the node if an earlier guard has no value.
    pub has_arrow: bool,
}

impl GuardUse {
    /// The parts of its key, if they can be worked out before any guard is held.
    pub fn early_key(&self) -> &[Formula] {
        if self.key_is_early { &self.key } else { &[] }
    }

    /// The `if` of the use, if it can be worked out before any guard is held.
    pub fn early_test(&self) -> Option<&Formula> {
        self.condition.as_ref().filter(|_| self.condition_is_early)
    }

    /// Whether the two must not have one key.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.guard == other.guard && [self.taking, other.taking].contains(&Taking::Write)
    }

    pub fn can_refuse(uses: &[Self]) -> bool {
        let mut numbered = uses.iter().enumerate();
        numbered.any(|(index, it)| it.has_arrow || uses[..index].iter().any(|other| it.clashes_with(other)))
    }
}

impl Declared {
    pub fn uses(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, method: &Function) -> Option<Vec<GuardUse>> {
        let ids: Vec<Option<GuardId>> = node.guards.iter().map(|written| self.find(resolver, &written.guard)).collect();
        let ids: Vec<GuardId> = ids.into_iter().collect::<Option<_>>()?;
        let (views, fields) = (self.views(resolver, node, &ids)?, method.fields().cloned().collect_vec());
        let mut uses: Vec<GuardUse> = Vec::new();
        for ((written, &guard), view) in node.guards.iter().zip(&ids).zip(&views) {
            let taking = resolver.problems.ok(self.taking(written, guard, &uses))?;
            let mut expressions = GuardExpressions::new(resolver, &node.name, &fields, &views);
            let parts = self.all[guard].key.clone();
            let key = written.arguments.iter().zip(&parts).map(|(argument, part)| expressions.key_part(argument, part));
            let key: Vec<Formula> = key.collect::<Option<_>>()?;
            let condition = match &written.condition {
                Some(condition) => Some(expressions.condition(condition)?),
                None => None,
            };
            let has_arrow = expressions.has_arrow;
            let named = |formula: &Formula| -> Vec<GuardId> {
                views.iter().zip(&ids).filter(|(view, _)| formula.names(&view.name)).map(|(_, &id)| id).collect()
            };
            let (by_key, by_condition): (Vec<_>, Vec<_>) =
                (key.iter().flat_map(named).collect(), condition.iter().flat_map(named).collect());
            // A key must not be worked out if its `if` does not hold, unless that cannot be seen.
            let is_plain =
                written.arguments.iter().all(|it| matches!(*it.syntax, syn::Expr::Path(_) | syn::Expr::Lit(_)));
            let condition_is_early = by_condition.is_empty();
            let key_is_early = by_key.is_empty() && (by_condition.is_empty() || is_plain || parts.is_empty());
            self.precedences
                .extend(by_key.into_iter().chain(by_condition).map(|earlier| (earlier, guard, written.span)));
            self.all[guard].is_claimed_whole |= !key_is_early;
            let (view, position) = (view.clone(), written.position);
            uses.push(GuardUse {
                guard,
                taking,
                view,
                position,
                key,
                condition,
                key_is_early,
                condition_is_early,
                has_arrow,
            });
        }
        Some(uses)
    }

    /// A use with no `as` has the name of its guard, with a number if that is taken.
    fn views(&self, resolver: &mut Resolver<'_>, node: &ast::Node, ids: &[GuardId]) -> Option<Vec<Field>> {
        let mut views: Vec<Field> = Vec::new();
        for (written, &id) in node.guards.iter().zip(ids) {
            let inputs = node.inputs.iter().filter_map(|input| Some((input.name.as_ref()?.local(), input.span)));
            let others = inputs.chain(views.iter().map(|view| (view.local(), view.span)));
            let holder = |name: &str| others.clone().find(|other| other.0 == name).map(|other| other.1);
            let name = written.name.clone().unwrap_or_else(|| {
                let is_free = |name: &String| {
                    holder(name).is_none() && node.guards.iter().flat_map(|it| &it.name).all(|it| *it.text != **name)
                };
                let mut names = (1..).map(|number| {
                    if number == 1 {
                        written.guard.local().to_owned()
                    } else {
                        format!("{}_{number}", written.guard.local())
                    }
                });
                Name { text: Rc::from(names.find(is_free).unwrap_or_default()), span: written.guard.span }
            });
            clashes::check_usable(&name, resolver.problems);
            resolver.problems.ok(holder(&name.text).map_or(Ok(()), |first| Err(name.declared_twice(first))))?;
            let value = &self.all[id].value.syntax;
            views.push(Field::new(&name, resolver.own_type(&parse_quote!(::core::option::Option<&#value>))));
        }
        Some(views)
    }

    fn taking(&self, written: &ast::GuardUse, id: GuardId, earlier: &[GuardUse]) -> Fallible<Taking> {
        let (guard, name) = (&self.all[id], &written.guard);
        let error = |message: String| Diagnostic::error(message).at(written.span);
        if guard.kind != GuardKind::Pool && guard.key.len() != written.arguments.len() {
            let (parts, given) = (count(guard.key.len(), "part"), written.arguments.len());
            let message = format!("the key of `{name}` has {parts}, but {given} here");
            return Err(error(message).label(guard.name.span, "declared here"));
        }
        match (guard.kind, written.writes) {
            (GuardKind::Exclusive, _) | (GuardKind::ReadWrite, Some(true)) => Ok(Taking::Write),
            (GuardKind::ReadWrite, Some(false)) => Ok(Taking::Read),
            (GuardKind::ReadWrite, None) => {
                Err(error(format!("`{name}` is `readwrite`, so it is taken for one or the other"))
                    .help(format!("write `{name}/read(...)` or `{name}/write(...)`")))
            }
            (GuardKind::Free, Some(true)) => {
                Err(error(format!("`{name}` is `free`, so it cannot be written")).help("declare it `readwrite`"))
            }
            (GuardKind::Free, _) => Ok(Taking::Look),
            (GuardKind::Pool, _) => match earlier.iter().find(|other| other.guard == id) {
                Some(first) => Err(error(format!("the pool `{name}` is taken twice"))
                    .at(first.view.span)
                    .note("with one item in the pool, the node could never fire")),
                None => Ok(Taking::Item),
            },
        }
    }
}

/// The error of a node that its guards can fail, given the one that it declares.
pub fn refusal(resolver: &mut Resolver<'_>, node: &ast::Node, declared: Option<Field>) -> Field {
    let Some(declared) = declared else {
        let ty = resolver.own_type(&parse_quote!(::dfc_runtime::GuardError));
        return Field::new(&Name::new("error", node.name.span), ty);
    };
    if !can_convert(&resolver.program, &declared.ty) {
        let message =
            format!("the guards of `{}` can fail it, but `{}` cannot hold that error", node.name, declared.ty);
        let help = "write `!` alone, or use a type that converts from `dfc_runtime::GuardError`";
        resolver.problems.push(Diagnostic::error(message).at(declared.span).help(help));
    }
    declared
}

/// Whether one of the runtime's errors may convert into `ty`.
pub fn can_convert(program: &Program, ty: &Ty) -> bool {
    let converts =
        |path: &str| !path.starts_with("std::") || ["string::String", "io::Error", "boxed::Box"].contains(&&path[5..]);
    program.record(ty).is_some() || matches!(&ty.shape, Shape::Named(path, _) if converts(path))
}
