//! The keys of aggregates and of keyed joins.

use syn::parse_quote;

use super::Resolver;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Field, Input};
use crate::limits;
use crate::syntax::ast::{self, Name, Role};
use crate::types::{Shape, Ty};

/// One part of a key.
#[derive(Clone)]
pub struct KeyPart {
    pub field: Field,
    /// The type in which the table keeps it.
    pub owned: Ty,
}

#[derive(Clone)]
pub struct KeyedJoin {
    pub span: Span,
    pub key: Vec<KeyPart>,
    /// The error of a full table: as it is, and as a handler gets it.
    pub errors: [Field; 2],
}

impl Resolver<'_> {
    pub fn keyed_join(&mut self, node: &ast::Node, inputs: &[Input]) -> Option<KeyedJoin> {
        let span = node.join?;
        if let Some(input) = node.inputs.iter().find(|input| matches!(input.role, Role::Stream(_))) {
            let diagnostic = Diagnostic::error("a keyed join cannot take a stream").at(input.span).at(span);
            self.problems.push(diagnostic.help("regroup in a node before it"));
            return None;
        }
        let fields = inputs.iter().filter_map(|input| if let Input::Field(field) = input { Some(field) } else { None });
        let fields: Vec<&Field> = fields.collect();
        let key = node.keys.iter().map(|name| self.input_named(name, &fields, &node.name).cloned()).collect();
        let key = self.problems.ok(key)?;
        let key = self.key(node.keys.iter().zip::<Vec<Field>>(key))?;
        for part in &key {
            self.require_derives(&part.owned, &["PartialEq", "Eq", "Hash"], "a key", part.field.span);
        }
        let error = |ty| Field::new(&Name { text: "error".into(), span }, self.own_type(&ty));
        let errors = [parse_quote!(::dfc_runtime::TableFull), parse_quote!(::dfc_runtime::Error)].map(error);
        Some(KeyedJoin { span, key, errors })
    }

    pub fn input_named<'f>(&self, name: &Name, inputs: &[&'f Field], node: &Name) -> Result<&'f Field, Diagnostic> {
        inputs.iter().copied().find(|input| input.name == name.text).ok_or_else(|| {
            let suggestion = self.problems.closest(&name.text, inputs.iter().map(|input| &*input.name));
            Diagnostic::error(format!("`{name}` is not an input of `{node}`")).at(name.span).did_you_mean(suggestion)
        })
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
        let Some(record) = self.program.records.iter().find(|record| *record.name.text == ty.key) else { return };
        let derives =
            |name: &str| record.derives.iter().any(|path| path.segments.last().is_some_and(|last| last.ident == name));
        if !traits.iter().all(|name| derives(name)) {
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
