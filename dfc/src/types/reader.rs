//! Reads a written type into a [`Ty`], and refuses those that rustc would refuse in generated code.

use syn::{Expr, GenericArgument, PathArguments, Type};

use super::scope::Constant;
use super::ty::{Facts, Shape, Ty};
use super::{Can, OWNERS, REGION, Scope, VARRAY, VEC, constants, lifetimes};
use crate::prelude::*;

/// The most items in an array. rustc refuses larger ones on 32-bit targets, and no stack holds them.
const ARRAY_LENGTH: u64 = 1 << 31;

/// The memory that one token of a type takes in syn's tree.
const TOKEN_BYTES: usize = 400;

/// A chain of `Deref` that the flow declares is followed no further, since it could be a circle.
const MOST_TARGETS: usize = 4;

const PRELUDE_TRAITS: [&str; 7] = ["Fn", "FnMut", "FnOnce", "Iterator", "Send", "Sync", "Unpin"];

pub struct TypeReader<'a> {
    scope: &'a Scope,
    problems: &'a Problems,
    span: Span,
    /// How many targets of `Deref` the type is inside.
    depth: usize,
}

impl<'a> TypeReader<'a> {
    pub fn new(scope: &'a Scope, problems: &'a Problems, span: Span) -> Self {
        Self { scope, problems, span, depth: 0 }
    }

    /// A type as the flow has written it, with or without a size.
    pub fn read(&self, written: &Type) -> Fallible<Ty> {
        self.any(&self.scope.without_aliases(written).map_err(|it| it.at(self.span))?)
    }

    /// Checks the type of a field or a state, which must have a size.
    pub fn sized(&self, ty: Ty) -> Fallible<Ty> {
        if matches!(ty.shape, Shape::Slice(_) | Shape::Dynamic(_)) || ty.key == "str" {
            return Err(self.error(format!("`{ty}` has no fixed size")).help(format!("write `&{ty}` or `Box<{ty}>`")));
        }
        Ok(ty)
    }

    /// A type in which no alias is looked for.
    pub fn any(&self, syntax: &Type) -> Fallible<Ty> {
        let (shape, key) = match syntax {
            Type::Paren(inner) => match &*inner.elem {
                Type::TraitObject(object) => self.dynamic(object),
                other => return self.any(other),
            },
            Type::TraitObject(object) => self.dynamic(object),
            Type::Reference(reference) => {
                let to = self.referent(&reference.elem)?;
                let is_mutable = reference.mutability.is_some();
                let is_static = reference.lifetime.as_ref().is_some_and(lifetimes::lasts);
                let key = format!("{}{}", reference_prefix(reference), to.key);
                (Shape::Reference { is_mutable, is_static, to }, key)
            }
            Type::Slice(slice) => {
                let item = self.sized(self.any(&slice.elem)?)?;
                let key = format!("[{}]", item.key);
                (Shape::Slice(item), key)
            }
            Type::Array(array) => {
                let item = self.sized(self.any(&array.elem)?)?;
                let length = self.length(&array.len)?;
                if length.is_some_and(|length| length > ARRAY_LENGTH) {
                    return Err(self.error(format!("this array is longer than the limit of {ARRAY_LENGTH} items")));
                }
                let key = format!("[{}; {}]", item.key, length_key(length, &array.len));
                (Shape::Array(item, length), key)
            }
            Type::Tuple(tuple) => {
                let items =
                    tuple.elems.iter().map(|item| self.sized(self.any(item)?)).collect::<Result<Vec<_>, _>>()?;
                let key = format!("({})", items.iter().map(|item| item.key.as_str()).join(", "));
                (if items.is_empty() { Shape::Primitive } else { Shape::Tuple(items) }, key)
            }
            Type::Path(path) if path.qself.is_none() => self.path(&path.path)?,
            Type::ImplTrait(_) | Type::Infer(_) | Type::Never(_) => {
                let message = format!("`{}` cannot be in a flow's type", rust::type_text(syntax));
                return Err(self.error(message).help("name a concrete type"));
            }
            _ => (Shape::Other, lifetimes::erase(syntax).to_token_stream().to_string()),
        };
        self.finish(syntax, shape, key)
    }

