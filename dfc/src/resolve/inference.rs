//! Works out the type of a simple Rust expression. Where it cannot, the flow has to say.

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, UnOp, parse_quote};

use super::resolver::Resolver;
use crate::prelude::*;
use crate::syntax::ast::Expression;
use crate::types::{STRING, Shape, Ty, bare_name};

#[derive(Clone)]
pub enum Inferred {
    Known(Ty),
    /// An integer or a float, of the type that its use asks for.
    Integer,
    Float,
    Unknown,
}

/// Gives the type of each field and value that an expression can name.
type Named<'n> = &'n dyn Fn(&str) -> Option<Inferred>;

/// Methods of numbers that give the type of their receiver.
const SAME_TYPE: [&str; 21] = [
    "abs",
    "ceil",
    "clamp",
    "cos",
    "div_euclid",
    "exp",
    "floor",
    "ln",
    "log10",
    "log2",
    "max",
    "min",
    "pow",
    "powf",
    "powi",
    "rem_euclid",
    "round",
    "signum",
    "sin",
    "sqrt",
    "trunc",
];

impl Inferred {
    /// The type, with Rust's default for a number that nothing constrains.
    pub fn settled(self, resolver: &Resolver<'_>) -> Option<Ty> {
        match self {
            Self::Known(ty) => Some(ty),
            Self::Integer => Some(resolver.own_type(&parse_quote!(i32))),
            Self::Float => Some(resolver.own_type(&parse_quote!(f64))),
            Self::Unknown => None,
        }
    }

    /// The type of an operator's result or of an `if`, given those of its two sides.
    fn with(self, other: Self) -> Self {
        match (self, other) {
            (known @ Self::Known(_), _) | (_, known @ Self::Known(_)) => known,
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (untyped, _) => untyped,
        }
    }

    /// An operand of arithmetic. What a user's type gives there cannot be seen.
    fn number(self) -> Option<Self> {
        match self {
            Self::Known(ty) => Some(ty.referent().clone()).filter(Ty::is_primitive).map(Self::Known),
            Self::Unknown => None,
            untyped => Some(untyped),
        }
    }
}

