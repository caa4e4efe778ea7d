//! The Rust names that a flow imports, declares or mentions.

use proc_macro2::TokenTree;
use syn::UseTree;
use syn::ext::IdentExt;

use super::abilities::BOX;
use super::{Can, PRELUDE, STRING, VEC};
use crate::prelude::*;
use crate::syntax::ast::{self, Name, Spanned, TypeAlias, WrittenType};

/// The memory that one segment of an imported path takes, until it is printed.
const SEGMENT_BYTES: usize = 900;

#[derive(Default)]
pub struct Scope {
    /// The whole paths of the types that libraries call `Copy`, by their last words.
    pub library_types: HashMap<String, String>,
    /// One path for each imported name, glob or `as _`, in the order of the file.
    pub imports: Vec<Import>,
    pub constants: Vec<Constant>,
    /// Each name that the flow brings into the generated module.
    pub defined: BTreeMap<String, Definition>,
    /// Each word that begins a path in a type or an expression, with its first place.
    pub mentioned: BTreeMap<String, Span>,
    /// The type aliases, by their full names.
    pub aliases: BTreeMap<String, TypeAlias>,
    /// What the flow says that a type can do, and what it dereferences to, by the type's key.
    pub abilities: HashMap<String, Can>,
    pub targets: HashMap<String, syn::Type>,
    /// The constants, aliases and imports whose own statement has an error.
    pub lost_items: HashSet<String>,
}

#[derive(PartialEq, Eq)]
pub struct Import {
    pub is_global: bool,
    pub path: Vec<syn::Ident>,
    pub leaf: Leaf,
}

#[derive(PartialEq, Eq)]
pub enum Leaf {
    Name,
    Renamed(syn::Ident),
    Glob,
}

pub struct Constant {
    pub written: ast::Constant,
    /// The name of its type, with aliases written out.
    pub type_name: String,
    /// Its value, if it is a whole number that dfc can work out.
    pub number: Option<u64>,
    /// The number that `-D` gives it.
    pub given: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub meaning: Item,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Item {
    Import(usize),
    Constant(usize),
    Record,
    Alias,
    /// A generic parameter of the flow.
    Parameter,
}

impl Scope {
    /// A library may have such a type from another crate, which the flow can name too. So dfc takes two paths that end alike
    /// for one type, and leaves it to rustc to refuse a field that goes from one to the other if they are not.
    pub fn as_stated(&self, path: String) -> String {
        path.rsplit_once("::").and_then(|(_, last)| self.library_types.get(last)).cloned().unwrap_or(path)
    }

    pub fn import(&mut self, item: &Spanned<syn::ItemUse>, problems: &mut Problems) {
        let mut leaves = Vec::new();
        // Each name in a group gets its own copy of the path before the group.
        let copy = |path: &[syn::Ident]| {
            let bytes = path.iter().map(|word| SEGMENT_BYTES + 8 * word.span().byte_range().len()).sum();
            problems.budget.spend(bytes, item.span).map(|()| path.to_vec())
        };
        flatten(&item.value.tree, Vec::new(), &copy, &mut leaves);
        for (path, leaf) in leaves {
            let import = Import { is_global: item.value.leading_colon.is_some(), path, leaf };
            let name = match &import.leaf {
                Leaf::Name => import.path.last(),
                Leaf::Renamed(name) => Some(name).filter(|name| *name != "_"),
                Leaf::Glob => None,
            };
            if let Some(name) = name {
                let span = ast::locate(item.span, name.span());
                let name = name.unraw().to_string();
                if self.imported(&name) == Some(&import) {
                    continue;
                }
                self.define(&Name::new(name, span), Item::Import(self.imports.len()), problems);
            }
            self.imports.push(import);
        }
    }

    /// Notes the words of a type. It imports `VArray` and `Region`, unless the flow has given those another meaning.
    pub fn mention_type(&mut self, ty: &WrittenType) {
        self.mention(ty.value.to_token_stream(), ty.span);
        let text = format!(" {}", ty.value.to_token_stream()).replace(['(', '['], " ").replace(":: ", "::");
        for name in ["VArray", "Region"] {
            if text.contains(&format!(" {name} <")) && !self.defined.contains_key(name) {
                self.defined
                    .insert(name.to_owned(), Definition { meaning: Item::Import(self.imports.len()), span: ty.span });
                let path = ["dfc_runtime", name].map(crate::rust::identifier).into();
                self.imports.push(Import { is_global: true, path, leaf: Leaf::Name });
            }
        }
    }

    pub fn define(&mut self, name: &Name, meaning: Item, problems: &mut Problems) {
        match self.defined.get(&*name.text) {
            Some(first) => problems.push(name.declared_twice(first.span)),
            None => drop(self.defined.insert(name.to_string(), Definition { meaning, span: name.span })),
        }
    }