    /// What a reference points to. Each level of a type keeps a copy of its syntax, which would take quadratic memory
    /// for `&&&&T`. No rule looks behind two references, so more of them become one level of an unknown shape.
    fn referent(&self, syntax: &Type) -> Fallible<Ty> {
        let (mut inner, mut prefixes) = (syntax, Vec::new());
        while let Type::Reference(reference) = inner {
            prefixes.push(reference_prefix(reference));
            inner = &reference.elem;
        }
        if prefixes.len() <= 2 {
            return self.any(syntax);
        }
        self.finish(syntax, Shape::Other, prefixes.concat() + &self.any(inner)?.key)
    }

    fn finish(&self, syntax: &Type, shape: Shape, key: String) -> Fallible<Ty> {
        let cost = TOKEN_BYTES * rust::count_tokens(syntax.to_token_stream()) + 4 * key.len();
        self.problems.budget.spend(cost, self.span).ok_or_else(Diagnostic::already_reported)?;
        let places = lifetimes::of(syntax);
        if let Some(keyword) =
            places.iter().flatten().find(|name| *name != "static" && (rust::is_keyword(name) || !rust::is_usable(name)))
        {
            return Err(self.error(format!("`'{keyword}` cannot be a lifetime in Rust")));
        }
        let statics = places.iter().filter(|name| name.as_deref() == Some("static")).count();
        let abilities = self.abilities(syntax, &shape, &key);
        // The arguments of a type that the flow calls `Copy` may be mere markers.
        let is_whole = matches!(shape, Shape::Reference { .. })
            || self.scope.abilities.get(&key).is_some_and(|it| it.contains(Can::COPY));
        let is_copy = abilities.contains(Can::COPY) && (is_whole || shape.arguments().iter().all(|it| it.is_copy));
        let borrows = places.len() > statics;
        let target = self.target(&shape, &key, abilities)?;
        Ok(Ty::new(Facts { syntax: syntax.clone(), shape, key, borrows, statics, is_copy, abilities, target, cost }))
    }

    fn abilities(&self, syntax: &Type, shape: &Shape, key: &str) -> Can {
        // A user can implement `Clone` for a box of a trait of their own.
        let is_standard = |key: &String| {
            key.starts_with("std::") || key.split([' ', '<', '(']).next().is_some_and(|it| PRELUDE_TRAITS.contains(&it))
        };
        let known = match shape {
            Shape::Reference { is_mutable: true, .. } => Can::NEVER_CLONE | Can::BE_DATA,
            Shape::Primitive | Shape::Reference { .. } => Can::COPY | Can::BE_DATA,
            Shape::Array(..) | Shape::Tuple(_) => Can::COPY | Can::CLONE | Can::BE_DATA | Can::CONTAIN,
            Shape::Slice(_) => Can::CLONE | Can::BE_DATA | Can::CONTAIN,
            Shape::VArray(item, _) if item.never_clones() => Can::NEVER_CLONE | Can::BE_DATA,
            Shape::VArray(..) => Can::CLONE | Can::BE_DATA,
            // A region with no size of its own is on the heap.
            Shape::Named(path, items)
                if path == REGION
                    && (key.ends_with(", 0>") || items.iter().any(|it| key == format!("{REGION}<{}>", it.key))) =>
            {
                Can::ALLOCATE
            }
            Shape::Named(path, _) => Can::of(path),
            Shape::Dynamic(traits) if traits.iter().all(is_standard) => Can::NEVER_CLONE,
            _ if matches!(syntax, Type::Ptr(_) | Type::FnPtr(_)) => Can::COPY,
            _ => Can::empty(),
        };
        known | self.scope.abilities.get(key).copied().unwrap_or_default()
    }

