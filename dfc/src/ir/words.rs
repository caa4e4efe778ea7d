//! The names that a flow uses, which generated code has to keep clear of.

use crate::prelude::*;
use crate::rust::{Namer, camel_case, local_name};
use crate::syntax::ast::Name;
use crate::types::Scope;

#[derive(Default)]
pub struct Words {
    /// Every name that the flow imports, declares or mentions, and the public types that are named after its nodes.
    items: HashSet<String>,
    /// The names among `items` that a variable for a field must not hide.
    reserved: HashSet<String>,
    /// The stems of all names that a variable or an item of the flow can have.
    stems: HashSet<String>,
    types: Namer,
}

/// `name` without the number that tells it from a namesake.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|last: char| last == '_' || last.is_ascii_digit())
}

impl Words {
    /// `variables` has the name of every field and state.
    pub fn new(scope: &Scope, types: impl Iterator<Item = String>, variables: &HashSet<&str>) -> Self {
        let items: HashSet<String> = scope.defined.keys().chain(scope.mentioned.keys()).cloned().chain(types).collect();
        let is_reserved = |name: &&String| scope.defined.contains_key(*name) || !variables.contains(name.as_str());
        let locals = variables.iter().map(|name| local_name(name, "field")).chain(items.iter().cloned());
        let stems = locals.map(|name| stem(&name).to_owned()).collect();
        Self { reserved: items.iter().filter(is_reserved).cloned().collect(), items, stems, types: Namer::default() }
    }

    pub fn has_item(&self, name: &str) -> bool {
        self.items.contains(name)
    }

    pub fn is_reserved(&self, name: &str) -> bool {
        self.reserved.contains(name)
    }

    /// The name of one of dfc's own local variables, changed if a name in the flow could be the same.
    pub fn own_local(&self, mut name: String) -> Ident {
        while self.stems.contains(stem(&name)) {
            name.insert_str(0, "own_");
        }
        identifier(&name)
    }

    /// The name of a type that each flow has at most one of, changed if the flow uses that name.
    pub fn own_type(&self, name: &str) -> Ident {
        Namer::default().fresh_beside(name, |name| self.has_item(name))
    }

    /// A new name for a type that belongs to `node`, such as `ParseGuards`.
    pub fn fresh_type(&mut self, node: &Name, suffix: &str) -> Ident {
        self.types.fresh_beside(&format!("{}{suffix}", camel_case(&node.text)), |name| self.items.contains(name))
    }

    /// A different variable for each of `wanted`. Two lists that begin alike get the same variables for that part.
    pub fn locals<'n>(&self, wanted: impl Iterator<Item = &'n str>) -> Vec<Ident> {
        let mut namer = Namer::default();
        wanted.map(|name| namer.fresh_beside(&local_name(name, "field"), |name| self.is_reserved(name))).collect()
    }
}
