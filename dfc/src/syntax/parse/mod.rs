//! Text to [`ast::File`], one statement at a time, so that one run finds every syntax error.

mod aggregate;
mod blocks;
mod cost;
mod declaration;
mod embedded;
mod generics;
mod guard;
mod outline;
mod reader;
mod shuffle;
mod syntax_error;
mod time;
mod tree;
mod waiting;
mod wiring;

pub use embedded::{number_argument, type_argument};
pub use syntax_error::KEYWORDS;
pub use tree::Tree;

use dfc_grammar::Rule;

use self::declaration::List;
use self::reader::{Open, Reader, next_statement};
use super::ast;
use crate::diagnostic::file_too_large;
use crate::prelude::*;

/// `None` if the flow as a whole is refused.
pub fn parse(source: &Source, problems: &mut Problems) -> Option<ast::File> {
    if source.span(0).range().len() > limits::FILE_BYTES {
        return problems.refuse(file_too_large());
    }
    let (file, open, seen, libraries, nodes_included, types) = Default::default();
    let mut reader =
        Reader { source, text: "", file, open, seen, libraries, nodes_included, syntax_errors: 0, types, problems };
    source.roots().iter().try_for_each(|&root| reader.read(root))?;
    Some(ast::File { libraries: reader.libraries, ..reader.file })
}

/// The statements of one file as they are written, without following its includes. Each that does not parse is reported.
pub fn statements<'s>(source: &'s Source, file: usize, problems: &mut Problems) -> Vec<Tree<'s>> {
    let Span { start: mut offset, end } = source.span(file);
    let (text, mut all, mut errors) = (&source.text()[..end], Vec::new(), 0);
    if cost::of_file(text, source.span(file), problems).is_none() || problems.ok(outline::check(text, offset)).is_none()
    {
        return all;
    }
    loop {
        let start = tree::leading(text, offset).1;
        if start == end || errors == limits::SYNTAX_ERRORS {
            return all;
        }
        let (statement, next) = next_statement(text, start, problems);
        (offset, errors) = (next, errors + usize::from(statement.is_none()));
        all.extend(statement);
    }
}

/// The names in a piece of Rust or C that are no member and no later part of a path, each with the members after it.
pub fn words(source: &Source, piece: Span) -> impl Iterator<Item = Span> {
    tree::scan(Rule::words, &source.text()[..piece.end], piece.start).all(Rule::members).map(|path| path.span())
}

/// The tokens of all files, without layout and comments.
pub fn tokens(source: &Source) -> impl Iterator<Item = &str> {
    tree::scan(Rule::tokens, source.text(), 0).children().map(|token| token.text())
}
