//! Facts about Rust's own names and syntax.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::Parser;

/// The keywords of every edition that `r#` can escape.
const KEYWORDS: [&str; 48] = [
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn", "else", "enum",
    "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro", "match", "mod", "move",
    "mut", "override", "priv", "pub", "ref", "return", "static", "struct", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

const PRIMITIVES: [&str; 16] = [
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128",
    "usize",
];

/// The names of Rust's prelude that generated code has too, with the same meaning.
pub const PRELUDE_NAMES: [&str; 9] = ["Box", "Err", "None", "Ok", "Option", "Result", "Some", "String", "Vec"];

pub fn is_primitive(name: &str) -> bool {
    PRIMITIVES.contains(&name)
}

/// Whether `name` is one of the integer or float types, which are also the suffixes of numbers.
pub fn is_number(name: &str) -> bool {
    is_primitive(name) && !matches!(name, "bool" | "char")
}

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name)
}

/// Whether [`identifier`] can spell `name`.
pub fn is_usable(name: &str) -> bool {
    let is_word = if name.is_ascii() {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    } else {
        Ident::parse_any.parse_str(name).is_ok_and(|parsed| parsed == name)
    };
    is_word && !matches!(name, "_" | "self" | "Self" | "super" | "crate")
}

/// `name` as an identifier, raw if it is a keyword. It must be [usable](is_usable).
pub fn identifier(name: &str) -> Ident {
    if is_keyword(name) { Ident::new_raw(name, Span::call_site()) } else { Ident::new(name, Span::call_site()) }
}

/// The parts of a name that has dots, indexes or a library before it.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '[', ']', ':']).filter(|part| !part.is_empty())
}

/// `name` in snake case, with `_` between its parts. Scripts without case are left alone, since heck would split them at
/// their marks.
pub fn snake_case(name: &str) -> String {
    let part = |part: &str| {
        if part.chars().any(char::is_uppercase) { heck::AsSnakeCase(part).to_string() } else { part.to_owned() }
    };
    parts(name).map(part).collect::<Vec<_>>().join("_")
}

/// Each part of a dotted name with its first letter in upper case, as the start of a type's name.
pub fn capitalised(name: &str) -> String {
    let part =
        |part: &str| part.chars().take(1).flat_map(char::to_uppercase).chain(part.chars().skip(1)).collect::<String>();
    parts(name).map(part).collect()
}

/// Calls `visit` for each identifier in `tokens`, without its `r#`.
pub fn each_word(tokens: TokenStream, visit: &mut impl FnMut(String)) {
    for token in tokens {
        match token {
            TokenTree::Ident(word) => visit(word.unraw().to_string()),
            TokenTree::Group(group) => each_word(group.stream(), visit),
            _ => {}
        }
    }
}

/// How many tokens there are at any depth. A pair of brackets counts as one.
pub fn count_tokens(tokens: TokenStream) -> usize {
    let inside = |token| if let TokenTree::Group(group) = token { count_tokens(group.stream()) } else { 0 };
    tokens.into_iter().map(|token| 1 + inside(token)).sum()
}

/// An expression as rustfmt would write it, if that is on one line.
pub fn expression_text(expression: &syn::Expr) -> Option<String> {
    let file = prettyplease::unparse(&syn::parse_quote!(const C: T = #expression;));
    Some(file.strip_prefix("const C: T = ")?.strip_suffix(";\n").filter(|line| !line.contains('\n'))?.to_owned())
}

/// A type as rustfmt would write it, on one line.
pub fn type_text(ty: &syn::Type) -> String {
    let file = prettyplease::unparse(&syn::parse_quote!(type T = #ty;));
    let line = file.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = line.trim_start_matches("type T = ").trim_end_matches(';');
    text.replace(super::LASTING, "").replace("< ", "<").replace(", >", ">").replace("( ", "(").replace(", )", ")")
}

/// Whether `word` is a name in every position, with no `r#`.
pub fn is_plain(word: &str) -> bool {
    is_usable(word) && !is_keyword(word) && word != "raw"
}
