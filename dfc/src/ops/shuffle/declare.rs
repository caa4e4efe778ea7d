//! Resolves `shuffle` statements, which partition their nodes' states.

use std::cmp::Ordering;

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

use crate::ir::{Division, Field, Matching, NodeKind, Program};
use crate::prelude::*;
use crate::resolve::{Inferred, Resolver, Roles, has_float};
use crate::syntax::ast::{self, EntryKind, Expression, Name};
use crate::types::{Formula, Meaning, Operand, STRING, Shape, Ty, Usage, bare_name, constants};

/// How many partitions `hash` makes if the flow has no `into`.
const DEFAULT_PARTITIONS: u64 = 16;

pub struct Shuffle {
    pub partitioner: Partitioner,
    pub partitions: u64,
    pub persist: Option<Span>,
    /// The node's inputs as they are read back from a disk.
    pub stored: Vec<Field>,
    pub span: Span,
}

pub enum Partitioner {
    Hash(Vec<Formula>),
    /// The bounds ascend.
    Range(Formula, Vec<Bound>),
}

#[derive(PartialEq, PartialOrd)]
pub enum Bound {
    Integer(i128),
    Float(f64),
    Character(char),
    Text(String),
}

impl Shuffle {
    pub fn reads(&self, field: &str) -> bool {
        match &self.partitioner {
            Partitioner::Hash(key) => key.iter().any(|part| part.names(field)),
            Partitioner::Range(key, _) => key.names(field),
        }
    }
}