impl Resolver<'_> {
    pub fn infer(&self, expression: &Expr, named: Named<'_>) -> Inferred {
        let (infer, known) = (|inner: &Expr| self.infer(inner, named), |ty| Inferred::Known(self.own_type(&ty)));
        let of_block = |block: &syn::Block| match block.stmts.as_slice() {
            [syn::Stmt::Expr(only, None)] => infer(only),
            _ => Inferred::Unknown,
        };
        let inferred = match expression {
            Expr::Paren(inner) => Some(infer(&inner.expr)),
            Expr::Group(inner) => Some(infer(&inner.expr)),
            Expr::Block(inner) => Some(of_block(&inner.block)),
            Expr::Cast(cast) => Some(known((*cast.ty).clone())),
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(_) => bare_name(expression)
                .map(|name| name.unraw().to_string())
                .and_then(|name| named(&name).or(self.program.scope.constant(&name).map(|it| known(it.ty())))),
            Expr::Unary(unary) => match (unary.op, infer(&unary.expr)) {
                (UnOp::Deref(_), Inferred::Known(ty)) => {
                    ty.is_reference().then(|| Inferred::Known(ty.referent().clone()))
                }
                (_, operand) => operand.number(),
            },
            Expr::Binary(binary) => self.binary(binary, named),
            Expr::If(choice) => {
                choice.else_branch.as_ref().map(|(_, other)| of_block(&choice.then_branch).with(infer(other)))
            }
            Expr::Match(choice) => choice.arms.first().map(|arm| infer(&arm.body)),
            Expr::Macro(call) if call.mac.path.is_ident("matches") => Some(known(parse_quote!(bool))),
            Expr::Macro(call) if call.mac.path.is_ident("format") => Some(known(string())),
            Expr::Struct(syn::ExprStruct { path, .. }) if path.segments.len() == 1 => Some(known(parse_quote!(#path))),
            Expr::Field(member) => {
                infer(&member.base).settled(self).and_then(|base| self.member(&base, &member.member))
            }
            Expr::Index(index) if !matches!(*index.index, Expr::Range(_)) => {
                infer(&index.expr).settled(self).and_then(|base| base.referent().item().cloned()).map(Inferred::Known)
            }
            Expr::MethodCall(call) => infer(&call.receiver).settled(self).and_then(|base| self.method(&base, call)),
            Expr::Call(call) => conversion(&call.func).map(|ty| known(parse_quote!(#ty))),
            _ => None,
        };
        inferred.unwrap_or(Inferred::Unknown)
    }

    fn literal(&self, literal: &Lit) -> Option<Inferred> {
        let syntax = match literal {
            Lit::Int(_) if literal.suffix().is_empty() => return Some(Inferred::Integer),
            Lit::Float(_) if literal.suffix().is_empty() => return Some(Inferred::Float),
            Lit::Int(_) | Lit::Float(_) => syn::parse_str(literal.suffix()).ok()?,
            Lit::Bool(_) => parse_quote!(bool),
            Lit::Byte(_) => parse_quote!(u8),
            Lit::Char(_) => parse_quote!(char),
            Lit::Str(_) => parse_quote!(&str),
            _ => return None,
        };
        Some(Inferred::Known(self.own_type(&syntax)))
    }

    /// An untyped constant of the flow takes the type of the operand beside it.
    fn operand(&self, side: &Expr, named: Named<'_>) -> Inferred {
        let name = bare_name(side).map(|name| name.unraw().to_string());
        let is_constant =
            name.is_some_and(|name| named(&name).is_none() && self.program.scope.untyped(&name).is_some());
        if is_constant { Inferred::Integer } else { self.infer(side, named) }
    }

    /// Refuses an operator between two kinds of number. `expression` is part of `written`.
    pub fn check_numbers(&self, expression: &Expr, written: &Expression, named: Named<'_>) -> Fallible<()> {
        let (left, right) = match expression {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. }) => return self.check_numbers(expr, written, named),
            Expr::If(choice) => return self.check_numbers(&choice.cond, written, named),
            Expr::Binary(binary) if !matches!(binary.op, BinOp::Shl(_) | BinOp::Shr(_)) => {
                (&binary.left, &binary.right)
            }
            _ => return Ok(()),
        };
        [left, right].into_iter().try_for_each(|side| self.check_numbers(side, written, named))?;
        if matches!(expression, Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_))) {
            return Ok(());
        }
        let [one, other] = [left, right].map(|side| self.operand(side, named).number());
        let differs = |ty: &Ty, other: &Inferred| match other {
            Inferred::Known(other) => (ty.key != other.key).then(|| format!("`{other}`")),
            Inferred::Integer => ty.is_float().then(|| "an integer".to_owned()),
            _ => ty.is_integer().then(|| "a float".to_owned()),
        };
        let Some((Inferred::Known(ty), other) | (other, Inferred::Known(ty))) = one.zip(other) else { return Ok(()) };
        let Some(other) = differs(&ty, &other) else { return Ok(()) };
        let Expr::Binary(syn::ExprBinary { op, .. }) = expression else { return Ok(()) };
        let diagnostic = error!(written.locate(op.span()), "this operator is between `{ty}` and {other}");
        Err(diagnostic.help("convert one side with `as`"))
    }

    fn binary(&self, binary: &syn::ExprBinary, named: Named<'_>) -> Option<Inferred> {
        let side = |side: &Expr| self.operand(side, named);
        match binary.op {
            BinOp::And(_)
            | BinOp::Or(_)
            | BinOp::Eq(_)
            | BinOp::Ne(_)
            | BinOp::Lt(_)
            | BinOp::Le(_)
            | BinOp::Gt(_)
            | BinOp::Ge(_) => Some(Inferred::Known(self.own_type(&parse_quote!(bool)))),
            BinOp::Shl(_) | BinOp::Shr(_) => side(&binary.left).number(),
            // A known number on the left gives its own type with anything but a user's operator.
            _ => match (side(&binary.left).number()?, side(&binary.right)) {
                (left @ Inferred::Known(_), Inferred::Unknown) => Some(left),
                (left, right) => Some(left.with(right.number()?)),
            },
        }
    }

    fn member(&self, base: &Ty, member: &syn::Member) -> Option<Inferred> {
        let ty = match (&base.referent().shape, member) {
            (Shape::Tuple(items), syn::Member::Unnamed(index)) => items.get(index.index as usize)?,
            (Shape::Named(path, _), syn::Member::Named(name)) => {
                let record = self.program.records.iter().find(|record| *record.name.text == *path)?;
                &record.fields.iter().find(|(_, field)| name.unraw() == field.name)?.1.ty
            }
            _ => return None,
        };
        Some(Inferred::Known(ty.clone()))
    }

    /// Only those of the standard library's types, since a user's may mean anything.
    fn method(&self, receiver: &Ty, call: &syn::ExprMethodCall) -> Option<Inferred> {
        let is_temporary = !receiver.is_reference() && matches!(*call.receiver, Expr::MethodCall(_) | Expr::Macro(_));
        let (receiver, name) = (receiver.referent(), &*call.method.to_string());
        let is_number = receiver.is_integer() || receiver.is_float();
        let is_text = ["str", STRING].contains(&receiver.key.as_str());
        if matches!(&receiver.shape, Shape::Named(path, _) if !is_text && !path.starts_with("std::")) {
            return None;
        }
        let is_arithmetic =
            SAME_TYPE.contains(&name) || name.starts_with("saturating_") || name.starts_with("wrapping_");
        let syntax = match name {
            _ if is_number && is_arithmetic => receiver.syntax.clone(),
            "len" => parse_quote!(usize),
            "contains" | "starts_with" | "ends_with" => parse_quote!(bool),
            _ if name.starts_with("is_") => parse_quote!(bool),
            "ilog2" | "ilog10" | "count_ones" | "leading_zeros" | "trailing_zeros" => parse_quote!(u32),
            "clone" if receiver.key != "str" => receiver.syntax.clone(),
            "as_str" | "trim" | "trim_start" | "trim_end" if is_text && is_temporary => string(),
            "as_str" | "trim" | "trim_start" | "trim_end" if is_text => parse_quote!(&str),
            "to_lowercase" | "to_uppercase" | "to_ascii_lowercase" | "to_ascii_uppercase" | "to_owned" if is_text => {
                string()
            }
            "to_string" => string(),
            _ => return None,
        };
        Some(Inferred::Known(self.own_type(&syntax)))
    }
}

/// The primitive in `f64::from`.
fn conversion(callee: &Expr) -> Option<&syn::Ident> {
    let Expr::Path(path) = callee else { return None };
    match path.path.segments.iter().collect_vec()[..] {
        [ty, from] if from.ident == "from" && crate::rust::is_primitive(&ty.ident.to_string()) => Some(&ty.ident),
        _ => None,
    }
}

fn string() -> syn::Type {
    parse_quote!(::dfc_runtime::internal::String)
}
