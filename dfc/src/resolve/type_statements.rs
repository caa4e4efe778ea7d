//! Resolves `type X = ...;`, `type X: ...;` and the types of constants. rustc confirms what they say of imported types.

use super::clashes::check_type_name;
use super::keys::has_float;
use super::resolver::Resolver;
use super::templates::with_standard_traits;
use crate::ir::Program;
use crate::ir::{Requirement, standard_module};
use crate::prelude::*;
use crate::rust::{absolute, type_text};
use crate::syntax::ast::{self, TypeAlias, TypeBounds};
use crate::syntax::bounds_of;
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
        self.flow_parameters();
        for (constant, ty) in file.constants.iter().filter_map(|it| Some((it, it.ty.as_ref()?))) {
            self.program.scope.mention(constant.value.syntax.to_token_stream(), constant.value.span);
            self.ty(ty);
        }
    }

    /// Each is an item of the flow's Rust, about which its bounds say what they would after `type`.
    fn flow_parameters(&mut self) {
        let Program { parts, scope, .. } = &mut self.program;
        for parameter in parts.generics.iter_mut().filter(|it| !it.name.text.starts_with('\'')) {
            check_type_name(&parameter.name, self.problems);
            scope.define(&parameter.name, Item::Parameter, self.problems);
            scope.mention(parameter.syntax.to_token_stream(), parameter.name.span);
            let abilities = bounds_of(parameter).into_iter().map(|path| ability(&scope.full_name(&path)));
            let abilities = abilities.fold(Can::empty(), Can::union);
            scope.abilities.insert(parameter.name.to_string(), abilities);
            parameter.syntax = with_standard_traits(&parameter.syntax, scope).into();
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

    fn declare_bounds(&mut self, TypeBounds { ty: written, bounds, demanded_by }: &TypeBounds) -> Fallible<()> {
        self.program.scope.mention_type(written);
        let ty = TypeReader::new(&self.program.scope, self.problems, written.span).read(&written.value)?;
        self.program.stated_types.push((written.span, ty.clone()));
        for path in &bounds.value {
            let (scope, last) = (&mut self.program.scope, &path.segments[path.segments.len() - 1]);
            let name = scope.full_name(path);
            // A node that may clone its argument does not make that cheap enough for dfc to do.
            let ability = ability(&name) & if demanded_by.is_some() { Can::COPY } else { Can::all() };
            *scope.abilities.entry(ty.key.clone()).or_default() |= ability;
            // A library's names have been written out from the root.
            let is_of_library = matches!(&*written.value, syn::Type::Path(it) if it.path.leading_colon.is_some());
            if let Some((_, word)) = ty
                .path()
                .rsplit_once("::")
                .filter(|_| is_of_library && demanded_by.is_none() && ability.contains(Can::COPY))
            {
                scope.library_types.insert(word.to_owned(), ty.path().to_owned());
            }
            if let syn::PathArguments::AngleBracketed(list) = &last.arguments
                && let Some(syn::GenericArgument::AssocType(target)) = list.args.first()
                && ["Deref", "DerefMut"].contains(&name.trim_start_matches("std::ops::"))
            {
                scope.targets.insert(ty.key.clone(), target.ty.clone());
            }
            scope.mention(path.to_token_stream(), bounds.span);
            let module = standard_module(&name).map(|module| absolute(&format!("core::{module}"))).into_iter();
            let named = if demanded_by.is_some() { last.to_token_stream() } else { path.to_token_stream() };
            let bound_name = type_text(&syn::parse_quote!(dyn #named)).trim_start_matches("dyn ").to_owned();
            // Some traits, such as `Mul`, can be named only for a type that has a size.
            let is_sized = demanded_by.as_ref().is_some_and(|it| it.1.is_sized());
            let sized = is_sized.then(|| quote!(+ ::core::marker::Sized));
            let (ty, bound) = (ty.clone(), quote!(#(#module::)* #path #sized));
            let (why, cure) = match demanded_by {
                Some((original, parameter)) => (
                    format!("`{original}` needs `{}: {bound_name}`", parameter.name),
                    "implement the trait, or give another type",
                ),
                None => (
                    format!("the flow says `type {ty}: {bound_name}`"),
                    "implement the trait, or take it out of the flow",
                ),
            };
            let is_standard = !name.contains("::") && !scope.defined.contains_key(&name) || name.starts_with("std::");
            let lacks = match &*last.ident.to_string() {
                "Eq" | "Hash" | "Ord" => has_float(ty.referent()) && ty.referent().is_copy,
                "Clone" => ty.never_clones(),
                "Copy" => ty.never_clones() || ty.uses_heap(),
                _ => false,
            };
            if demanded_by.is_some() && is_standard && lacks {
                bail!(bounds.span, "{why}, but `{ty}` is not `{bound_name}`");
            }
            let cure = cure.to_owned();
            self.program.requirements.push(Requirement { ty, bound, bound_name, span: bounds.span, why, cure });
        }
        Ok(())
    }
}

/// What a type can do if it has the trait with this full name.
fn ability(name: &str) -> Can {
    match name.trim_start_matches("std::").rsplit("::").next() {
        _ if name.contains("::") && !name.starts_with("std::") => Can::empty(),
        Some("Copy") => Can::COPY,
        Some("Clone") => Can::CLONE,
        Some("DerefMut") => Can::DEREF_MUT,
        _ => Can::empty(),
    }
}
