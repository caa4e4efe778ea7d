//! Writes out the aliases in a type.

use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Type};

use super::scope::Scope;
use crate::diagnostic::count;
use crate::prelude::*;
use crate::rust::count_tokens;
use crate::syntax::ast::TypeAlias;

/// Replaces the aliases in a type, and the parameters in the type that an alias stands for.
struct Expander<'s> {
    scope: &'s Scope,
    /// The aliases that are being written out, outermost first, each with the argument for each of its parameters.
    open: Vec<(&'s TypeAlias, HashMap<String, GenericArgument>)>,
    /// How many tokens have been put in so far.
    tokens: usize,
    fault: Option<Diagnostic>,
}

impl Scope {
    pub fn without_aliases(&self, written: &Type) -> Fallible<Type> {
        let mut ty = written.clone();
        let mut expander = Expander { scope: self, open: Vec::new(), tokens: 0, fault: None };
        if !self.aliases.is_empty() {
            expander.visit_type_mut(&mut ty);
        }
        expander.fault.map_or(Ok(ty), Err)
    }
}

impl<'s> Expander<'s> {
    /// The argument that the innermost alias has for the parameter `name`.
    fn argument(&mut self, name: &impl ToString) -> Option<GenericArgument> {
        let argument = self.open.last()?.1.get(&name.to_string())?.clone();
        self.tokens += count_tokens(argument.to_token_stream());
        Some(argument).filter(|_| self.tokens <= limits::RUST_BYTES)
    }

    fn expand(&mut self, alias: &'s TypeAlias, path: &syn::Path) -> Fallible<Type> {
        let TypeAlias { name, generics, ty, .. } = alias;
        if self.open.iter().any(|open| open.0.name.span == name.span) {
            bail!("`{name}` is defined by itself");
        }
        let mut given: Vec<GenericArgument> = match path.segments.last().map(|last| &last.arguments) {
            Some(syn::PathArguments::AngleBracketed(list)) => list.args.iter().cloned().collect(),
            _ => Vec::new(),
        };
        if !matches!(given.first(), Some(GenericArgument::Lifetime(_))) {
            given.splice(..0, generics.lifetimes().map(|_| syn::parse_quote!('_)));
        }
        if given.len() != generics.params.len() {
            bail!("`{name}` takes {}", count(generics.params.len(), "argument"));
        }
        let parameters = generics.lifetimes().map(|it| it.lifetime.to_string()).chain(
            generics.params.iter().filter_map(|it| match it {
                syn::GenericParam::Type(syn::TypeParam { ident, .. })
                | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident.to_string()),
                syn::GenericParam::Lifetime(_) => None,
            }),
        );
        let mut ty = Type::clone(&ty.value);
        self.tokens += count_tokens(ty.to_token_stream());
        self.open.push((alias, parameters.zip(given).collect()));
        if self.open.len() <= limits::NESTING && self.tokens <= limits::RUST_BYTES {
            self.visit_type_mut(&mut ty);
        }
        if self.open.pop().is_some() && self.open.len() == limits::NESTING || self.tokens > limits::RUST_BYTES {
            let (tokens, depth) = (limits::RUST_BYTES, limits::NESTING);
            bail!("`{name}` stands for more than the limit of {tokens} tokens or {depth} aliases deep");
        }
        Ok(ty)
    }
}

impl VisitMut for Expander<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::Path(path) = ty
            && let Some(GenericArgument::Type(given)) = path.path.get_ident().and_then(|it| self.argument(it))
        {
            *ty = given;
            return;
        }
        visit_mut::visit_type_mut(self, ty);
        if let Type::Path(syn::TypePath { qself: None, path, .. }) = ty
            && let Some(alias) = self.scope.aliases.get(&self.scope.full_name(path)).filter(|_| self.fault.is_none())
        {
            match self.expand(alias, path) {
                Ok(expanded) => *ty = expanded,
                Err(fault) => _ = self.fault.get_or_insert(fault),
            }
        }
        // Behind a `&`, the traits of a `dyn` type need parentheses.
        if let Type::Reference(reference) = ty
            && let Type::TraitObject(object) = &*reference.elem
            && object.bounds.len() > 1
        {
            *reference.elem = syn::parse_quote!((#object));
        }
    }

    /// syn takes a constant's name among the arguments for a type.
    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        match self.argument(&argument.to_token_stream()) {
            Some(given) => *argument = given,
            None => visit_mut::visit_generic_argument_mut(self, argument),
        }
    }

    fn visit_expr_mut(&mut self, length: &mut syn::Expr) {
        match self.argument(&length.to_token_stream()).and_then(|given| syn::parse2(given.into_token_stream()).ok()) {
            Some(given) => *length = given,
            None => visit_mut::visit_expr_mut(self, length),
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if let Some(GenericArgument::Lifetime(given)) = self.argument(lifetime) {
            *lifetime = given;
        }
    }
}
