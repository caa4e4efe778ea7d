//! Finds and rewrites the lifetimes of a type that its user has to supply.

use syn::visit_mut::{self, VisitMut};
use syn::{Lifetime, Type};

use crate::prelude::*;

/// One place for a lifetime.
pub struct LifetimeUse<'p> {
    /// The name of the lifetime without its tick. `None` if it is left out or `'_`.
    pub name: Option<&'p str>,
    pub is_behind_reference: bool,
}

/// A copy of `ty` in which each place for which `rename` gives a name has that lifetime. `_` elides it.
pub fn rewrite(ty: &Type, rename: impl FnMut(LifetimeUse<'_>) -> Option<String>) -> Type {
    let mut ty = ty.clone();
    Rewriter { rename, references: 0, bound: Vec::new() }.visit_type_mut(&mut ty);
    ty
}

/// The lifetime at each place of `ty`, outermost first.
pub fn of(ty: &Type) -> Vec<Option<String>> {
    let mut found = Vec::new();
    rewrite(ty, |place| {
        found.push(place.name.map(str::to_owned));
        None
    });
    found
}

/// `ty` for a place where none of its node's lifetimes is in scope.
pub fn erase(ty: &Type) -> Type {
    rewrite(ty, |place| (place.name != Some("static")).then(|| "_".to_owned()))
}

/// Whether it is `'static` or a lifetime of the flow, both of which outlast every event.
pub fn lasts(Lifetime { ident, .. }: &Lifetime) -> bool {
    ident == "static" || ident.to_string().ends_with(rust::LASTING)
}

pub fn lifetime(name: &str) -> Lifetime {
    Lifetime::new(&format!("'{name}"), proc_macro2::Span::call_site())
}

struct Rewriter<F> {
    rename: F,
    references: usize,
    /// Declared by a `for<...>` inside the type.
    bound: Vec<String>,
}

impl<F: FnMut(LifetimeUse<'_>) -> Option<String>> Rewriter<F> {
    fn renamed(&mut self, written: Option<&Lifetime>) -> Option<String> {
        let name = written.map(|lifetime| syn::ext::IdentExt::unraw(&lifetime.ident).to_string());
        let name = name
            .filter(|name| name != "_")
            .map(|name| if name.ends_with(rust::LASTING) { "static".to_owned() } else { name });
        if name.as_ref().is_some_and(|name| self.bound.contains(name)) {
            return None;
        }
        (self.rename)(LifetimeUse { name: name.as_deref(), is_behind_reference: self.references > 0 })
    }
}

impl<F: FnMut(LifetimeUse<'_>) -> Option<String>> VisitMut for Rewriter<F> {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        if let Some(name) = self.renamed(reference.lifetime.as_ref()) {
            reference.lifetime = (name != "_").then(|| lifetime(&name));
        }
        self.references += 1;
        self.visit_type_mut(&mut reference.elem);
        self.references -= 1;
    }

    fn visit_lifetime_mut(&mut self, written: &mut Lifetime) {
        if let Some(name) = self.renamed(Some(written)) {
            *written = lifetime(&name);
        }
    }

    fn visit_lifetime_param_mut(&mut self, parameter: &mut syn::LifetimeParam) {
        self.bound.push(parameter.lifetime.ident.to_string());
        visit_mut::visit_lifetime_param_mut(self, parameter);
    }

    // In `fn(&str)` and `Fn(&str)` the lifetimes belong to the call.
    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}
}

/// `<'a, 'b>`, unless there are no names.
pub fn generics(names: &[String]) -> Option<TokenStream> {
    let lifetimes = names.iter().map(|name| lifetime(name));
    (!names.is_empty()).then(|| quote!(<#(#lifetimes),*>))
}
