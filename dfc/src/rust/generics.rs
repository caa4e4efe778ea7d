//! Generic parameters, and how the lifetimes of a flow are told from those of its nodes.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::GenericParam;

use super::tokens::regroup;

/// A letter that ends the name of each lifetime of `flow<...>` until the code is printed. Such a lifetime lasts for the whole
/// run, so the passes treat it as they do `'static`.
pub const LASTING: char = 'ǁ';

/// The name of a parameter, without the tick of a lifetime.
pub fn parameter_word(parameter: &GenericParam) -> &Ident {
    match parameter {
        GenericParam::Lifetime(it) => &it.lifetime.ident,
        GenericParam::Type(it) => &it.ident,
        GenericParam::Const(it) => &it.ident,
    }
}

/// A parameter as the argument for itself.
pub fn as_argument(parameter: &GenericParam) -> TokenStream {
    if let GenericParam::Lifetime(it) = parameter {
        it.lifetime.to_token_stream()
    } else {
        parameter_word(parameter).to_token_stream()
    }
}

/// The lifetimes in `tokens`, with their ticks, and the words that begin a path.
pub fn free_names(tokens: TokenStream) -> BTreeSet<String> {
    let (mut names, mut previous) = (BTreeSet::new(), [' '; 2]);
    for token in tokens {
        match (&token, previous) {
            (TokenTree::Group(group), _) => names.append(&mut free_names(group.stream())),
            (TokenTree::Ident(word), [_, '\'']) => _ = names.insert(format!("'{word}")),
            (TokenTree::Ident(word), [first, last]) if previous != [':'; 2] && (last != '.' || first == '.') => {
                names.insert(word.to_string());
            }
            _ => {}
        }
        previous = [previous[1], if let TokenTree::Punct(punct) = token { punct.as_char() } else { ' ' }];
    }
    names
}

/// Gives each lifetime for which `rename` has a name that name. Neither has the tick.
pub fn rename_lifetimes(tokens: TokenStream, rename: &impl Fn(&str) -> Option<String>) -> TokenStream {
    let mut follows_tick = false;
    let renamed = tokens.into_iter().map(|token| {
        let is_tick = matches!(&token, TokenTree::Punct(it) if it.as_char() == '\'' && it.spacing() == Spacing::Joint);
        match (token, std::mem::replace(&mut follows_tick, is_tick)) {
            (TokenTree::Ident(word), true) => {
                rename(&word.to_string()).map_or(word.clone(), |new| Ident::new(&new, word.span())).into()
            }
            (TokenTree::Group(group), _) => {
                let [group] = regroup(group, |inner| rename_lifetimes(inner, rename));
                group
            }
            (other, _) => other,
        }
    });
    renamed.collect()
}
