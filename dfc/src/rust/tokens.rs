//! Helpers for the templates that generated code is made from.
//!
//! A template marks each name that is dfc's own with `@`, so that it cannot clash with a name in the flow. `@Report` is an
//! item of the runtime or of Rust's prelude, and `@out` is a local variable. [`expand_marks`] replaces them at the end.

use proc_macro2::{Delimiter, Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::words::identifier;

/// A mark in a template.
pub enum Mark {
    /// `@name`.
    Name(Ident),
    /// The user's own code, with the offset in the flow at which it starts and what it is. Its marks are expanded already.
    Embedded { offset: usize, what: String, code: TokenStream },
}

/// Marks `code` as the user's own, so that its lines in the generated file can say where it was written.
pub fn embedded(offset: usize, what: &str, code: TokenStream) -> TokenStream {
    let (origin, code) = (format!("{offset} {what}"), whole(code));
    quote!(@ #origin #code)
}

/// Replaces each mark by what `replace` gives for it.
pub fn expand_marks(tokens: TokenStream, replace: &mut impl FnMut(Mark) -> TokenStream) -> TokenStream {
    let (mut expanded, mut tokens) = (TokenStream::new(), tokens.into_iter());
    while let Some(token) = tokens.next() {
        match token {
            // An `@` in one of the user's patterns has a place in the flow, and a mark has none.
            TokenTree::Punct(at) if at.as_char() == '@' && at.span().byte_range().is_empty() => match tokens.next() {
                Some(TokenTree::Ident(name)) => expanded.extend(replace(Mark::Name(name))),
                origin => {
                    let origin = origin.map(|origin| origin.to_string()).unwrap_or_default();
                    let (offset, what) = origin.trim_matches('"').split_once(' ').unwrap_or_default();
                    let code = expand_marks(tokens.next().into_iter().collect(), replace);
                    expanded.extend(replace(Mark::Embedded {
                        offset: offset.parse().unwrap_or(0),
                        what: what.to_owned(),
                        code,
                    }));
                }
            },
            TokenTree::Group(group) => expanded.extend(regroup(group, |inner| expand_marks(inner, replace))),
            other => expanded.extend([other]),
        }
    }
    expanded
}

/// Replaces each marked name by what `spell` gives for it, and drops the other marks.
pub fn spell_marks(tokens: TokenStream, spell: impl Fn(Ident) -> TokenStream) -> TokenStream {
    expand_marks(tokens, &mut |mark| match mark {
        Mark::Name(name) => spell(name),
        Mark::Embedded { code, .. } => code,
    })
}

/// Keeps an expression together. The printer adds parentheses only where they are needed.
pub fn whole(expression: TokenStream) -> TokenStream {
    Group::new(Delimiter::None, expression).into_token_stream()
}

/// Nothing, the one item, or a tuple.
pub fn tuple(items: impl IntoIterator<Item = impl ToTokens>) -> Option<TokenStream> {
    let mut items: Vec<TokenStream> = items.into_iter().map(ToTokens::into_token_stream).collect();
    if items.len() > 1 { Some(quote!((#(#items),*))) } else { items.pop() }
}

/// `()`, the one item, or a tuple.
pub fn or_unit(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    tuple(items).unwrap_or_else(|| quote!(()))
}

/// A literal with no suffix, so that it takes the integer type that its place asks for.
pub fn number(value: impl TryInto<u64>) -> Literal {
    Literal::u64_unsuffixed(value.try_into().unwrap_or(u64::MAX))
}

/// `::a::b` for `a::b`.
pub fn absolute(path: &str) -> TokenStream {
    let segments = path.split("::").map(identifier);
    quote!(#(::#segments)*)
}

/// `name: value`, or only `name` if that is the value too.
pub fn field_value(name: &impl ToTokens, value: impl ToTokens) -> TokenStream {
    if name.to_token_stream().to_string() == value.to_token_stream().to_string() {
        quote!(#name)
    } else {
        quote!(#name: #value)
    }
}

/// The same brackets around what `change` makes of their contents.
pub fn regroup(group: Group, change: impl FnOnce(TokenStream) -> TokenStream) -> [TokenTree; 1] {
    let (delimiter, tokens) = (group.delimiter(), group.stream());
    // Tokens that the group still shared would be copied.
    drop(group);
    [Group::new(delimiter, change(tokens)).into()]
}

/// The module of the prelude item `name`.
pub fn prelude_module(name: &Ident) -> Option<&'static str> {
    match &*name.to_string() {
        "Option" => Some("core::option"),
        "Some" | "None" => Some("core::option::Option"),
        "Result" => Some("core::result"),
        "Ok" | "Err" => Some("core::result::Result"),
        _ => None,
    }
}

/// The module of the item that `@name` stands for.
pub fn module_of(name: &Ident) -> &'static str {
    prelude_module(name).unwrap_or("dfc_runtime::internal")
}
