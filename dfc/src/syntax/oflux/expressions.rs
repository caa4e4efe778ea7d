//! The C++ in a guard's expression that Rust cannot even parse.

use proc_macro2::{Group, Punct, Spacing, TokenTree};

use crate::prelude::*;

/// Turns each `a->b` into `a?.b`.
pub fn without_arrows(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        let replacement = match &tokens[index..] {
            [TokenTree::Group(group), ..] => vec![Group::new(group.delimiter(), without_arrows(group.stream())).into()],
            [TokenTree::Punct(minus), TokenTree::Punct(greater), ..]
                if (minus.as_char(), greater.as_char()) == ('-', '>') =>
            {
                vec![Punct::new('?', Spacing::Alone).into(), Punct::new('.', Spacing::Alone).into()]
            }
            _ => Vec::<TokenTree>::new(),
        };
        for (token, mut new) in tokens[index..].iter_mut().zip(replacement) {
            new.set_span(token.span());
            *token = new;
        }
    }
    tokens.into_iter().collect()
}