    fn target(&self, shape: &Shape, key: &str, abilities: Can) -> Fallible<Option<Ty>> {
        let Shape::Named(path, items) = shape else { return Ok(None) };
        if let Some(item) = items.first().filter(|_| path == VEC) {
            let slice = &syn::parse_quote!([#item]);
            return self.finish(slice, Shape::Slice(item.clone()), format!("[{}]", item.key)).map(Some);
        }
        if abilities.contains(Can::POINT) {
            return Ok(items.first().cloned());
        }
        let standard = OWNERS.iter().find(|it| it.1 == path).and_then(|it| syn::parse_str(it.0).ok());
        let written = self.scope.targets.get(key).or(standard.as_ref()).filter(|_| self.depth < MOST_TARGETS);
        written.map(|target| Self { depth: self.depth + 1, ..*self }.read(target)).transpose()
    }

    fn path(&self, path: &syn::Path) -> Fallible<(Shape, String)> {
        let name = self.scope.as_stated(self.scope.full_name(path));
        if self.scope.lost_items.contains(&name) {
            return Err(Diagnostic::already_reported());
        }
        let short = name.strip_prefix("std::primitive::").unwrap_or(&name);
        let instead = match name.as_str() {
            _ if rust::is_primitive(short) => return Ok((Shape::Primitive, short.to_owned())),
            "Self" => Some("the type's own name"),
            "int" => Some("`i32`"),
            "long" => Some("`i64`"),
            "unsigned" => Some("`u32`"),
            "float" => Some("`f32`"),
            "double" => Some("`f64`"),
            "string" => Some("`String`"),
            _ => None,
        };
        if let Some(instead) = instead.filter(|_| !self.scope.defined.contains_key(&name)) {
            return Err(self.error(format!("`{name}` is not a type here")).help(format!("write {instead}")));
        }
        let (mut types, mut keys) = (Vec::new(), Vec::new());
        for segment in &path.segments {
            let PathArguments::AngleBracketed(arguments) = &segment.arguments else { continue };
            for argument in &arguments.args {
                match argument {
                    GenericArgument::Lifetime(_) => {}
                    GenericArgument::Const(value) => keys.push(length_key(self.length(value)?, value)),
                    GenericArgument::Type(inner) => {
                        let inner = self.any(inner)?;
                        let size = self.scope.size(&inner.key);
                        keys.push(size.map_or_else(|| inner.key.clone(), |value| value.to_string()));
                        types.push(inner);
                    }
                    other => keys.push(other.to_token_stream().to_string()),
                }
            }
        }
        let key = if keys.is_empty() { name.clone() } else { format!("{name}<{}>", keys.join(", ")) };
        if name == VARRAY {
            let ([_, bound], Some(item)) = (keys.as_slice(), types.first()) else {
                let message = "a V array has an item type and a maximum".to_owned();
                return Err(self.error(message).help("write `VArray<T, N>`"));
            };
            return Ok((Shape::VArray(item.clone(), bound.parse().ok()), key));
        }
        Ok((Shape::Named(name, types), key))
    }

    fn dynamic(&self, object: &syn::TypeTraitObject) -> (Shape, String) {
        let traits = object.bounds.iter().filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => Some(&bound.path),
            _ => None,
        });
        let key = |path: &syn::Path| {
            let arguments = path.segments.last().map(|last| &last.arguments);
            let erased = lifetimes::erase(&syn::parse_quote!(dyn T #arguments)).to_token_stream().to_string();
            self.scope.full_name(path) + erased.trim_start_matches("dyn T")
        };
        let keys = traits.map(key).sorted().collect_vec();
        (Shape::Dynamic(keys.clone()), format!("dyn {}", keys.join(" + ")))
    }

    /// `None` if only rustc can work it out, as with an imported constant.
    fn length(&self, expression: &Expr) -> Fallible<Option<u64>> {
        if let Expr::Block(block) = expression
            && let [syn::Stmt::Expr(inner, None)] = block.block.stmts.as_slice()
        {
            return self.length(inner);
        }
        let (mut is_foreign, mut other_type) = (false, None);
        rust::each_word(expression.to_token_stream(), &mut |word| {
            is_foreign |= self.scope.size(&word).is_none() && !self.scope.lost_items.contains(&word);
            other_type = other_type.or(self.scope.constant(&word).filter(|it| it.type_name != "usize"));
        });
        if is_foreign {
            return Ok(None);
        }
        if let Some(Constant { written, type_name, .. }) = other_type {
            return Err(self.error(format!("a length is a `usize`, but `{}` is a `{type_name}`", written.name)));
        }
        constants::evaluate(expression, self.span, self.scope, self.problems).map(Some)
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.span)
    }
}

fn reference_prefix(reference: &syn::TypeReference) -> &'static str {
    if reference.mutability.is_some() { "&mut " } else { "&" }
}

fn length_key(length: Option<u64>, written: &Expr) -> String {
    length.map_or_else(|| written.to_token_stream().to_string(), |length| length.to_string())
}
