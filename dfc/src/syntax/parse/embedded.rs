//! Parses the Rust and C inside a flow with syn, so that a typo is reported in the flow file.

use proc_macro2::{Group, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type};

use super::tree::Tree;
use crate::prelude::*;
use crate::syntax::ast::{self, Expression, Spanned, WrittenType};
use crate::syntax::oflux::{Position, c_type, without_arrows};

/// Large flows repeat a few types many times.
#[derive(Default)]
pub struct TypeCache(HashMap<String, Rc<syn::Type>>);

impl TypeCache {
    pub fn rust_type(&mut self, tree: &Tree<'_>) -> Fallible<WrittenType> {
        let span = tree.span();
        if let Some(known) = self.0.get(tree.text()) {
            return Ok(Spanned { value: known.clone(), span });
        }
        let value = Rc::new(parse_tree(plain_type, tree, "type")?);
        self.0.insert(tree.text().to_owned(), value.clone());
        Ok(Spanned { value, span })
    }
}

/// The type of a type-first field, with the array lengths that follow its name.
pub fn c_type(field: &Tree<'_>, position: Position) -> Fallible<WrittenType> {
    let tree = field.get(dfc_grammar::Rule::c_type);
    let parser = |input: ParseStream<'_>| c_type::parse(input, position).and_then(checked_type);
    let mut ty = parse_tree(parser, &tree, "type")?;
    let lengths: Vec<Tree<'_>> = field.all(dfc_grammar::Rule::length).collect();
    if let Some(too_deep) = lengths.get(limits::NESTING) {
        bail!(too_deep.span(), "arrays are nested deeper than the limit of {}", limits::NESTING);
    }
    for brackets in lengths.iter().rev() {
        let length = length(brackets)?.syntax;
        ty = syn::parse_quote!([#ty; #length]);
    }
    Ok(Spanned { value: Rc::new(ty), span: tree.span() })
}

/// The expression between a pair of square brackets.
pub fn length(brackets: &Tree<'_>) -> Fallible<Expression> {
    let (text, span) = (brackets.text(), Span::from(brackets.span().start + 1..brackets.span().end - 1));
    let syntax = parse(plain_expression, &text[1..text.len() - 1], span, "length", limits::RUST_BYTES)?;
    Ok(Expression { syntax: Rc::new(syntax), owner: None, span })
}

/// A generic argument, for a parameter that is a type.
pub fn type_argument(Spanned { value, span }: &Spanned<TokenStream>) -> Option<WrittenType> {
    Some(Spanned { value: plain_type.parse2(value.clone()).ok()?.into(), span: *span })
}

/// A generic argument, for a parameter that is a constant. It may be in braces, as Rust would need it to be.
pub fn number_argument(Spanned { value, span }: &Spanned<TokenStream>) -> Option<Expression> {
    let tokens = match value.clone().into_iter().exactly_one() {
        Ok(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::Brace => group.stream(),
        _ => value.clone(),
    };
    Some(Expression { syntax: plain_expression.parse2(tokens).ok()?.into(), owner: None, span: *span })
}

pub fn body(tree: &Tree<'_>) -> Fallible<Spanned<Rc<syn::Block>>> {
    let parser = |input: ParseStream<'_>| {
        let (mut block, mut misfits): (syn::Block, _) = (input.parse()?, BodyMisfits::default());
        misfits.visit_block_mut(&mut block);
        misfits.first.map_or(Ok(block), Err)
    };
    Ok(Spanned {
        value: parse(parser, tree.text(), tree.span(), "body", limits::BODY_BYTES)?.into(),
        span: tree.span(),
    })
}

pub fn expression(tree: &Tree<'_>) -> Fallible<Expression> {
    let syntax = parse_tree(plain_expression, tree, "expression")?;
    Ok(Expression { syntax: Rc::new(syntax), owner: None, span: tree.span() })
}

/// An expression in the use of a guard, where `a->b` becomes `a?.b` and `self` can be named.
pub fn guard_expression(tree: &Tree<'_>) -> Fallible<Expression> {
    let parser = |input: ParseStream<'_>| {
        let mut expression: Expr = with_keywords_as_names(without_arrows(input.parse()?))?;
        let mut misfits = Misfits { is_for_guard: true, ..Misfits::default() };
        misfits.visit_expr_mut(&mut expression);
        misfits.first.map_or(Ok(expression), Err)
    };
    let syntax = parse_tree(parser, tree, "expression")?;
    Ok(Expression { syntax: Rc::new(syntax), owner: None, span: tree.span() })
}

pub fn parse_tree<P: Parser>(parser: P, tree: &Tree<'_>, what: &str) -> Fallible<P::Output> {
    parse(parser, tree.text(), tree.span(), what, limits::RUST_BYTES)
}

pub fn parse<P: Parser>(parser: P, text: &str, span: Span, what: &str, limit: usize) -> Fallible<P::Output> {
    if text.len() > limit {
        bail!((span.start..span.start).into(), "this {what} is longer than the limit of {limit} bytes");
    }
    parser.parse_str(text).map_err(|error| {
        // syn lists every token that it could have taken, which can fill a screen.
        let reason = error.to_string();
        let reason = if reason.contains("expected one of") { "unexpected token or end" } else { &reason };
        error!("this is not a valid {what}").label(ast::locate(span, error.span()), reason)
    })
}

fn plain_type(input: ParseStream<'_>) -> syn::Result<Type> {
    checked_type(input.parse()?)
}

fn checked_type(mut ty: Type) -> syn::Result<Type> {
    let mut misfits = Misfits::default();
    misfits.visit_type_mut(&mut ty);
    misfits.first.map_or(Ok(ty), Err)
}

fn plain_expression(input: ParseStream<'_>) -> syn::Result<Expr> {
    let (mut expression, mut misfits) = (with_keywords_as_names(input.parse()?)?, Misfits::default());
    misfits.visit_expr_mut(&mut expression);
    misfits.first.map_or(Ok(expression), Err)
}

/// A field can have the name of a keyword. That is assumed only of an expression that makes no sense otherwise.
fn with_keywords_as_names(tokens: TokenStream) -> syn::Result<Expr> {
    syn::parse2(tokens.clone()).or_else(|error| syn::parse2(escaped(tokens)).map_err(|_| error))
}

fn escaped(tokens: TokenStream) -> TokenStream {
    let is_name = |word: &str| rust::is_keyword(word) && !["as", "else", "false", "if", "mut", "true"].contains(&word);
    let escape = |token: TokenTree| {
        let mut new: TokenTree = match &token {
            TokenTree::Group(group) => Group::new(group.delimiter(), escaped(group.stream())).into(),
            TokenTree::Ident(word) if is_name(&word.to_string()) => rust::identifier(&word.to_string()).into(),
            _ => return token,
        };
        new.set_span(token.span());
        new
    };
    tokens.into_iter().map(escape).collect()
}

/// Finds Rust that syn accepts, but that is unstable or would reach into the generated code around it.
#[derive(Default)]
struct Misfits {
    first: Option<syn::Error>,
    closures: usize,
    is_for_guard: bool,
}

impl Misfits {
    fn refuse(&mut self, tokens: impl ToTokens) {
        self.first.get_or_insert_with(|| syn::Error::new_spanned(tokens, "a flow cannot use this"));
    }
}

impl VisitMut for Misfits {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let is_closure = matches!(expression, Expr::Closure(_));
        let is_misfit = match &*expression {
            Expr::Try(arrow) if self.is_for_guard && matches!(&*arrow.expr, Expr::Path(_)) => return,
            Expr::Try(_) if self.is_for_guard => false,
            Expr::Return(_) | Expr::Try(_) | Expr::Break(_) | Expr::Continue(_) => self.closures == 0,
            Expr::Path(path) => path.path.is_ident("self"),
            Expr::Infer(_) => {
                let message = "`_` is no expression; in a choice, `*` matches anything";
                self.first.get_or_insert_with(|| syn::Error::new_spanned(expression, message));
                return;
            }
            Expr::Await(_) | Expr::Unsafe(_) | Expr::Yield(_) | Expr::Verbatim(_) => true,
            _ => false,
        };
        if is_misfit {
            return self.refuse(expression);
        }
        self.closures += usize::from(is_closure);
        visit_mut::visit_expr_mut(self, expression);
        self.closures -= usize::from(is_closure);
    }

    /// syn accepts any suffix, and its value of `5min` is 5.
    fn visit_lit_mut(&mut self, literal: &mut syn::Lit) {
        visit_mut::visit_lit_mut(self, literal);
        let suffix = literal.suffix();
        let is_known = match literal {
            syn::Lit::Int(_) => rust::is_number(suffix),
            syn::Lit::Float(_) => rust::is_number(suffix) && suffix.starts_with('f'),
            _ => false,
        };
        if !is_known && !suffix.is_empty() {
            let message = format!("unknown suffix `{suffix}`: write the value out in full, with no unit");
            self.first.get_or_insert_with(|| syn::Error::new(literal.span(), message));
        }
    }

    /// A guard's expression may be C, where `010` is 8 and `1L` has a suffix that Rust lacks.
    fn visit_lit_int_mut(&mut self, number: &mut syn::LitInt) {
        let text = number.to_string();
        if self.is_for_guard && text.starts_with('0') && text[1..].starts_with(|c: char| c.is_ascii_digit()) {
            let message = "C reads this as octal and Rust as decimal: leave out the 0, or begin with `0o`";
            self.first.get_or_insert_with(|| syn::Error::new(number.span(), message));
        } else if self.is_for_guard && number.suffix().chars().all(|c| "lLuU".contains(c)) {
            *number = syn::LitInt::new(&text[..text.len() - number.suffix().len()], number.span());
        }
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.refuse(item);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        if matches!(ty, Type::Verbatim(_)) { self.refuse(ty) } else { visit_mut::visit_type_mut(self, ty) }
    }
}

