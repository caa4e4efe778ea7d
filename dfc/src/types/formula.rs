//! Finds what the names in a flow's Rust expression stand for.

use syn::Expr;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};

use super::{OWNERS, Scope, Ty, VEC};
use crate::prelude::*;
use crate::rust::embedded;

/// A Rust expression with a placeholder for each use of a field or a condition.
#[derive(Clone)]
pub struct Formula {
    tokens: TokenStream,
    pub operands: Vec<Operand>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Operand {
    Field(Rc<str>),
    /// A call of a condition, with the field for each of its inputs.
    Condition(ConditionId, Vec<Rc<str>>),
    /// The value that implements the nodes, for a guard's expression to call a condition on.
    Nodes,
}

/// How an expression uses a name that it does not bind itself.
pub enum Usage {
    Value,
    /// The name is called. The arguments are listed if each is a bare name.
    Call(Option<Vec<Ident>>),
    /// Inside a macro, where it may be anything.
    Unparsed,
}

pub enum Meaning {
    Operand(Operand),
    /// Code to put in its place.
    Code(TokenStream),
}

/// Where an expression is written, and what it is, as in "a test of `Pick`".
pub type Written<'o> = (Span, &'o str);

pub trait Lookup: FnMut(&Ident, Usage) -> Fallible<Option<Meaning>> {}

impl<F: FnMut(&Ident, Usage) -> Fallible<Option<Meaning>>> Lookup for F {}

const PLACEHOLDER: &str = "__dfc_operand_";

impl Formula {
    pub fn of(operand: Operand) -> Self {
        Self { tokens: format_ident!("{PLACEHOLDER}0").into_token_stream(), operands: vec![operand] }
    }

    /// `lookup` gives the meaning of each name, or a fault. A name with no meaning is a constant, or is left to rustc.
    pub fn new(expression: &Expr, origin: Written<'_>, scope: &Scope, lookup: impl Lookup) -> Fallible<Self> {
        let mut expression = expression.clone();
        let mut finder = Finder::new(scope, lookup);
        finder.visit_expr_mut(&mut expression);
        let what = &format!("{}: check its fields and `use` lines", origin.1);
        let tokens = embedded(origin.0.start, what, expression.into_token_stream());
        finder.fault.map_or(Ok(Self { tokens, operands: finder.operands }), Err)
    }

    /// An expression with no fields. If it is to be a number, the flow's untyped constants take that number's type.
    pub fn constant(expression: &Expr, is_number: bool, scope: &Scope) -> TokenStream {
        let mut expression = expression.clone();
        let mut finder = Finder::new(scope, |_: &Ident, _| Ok(None));
        finder.is_untyped = is_number && finder.is_constant(&expression);
        finder.visit_expr_mut(&mut expression);
        expression.into_token_stream()
    }

    pub fn names(&self, field: &str) -> bool {
        self.operands.iter().any(|operand| matches!(operand, Operand::Field(name) if &**name == field))
    }

    /// The formula `!self`.
    pub fn negated(self) -> Self {
        self.map(|code| quote!(!#code))
    }

    /// This formula inside the code that `wrap` puts around it.
    pub fn map(self, wrap: impl FnOnce(TokenStream) -> TokenStream) -> Self {
        Self { tokens: wrap(whole(self.tokens)), ..self }
    }

    /// This formula as one expression, with `code` for each operand.
    pub fn fill_with(&self, code: impl Fn(&Operand) -> TokenStream) -> TokenStream {
        whole(self.fill(&self.operands.iter().map(code).collect_vec()))
    }

    /// The expression with the code for each of its operands filled in.
    pub fn fill(&self, operands: &[TokenStream]) -> TokenStream {
        rust::replace_words(self.tokens.clone(), &mut |word| {
            operands.get(word.to_string().strip_prefix(PLACEHOLDER)?.parse::<usize>().ok()?).cloned()
        })
    }
}

struct Finder<'s, F> {
    scope: &'s Scope,
    lookup: F,
    /// The first that `lookup` has given.
    fault: Option<Diagnostic>,
    /// The names that closures and patterns around the current place bind.
    bound: Vec<Ident>,
    operands: Vec<Operand>,
    /// Whether a constant here loses its type, so that it fits the integer field beside it.
    is_untyped: bool,
}

impl<'s, F: Lookup> Finder<'s, F> {
    fn new(scope: &'s Scope, lookup: F) -> Self {
        Self { scope, lookup, fault: None, bound: Vec::new(), operands: Vec::new(), is_untyped: false }
    }

