//! The Rust items of a block: its imports, constants and types, all of which end up in one generated module.

use syn::UseTree;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};

use crate::prelude::*;
use crate::syntax::ast::{
    Block, Definition, Expression, External, Failure, Field, File, Guard, Node, Role, TypeBounds, Wiring, WrittenType,
};

pub fn hoist(body: &mut File, file: &mut File) {
    file.imports.append(&mut body.imports);
    file.constants.append(&mut body.constants);
    file.records.append(&mut body.records);
    file.type_aliases.append(&mut body.type_aliases);
    file.type_bounds.append(&mut body.type_bounds);
}

/// Puts the plugin's name before those of its items, so that they clash with no other plugin's.
pub fn keep_apart(Block { name: plugin, body, .. }: &mut Block) {
    let mut renamer = Renamer(HashMap::new());
    let (camel, shouted) = (rust::capitalised(&plugin.text), rust::snake_case(&plugin.text).to_uppercase());
    let constants = body.constants.iter_mut().map(|constant| (format!("{shouted}_"), &mut constant.name));
    let types =
        body.records.iter_mut().map(|it| &mut it.name).chain(body.type_aliases.iter_mut().map(|it| &mut it.name));
    for (prefix, name) in constants.chain(types.map(|name| (camel.clone(), name))) {
        let new = format!("{prefix}{name}");
        renamer.0.insert(name.to_string(), new.clone());
        name.text = new.into();
    }
    body.imports.iter_mut().for_each(|import| renamer.import(&mut import.value.tree, &camel));
    renamer.0.retain(|_, new| rust::is_usable(new));
    if !renamer.0.is_empty() {
        renamer.body(body);
    }
}

/// Each old name, and the new one.
struct Renamer(HashMap<String, String>);

impl VisitMut for Renamer {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        let start = path.segments.first_mut().filter(|_| path.leading_colon.is_none());
        if let Some(first) = start
            && let Some(new) = self.0.get(&first.ident.unraw().to_string())
        {
            first.ident = syn::Ident::new(new, first.ident.span());
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let renamed = |word: &Ident| Some(Ident::new(self.0.get(&word.unraw().to_string())?, word.span()));
        rust::replace_in_macro(call, |word, _| renamed(word).map(ToTokens::into_token_stream));
    }
}

impl Renamer {
    /// Only what could be a type, since a field can have the name of an imported function.
    fn import(&mut self, tree: &mut UseTree, prefix: &str) {
        let (ident, old) = match tree {
            UseTree::Path(path) => return self.import(&mut path.tree, prefix),
            UseTree::Group(group) => return group.items.iter_mut().for_each(|item| self.import(item, prefix)),
            UseTree::Glob(_) => return,
            UseTree::Name(name) => (name.ident.clone(), name.ident.clone()),
            UseTree::Rename(rename) => (rename.ident.clone(), rename.rename.clone()),
        };
        let new = format!("{prefix}{}", old.unraw());
        if old.to_string().starts_with(char::is_uppercase) && rust::is_usable(&new) {
            let rename = syn::Ident::new(&new, old.span());
            *tree = UseTree::Rename(syn::UseRename { ident, as_token: syn::token::As::default(), rename });
            self.0.insert(old.to_string(), new);
        }
    }

    fn body(&mut self, body: &mut File) {
        for constant in &mut body.constants {
            constant.ty.iter_mut().for_each(|ty| self.ty(ty));
            self.expression(&mut constant.value);
        }
        body.type_aliases.iter_mut().for_each(|alias| self.ty(&mut alias.ty));
        for TypeBounds { ty, bounds } in &mut body.type_bounds {
            self.ty(ty);
            bounds.value.iter_mut().for_each(|path| self.visit_path_mut(path));
        }
        for record in &mut body.records {
            self.fields(&mut record.fields);
            record.derives.iter_mut().for_each(|path| self.visit_path_mut(path));
        }
        body.nodes.iter_mut().for_each(|node| self.node(node));
        body.conditions.iter_mut().for_each(|condition| self.fields(&mut condition.inputs));
        body.guards.iter_mut().for_each(|guard| self.guard(guard));
        for aggregate in &mut body.aggregates {
            self.fields(&mut aggregate.inputs);
            self.failure(&mut aggregate.failure);
            aggregate.last.iter_mut().chain(&mut aggregate.until).for_each(|expression| self.expression(expression));
            for Definition { ty, value, .. } in aggregate.keys.iter_mut().chain(&mut aggregate.values) {
                ty.iter_mut().for_each(|ty| self.ty(ty));
                value.iter_mut().for_each(|value| self.expression(value));
            }
        }
        for shuffle in &mut body.shuffles {
            shuffle.arguments.iter_mut().chain(&mut shuffle.partitions).for_each(|it| self.expression(it));
        }
        for external in &mut body.externals {
            match external {
                External::Node(node) => self.node(node),
                External::Condition(condition) => self.fields(&mut condition.inputs),
                External::Guard(guard) => self.guard(guard),
                External::Instance(_) => {}
            }
        }
        for wiring in &mut body.wiring {
            if let Wiring::Rule(_, Some(tests), _) = wiring {
                tests.value.iter_mut().flatten().for_each(|test| self.expression(test));
            }
        }
    }

    fn node(&mut self, node: &mut Node) {
        self.fields(&mut node.inputs);
        self.fields(&mut node.outputs);
        self.failure(&mut node.failure);
        let expressions =
            node.guards.iter_mut().flat_map(|guard| guard.arguments.iter_mut().chain(&mut guard.condition));
        expressions.for_each(|expression| self.expression(expression));
    }

    fn guard(&mut self, guard: &mut Guard) {
        self.fields(&mut guard.key);
        self.ty(&mut guard.value);
    }

    fn failure(&mut self, failure: &mut Option<Failure>) {
        failure.iter_mut().flat_map(|failure| &mut failure.ty).for_each(|ty| self.ty(ty));
    }

    fn fields(&mut self, fields: &mut [Field]) {
        for field in fields {
            self.ty(&mut field.ty);
            if let Role::Stream(stream) = &mut field.role {
                let parts = [&mut stream.step, &mut stream.delay, &mut stream.initial];
                parts.into_iter().flatten().for_each(|it| self.expression(it));
            }
        }
    }

    fn ty(&mut self, ty: &mut WrittenType) {
        self.visit_type_mut(Rc::make_mut(&mut ty.value));
    }

    fn expression(&mut self, expression: &mut Expression) {
        self.visit_expr_mut(Rc::make_mut(&mut expression.syntax));
    }
}
