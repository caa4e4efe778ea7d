//! Resolves `type X = ...;`, `type X: ...;` and the types of constants. rustc confirms what they say of imported types.

use super::clashes::check_type_name;
use super::resolver::Resolver;
use crate::ir::{Requirement, standard_module};
use crate::prelude::*;
use crate::rust::{absolute, type_text};
use crate::syntax::ast::{self, TypeAlias, TypeBounds};
use crate::types::{Can, Item, TypeReader};

impl Resolver<'_> {
    /// No other type may be read before these, since they change what a type is known to do.
    pub fn type_statements(&mut self, file: &ast::File) {
        file.type_aliases.iter().for_each(|alias| check_type_name(&alias.name, self.problems));
        let aliases: Vec<&TypeAlias> = file.type_aliases.iter().filter(|it| rust::is_usable(&it.name.text)).collect();
        aliases.iter().for_each(|alias| self.declare_alias(alias));
        for alias in aliases {
            let checked = self.check_alias(alias);
            if self.problems.ok(checked).is_none() {
                let name = self.program.scope.full_name(&identifier(&alias.name.text).into());
                self.program.scope.aliases.remove(&name);
                self.program.scope.lost_items.insert(name);
            }
        }
        for statement in &file.type_bounds {
            let declared = self.declare_bounds(statement);
            self.problems.ok(declared);
        }
        for (constant, ty) in file.constants.iter().filter_map(|it| Some((it, it.ty.as_ref()?))) {
            self.program.scope.mention(constant.value.syntax.to_token_stream(), constant.value.span);
            self.ty(ty);
        }
    }

    fn declare_alias(&mut self, alias: &TypeAlias) {
        let (scope, name) = (&mut self.program.scope, &alias.name);
        if scope.imported(&name.text).is_none() {
            scope.define(name, Item::Alias, self.problems);
        }
        scope.mention_type(&alias.ty);
        let first = scope.aliases.insert(scope.full_name(&identifier(&name.text).into()), alias.clone());
        let text = |it: &TypeAlias| it.ty.value.to_token_stream().to_string();
        if let Some(first) = first.filter(|first| scope.imported(&name.text).is_some() && text(first) != text(alias)) {
            self.problems.push(name.declared_twice(first.name.span));
        }
    }

    /// Reads one use of the alias, with a stand-in for each parameter.
    fn check_alias(&mut self, TypeAlias { name, generics, ty, .. }: &TypeAlias) -> Fallible<()> {
        let arguments = generics.params.iter().map(|parameter| match parameter {
            syn::GenericParam::Lifetime(_) => quote!('static),
            syn::GenericParam::Type(_) => quote!(u8),
            syn::GenericParam::Const(_) => quote!(1),
        });
        let word = identifier(&name.text);
        let is_bare = generics.params.is_empty();
        let usage = if is_bare { syn::parse_quote!(#word) } else { syn::parse_quote!(#word<#(#arguments),*>) };
        let reader = TypeReader::new(&self.program.scope, self.problems, ty.span);
        let meaning = reader.read(&usage)?;
        if meaning.borrows {
            let help = format!("declare it, as in `type {name}<'a> = &'a str;`, or write `'static`");
            return Err(error!(ty.span, "`{name}` has a lifetime that is not one of its parameters").help(help));
        }
        if self.program.scope.imported(&name.text).is_some() {
            let (ty, bound) = (reader.any(&usage)?, quote!(::dfc_runtime::internal::Is<#meaning>));
            let why = format!("the flow restates the type `{name}`");
            let (bound_name, cure) = (meaning.to_string(), format!("write the type that `{name}` stands for in Rust"));
            self.program.requirements.push(Requirement { ty, bound, bound_name, span: name.span, why, cure });
        }
        Ok(())
    }

    fn declare_bounds(&mut self, TypeBounds { ty: written, bounds }: &TypeBounds) -> Fallible<()> {
        self.program.scope.mention_type(written);
        let ty = TypeReader::new(&self.program.scope, self.problems, written.span).read(&written.value)?;
        self.program.stated_types.push((written.span, ty.clone()));
        for path in &bounds.value {
            let (scope, last) = (&mut self.program.scope, &path.segments[path.segments.len() - 1]);
            let name = scope.full_name(path);
            let ability = match name.trim_start_matches("std::").rsplit("::").next() {
                _ if name.contains("::") && !name.starts_with("std::") => Can::empty(),
                Some("Copy") => Can::COPY,
                Some("Clone") => Can::CLONE,
                Some("DerefMut") => Can::DEREF_MUT,
                _ => Can::empty(),
            };
            *scope.abilities.entry(ty.key.clone()).or_default() |= ability;
            if let syn::PathArguments::AngleBracketed(list) = &last.arguments
                && let Some(syn::GenericArgument::AssocType(target)) = list.args.first()
                && ["Deref", "DerefMut"].contains(&name.trim_start_matches("std::ops::"))
            {
                scope.targets.insert(ty.key.clone(), target.ty.clone());
            }
            scope.mention(path.to_token_stream(), bounds.span);
            let module = standard_module(&name).map(|module| absolute(&format!("core::{module}"))).into_iter();
            let bound_name = type_text(&syn::parse_quote!(#path));
            let (bound, why) = (quote!(#(#module::)* #path), format!("the flow says `type {ty}: {bound_name}`"));
            let (ty, cure) = (ty.clone(), "implement the trait, or take it out of the flow".to_owned());
            self.program.requirements.push(Requirement { ty, bound, bound_name, span: bounds.span, why, cure });
        }
        Ok(())
    }
}
