//! A flow's declarations, with every name and type understood.

use super::{Conditions, Field, Function, State, Words, names};
use crate::prelude::*;
use crate::syntax::Parts;
use crate::syntax::ast::{Attributes, Docs, Name, Owner, Parameter};
use crate::types::{Scope, Ty, TypeReader};

#[derive(Default)]
pub struct Program {
    pub scope: Scope,
    pub records: Vec<Record>,
    pub states: IndexVec<StateId, State>,
    pub functions: IndexVec<FunctionId, Function>,
    pub conditions: Conditions,
    pub parts: Parts,
    /// Everything that wiring can name, in the order of the file. Each has the vertex with its index.
    pub nodes: Vec<Node>,
    pub node_by_name: HashMap<Rc<str>, usize>,
    /// The public types that built-ins generate, each with what it is named after.
    pub public_types: Vec<(String, Name)>,
    pub words: Words,
    /// The traits that types of the user's must have. Only rustc can tell whether they do.
    pub requirements: Vec<Requirement>,
    /// The types that `type X: ...;` statements are about.
    pub stated_types: Vec<(Span, Ty)>,
}

pub struct Node {
    pub name: Name,
    pub kind: NodeKind,
}

pub enum NodeKind {
    Function(FunctionId),
    /// It has a rule or is abstract, and it may have declared fields.
    Router(Option<Vec<Field>>),
}

pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    /// Those of the struct, and then those of each field.
    pub attributes: Vec<Attributes>,
    pub name: Name,
    pub fields: Vec<(Docs, Field)>,
}

impl Program {
    /// A type that dfc writes itself. It is made of types that have been read, so it has no fault.
    pub fn own_type(&self, syntax: &syn::Type) -> Ty {
        let problems = &Problems::default();
        let ty = TypeReader::new(&self.scope, problems, Span::default()).read(syntax);
        ty.unwrap_or_else(|_| self.own_type(&syn::parse_quote!(())))
    }

    /// One function for each method. The instances of a module all have the same.
    pub fn methods(&self) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(|function| function.has_method())
            .unique_by(|function| function.declared_name().span)
    }

    /// The states of the flow, without those of a module that has no instance.
    pub fn used_states(&self) -> impl Iterator<Item = (StateId, &State)> {
        self.states.iter_enumerated().filter(|(_, state)| !self.parts.is_unused(&state.name.text))
    }

    /// The states and params that have a first value, by the method of `Flow` that reads them. One reads a whole array.
    pub fn first_valued(&self) -> BTreeMap<String, Vec<(StateId, &State)>> {
        let states = self.used_states().filter(|(_, state)| state.has_first_value());
        let by_method = states.map(|it| (format!("state_{}", self.parts.state_place(&it.1.name.text).field), it));
        by_method.into_group_map().into_iter().collect()
    }

    /// The generic parameters of the flow that `tokens` name.
    pub fn generics_in(&self, tokens: &impl ToTokens) -> impl Iterator<Item = &Parameter> {
        let generics = &self.parts.generics;
        let names = if generics.is_empty() { BTreeSet::new() } else { rust::free_names(tokens.to_token_stream()) };
        generics.iter().filter(move |it| {
            names.contains(&*it.name.text) || names.contains(&format!("{}{}", it.name, rust::LASTING))
        })
    }

    pub fn names_generics(&self, tokens: &impl ToTokens) -> bool {
        self.generics_in(tokens).next().is_some()
    }

    /// The condition that `name` means where `owner` writes it.
    pub fn condition(&self, owner: &Owner, name: &str) -> Option<ConditionId> {
        self.conditions.find(owner, name, &self.parts)
    }

    /// The struct of the flow that `ty` is.
    pub fn record(&self, ty: &Ty) -> Option<&Record> {
        self.records.iter().find(|record| *record.name.text == ty.key)
    }

    /// Each public type that is named after a node or a module, with the name that it comes from.
    pub fn named_types(&self) -> impl Iterator<Item = (String, &Name)> {
        let outputs = self.methods().filter_map(|function| Some((function.output_struct()?, &function.name)));
        let traits =
            self.parts.traits.iter().map(|part| (names::nodes_trait(&Some(part.name.text.clone())), &part.name));
        traits.chain(outputs).chain(self.public_types.iter().map(|(ty, name)| (ty.clone(), name)))
    }

    /// A call of the method of a node or a condition. Two traits may have methods of one name.
    pub fn call_method(
        &self,
        owner: &Owner,
        name: &str,
        generics: Option<&TokenStream>,
        arguments: impl Iterator<Item = TokenStream>,
    ) -> TokenStream {
        let method = identifier(&names::method(name));
        if self.parts.traits.is_empty() {
            return quote!(@nodes.#method #generics(#(#arguments),*));
        }
        let owner = identifier(&names::nodes_trait(owner));
        quote!(#owner::#method #generics(@nodes #(, #arguments)*))
    }
}

impl Record {
    pub fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|path| path.segments.last().is_some_and(|last| last.ident == name))
    }
}

/// A trait that a type needs, and the words for rustc's error if it lacks it.
#[derive(Clone)]
pub struct Requirement {
    pub ty: Ty,
    pub bound: TokenStream,
    pub bound_name: String,
    pub span: Span,
    /// The clause that comes before "but `T` is not `Trait`".
    pub why: String,
    pub cure: String,
}

impl Requirement {
    /// That `ty` has `name`, which is a derivable trait of the standard library, `Send` or `Sync`.
    pub fn of(ty: &Ty, name: &str, span: Span, why: String) -> Self {
        let bound = rust::absolute(&format!("core::{}::{name}", standard_module(name).unwrap_or("prelude::v1")));
        let cure = match name {
            "Send" | "Sync" => "threads need that of this type".to_owned(),
            _ => format!("derive or implement `{name}` for it"),
        };
        Self { ty: ty.clone(), bound, bound_name: name.to_owned(), span, why, cure }
    }

    /// Whether it is a trait that the primitive type is known to have.
    pub fn is_certain(&self) -> bool {
        let (ty, is_among) = (self.ty.referent(), |names: &str| names.split(' ').any(|name| name == self.bound_name));
        ty.is_primitive()
            && (is_among("Clone Copy Debug Default PartialEq PartialOrd Send Sync")
                || !ty.is_float() && is_among("Eq Hash Ord"))
    }

    /// Adds a second cure to the error's text.
    pub fn or(self, cure: &str) -> Self {
        Self { cure: format!("{}, or {cure}", self.cure), ..self }
    }
}

/// The module of a common trait that is not in Rust's prelude. A flow can name it without a `use`.
pub fn standard_module(name: &str) -> Option<&'static str> {
    match name {
        "Debug" | "Display" => Some("fmt"),
        "Hash" => Some("hash"),
        "Deref" | "DerefMut" => Some("ops"),
        _ => None,
    }
}
