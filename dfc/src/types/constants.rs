//! Works out `const` declarations and the sizes that are made of them.

use crate::syntax::Sizes;
use petgraph::graph::{DiGraph, NodeIndex};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit};

use super::scope::{Constant, Item, Scope};
use crate::prelude::*;
use crate::syntax::ast::{self, WrittenType, locate};

/// The numbers that `-D` gives to constants.
pub type Defines = BTreeMap<String, u64>;

/// Works out sizes from the constants of `file`, before anything else in it is resolved.
pub fn sizes(file: &ast::File, defines: &Defines, problems: &mut Problems) -> Sizes {
    let mut scope = Scope { lost_items: file.lost_items.clone(), ..Scope::default() };
    declare(file, defines, &mut scope, problems);
    Box::new(move |size, problems| evaluate(&size.syntax, size.span, &scope, problems))
}

/// Constants may come in any order, so each is evaluated after those that it names.
pub fn declare(file: &ast::File, defines: &Defines, scope: &mut Scope, problems: &mut Problems) {
    let ast::File { constants, type_aliases, .. } = file;
    let mut uses = DiGraph::<(), ()>::new();
    let mut index_of = HashMap::new();
    for (index, constant) in constants.iter().enumerate() {
        scope.define(&constant.name, Item::Constant(index), problems);
        let given = defines.get(&*constant.name.text).copied();
        let text = |ty: &WrittenType| ty.value.to_token_stream().to_string();
        let meaning = |name: &String| Some(text(&type_aliases.iter().find(|it| *it.name.text == **name)?.ty));
        let ty = std::iter::successors(constant.ty.as_ref().map(text), meaning).take(limits::NESTING).last();
        let type_name = ty.unwrap_or("usize".to_owned());
        if let Some(given) = given.filter(|&it| !fits(it.into(), &type_name)) {
            problems.push(error!(
                constant.name.span,
                "`{}` is defined as {given}, which is no `{type_name}`", constant.name
            ));
        }
        scope.constants.push(Constant { written: constant.clone(), type_name, number: None, given });
        index_of.insert(constant.name.to_string(), uses.add_node(()));
    }
    for (index, constant) in constants.iter().enumerate() {
        let mut note = |word| uses.extend_with_edges(index_of.get(&word).map(|&used| (NodeIndex::new(index), used)));
        rust::each_word(constant.value.syntax.to_token_stream(), &mut note);
    }
    for group in petgraph::algo::kosaraju_scc(&uses) {
        let first = group.iter().copied().min().unwrap_or_default();
        let constant = &constants[first.index()];
        if group.len() > 1 || uses.contains_edge(first, first) {
            problems.push(error!(constant.value.span, "`{}` is defined by itself", constant.name));
            scope.lost_items.extend(group.iter().map(|member| constants[member.index()].name.to_string()));
            continue;
        }
        let written = evaluate(&constant.value.syntax, constant.value.span, scope, problems);
        let own = &mut scope.constants[first.index()];
        // Only rustc has to understand the value of a constant that has a type.
        let written = if constant.ty.is_some() { written.ok() } else { problems.ok(written) };
        own.number = own.given.or(written).filter(|_| own.is_integer());
        scope.lost_items.extend((own.number.is_none() && constant.ty.is_none()).then(|| constant.name.to_string()));
    }
}

/// The value of a literal without its sign. `is_negated` says whether a minus stands before it, as in `-128i8`.
pub fn whole_number(number: &syn::LitInt, is_negated: bool, piece: Span) -> Fallible<u64> {
    let error = |message: &str| Diagnostic::error(message).at(locate(piece, number.span()));
    let value: u64 = number.base10_parse().map_err(|_| error("this number does not fit in 64 bits"))?;
    let signed = if is_negated { -i128::from(value) } else { i128::from(value) };
    let suffix = number.suffix();
    if matches!(suffix, "f32" | "f64") {
        return Err(error(&format!("expected a whole number, but `{suffix}` makes this a float")));
    }
    fits(signed, suffix).then_some(value).ok_or_else(|| error(&format!("{signed} does not fit in `{suffix}`")))
}

/// Whether `number` is in the range of the type `name`. It is, unless that is an integer.
pub fn fits(number: i128, name: &str) -> bool {
    let bits = name.get(1..).and_then(|bits| bits.parse().ok()).unwrap_or(64_u32).min(126);
    match name.chars().next().filter(|_| rust::is_number(name)) {
        Some('i') => (-1 << (bits - 1)..1 << (bits - 1)).contains(&number),
        Some('u') => (0..1 << bits).contains(&number),
        _ => true,
    }
}

/// The value of an expression that was parsed from the text at `piece`.
pub fn evaluate(expression: &Expr, piece: Span, scope: &Scope, problems: &Problems) -> Fallible<u64> {
    let error = |message: &str| Diagnostic::error(message).at(locate(piece, expression.span()));
    let not_a_size = || error("a size is made of whole numbers, constants and `+ - * / % <<`");
    let evaluate = |inner| evaluate(inner, piece, scope, problems);
    match expression {
        Expr::Paren(inner) => evaluate(&inner.expr),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => whole_number(number, false, piece),
        Expr::Path(path) => {
            let name = path.path.get_ident().ok_or_else(not_a_size)?.unraw().to_string();
            if scope.lost_items.contains(&name) {
                return Err(Diagnostic::already_reported());
            }
            let known = scope.constants.iter().map(|constant| &*constant.written.name.text);
            match scope.constant(&name) {
                Some(constant) => constant.number.ok_or_else(not_a_size),
                None => {
                    Err(error(&format!("no `const` is named `{name}`")).did_you_mean(problems.closest(&name, known)))
                }
            }
        }
        Expr::Binary(binary) => {
            let (left, right) = (evaluate(&binary.left)?, evaluate(&binary.right)?);
            let value = match binary.op {
                BinOp::Add(_) => left.checked_add(right),
                BinOp::Sub(_) => left.checked_sub(right),
                BinOp::Mul(_) => left.checked_mul(right),
                BinOp::Div(_) => left.checked_div(right),
                BinOp::Rem(_) => left.checked_rem(right),
                BinOp::Shl(_) => (right < 64).then(|| 1 << right).and_then(|factor| left.checked_mul(factor)),
                _ => return Err(not_a_size()),
            };
            value.ok_or_else(|| error("this is negative, too large, or a division by zero"))
        }
        _ => Err(not_a_size()),
    }
}