/// Finds `self` in a body, and the unstable Rust that syn accepts but that cannot be printed.
#[derive(Default)]
struct BodyMisfits {
    first: Option<syn::Error>,
    /// How many items, such as an `impl`, are around the current place.
    items: usize,
}

/// Defines a method of the visitor that refuses what syn has not understood.
macro_rules! refuse_verbatim {
    ($($method:ident: $kind:ident),*) => {$(
        fn $method(&mut self, syntax: &mut syn::$kind) {
            if let syn::$kind::Verbatim(tokens) = syntax && !tokens.is_empty() {
                self.first.get_or_insert_with(|| syn::Error::new_spanned(tokens, "a flow cannot use this"));
            }
            visit_mut::$method(self, syntax);
        }
    )*};
}

impl VisitMut for BodyMisfits {
    refuse_verbatim!(
        visit_expr_mut: Expr, visit_type_mut: Type, visit_pat_mut: Pat, visit_item_mut: Item, visit_impl_item_mut: ImplItem,
        visit_trait_item_mut: TraitItem, visit_foreign_item_mut: ForeignItem, visit_type_param_bound_mut: TypeParamBound
    );

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        let is_item = usize::from(matches!(statement, syn::Stmt::Item(_)));
        self.items += is_item;
        visit_mut::visit_stmt_mut(self, statement);
        self.items -= is_item;
    }

    fn visit_expr_path_mut(&mut self, path: &mut syn::ExprPath) {
        if path.path.is_ident("self") && self.items == 0 {
            let message = "a body has no `self`: take what it needs as a `param`";
            self.first.get_or_insert_with(|| syn::Error::new_spanned(&path, message));
        }
        visit_mut::visit_expr_path_mut(self, path);
    }
}
