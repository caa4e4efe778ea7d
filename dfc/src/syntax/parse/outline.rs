//! Refuses what would make the real parser recurse too deeply or search to the end of the file again and again.

use dfc_grammar::Rule;

use super::tree;
use crate::prelude::*;

/// Checks `text` from `start` on.
pub fn check(text: &str, start: usize) -> Fallible<()> {
    if let Some(at) = text[start..].find('\0').map(|at| start + at) {
        let diagnostic = error!("this file is not UTF-8 text").label((at..at + 1).into(), "a zero byte");
        return Err(diagnostic.help("save the file as UTF-8"));
    }
    let mut open: Vec<&str> = Vec::new();
    for token in tree::scan(Rule::outline, text, start).children() {
        match (token.rule(), token.text()) {
            (Rule::unclosed, rest) => {
                let what = if rest.starts_with("/*") { "comment" } else { "string" };
                let start = token.span().start;
                bail!(Span::from(start..start + 1), "this {what} is never closed");
            }
            (Rule::opener, _) if open.len() == limits::NESTING => {
                bail!(token.span(), "brackets are nested deeper than the limit of {}", limits::NESTING);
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
