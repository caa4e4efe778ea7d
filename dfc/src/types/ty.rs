//! A Rust type, and what follows for it from the table of abilities.

use std::fmt;

use super::{Can, ERROR, PRELUDE, REGION, VEC, lifetimes};
use crate::prelude::*;

#[derive(Clone)]
pub struct Ty(Rc<Facts>);

#[derive(Clone)]
pub struct Facts {
    pub syntax: syn::Type,
    pub shape: Shape,
    /// Equal for types that differ only in lifetimes, imports or named sizes.
    pub key: String,
    /// Whether it has a lifetime other than `'static`.
    pub borrows: bool,
    /// How many of its lifetimes are `'static`.
    pub statics: usize,
    /// Whether it is known to be `Copy`. A user's own type may be so unseen.
    pub is_copy: bool,
    pub abilities: Can,
    /// What it dereferences to, if that is known.
    pub target: Option<Ty>,
    /// About how much of the compiler's memory one copy of its syntax takes.
    pub cost: usize,
}

#[derive(Clone)]
pub enum Shape {
    Primitive,
    Reference {
        is_mutable: bool,
        is_static: bool,
        to: Ty,
    },
    Slice(Ty),
    /// The length is known if it is made of numbers and the flow's constants.
    Array(Ty, Option<u64>),
    VArray(Ty, Option<u64>),
    Tuple(Vec<Ty>),
    /// A path with its imports written out, and its type arguments.
    Named(String, Vec<Ty>),
    /// `dyn Trait`, with the path and the arguments of each trait.
    Dynamic(Vec<String>),
    Other,
}

/// The lengths of nested arrays, outermost first. `None` is one that only rustc can work out.
pub type Lengths = Vec<Option<u64>>;

/// What a parameter does to the value that feeds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    Mutable,
    Value,
}

