//! Refuses what would make the real parser recurse too deeply or search to the end of the file again and again.

use dfc_grammar::Rule;

use super::tree;
use crate::diagnostic::{Diagnostic, Span};
use crate::limits;

/// Checks `text` from `start` on.
pub fn check(text: &str, start: usize) -> Result<(), Diagnostic> {
    if let Some(at) = text[start..].find('\0').map(|at| start + at) {
        let diagnostic = Diagnostic::error("this file is not UTF-8 text").label((at..at + 1).into(), "a zero byte");
        return Err(diagnostic.help("save the file as UTF-8"));
    }
    let mut open: Vec<&str> = Vec::new();
    for token in tree::scan(Rule::outline, text, start).children() {
        match (token.rule(), token.text()) {
            (Rule::unclosed, rest) => {
                let what = if rest.starts_with("/*") { "comment" } else { "string" };
                let start = token.span().start;
                return Err(Diagnostic::error(format!("this {what} is never closed")).at(Span::from(start..start + 1)));
            }
            (Rule::opener, _) if open.len() == limits::NESTING => {
                let message = format!("brackets are nested deeper than the limit of {}", limits::NESTING);
                return Err(Diagnostic::error(message).at(token.span()));
            }
            (Rule::opener, bracket) => open.push(bracket),
            (_, ">") => drop(open.pop_if(|last| *last == "<")),
            (rule, _) => {
                // A `<` that is still open here was a comparison.
                while open.pop_if(|last| *last == "<").is_some() {}
                if rule == Rule::closer {
                    open.pop();
                }
            }
        }
    }
    Ok(())
}
