//! Replaces the names in the arguments of a macro, which syn does not parse.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::tokens::regroup;
use super::words::is_plain;

/// `replace` is told whether a format string captures the name. Nothing can be replaced inside a string, so such a name
/// becomes a named argument.
pub fn replace_in_macro(call: &mut syn::Macro, mut replace: impl FnMut(&Ident, bool) -> Option<TokenStream>) {
    let is_format = !["concat", "matches", "stringify", "vec"].iter().any(|name| call.path.is_ident(name));
    let captured = if is_format { captures(&call.tokens) } else { Vec::new() };
    call.tokens = replace_words(call.tokens.clone(), &mut |word| replace(word, false));
    for name in captured {
        let comma = (!call.tokens.to_string().ends_with(',')).then(|| quote!(,));
        call.tokens.extend(replace(&name, true).map(|value| quote!(#comma #name = #value)));
    }
}

/// The names between braces in the first string among a macro's `tokens`, unless they are named arguments already.
fn captures(tokens: &TokenStream) -> Vec<Ident> {
    let strings = tokens.clone().into_iter().filter_map(|token| syn::parse2::<syn::LitStr>(token.into()).ok());
    let Some(string) = strings.into_iter().next() else { return Vec::new() };
    let (text, all) = (string.value().replace("{{", ""), tokens.to_string());
    let mut names = std::collections::BTreeSet::new();
    for (inside, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
        let widths =
            format.rsplit('$').skip(1).filter_map(|it| it.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        names.extend(widths.map(|it| it.trim_start_matches('0')).chain([name]));
    }
    names.retain(|name| is_plain(name) && !all.contains(&format!(", {name} = ")));
    names.into_iter().map(|name| Ident::new(name, string.span())).collect()
}

/// Replaces the words that stand alone: not a member, a module, a label before `:` or `=`, or a macro's name.
pub fn replace_words(tokens: TokenStream, replace: &mut impl FnMut(&Ident) -> Option<TokenStream>) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let punct = |index: Option<usize>| match tokens.get(index?)? {
        TokenTree::Punct(punct) => Some(punct.as_char()),
        _ => None,
    };
    let replaced = tokens.iter().enumerate().map(|(index, token)| match token {
        TokenTree::Group(group) => regroup(group.clone(), |inner| replace_words(inner, replace)).into_iter().collect(),
        TokenTree::Ident(word) => {
            let before = [punct(index.checked_sub(2)), punct(index.checked_sub(1))];
            let after = [punct(Some(index + 1)), punct(Some(index + 2))];
            let is_part = before == [Some(':'); 2]
                || before[1] == Some('.') && before[0] != Some('.')
                || after[0] == Some(':')
                    && !(after[1] == Some(':') && word.to_string().starts_with(char::is_uppercase))
                || before[1] == Some(',') && after[0] == Some('=') && after[1] != Some('=')
                || after[0] == Some('!') && after[1] != Some('=');
            Some(word).filter(|_| !is_part).and_then(&mut *replace).unwrap_or_else(|| word.to_token_stream())
        }
        other => other.to_token_stream(),
    });
    replaced.collect()
}