impl Ty {
    pub fn new(facts: Facts) -> Self {
        Self(Rc::new(facts))
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.shape, Shape::Reference { .. })
    }

    /// Whether it is so cheap that it is always passed by value.
    pub fn is_scalar(&self) -> bool {
        matches!(self.shape, Shape::Primitive | Shape::Reference { is_mutable: false, .. })
    }

    /// What a parameter of this type does.
    pub fn access(&self) -> Access {
        match self.shape {
            Shape::Reference { is_mutable: true, .. } => Access::Mutable,
            Shape::Reference { .. } => Access::Shared,
            _ => Access::Value,
        }
    }

    /// The type of a parameter that only reads a field of this type.
    pub fn shared(&self) -> Self {
        if self.is_scalar() {
            return self.clone();
        }
        let to = self.referent();
        let inner = lifetimes::erase(&to.syntax);
        Self::new(Facts {
            syntax: syn::parse_quote!(&#inner),
            shape: Shape::Reference { is_mutable: false, is_static: false, to: to.clone() },
            key: format!("&{}", to.key),
            borrows: true,
            statics: to.statics,
            is_copy: true,
            abilities: Can::COPY | Can::BE_DATA,
            target: None,
            cost: self.cost,
        })
    }

    /// This type without its written lifetimes.
    pub fn erased(&self) -> Self {
        self.with_lifetime("_")
    }

    /// This type with `name` for each lifetime but `'static`.
    pub fn with_lifetime(&self, name: &str) -> Self {
        let syntax = lifetimes::rewrite(&self.syntax, |place| (place.name != Some("static")).then(|| name.to_owned()));
        Self::new(Facts { syntax, ..Facts::clone(self) })
    }

    pub fn arguments(&self) -> &[Self] {
        self.shape.arguments()
    }

    /// The type of its items, if it is an array, a V array, a slice or a `Vec`.
    pub fn item(&self) -> Option<&Self> {
        let is_list = matches!(self.shape, Shape::Array(..) | Shape::VArray(..) | Shape::Slice(_));
        self.arguments().first().filter(|_| is_list || self.path() == VEC)
    }

    pub fn can(&self, ability: Can) -> bool {
        self.abilities.contains(ability)
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.shape, Shape::Primitive)
    }

    /// Its path, with imports written out. It is empty unless it is a named type.
    pub fn path(&self) -> &str {
        if let Shape::Named(path, _) = &self.shape { path } else { "" }
    }

    /// Whether it is a `Copy` type that holds no array and no reference, like a number or a complex number.
    pub fn is_simple(&self) -> bool {
        self.is_copy
            && !self.borrows
            && matches!(self.shape, Shape::Primitive | Shape::Tuple(_) | Shape::Named(..))
            && self.arguments().iter().all(Self::is_simple)
    }

    /// Whether it is made only of simple values, with no text and no heap.
    pub fn is_numeric(&self) -> bool {
        self.is_simple()
            || self.path().is_empty() && !self.arguments().is_empty() && self.arguments().iter().all(Self::is_numeric)
    }

    /// Whether it is known to be only data in memory, or an iterator over that.
    pub fn is_plain_data(&self) -> bool {
        self.can(Can::BE_DATA) && self.arguments().iter().all(Self::is_plain_data)
    }

    /// Whether it is known not to be `Clone`. A user's own type may be so unseen.
    pub fn never_clones(&self) -> bool {
        self.can(Can::NEVER_CLONE)
            || self.can(Can::CONTAIN) && !self.can(Can::SHARE) && self.arguments().iter().any(Self::never_clones)
    }

    /// Whether it is known to be `Clone`, or to have an owned form. `is_known` says so of other types, by their keys.
    pub fn always_clones(&self, is_known: &dyn Fn(&str) -> bool) -> bool {
        let needs_arguments =
            self.can(Can::CONTAIN) && !self.can(Can::SHARE) || matches!(self.shape, Shape::VArray(..));
        let has_arguments = || !needs_arguments || self.arguments().iter().all(|it| it.always_clones(is_known));
        self.is_copy || is_known(&self.key) || self.can(Can::CLONE) && has_arguments()
    }

    /// Whether it is known to keep something on the heap.
    pub fn uses_heap(&self) -> bool {
        self.can(Can::ALLOCATE) || !self.is_reference() && self.arguments().iter().any(Self::uses_heap)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.key.as_str(), "f32" | "f64")
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.shape, Shape::Primitive) && self.key.starts_with(['i', 'u'])
    }

    /// How a Rust programmer would write a parameter that borrows this type.
    pub fn describe_borrowed(&self) -> String {
        format!("&{}", self.target.as_ref().filter(|_| !self.can(Can::POINT)).unwrap_or(self))
    }

    /// What is left when every array around it is taken off, and the arrays' lengths.
    pub fn flattened(&self) -> (&Self, Lengths) {
        let (mut element, mut lengths) = (self, Vec::new());
        while let Shape::Array(item, length) = &element.shape {
            lengths.push(*length);
            element = item;
        }
        (element, lengths)
    }

    /// The `Cause` of a failure whose error is `value`, of this type. An error that borrows is kept as text.
    pub fn cause(&self, value: &impl ToTokens) -> TokenStream {
        if self.borrows { quote!(::dfc_runtime::describe!(#value)) } else { quote!(::dfc_runtime::cause!(#value)) }
    }

    /// Whether it names a type that neither the prelude, the runtime nor the flow defines.
    pub fn has_unknown_name(&self, is_record: &dyn Fn(&str) -> bool) -> bool {
        let path = self.path();
        let is_known = PRELUDE.contains(&path) || ["", ERROR, REGION, "str"].contains(&path) || is_record(path);
        !is_known || self.arguments().iter().any(|inner| inner.has_unknown_name(is_record))
    }

    /// What a `&`, a `Vec` or a `Box` points to.
    pub fn contents(&self) -> Option<&Self> {
        match self.access() {
            Access::Shared => Some(self.referent()),
            Access::Mutable => None,
            Access::Value => self.target.as_ref(),
        }
    }

    /// What a reference points to, or else the type itself.
    pub fn referent(&self) -> &Self {
        if let Shape::Reference { to, .. } = &self.shape { to } else { self }
    }
}

impl std::ops::Deref for Ty {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(rust::type_text(&self.syntax).replace("::dfc_runtime::internal::", "").trim_start_matches("::"))
    }
}

impl ToTokens for Ty {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.syntax.to_tokens(tokens);
    }
}

impl Shape {
    /// The types that it is made of.
    pub fn arguments(&self) -> &[Ty] {
        match self {
            Self::Reference { to: item, .. } | Self::Slice(item) | Self::Array(item, _) | Self::VArray(item, _) => {
                std::slice::from_ref(item)
            }
            Self::Tuple(items) | Self::Named(_, items) => items,
            Self::Primitive | Self::Dynamic(_) | Self::Other => &[],
        }
    }
}

/// The length of an array of `types`: `most`, or as few as `least` if rustc finds them large.
pub fn room_for<'t>(types: impl IntoIterator<Item = &'t Ty>, least: u64, most: u64) -> TokenStream {
    let opaque: Vec<&Ty> = types.into_iter().filter(|ty| !ty.flattened().0.is_primitive()).collect();
    let (is_fixed, [least, most]) = (opaque.is_empty() || least == most, [least, most].map(rust::number));
    let all = rust::or_unit(opaque);
    if is_fixed { quote!(#most) } else { quote!({ ::dfc_runtime::internal::room_for::<#all>(#least, #most) }) }
}
