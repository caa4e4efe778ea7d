//! Expands the marks in generated code: spells dfc's own names, and tags the user's Rust with where it was written.

use proc_macro2::{Spacing, TokenTree};
use xxhash_rust::xxh3::xxh3_128;

use crate::ir::Words;
use crate::prelude::*;
use crate::rust::{Mark, absolute, expand_marks, regroup};

/// The lines of the flow that the tagged words come from. The printer drops comments, so a word carries a tag through it.
pub struct Origins {
    /// Letters that the flow does not have.
    tag: String,
    /// A tag has the index of one of these between two copies of those letters.
    comments: Vec<String>,
}

/// `items` without marks, after the imports that they need. Those win over whatever the enclosing module has.
pub fn spell_out(source: &Source, words: &Words, items: TokenStream) -> (TokenStream, Origins) {
    let (mut imports, mut comments) = (BTreeMap::<&str, BTreeSet<Ident>>::new(), Vec::new());
    let has_letter = source.text().contains('ǂ');
    let tag = if has_letter { format!("ǂ{:x}ǂ", xxh3_128(source.text().as_bytes())) } else { "ǂ".to_owned() };
    let items = expand_marks(items, &mut |mark| match mark {
        Mark::Name(name) if !name.to_string().starts_with(char::is_uppercase) => {
            words.own_local(name.to_string()).into_token_stream()
        }
        Mark::Name(name) => {
            let module = rust::module_of(&name);
            if words.has_item(&name.to_string()) {
                return absolute(&format!("{module}::{name}"));
            }
            imports.entry(module).or_default().insert(name.clone());
            name.into_token_stream()
        }
        Mark::Embedded { offset, what, code } => tag_words(code, &tag, &mut |word| {
            let comment = format!("{}, {what}", source.file_and_line(offset + word.span().byte_range().start));
            if comments.last() != Some(&comment) {
                comments.push(comment);
            }
            comments.len() - 1
        }),
    });
    let modules = imports.keys().map(|module| absolute(module));
    let names = imports.values().map(|names| quote!(#(#names),*));
    (quote!(#(use #modules::{#names};)* #items), Origins { tag, comments })
}

/// A word that has a tag already belongs to an inner piece of the user's code, so it keeps that one.
fn tag_words(tokens: TokenStream, tag: &str, note: &mut impl FnMut(&Ident) -> usize) -> TokenStream {
    let (mut tagged, mut tokens) = (TokenStream::new(), tokens.into_iter().peekable());
    while let Some(token) = tokens.next() {
        // The printer knows some macros by their names.
        let is_macro = matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() == '!' && next.spacing() == Spacing::Alone);
        match token {
            TokenTree::Group(group) => tagged.extend(regroup(group, |inner| tag_words(inner, tag, note))),
            TokenTree::Ident(word)
                if !is_macro && rust::is_plain(&word.to_string()) && !word.to_string().contains(tag) =>
            {
                Ident::new(&format!("{word}{tag}{}{tag}", note(&word)), word.span()).to_tokens(&mut tagged);
            }
            other => tagged.extend([other]),
        }
    }
    tagged
}

impl Origins {
    /// `text` without tags, and with a comment at the end of each line that had one.
    pub fn comment(&self, text: &str) -> String {
        let line = |line: &str| {
            let pieces: Vec<&str> = line.split(&self.tag).collect();
            let comment = pieces.get(1).and_then(|index| self.comments.get(index.parse::<usize>().ok()?));
            let code: String = pieces.iter().step_by(2).copied().collect();
            comment.map_or_else(|| format!("{code}\n"), |comment| format!("{code} // {comment}\n"))
        };
        text.lines().map(line).collect()
    }
}
