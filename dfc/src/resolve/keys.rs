//! The keys of tables.

use syn::parse_quote;

use super::resolver::Resolver;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Field, Requirement};
use crate::limits;
use crate::syntax::ast::Name;
use crate::types::{Shape, Ty};

/// One part of a key.
#[derive(Clone)]
pub struct KeyPart {
    pub field: Field,
    /// The type in which the table keeps it.
    pub owned: Ty,
}

impl KeyPart {
    /// The field as a table keeps it.
    pub fn owned_field(&self) -> Field {
        Field { ty: self.owned.clone(), ..self.field.shared() }
    }
}

impl Resolver<'_> {
    /// The key that is made of those of the `inputs` of `node` that have these `names`.
    pub fn key_among<'n>(
        &mut self,
        names: impl Iterator<Item = &'n Name>,
        inputs: &[&Field],
        node: &Name,
    ) -> Option<Vec<KeyPart>> {
        let find = |name: &'n Name| {
            inputs.iter().find(|input| input.name == name.text).map(|&input| (name, input.clone())).ok_or_else(|| {
                let suggestion = self.problems.closest(&name.text, inputs.iter().map(|input| &*input.name));
                Diagnostic::error(format!("`{name}` is not an input of `{node}`"))
                    .at(name.span)
                    .did_you_mean(suggestion)
            })
        };
        let parts: Result<Vec<_>, _> = names.map(find).collect();
        let parts = self.problems.ok(parts)?;
        self.key(parts.into_iter())
    }

    pub fn require_of_key(&mut self, key: &[KeyPart], traits: &[&str]) {
        key.iter().for_each(|part| self.require_derives(&part.owned, traits, "a key", part.field.span));
    }

    /// Each part comes with the place where it is named.
    pub fn key<'n>(&mut self, parts: impl Iterator<Item = (&'n Name, Field)>) -> Option<Vec<KeyPart>> {
        let mut key: Vec<(Span, KeyPart)> = Vec::new();
        for (name, field) in parts {
            let (owned, error) = (self.owned(&field.ty), |message| Diagnostic::error(message).at(name.span));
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
            self.problems.push(fault);
            return None;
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
            let diagnostic = Diagnostic::error(format!("`{ty}` lacks what {user} needs")).at(span).at(record.name.span);
            self.problems.push(diagnostic.help(format!("give it `#[derive({})]`", traits.join(", "))));
        }
    }

    /// What `to_owned` gives for a reference, or else the type itself.
    pub fn owned(&self, ty: &Ty) -> Ty {
        let referent = ty.referent();
        match (&referent.shape, referent.key.as_str()) {
            (Shape::Slice(item), _) => {
                let item = &item.syntax;
                self.own_type(&parse_quote!(::dfc_runtime::internal::Vec<#item>))
            }
            (_, "str") => self.own_type(&parse_quote!(::dfc_runtime::internal::String)),
            (_, "std::ffi::OsStr") => self.own_type(&parse_quote!(::std::ffi::OsString)),
            (_, "std::ffi::CStr") => self.own_type(&parse_quote!(::std::ffi::CString)),
            (_, "std::path::Path") => self.own_type(&parse_quote!(::std::path::PathBuf)),
            _ => referent.clone(),
        }
    }
}

pub fn has_float(ty: &Ty) -> bool {
    match &ty.shape {
        Shape::Array(item, _) | Shape::VArray(item, _) | Shape::Slice(item) | Shape::Reference { to: item, .. } => {
            has_float(item)
        }
        Shape::Tuple(items) => items.iter().any(has_float),
        Shape::Named(path, items) if path.starts_with("std::") => items.iter().any(has_float),
        _ => ty.is_float(),
    }
}
