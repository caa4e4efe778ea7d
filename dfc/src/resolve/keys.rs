//! The keys of tables.

use syn::parse_quote;

use super::resolver::Resolver;
use crate::ir::{Field, Requirement};
use crate::prelude::*;
use crate::rust::absolute;
use crate::syntax::ast::Name;
use crate::types::{OPTION, OWNERS, Shape, Ty};

/// One part of a key.
#[derive(Clone)]
pub struct KeyPart {
    pub field: Field,
    /// The type in which the table keeps it.
    pub owned: Ty,
}

impl KeyPart {
    /// Whether it has references inside an `Option` or a tuple.
    pub fn is_nested(&self) -> bool {
        self.field.ty.referent().borrows
    }

    /// The field as a table keeps it.
    pub fn owned_field(&self) -> Field {
        Field { ty: self.owned.clone(), ..self.field.shared() }
    }
}

impl Resolver<'_> {
    /// The key that is made of those of the `inputs` of `node` that have these `names`.
    pub fn key_among<'n>(&mut self, names: &'n [Name], inputs: &[&Field], node: &Name) -> Option<Vec<KeyPart>> {
        let find = |name: &'n Name| {
            inputs.iter().find(|input| input.name == name.text).map(|&input| (name, input.clone())).ok_or_else(|| {
                let suggestion = self.problems.closest(&name.text, inputs.iter().map(|input| &*input.name));
                error!(name.span, "`{name}` is not an input of `{node}`").did_you_mean(suggestion)
            })
        };
        let parts: Result<Vec<_>, _> = names.iter().map(find).collect();
        let parts = self.problems.ok(parts)?;
        self.key(parts.into_iter())
    }

    pub fn require_of_key(&mut self, owner: &Name, key: &[KeyPart], traits: &[&str]) {
        for KeyPart { field, owned } in key {
            self.require_derives(owned, traits, &format!("the key `{}` of `{owner}`", field.name), field.span);
        }
    }

    /// The key that has these parts. Each part comes with its name as the flow has written it.
    pub fn key<'n>(&mut self, parts: impl Iterator<Item = (&'n Name, Field)>) -> Option<Vec<KeyPart>> {
        let mut key: Vec<(Span, KeyPart)> = Vec::new();
        for (name, field) in parts {
            let (owned, error) = (self.owned_key(&field.ty), |message| Diagnostic::error(message).at(name.span));
            let fault = if let Some((first, _)) = key.iter().find(|(_, part)| part.field.name == field.name) {
                name.declared_twice(*first)
            } else if key.len() == limits::KEY_PARTS {
                error(format!("this key has more than the limit of {} parts", limits::KEY_PARTS))
            } else if owned.borrows {
                error(format!("`{name}` cannot be a key, because a copy of `{}` would still borrow", field.ty))
                    .help("use the parts of it that matter, each as an owned value or a plain reference")
            } else if has_float(&owned) {
                error(format!("`{name}` cannot be a key, because `{owned}` has no `Eq`"))
                    .help("round it to an integer, as in `bin = (x * 10.0) as i64`")
            } else {
                key.push((name.span, KeyPart { field, owned }));
                continue;
            };
            return self.problems.refuse(fault);
        }
        Some(key.into_iter().map(|(_, part)| part).collect())
    }

    /// Reports a struct of the flow that does not derive all of `traits`, which `user` needs of it.
    pub fn require_derives(&mut self, ty: &Ty, traits: &[&str], user: &str, span: Span) {
        if self.program.parts_of([ty]).into_iter().any(|part| self.program.is_foreign(part)) {
            self.program.requirements.extend(
                traits.iter().map(|name| Requirement::of(ty, name, span, format!("this type is used for {user}"))),
            );
        }
        if let Some(record) = self.program.record(ty).filter(|record| !traits.iter().all(|name| record.derives(name))) {
            let diagnostic = error!(span, "`{ty}` lacks what {user} needs").at(record.name.span);
            self.problems.push(diagnostic.help(format!("give it `#[derive({})]`", traits.join(", "))));
        }
    }

    /// The type that `to_owned` gives for a reference, or else `ty` itself.
    pub fn owned(&self, ty: &Ty) -> Ty {
        let referent = ty.referent();
        let owner = OWNERS.iter().find(|it| it.0 == referent.key).map(|it| absolute(it.1));
        self.own_type(&match (&referent.shape, owner) {
            (Shape::Slice(item), _) => parse_quote!(::dfc_runtime::internal::Vec<#item>),
            _ if referent.key == "str" => parse_quote!(::dfc_runtime::internal::String),
            (_, Some(owner)) => parse_quote!(#owner),
            _ => return referent.clone(),
        })
    }

    /// The owned form of `ty`, in which each reference inside an `Option` or a tuple is owned too.
    fn owned_key(&self, ty: &Ty) -> Ty {
        let parts = || ty.referent().arguments().iter().map(|part| self.owned_key(part));
        match (&ty.referent().shape, parts()) {
            _ if !ty.referent().borrows => self.owned(ty),
            (Shape::Tuple(items), parts) if (2..=limits::KEY_PARTS).contains(&items.len()) => {
                self.own_type(&parse_quote!((#(#parts),*)))
            }
            (Shape::Named(path, _), parts) if path == OPTION => {
                self.own_type(&parse_quote!(::core::option::Option<#(#parts),*>))
            }
            _ => self.owned(ty),
        }
    }
}

/// The runtime's `Key` for `value`, which has the type `ty`. A table copies what that borrows only if the key is new.
pub fn probe(ty: &Ty, value: &TokenStream) -> TokenStream {
    let operator = (ty.is_reference() == ty.referent().is_integer())
        .then(|| if ty.is_reference() { quote!(*) } else { quote!(&) });
    each_part(ty, value, probe).unwrap_or_else(|| quote!(#operator #value))
}

/// The opposite: a `ty` that borrows from `value`, which is a key as its table keeps it.
pub fn lend(ty: &Ty, value: &TokenStream) -> TokenStream {
    let referent = ty.referent();
    match (each_part(ty, value, lend), ty.is_reference()) {
        (Some(parts), true) => quote!(&#parts),
        (Some(parts), false) => parts,
        (None, true) => quote!(::core::borrow::Borrow::<#referent>::borrow(&#value)),
        (None, false) => quote!(#value.clone()),
    }
}

/// Applies `convert` to each part of `value`, if it is a tuple or an `Option` with references in it.
fn each_part(ty: &Ty, value: &TokenStream, convert: fn(&Ty, &TokenStream) -> TokenStream) -> Option<TokenStream> {
    let (referent, indexes) = (Some(ty.referent()).filter(|it| it.borrows)?, (0..).map(syn::Index::from));
    match &referent.shape {
        Shape::Tuple(items) => {
            Some(or_unit(items.iter().zip(indexes).map(|(it, at)| convert(it, &quote!(#value.#at)))))
        }
        Shape::Named(_, items) => {
            let inner = items.iter().map(|item| convert(item, &whole(quote!(*@inner))));
            Some(quote!(#value.as_ref().map(|@inner| #(#inner)*)))
        }
        _ => None,
    }
}

pub fn has_float(ty: &Ty) -> bool {
    ty.is_float() || (ty.path().is_empty() || ty.path().starts_with("std::")) && ty.arguments().iter().any(has_float)
}
