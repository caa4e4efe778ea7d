//! The type of a type-first field, as the Rust type that it means on 64-bit Linux.

use syn::Token;
use syn::ext::IdentExt;
use syn::parse::ParseStream;

use crate::prelude::*;

/// An input can be a borrow, an output cannot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Input,
    Output,
}

const WORDS: [&str; 8] = ["unsigned", "signed", "long", "short", "int", "char", "float", "double"];

/// For a type that has no field beside it to show its language. A bare `char` is Rust's.
pub fn looks_like_c(text: &str) -> bool {
    let is_c_word = |word: &str| word != "char" && WORDS.contains(&word) || word == "void" || typedef(word).is_some();
    let is_c_string = text.split("std::string").skip(1).any(|rest| !rest.starts_with("::"));
    let is_qualified = ["const ", "struct "].iter().any(|start| text.starts_with(start));
    let has_marks = is_qualified || is_c_string || text.ends_with(['*', '&']);
    has_marks || text.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_c_word)
}

pub fn parse(input: ParseStream<'_>, position: Position) -> syn::Result<syn::Type> {
    let mut is_const = qualifiers(input)?;
    let is_named = input.peek(Token![::]) || input.peek(Ident::peek_any) && !input.peek(Token![dyn]);
    let base = if is_named { named(input)? } else { Base::Other(input.parse::<syn::Type>()?.into_token_stream()) };
    is_const |= qualifiers(input)?;
    let (mut is_pointer, mut is_reference) = (false, false);
    while input.peek(Token![*]) || input.peek(Token![&]) {
        is_pointer |= input.parse::<Option<Token![*]>>()?.is_some();
        is_reference |= input.parse::<Option<Token![&]>>()?.is_some();
        qualifiers(input)?;
    }
    let is_input = position == Position::Input;
    let owned = match base {
        Base::Char if !is_pointer => quote!(i8),
        Base::Char | Base::String if is_const && is_input => return Ok(syn::parse_quote!(&str)),
        Base::Char | Base::String => quote!(String),
        Base::Other(tokens) => tokens,
    };
    syn::parse2(match (is_reference && is_input, is_const) {
        (true, true) => quote!(&#owned),
        (true, false) => quote!(&mut #owned),
        (false, _) => owned,
    })
}

enum Base {
    Char,
    String,
    Other(TokenStream),
}

/// Skips `const` and `struct`, and says whether there was a `const`.
fn qualifiers(input: ParseStream<'_>) -> syn::Result<bool> {
    let mut is_const = false;
    while input.peek(Token![const]) || input.peek(Token![struct]) {
        is_const |= input.call(Ident::parse_any)? == "const";
    }
    Ok(is_const)
}

fn named(input: ParseStream<'_>) -> syn::Result<Base> {
    let start = input.span();
    let mut words = Vec::new();
    while input.cursor().ident().is_some_and(|(word, _)| WORDS.iter().any(|known| word == known)) {
        words.push(input.parse::<Ident>()?.to_string());
    }
    if words == ["char"] {
        return Ok(Base::Char);
    }
    if !words.is_empty() {
        let message = || syn::Error::new(start, format!("`{}` has no Rust equivalent", words.join(" ")));
        return arithmetic(&words).map(|name| primitive(&name)).ok_or_else(message);
    }
    let path = path(input)?;
    let text = path.to_string().replace(' ', "");
    if let Some(container) = container(&path) {
        return Ok(Base::Other(container));
    }
    Ok(match text.trim_start_matches("::").trim_start_matches("std::") {
        "string" if text.contains("std::") => Base::String,
        "void" => Base::Other(quote!(())),
        name => typedef(name).map_or(Base::Other(path), |name| primitive(&name)),
    })
}

/// No user can give Rust's `std` a type of C++'s, so the common ones become their counterparts.
fn container(path: &TokenStream) -> Option<TokenStream> {
    let syn::Path { segments, .. } = syn::parse2(path.clone()).ok()?;
    let [std, last] = segments.iter().collect_vec()[..] else { return None };
    let syn::PathArguments::AngleBracketed(syn::AngleBracketedGenericArguments { args, .. }) = &last.arguments else {
        return None;
    };
    let name = match last.ident.to_string().as_str() {
        _ if std.ident != "std" => return None,
        "pair" | "tuple" => return Some(quote!((#args,))),
        "vector" => quote!(vec::Vec),
        "deque" | "list" | "queue" => quote!(collections::VecDeque),
        "map" => quote!(collections::BTreeMap),
        "set" => quote!(collections::BTreeSet),
        "unordered_map" => quote!(collections::HashMap),
        "unordered_set" => quote!(collections::HashSet),
        "unique_ptr" => quote!(boxed::Box),
        "shared_ptr" => quote!(sync::Arc),
        "optional" => quote!(option::Option),
        _ => return None,
    };
    Some(quote!(std::#name<#args>))
}

fn path(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let mut tokens = input.parse::<Option<Token![::]>>()?.into_token_stream();
    loop {
        input.call(Ident::parse_any)?.to_tokens(&mut tokens);
        if input.parse::<Option<Token![<]>>()?.is_some() {
            let mut arguments = vec![argument(input)?];
            while input.parse::<Option<Token![,]>>()?.is_some() {
                arguments.push(argument(input)?);
            }
            input.parse::<Token![>]>()?;
            tokens.extend(quote!(<#(#arguments),*>));
        }
        match input.parse::<Option<Token![::]>>()? {
            Some(separator) => separator.to_tokens(&mut tokens),
            None => return Ok(tokens),
        }
    }
}

fn argument(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    if input.peek(syn::Lifetime) || input.peek(syn::Lit) {
        Ok(input.parse::<syn::GenericArgument>()?.into_token_stream())
    } else {
        Ok(parse(input, Position::Output)?.into_token_stream())
    }
}

fn primitive(name: &str) -> Base {
    Base::Other(format_ident!("{name}").into_token_stream())
}

fn arithmetic(words: &[String]) -> Option<String> {
    let mut words = words.iter().map(String::as_str).sorted().collect_vec();
    let sign = words.pop_if(|word| matches!(*word, "signed" | "unsigned"));
    let bits = match words.as_slice() {
        ["float"] if sign.is_none() => return Some("f32".to_owned()),
        ["double"] if sign.is_none() => return Some("f64".to_owned()),
        ["char"] => 8,
        ["short"] | ["int", "short"] => 16,
        [] | ["int"] => 32,
        ["long"] | ["long" | "int", "long"] | ["int", "long", "long"] => 64,
        _ => return None,
    };
    Some(format!("{}{bits}", if sign == Some("unsigned") { 'u' } else { 'i' }))
}

/// `size_t` and the names of `<stdint.h>`.
fn typedef(name: &str) -> Option<String> {
    let name = name.strip_suffix("_t")?;
    let (sign, signed_name) = name.strip_prefix('u').map_or(('i', name), |rest| ('u', rest));
    let width = match signed_name {
        "size" if sign == 'i' => return Some("usize".to_owned()),
        "ssize" | "ptrdiff" | "intptr" => "size",
        "int8" | "int_least8" | "int_fast8" => "8",
        "int16" | "int_least16" => "16",
        "int32" | "int_least32" => "32",
        "int64" | "int_least64" | "int_fast16" | "int_fast32" | "int_fast64" | "intmax" => "64",
        _ => return None,
    };
    Some(format!("{sign}{width}"))
}