    /// Notes the words of a type or an expression, so that generated names keep clear of them.
    pub fn mention(&mut self, tokens: TokenStream, span: Span) {
        let mut previous = [' '; 2];
        for token in tokens {
            let is_member = previous == [':', ':'] || previous[1] == '\'' || previous[1] == '.' && previous[0] != '.';
            previous = [previous[1], ' '];
            match token {
                TokenTree::Ident(word) if !is_member => {
                    self.mentioned.entry(word.unraw().to_string()).or_insert(span);
                }
                TokenTree::Group(group) => self.mention(group.stream(), span),
                TokenTree::Punct(punct) => previous[1] = punct.as_char(),
                _ => {}
            }
        }
    }

    /// Runs `work` while `names` have no meaning, since generic parameters hide them.
    pub fn hiding<'n, T>(&mut self, names: impl Iterator<Item = &'n str>, work: impl FnOnce(&Self) -> T) -> T {
        let hidden = names.map(|name| (self.defined.remove_entry(name), self.aliases.remove_entry(name))).collect_vec();
        let result = work(self);
        for (definition, alias) in hidden {
            self.defined.extend(definition);
            self.aliases.extend(alias);
        }
        result
    }

    pub fn imported(&self, name: &str) -> Option<&Import> {
        match self.defined.get(name)?.meaning {
            Item::Import(index) => self.imports.get(index),
            _ => None,
        }
    }

    pub fn constant(&self, name: &str) -> Option<&Constant> {
        if let Item::Constant(index) = self.defined.get(name)?.meaning { self.constants.get(index) } else { None }
    }

    /// The value of a constant that can be part of a size.
    pub fn size(&self, name: &str) -> Option<u64> {
        self.constant(name)?.number
    }

    /// The expression of a sound constant that cannot be part of a size.
    pub fn unevaluated(&self, name: &Ident) -> Option<&ast::Expression> {
        let name = Some(name.unraw().to_string()).filter(|name| !self.lost_items.contains(name))?;
        self.constant(&name).filter(|it| it.number.or(it.given).is_none()).map(|it| &it.written.value)
    }

    /// The value of a constant that has no written type, and so takes that of the integer beside it.
    pub fn untyped(&self, name: &str) -> Option<u64> {
        self.constant(name).filter(|it| it.written.ty.is_none())?.number
    }

    /// The path with its import written out, and with `std` for `core` and `alloc`.
    pub fn full_name(&self, path: &syn::Path) -> String {
        let mut words: Vec<String> = path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect();
        if let Some(import) = self.imported(&words[0]).filter(|_| path.leading_colon.is_none()) {
            words.splice(..1, import.path.iter().map(|word| word.unraw().to_string()));
        } else if let [word] = words.as_slice()
            && !self.defined.contains_key(word)
            && let Some(known) = PRELUDE.iter().find(|known| known.rsplit("::").next() == Some(word))
        {
            return (*known).to_owned();
        }
        if words.len() > 1 && matches!(words[0].as_str(), "core" | "alloc") {
            "std".clone_into(&mut words[0]);
        }
        match words.join("::") {
            // Generated types name these through the runtime, since the user's crate may have no `std`.
            name if name == "dfc_runtime::internal::String" => STRING.to_owned(),
            name if name == "dfc_runtime::internal::Vec" => VEC.to_owned(),
            name if name == "dfc_runtime::internal::Box" => BOX.to_owned(),
            name => name,
        }
    }

    pub fn has_glob(&self) -> bool {
        self.imports.iter().any(|import| import.leaf == Leaf::Glob)
    }

    /// Whether `name`, standing alone in an expression, can be an item rather than a slip for a field.
    pub fn may_have(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase) || self.defined.contains_key(name) || self.has_glob()
    }

    /// Whether generated code can give `name` a meaning of its own.
    pub fn is_free(&self, name: &str) -> bool {
        !self.defined.contains_key(name) && !self.mentioned.contains_key(name)
    }
}

type Path = Vec<Ident>;

fn flatten(tree: &UseTree, mut path: Path, copy: &impl Fn(&[Ident]) -> Option<Path>, leaves: &mut Vec<(Path, Leaf)>) {
    let mut extend = |name: &Ident| path.extend((name != "self" || path.is_empty()).then(|| name.clone()));
    match tree {
        UseTree::Path(inner) => {
            extend(&inner.ident);
            flatten(&inner.tree, path, copy, leaves);
        }
        UseTree::Name(name) => {
            extend(&name.ident);
            leaves.push((path, Leaf::Name));
        }
        UseTree::Rename(rename) => {
            extend(&rename.ident);
            leaves.push((path, Leaf::Renamed(rename.rename.clone())));
        }
        UseTree::Glob(_) => leaves.push((path, Leaf::Glob)),
        UseTree::Group(group) => {
            for (item, path) in group.items.iter().map_while(|item| Some((item, copy(&path)?))) {
                flatten(item, path, copy, leaves);
            }
        }
    }
}

impl Constant {
    pub fn is_integer(&self) -> bool {
        rust::is_number(&self.type_name) && !self.type_name.starts_with('f')
    }

    pub fn ty(&self) -> syn::Type {
        self.written.ty.as_ref().map_or_else(|| syn::parse_quote!(usize), |ty| syn::Type::clone(&ty.value))
    }
}
