//! What dfc knows about writing a type as bytes, for a disk or for another process.

use proc_macro2::Literal;

use super::{Can, OWNERS, Shape, Ty, VEC, lifetimes};
use crate::prelude::*;

/// serde knows no longer one.
const LONGEST_ARRAY: u64 = 32;

/// What serde needs to be told about a type that it cannot write by itself, or only slowly.
pub enum Adapter {
    Same,
    /// An error, as its message.
    Text,
    Bytes,
    /// Stands for a map's hasher, which is not written.
    Hasher,
    /// An array of items with this adapter, and its length.
    Array(Box<Adapter>, TokenStream),
    Slice(Box<Adapter>),
    Tuple(Vec<Adapter>),
    /// The path of a standard container, and an adapter for each argument.
    Container(String, Vec<Adapter>),
}

impl Ty {
    /// Whether it is a reference that can point straight into the bytes.
    pub fn is_text_or_bytes(&self) -> bool {
        self.is_scalar() && self.is_reference() && ["str", "[u8]"].contains(&&*self.referent().key)
    }

    /// Whether it is, or points to, an integer that has a quicker form between the stages of a cluster.
    pub fn is_word(&self) -> bool {
        ["u32", "i32", "u64", "i64", "usize", "isize"].contains(&&*self.referent().key)
    }

    pub fn adapter(&self) -> Adapter {
        let mut inner: Vec<Adapter> = self.arguments().iter().map(Self::adapter).collect();
        let is_plain = inner.iter().all(|adapter| matches!(adapter, Adapter::Same));
        match &self.shape {
            _ if self.can(Can::BE_ERROR) => Adapter::Text,
            _ if ["[u8]", "std::vec::Vec<u8>"].contains(&&*self.key) => Adapter::Bytes,
            Shape::Named(_, items) if self.can(Can::CONTAIN) && items.iter().any(|it| it.key == "[u8]") => {
                Adapter::Bytes
            }
            Shape::Array(_, length) if !is_plain || self.is_long_array() => {
                let written =
                    if let syn::Type::Array(array) = &self.syntax { array.len.to_token_stream() } else { quote!(_) };
                let length = length.map_or(written, |length| Literal::u64_unsuffixed(length).into_token_stream());
                Adapter::Array(inner.remove(0).into(), length)
            }
            _ if is_plain => Adapter::Same,
            Shape::Slice(_) => Adapter::Slice(inner.remove(0).into()),
            Shape::Tuple(_) => Adapter::Tuple(inner),
            Shape::Named(path, _) if self.can(Can::CONTAIN) => {
                inner.iter_mut().skip(self.written_arguments().len()).for_each(|hasher| *hasher = Adapter::Hasher);
                Adapter::Container(path.clone(), inner)
            }
            _ => Adapter::Same,
        }
    }

    /// Whether serde cannot write it without an adapter.
    pub fn needs_adapter(&self) -> bool {
        self.is_long_array() || self.can(Can::BE_ERROR) || self.written_arguments().iter().any(Self::needs_adapter)
    }

    fn is_long_array(&self) -> bool {
        matches!(self.shape, Shape::Array(_, length) if length.is_none_or(|length| length > LONGEST_ARRAY))
    }

    pub fn written_arguments(&self) -> &[Self] {
        let count = match &self.shape {
            Shape::Named(path, _) if path.ends_with("::HashMap") => 2,
            Shape::Named(path, _) if path.ends_with("::HashSet") => 1,
            _ => usize::MAX,
        };
        &self.arguments()[..count.min(self.arguments().len())]
    }
}

/// The attributes that give a struct those of serde's traits that are not among `derived`.
pub fn derive(derived: &[String]) -> TokenStream {
    let missing =
        ["Deserialize", "Serialize"].into_iter().filter(|name| derived.iter().all(|own| own != name)).map(identifier);
    quote!(#[derive(#(::dfc_runtime::internal::serde::#missing),*)] #[serde(crate = "::dfc_runtime::internal::serde")])
}

/// The attribute for a field of such a struct, if it needs one.
pub fn attribute(ty: &Ty) -> Option<TokenStream> {
    let adapter = spell(&special(ty.adapter())?).to_string().replace(":: ", "::").replace(" ::", "::");
    let with = format!("::dfc_runtime::internal::As::<{adapter}>");
    Some(quote!(#[serde(with = #with)]))
}

fn special(adapter: Adapter) -> Option<Adapter> {
    Some(adapter).filter(|adapter| !matches!(adapter, Adapter::Same))
}

pub fn spell(adapter: &Adapter) -> TokenStream {
    let all = |adapters: &[Adapter]| adapters.iter().map(spell).collect_vec();
    match adapter {
        Adapter::Hasher => quote!(_),
        Adapter::Same => quote!(::dfc_runtime::internal::Same),
        Adapter::Text => quote!(::dfc_runtime::internal::AsText),
        Adapter::Bytes => quote!(::dfc_runtime::internal::AsBytes),
        Adapter::Array(item, length) => {
            let item = spell(item);
            quote!([#item; #length])
        }
        Adapter::Slice(item) => {
            let item = spell(item);
            quote!([#item])
        }
        Adapter::Tuple(items) => {
            let items = all(items);
            quote!((#(#items,)*))
        }
        Adapter::Container(path, items) => {
            let (path, items) = (rust::absolute(path), all(items));
            quote!(#path<#(#items),*>)
        }
    }
}

/// A statement that adds `value`, which is a reference, to the encoder `out`.
pub fn put(out: &TokenStream, value: &TokenStream, adapter: Adapter) -> TokenStream {
    match special(adapter).as_ref().map(spell) {
        Some(adapter) => quote!(#out.put_as::<#adapter, _>(#value);),
        None => quote!(#out.put(#value);),
    }
}

/// The next value of the decoder `block`, in a `Result`.
pub fn get(block: &TokenStream, adapter: Adapter, ty: &TokenStream) -> TokenStream {
    match special(adapter).as_ref().map(spell) {
        Some(adapter) => quote!(#block.get_as::<#adapter, #ty>()),
        None => quote!(#block.get::<#ty>()),
    }
}

/// The same for a field that was written from a `ty`. It is owned, unless it can point into the bytes.
pub fn get_field(block: &TokenStream, ty: &Ty) -> TokenStream {
    let referent = lifetimes::erase(&ty.referent().syntax);
    match (&ty.referent().shape, ty.referent().adapter()) {
        _ if ty.is_text_or_bytes() => get(block, Adapter::Same, &quote!(&#referent)),
        (Shape::Slice(item), adapter) => {
            let as_vec = |item| Adapter::Container(VEC.into(), vec![item]);
            let adapter = if let Adapter::Slice(item) = adapter { as_vec(*item) } else { adapter };
            let item = lifetimes::erase(&item.syntax);
            get(block, adapter, &quote!(::std::vec::Vec<#item>))
        }
        _ if OWNERS.iter().any(|it| it.0 == ty.referent().key) => {
            get(block, Adapter::Same, &quote!(::std::boxed::Box<#referent>))
        }
        (_, adapter) => get(block, adapter, &quote!(#referent)),
    }
}
