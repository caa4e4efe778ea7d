//! Names and pieces of Rust, each with its place in the file.

use std::fmt;

use crate::prelude::*;

#[derive(Clone)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A name without the `r#` that it may have been written with. That of something in an instance or a plugin has dots.
#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

/// The lines of a doc comment.
pub type Docs = Vec<String>;

/// The module or the plugin that something was written in.
pub type Owner = Option<Rc<str>>;

#[derive(Clone)]
pub struct Expression {
    pub syntax: Rc<syn::Expr>,
    /// Whose conditions it can name.
    pub owner: Owner,
    pub span: Span,
}

impl Name {
    pub fn new(text: impl Into<Rc<str>>, span: Span) -> Self {
        Self { text: text.into(), span }
    }

    pub fn declared_twice(&self, other: Span) -> Diagnostic {
        let diagnostic = error!("`{self}` is declared twice").label(self.span.max(other), "declared again here");
        diagnostic.label(self.span.min(other), "first declared here")
    }

    /// The part after the last dot.
    pub fn local(&self) -> &str {
        self.text.rsplit('.').next().unwrap_or_default()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Expression {
    /// Where one of this expression's tokens is in the flow file.
    pub fn locate(&self, token: proc_macro2::Span) -> Span {
        locate(self.span, token)
    }
}

/// Where a token is in the flow file, given where the text that it was parsed from is.
pub fn locate(piece: Span, token: proc_macro2::Span) -> Span {
    let range = token.byte_range();
    if range.is_empty() { piece } else { Span::from(piece.start + range.start..piece.start + range.end) }
}

/// Whether `name`, or an instance that it is in, is among the words of a faulty statement.
pub fn is_damaged(name: &str, damaged: &HashSet<String>) -> bool {
    damaged.contains(name) || name.split(['.', '[', ':']).any(|part| damaged.contains(part))
}

/// Refuses a name that comes twice.
pub fn distinct<'n>(mut names: impl Iterator<Item = &'n Name>) -> Fallible<()> {
    let mut seen = HashMap::new();
    names.find_map(|name| Some(name.declared_twice(seen.insert(&name.text, name.span)?))).map_or(Ok(()), Err)
}

/// The same for names that differ only in the instance before them.
pub fn distinct_locals<'n>(names: impl Iterator<Item = &'n Name>) -> Fallible<()> {
    distinct(names.map(|name| Name::new(name.local(), name.span)).collect_vec().iter())
}

/// Equal spellings share one tree.
pub type WrittenType = Spanned<Rc<syn::Type>>;

pub type Attributes = Vec<Spanned<TokenStream>>;
