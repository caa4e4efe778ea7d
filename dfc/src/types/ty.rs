//! What dfc knows about a Rust type from its spelling.

use std::fmt;
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::lifetimes;
use super::scope::{Item, Scope};
use crate::rust;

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
    /// `dyn Trait`, with the path of each trait.
    Dynamic(Vec<String>),
    Other,
}

/// What a parameter does to the value that feeds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    Mutable,
    Value,
}

pub const STRING: &str = "std::string::String";
pub const VEC: &str = "std::vec::Vec";
pub const BOX: &str = "std::boxed::Box";
pub const OPTION: &str = "std::option::Option";
pub const RESULT: &str = "std::result::Result";

pub const ERROR: &str = "dfc_runtime::Error";
pub const VARRAY: &str = "dfc_runtime::VArray";
pub const REGION: &str = "dfc_runtime::Region";

/// Types that flows often carry.
const NEVER_CLONE: [&str; 5] =
    [ERROR, "std::io::Error", "std::fs::File", "std::net::TcpStream", "std::net::TcpListener"];

const PRELUDE_TRAITS: [&str; 7] = ["Fn", "FnMut", "FnOnce", "Iterator", "Send", "Sync", "Unpin"];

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
            cost: self.cost,
        })
    }

    /// The same without its written lifetimes.
    pub fn erased(&self) -> Self {
        self.with_lifetime("_")
    }

    /// The same with `name` for each lifetime but `'static`.
    pub fn with_lifetime(&self, name: &str) -> Self {
        let syntax = lifetimes::rewrite(&self.syntax, |place| (place.name != Some("static")).then(|| name.to_owned()));
        Self::new(Facts { syntax, ..Facts::clone(self) })
    }

    pub fn is_float(&self) -> bool {
        matches!(self.key.as_str(), "f32" | "f64")
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.shape, Shape::Primitive) && self.key.starts_with(['i', 'u'])
    }

    /// Whether it is made only of primitives, with no text and no heap.
    pub fn is_numeric(&self) -> bool {
        match &self.shape {
            Shape::Primitive => self.key != "str",
            Shape::Reference { to: item, .. } | Shape::Slice(item) | Shape::Array(item, _) | Shape::VArray(item, _) => {
                item.is_numeric()
            }
            Shape::Tuple(items) => items.iter().all(Self::is_numeric),
            Shape::Named(..) | Shape::Dynamic(_) | Shape::Other => false,
        }
    }

    /// Whether it is known to be only data in memory, or an iterator over that.
    pub fn is_plain_data(&self) -> bool {
        const PLAIN: [&str; 7] =
            ["str", STRING, OPTION, "std::vec::", "std::slice::", "std::ops::Range", "std::collections::"];
        let is_plain = match &self.shape {
            Shape::Named(path, _) => {
                PLAIN.iter().any(|start| path == start || start.contains("::") && path.starts_with(start))
            }
            Shape::Dynamic(_) | Shape::Other => false,
            _ => true,
        };
        is_plain && self.arguments().iter().all(Self::is_plain_data)
    }

    /// Whether it is known not to be `Clone`. A user's own type may be so unseen.
    pub fn never_clones(&self) -> bool {
        match &self.shape {
            Shape::Reference { is_mutable, .. } => *is_mutable,
            Shape::Array(item, _) | Shape::VArray(item, _) | Shape::Slice(item) => item.never_clones(),
            Shape::Tuple(items) => items.iter().any(Self::never_clones),
            Shape::Named(path, items) if [VEC, BOX, OPTION, RESULT].contains(&path.as_str()) => {
                items.iter().any(Self::never_clones)
            }
            Shape::Named(path, _) => NEVER_CLONE.contains(&path.as_str()),
            // A user can implement `Clone` for a box of a trait of their own.
            Shape::Dynamic(traits) => {
                traits.iter().all(|path| path.starts_with("std::") || PRELUDE_TRAITS.contains(&path.as_str()))
            }
            Shape::Primitive | Shape::Other => false,
        }
    }

    /// Whether it is known to be `Clone`, or to have an owned form. `is_known` says so of other types, by their keys.
    pub fn always_clones(&self, is_known: &dyn Fn(&str) -> bool) -> bool {
        let all = |items: &[Self]| items.iter().all(|item| item.always_clones(is_known));
        self.is_copy
            || is_known(&self.key)
            || ["str", STRING, "std::path::Path", "std::path::PathBuf"].contains(&self.key.as_str())
            || match &self.shape {
                Shape::Array(item, _) | Shape::VArray(item, _) | Shape::Slice(item) => item.always_clones(is_known),
                Shape::Tuple(items) => all(items),
                Shape::Named(path, items) => {
                    path == "std::sync::Arc" || [VEC, BOX, OPTION].contains(&path.as_str()) && all(items)
                }
                _ => false,
            }
    }

    /// How a Rust programmer would write a parameter that borrows this type.
    pub fn describe_borrowed(&self) -> String {
        match &self.shape {
            Shape::Named(path, _) if path == STRING => "&str".to_owned(),
            Shape::Named(path, items) if path == VEC && items.len() == 1 => format!("&[{}]", items[0]),
            _ => format!("&{self}"),
        }
    }

    /// What is left when every array around it is taken off, and the arrays' lengths, outermost first.
    pub fn flattened(&self) -> (&Self, Vec<Option<u64>>) {
        let (mut element, mut lengths) = (self, Vec::new());
        while let Shape::Array(item, length) = &element.shape {
            lengths.push(*length);
            element = item;
        }
        (element, lengths)
    }

    /// Whether it is known to keep something on the heap.
    pub fn uses_heap(&self) -> bool {
        match &self.shape {
            Shape::Array(item, _) | Shape::VArray(item, _) => item.uses_heap(),
            Shape::Tuple(items) => items.iter().any(Self::uses_heap),
            Shape::Named(path, items) => {
                let is_unsized_region = path == REGION
                    && (self.key.ends_with(", 0>")
                        || self.key == format!("{REGION}<{}>", items.first().map_or("", |item| &item.key)));
                let is_collection =
                    ["std::collections::", "std::rc::", "std::sync::Arc"].iter().any(|start| path.starts_with(start));
                [STRING, VEC, BOX, ERROR].contains(&path.as_str())
                    || is_unsized_region
                    || is_collection
                    || items.iter().any(Self::uses_heap)
            }
            _ => false,
        }
    }

    /// The `Cause` of a failure whose error is `value`, of this type. An error that borrows is kept as text.
    pub fn cause(&self, value: &impl ToTokens) -> TokenStream {
        if self.borrows { quote!(::dfc_runtime::describe!(#value)) } else { quote!(::dfc_runtime::cause!(#value)) }
    }

    /// Whether it names anything that neither the prelude nor the flow defines.
    pub fn has_unknown_name(&self, scope: &Scope) -> bool {
        let is_known = match &self.shape {
            Shape::Named(path, _) => {
                [STRING, VEC, BOX, OPTION, RESULT, ERROR, REGION, "str"].contains(&&**path)
                    || scope.defined.get(path).is_some_and(|it| it.meaning == Item::Record)
            }
            Shape::Dynamic(_) | Shape::Other | Shape::Array(_, None) => false,
            _ => true,
        };
        !is_known || self.arguments().iter().any(|inner| inner.has_unknown_name(scope))
    }

    /// What a reference points to, or else the type itself.
    pub fn referent(&self) -> &Self {
        if let Shape::Reference { to, .. } = &self.shape { to } else { self }
    }

    /// Whether feeding a reference of type `wanted` means reaching into a box.
    pub fn is_unboxed_for(&self, wanted: &Self) -> bool {
        matches!(&self.referent().shape, Shape::Named(path, _) if path == BOX)
            && self.referent().key != wanted.referent().key
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key && self.statics == other.statics
    }

    /// Whether a field of this type can be given for a parameter of type `wanted`.
    pub fn feeds(&self, wanted: &Self) -> bool {
        if self.fits(wanted) {
            return true;
        }
        match (&self.shape, &wanted.shape) {
            (Shape::Reference { to, .. }, Shape::Primitive) => to.fits(wanted),
            (Shape::Reference { is_mutable, is_static, to }, Shape::Reference { to: target, .. }) => {
                (*is_mutable || wanted.access() == Access::Shared)
                    && (*is_static && !is_mutable || !wanted.is_static_reference())
                    && to.derefs_to(target)
            }
            (_, Shape::Reference { is_static: false, to: target, .. }) => self.derefs_to(target),
            _ => false,
        }
    }

    pub fn fits(&self, wanted: &Self) -> bool {
        self.key == wanted.key && self.statics >= wanted.statics
    }

    fn is_static_reference(&self) -> bool {
        matches!(self.shape, Shape::Reference { is_static: true, .. })
    }

    /// Whether Rust coerces a reference to this type into a reference to `target`.
    fn derefs_to(&self, target: &Self) -> bool {
        self.fits(target)
            || match (&self.shape, &target.shape) {
                (Shape::Array(item, _) | Shape::VArray(item, _), Shape::Slice(wanted)) => item.fits(wanted),
                (Shape::Named(path, items), Shape::Slice(wanted)) if path == VEC => {
                    items.first().is_some_and(|item| item.fits(wanted))
                }
                (Shape::Named(path, items), _) if path == BOX => items.first().is_some_and(|item| item.fits(target)),
                (Shape::Named(path, _), _) => {
                    matches!(
                        (path.as_str(), target.key.as_str()),
                        (STRING, "str")
                            | ("std::path::PathBuf", "std::path::Path")
                            | ("std::ffi::OsString", "std::ffi::OsStr")
                            | ("std::ffi::CString", "std::ffi::CStr")
                    )
                }
                _ => false,
            }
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