impl Resolver<'_> {
    pub fn shuffled_node(&mut self, name: &Name, known: &BTreeMap<usize, Shuffle>) -> Option<(usize, FunctionId)> {
        let (program, error) = (&self.program, |message: String| Diagnostic::error(message).at(name.span));
        let fault = match program.node_by_name.get(&name.text).map(|&node| (node, &program.nodes[node].kind)) {
            None if self.damaged.contains(&*name.text) || program.parts.lacks_host => return None,
            None if program.parts.node_instances.contains(&name.text) => {
                let inner = program.nodes.iter().filter(|it| {
                    matches!(it.kind, NodeKind::Function(_)) && it.name.text.starts_with(&format!("{name}."))
                });
                error(format!("`{name}` is a module, so it cannot be shuffled as a whole")).help(format!(
                    "shuffle one of its nodes: {}",
                    crate::diagnostic::list(inner.map(|it| format!("`{}`", it.name)), "or")
                ))
            }
            None => error(format!("no node is named `{name}`"))
                .did_you_mean(self.problems.closest(&name.text, program.nodes.iter().map(|node| &*node.name.text))),
            Some((_, NodeKind::Router(_))) => error(format!("`{name}` only routes, so it cannot be shuffled")),
            Some((node, &NodeKind::Function(id))) => match (&program.functions[id], known.get(&node)) {
                (_, Some(first)) => error(format!("`{name}` is shuffled twice")).at(first.span),
                (function, _) if function.is_builtin() => {
                    error(format!("`{name}` is an aggregate, so its `by` partitions it"))
                        .help("to persist its input, shuffle a node before it")
                }
                (function, _) if function.entry().is_some() => {
                    error(format!("`{name}` starts events, so none can be shuffled to it"))
                        .help("shuffle a node after it; a source can be `sharded`")
                }
                _ => return Some((node, id)),
            },
        };
        self.problems.push(fault);
        None
    }

    pub fn shuffle(&mut self, written: &ast::Shuffle, function: FunctionId) -> Fallible<Shuffle> {
        let fields: Vec<Field> = self.program.functions[function].fields().cloned().collect();
        let count =
            |size: &Expression| constants::evaluate(&size.syntax, size.span, &self.program.scope, self.problems);
        let asked = written.partitions.as_ref().map(count).transpose()?;
        let at_count = written.partitions.as_ref().map_or(written.span, |size| size.span);
        let (partitioner, partitions) = match (written.is_by_range, &written.arguments[..]) {
            (false, key) if (1..=limits::KEY_PARTS).contains(&key.len()) => {
                let key = key.iter().map(|part| self.hashed(part, &fields, &written.node));
                (Partitioner::Hash(key.collect::<Result<_, _>>()?), asked.unwrap_or(DEFAULT_PARTITIONS))
            }
            (false, _) => bail!(written.span, "`hash` takes from 1 to the limit of {} expressions", limits::KEY_PARTS),
            (true, [key, list]) => {
                let (mut key, ty) = self.shuffle_key(key, &fields, &written.node)?;
                if ty.as_ref().is_some_and(|ty| ty.is_reference() && ty.referent().is_primitive()) {
                    key = key.map(|code| quote!(*#code));
                }
                let bounds = self.bounds(list, ty.as_ref().map(Ty::referent))?;
                let partitions = bounds.len() as u64 + 1;
                if asked.is_some_and(|asked| asked != partitions) {
                    let diagnostic = error!(at_count, "these bounds make {partitions} partitions");
                    return Err(diagnostic.help("leave out the `into`"));
                }
                (Partitioner::Range(key, bounds), partitions)
            }
            (true, _) => {
                let diagnostic = error!(written.span, "`range` takes a key and a list of bounds");
                return Err(diagnostic.help("write `range(key, [1000, 2000])`"));
            }
        };
        if !(1..=limits::PARTITIONS).contains(&partitions) {
            bail!(at_count, "a shuffle has from 1 to the limit of {} partitions", limits::PARTITIONS);
        }
        let stored = fields.iter().map(|field| {
            let is_read_in_place = !field.ty.is_reference() || field.ty.is_text_or_bytes();
            let ty = if is_read_in_place { field.ty.erased() } else { self.owned(&field.ty).erased() };
            Field { ty, ..field.clone() }
        });
        let (persist, span) = (written.persist, written.span);
        Ok(Shuffle { partitioner, partitions, persist, stored: stored.collect(), span })
    }

    fn hashed(&mut self, part: &Expression, fields: &[Field], node: &Name) -> Fallible<Formula> {
        let (formula, ty) = self.shuffle_key(part, fields, node)?;
        let Some(ty) = ty else { return Ok(formula) };
        if has_float(ty.referent()) {
            let diagnostic = error!(part.span, "`{}` has no `Hash`", ty.referent());
            return Err(diagnostic.help("hash its `to_bits()`, or shuffle by `range`"));
        }
        self.require_derives(ty.referent(), &["Hash"], &format!("the shuffle of `{node}`"), part.span);
        Ok(formula)
    }

    /// An expression over the node's fields, and its type if that is known.
    fn shuffle_key(&mut self, key: &Expression, fields: &[Field], node: &Name) -> Fallible<(Formula, Option<Ty>)> {
        self.program.scope.mention(key.syntax.to_token_stream(), key.span);
        let field =
            |name: &str| fields.iter().find(|field| &*field.name == name && field.matching != Matching::Unnamed);
        let type_of = |name: &str| field(name).map(|field| Inferred::Known(field.ty.clone()));
        self.check_numbers(&key.syntax, key, &type_of)?;
        let scope = &self.program.scope;
        let formula = Formula::new(
            &key.syntax,
            (key.span, &format!("the shuffle of `{node}`")),
            scope,
            |word: &syn::Ident, usage| {
                let (name, span) = (word.unraw().to_string(), key.locate(word.span()));
                match (usage, field(&name)) {
                    (Usage::Value | Usage::Unparsed, Some(field)) => {
                        Ok(Some(Meaning::Operand(Operand::Field(field.name.clone()))))
                    }
                    (Usage::Value | Usage::Call(_), None) if !scope.may_have(&name) => {
                        let suggestion = self.problems.closest(&name, fields.iter().map(|field| &*field.name));
                        Err(error!(span, "`{name}` is not an input of `{node}`, nor imported").did_you_mean(suggestion))
                    }
                    _ => Ok(None),
                }
            },
        )?;
        if formula.operands.is_empty() {
            bail!(key.span, "this names no input of `{node}`, so all events would go to one partition");
        }
        let ty = if let Inferred::Known(ty) = self.infer(&key.syntax, &type_of) { Some(ty) } else { None };
        Ok((formula, ty))
    }

    /// `key` is the type that they are compared with, if it is known.
    fn bounds(&self, list: &Expression, key: Option<&Ty>) -> Fallible<Vec<Bound>> {
        let items = if let Expr::Array(array) = &*list.syntax { Some(&array.elems) } else { None };
        let Some(items) = items.filter(|items| !items.is_empty()) else {
            return Err(error!(list.span, "expected a list of bounds").help("write `[1000, 2000]`"));
        };
        let mut bounds: Vec<Bound> = Vec::new();
        for item in items {
            let error = |message: String| Err(Diagnostic::error(message).at(list.locate(item.span())));
            let bound = match self.bound(item, false, list.span)? {
                #[expect(clippy::cast_precision_loss, reason = "the key has no more precision")]
                Bound::Integer(number) if key.is_some_and(Ty::is_float) => Bound::Float(number as f64),
                bound => bound,
            };
            if let Some(key) = key.filter(|key| !bound.fits(key)) {
                return error(format!("this is no bound for a key of type `{key}`"));
            }
            if bounds.last().is_some_and(|last| std::mem::discriminant(last) != std::mem::discriminant(&bound)) {
                return error("the bounds have different types".to_owned());
            }
            if bounds.last().is_some_and(|last| last.partial_cmp(&bound) != Some(Ordering::Less)) {
                return error("each bound has to be greater than the one before".to_owned());
            }
            bounds.push(bound);
        }
        Ok(bounds)
    }

    /// `is_negated` says whether the caller will change the sign of the result.
    fn bound(&self, item: &Expr, is_negated: bool, piece: Span) -> Fallible<Bound> {
        let refusal = || error!(ast::locate(piece, item.span()), "a bound is a number, a character or a string");
        let float = |digits: &str| {
            digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Bound::Float).ok_or_else(refusal)
        };
        match item {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Ok(Bound::Text(text.value())),
            Expr::Lit(syn::ExprLit { lit: Lit::Char(character), .. }) => Ok(Bound::Character(character.value())),
            Expr::Lit(syn::ExprLit { lit: Lit::Byte(byte), .. }) => Ok(Bound::Integer(byte.value().into())),
            Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => float(number.base10_digits()),
            // syn takes `1f32` for an integer.
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) if number.suffix().starts_with('f') => {
                float(number.base10_digits())
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
                Ok(Bound::Integer(constants::whole_number(number, is_negated, piece)?.into()))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => match self.bound(expr, !is_negated, piece)? {
                Bound::Integer(number) => Ok(Bound::Integer(-number)),
                Bound::Float(number) => Ok(Bound::Float(-number)),
                _ => Err(refusal()),
            },
            Expr::Path(_) | Expr::Binary(_) | Expr::Paren(_) => {
                match bare_name(item).and_then(|it| self.program.scope.unevaluated(it)) {
                    Some(value) => self.bound(&value.syntax, is_negated, value.span),
                    None => {
                        Ok(Bound::Integer(constants::evaluate(item, piece, &self.program.scope, self.problems)?.into()))
                    }
                }
            }
            _ => Err(refusal()),
        }
    }

    /// Every user of a shuffled node's state has to know which partition it gets.
    pub fn partition_states(&mut self, shuffles: &BTreeMap<usize, Shuffle>, roles: &Roles<'_>) {
        let Program { functions, states, nodes, .. } = &mut self.program;
        let mut origins = HashMap::new();
        for (&node, shuffle) in shuffles {
            let NodeKind::Function(id) = nodes[node].kind else { continue };
            let is_first = |state: &StateId| *origins.entry(*state).or_insert(shuffle.span) == shuffle.span;
            for state in functions[id].state_ids().filter(is_first) {
                states[state].scope = Division::Fixed(shuffle.partitions);
            }
        }
        for (number, node) in nodes.iter().enumerate() {
            let NodeKind::Function(id) = node.kind else { continue };
            let entry = roles.entries.get(&node.name.text).map(|&(kind, _)| kind);
            let mut own = shuffles.get(&number).map(|shuffle| shuffle.partitions);
            let own_states = functions[id].states();
            for (state, span, count) in own_states.filter_map(|(id, span)| Some((id, span, states[id].partitions()?))) {
                let (node, name) = (&node.name, &states[state].name);
                own = own.or(matches!(entry, Some(EntryKind::Initial | EntryKind::Final)).then_some(count));
                let diagnostic = match own {
                    Some(own) if own == count => continue,
                    Some(own) => error!("`{node}` has {own} partitions, but state `{name}` has {count}"),
                    None if ast::is_damaged(&node.text, &self.damaged) => continue,
                    None => error!("state `{name}` is partitioned, but `{node}` is not shuffled").help(
                        "shuffle it in the same way, or make it `final` or `initial` to fire once for each partition",
                    ),
                };
                self.problems.push(diagnostic.at(span).label(origins[&state], "partitioned here"));
            }
        }
    }
}

impl Bound {
    /// A type of the user's may compare with anything.
    fn fits(&self, key: &Ty) -> bool {
        match (self, &key.shape) {
            (Self::Text(_), _) if ["str", STRING].contains(&&*key.key) => true,
            (Self::Text(_), Shape::Named(_, items)) if items.first().is_some_and(|item| item.key == "str") => true,
            (_, Shape::Named(path, _)) => !path.starts_with("std::") && path != "str",
            (Self::Integer(number), _) if key.is_integer() => constants::fits(*number, &key.key),
            (Self::Float(number), _) => key.key == "f64" || key.key == "f32" && number.abs() <= f32::MAX.into(),
            (Self::Character(_), _) => key.key == "char",
            _ => false,
        }
    }
}
