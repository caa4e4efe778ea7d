//! The Rust items of a block: its imports, constants and types, all of which end up in one generated module.

use syn::UseTree;
use syn::ext::IdentExt;

use super::substitute::{Kind, Substitution};
use crate::prelude::*;
use crate::syntax::ast::{Block, File};

pub fn hoist(body: &mut File, file: &mut File) {
    file.imports.append(&mut body.imports);
    file.constants.append(&mut body.constants);
    file.records.append(&mut body.records);
    file.type_aliases.append(&mut body.type_aliases);
    file.type_bounds.append(&mut body.type_bounds);
}

/// Puts `prefix` before the names of the constants and the types of `body`. Gives each old name with the new one.
pub fn put_prefix(prefix: &str, body: &mut File) -> Vec<(Rc<str>, Ident)> {
    let (camel, shouted) = (rust::capitalised(prefix), rust::snake_case(prefix).to_uppercase());
    let constants = body.constants.iter_mut().map(|constant| (format!("{shouted}_"), &mut constant.name));
    let types =
        body.records.iter_mut().map(|it| &mut it.name).chain(body.type_aliases.iter_mut().map(|it| &mut it.name));
    let renamed = constants.chain(types.map(|name| (camel.clone(), name))).filter_map(|(prefix, name)| {
        let new = format!("{prefix}{name}");
        let old = std::mem::replace(&mut name.text, new.as_str().into());
        rust::is_usable(&new).then(|| (old, identifier(&new)))
    });
    renamed.collect()
}

/// Puts the plugin's name before those of its items, so that they clash with no other plugin's.
pub fn keep_apart(Block { name: plugin, body, .. }: &mut Block) {
    let mut substitution = Substitution::default();
    put_prefix(&plugin.text, body).into_iter().for_each(|(old, new)| substitution.add(&old, new, Kind::Item));
    let prefix = rust::capitalised(&plugin.text);
    body.imports.iter_mut().for_each(|import| rename_import(&mut import.value.tree, &prefix, &mut substitution));
    substitution.file(body);
}

/// Only what could be a type, since a field can have the name of an imported function.
fn rename_import(tree: &mut UseTree, prefix: &str, substitution: &mut Substitution) {
    let (ident, old) = match tree {
        UseTree::Path(path) => return rename_import(&mut path.tree, prefix, substitution),
        UseTree::Group(group) => return group.items.iter_mut().for_each(|it| rename_import(it, prefix, substitution)),
        UseTree::Glob(_) => return,
        UseTree::Name(name) => (name.ident.clone(), name.ident.clone()),
        UseTree::Rename(rename) => (rename.ident.clone(), rename.rename.clone()),
    };
    let new = format!("{prefix}{}", old.unraw());
    if old.to_string().starts_with(char::is_uppercase) && rust::is_usable(&new) {
        let rename = syn::Ident::new(&new, old.span());
        substitution.add(&old.to_string(), &rename, Kind::Item);
        *tree = UseTree::Rename(syn::UseRename { ident, as_token: syn::token::As::default(), rename });
    }
}

/// Each name that a `use` line brings in, with the words of its path. A glob has no name.
pub fn imported_names(tree: &UseTree, path: &mut Vec<Ident>, visit: &mut impl FnMut(Option<&Ident>, &[Ident])) {
    let (word, rename) = match tree {
        UseTree::Path(inner) => {
            path.push(inner.ident.clone());
            imported_names(&inner.tree, path, visit);
            return drop(path.pop());
        }
        UseTree::Group(group) => return group.items.iter().for_each(|item| imported_names(item, path, visit)),
        UseTree::Glob(_) => return visit(None, path),
        UseTree::Name(name) => (&name.ident, None),
        UseTree::Rename(rename) => (&rename.ident, Some(&rename.rename)),
    };
    let length = path.len();
    path.extend((word != "self" || path.is_empty()).then(|| word.clone()));
    visit(rename.or(path.last()), path);
    path.truncate(length);
}