    fn replacement(&mut self, name: &Ident, usage: Usage) -> Option<TokenStream> {
        if self.bound.contains(&name.unraw()) {
            return None;
        }
        let Some(meaning) = (self.lookup)(name, usage).map_err(|fault| self.fault.get_or_insert(fault)).ok()? else {
            let value = self.scope.untyped(&name.unraw().to_string());
            return value.filter(|_| self.is_untyped).map(|it| number(it).into_token_stream());
        };
        Some(match meaning {
            Meaning::Code(code) => code,
            Meaning::Operand(operand) => {
                self.operands.push(operand);
                format_ident!("{PLACEHOLDER}{}", self.operands.len() - 1).into_token_stream()
            }
        })
    }

    /// Whether `expression` is arithmetic on numbers and the flow's constants.
    fn is_constant(&mut self, expression: &Expr) -> bool {
        match expression {
            Expr::Lit(_) => true,
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Binary(binary) => self.is_constant(&binary.right) && self.is_constant(&binary.left),
            _ => bare_name(expression).is_some_and(|name| {
                self.scope.untyped(&name.unraw().to_string()).is_some()
                    && matches!((self.lookup)(name, Usage::Unparsed), Ok(None))
            }),
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        visit(self);
        self.bound.truncate(outer);
    }
}

impl<F: Lookup> VisitMut for Finder<'_, F> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let replacement = match expression {
            Expr::Path(_) => bare_name(expression).and_then(|name| self.replacement(name, Usage::Value)),
            Expr::Call(call) if bare_name(&call.func).is_some() => {
                let arguments = call.args.iter().map(|argument| bare_name(argument).cloned()).collect();
                let whole = bare_name(&call.func).and_then(|name| self.replacement(name, Usage::Call(arguments)));
                if whole.is_none() {
                    call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                }
                whole
            }
            // What `let` binds is seen by the rest of its condition.
            Expr::Let(binding) => {
                self.visit_expr_mut(&mut binding.expr);
                return self.visit_pat_mut(&mut binding.pat);
            }
            Expr::Binary(binary) if !self.is_untyped => {
                let constant = [self.is_constant(&binary.left), self.is_constant(&binary.right)];
                for (side, is_constant) in [&mut binary.left, &mut binary.right].into_iter().zip(constant) {
                    self.is_untyped = is_constant && constant != [true; 2];
                    self.visit_expr_mut(side);
                }
                self.is_untyped = false;
                return;
            }
            _ => return self.scoped(|finder| visit_mut::visit_expr_mut(finder, expression)),
        };
        if let Some(tokens) = replacement {
            *expression = Expr::Verbatim(tokens);
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|finder| visit_mut::visit_arm_mut(finder, arm));
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|finder| visit_mut::visit_block_mut(finder, block));
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.bound.push(pattern.ident.unraw());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        rust::replace_in_macro(call, |word, is_captured| {
            self.is_untyped = !is_captured;
            self.replacement(word, if is_captured { Usage::Value } else { Usage::Unparsed })
        });
        self.is_untyped = false;
    }
}

/// Makes a formula give a `ty` of its own, though it may name a place or give a reference.
pub fn to_owned(formula: Formula, ty: &Ty, is_place: bool) -> Formula {
    if ty.path() == VEC || OWNERS.iter().any(|it| it.1 == ty.path()) {
        return formula.map(|code| if is_place { quote!(#code.to_owned()) } else { quote!(<#ty>::from(#code)) });
    }
    if is_place && !ty.is_copy { formula.map(|code| quote!(#code.clone())) } else { formula }
}

/// `a` or `a.b.c`.
pub fn dotted_name(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Field(syn::ExprField { base, member: syn::Member::Named(last), .. }) => {
            Some(format!("{}.{}", dotted_name(base)?, last.unraw()))
        }
        _ => bare_name(expression).map(|name| name.unraw().to_string()),
    }
}

pub fn bare_name(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}
