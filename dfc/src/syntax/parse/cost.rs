//! Estimates the memory that a piece of text takes once it is parsed. The figures are measured, and rounded up.

use dfc_grammar::Rule;

use super::tree::Tree;
use crate::prelude::*;

/// The memory for one token in pest's tree and then in dfc's syntax tree.
const TOKEN_BYTES: usize = 224;
/// For each line between the labels of a diagnostic, while that is rendered.
const LINE_BYTES: usize = 128;
/// The further memory for one token of Rust or C in syn's tree.
const EMBEDDED_TOKEN_BYTES: usize = 300;
/// The further memory for one token of an expression in generated code.
const EXPRESSION_TOKEN_BYTES: usize = 500;

/// Counts a file before pest sees it.
pub fn of_file(text: &str, span: Span, problems: &Problems) -> Option<()> {
    let mut start = span.start;
    for line in text[span.range()].split_inclusive('\n') {
        let code = line.trim_start();
        // A quote or a `*/` may end a string or a comment that began on an earlier line.
        let is_comment = code.starts_with("//") && !code.starts_with("///") && !code.contains(['"', '*']);
        problems.budget.spend(LINE_BYTES + if is_comment { 0 } else { of_text(code) }, (start..start).into())?;
        start += line.len();
    }
    Some(())
}

pub fn of_text(text: &str) -> usize {
    TOKEN_BYTES * tokens(text)
}

/// Counts the Rust and C in a statement before syn sees it.
pub fn of_statement(statement: &Tree<'_>, problems: &Problems) -> Option<()> {
    let (mut types, mut expressions) = (0, 0);
    for (rule, text) in statement.descendants() {
        match rule {
            Rule::rust_type
            | Rule::c_type
            | Rule::length
            | Rule::import_tree
            | Rule::generics
            | Rule::attribute
            | Rule::argument => {
                types += tokens(text);
            }
            Rule::expression | Rule::clause | Rule::size | Rule::initial | Rule::partitions | Rule::body => {
                expressions += tokens(text);
            }
            _ => {}
        }
    }
    problems.budget.spend(EMBEDDED_TOKEN_BYTES * (types + expressions), statement.span())?;
    problems.budget.spend_on_code(EXPRESSION_TOKEN_BYTES * expressions, statement.span())
}

/// How many words and punctuation marks `text` has.
fn tokens(text: &str) -> usize {
    let mut was_in_word = false;
    let starts_token = |character: &char| {
        let is_in_word = character.is_alphanumeric() || *character == '_';
        !(std::mem::replace(&mut was_in_word, is_in_word) && is_in_word || character.is_whitespace())
    };
    text.chars().filter(starts_token).count()
}
