//! A statement as its tokens, each with the comments and the line breaks before it.

use dfc_grammar::Rule;
use unicode_width::UnicodeWidthStr;

use crate::prelude::*;
use crate::syntax::{Tree, parse};

pub struct Token<'t> {
    pub text: String,
    pub rule: Rule,
    /// The part of the statement that it is directly in.
    pub parent: Rule,
    pub gap: Gap<'t>,
}

/// What lies between two tokens.
#[derive(Default)]
pub struct Gap<'t> {
    pub comments: Vec<Comment<'t>>,
    /// The line breaks after the last comment.
    pub breaks: usize,
}

pub struct Comment<'t> {
    pub text: &'t str,
    pub breaks_before: usize,
}

impl Token<'_> {
    /// The width of its first line.
    pub fn width(&self) -> usize {
        self.text.lines().next().map_or(0, UnicodeWidthStr::width)
    }
}

impl<'t> Gap<'t> {
    pub fn read(mut text: &'t str) -> Self {
        let mut comments = Vec::new();
        loop {
            let (space, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
            let breaks = space.matches('\n').count();
            let length = match rest.strip_prefix("/*") {
                Some(inside) => inside.find("*/").map_or(rest.len(), |end| end + 4),
                None if rest.is_empty() => return Self { comments, breaks },
                None => rest.find('\n').unwrap_or(rest.len()),
            };
            let comment = Comment { text: &rest[..length], breaks_before: breaks };
            // In Markdown, spaces at the end of a line have a meaning.
            let is_doc = comment.is_doc();
            comments.push(if is_doc { comment } else { Comment { text: comment.text.trim_end(), ..comment } });
            text = &rest[length..];
        }
    }

    pub fn has_break(&self) -> bool {
        self.breaks > 0 || self.comments.iter().any(|comment| comment.breaks_before > 0)
    }
}

impl Comment<'_> {
    fn is_doc(&self) -> bool {
        self.text.starts_with("///") || self.text.starts_with("/**")
    }
}

/// `text` is the whole file.
pub fn of<'t>(statement: &Tree<'t>, text: &'t str) -> Vec<Token<'t>> {
    let (mut end, mut tokens) = (statement.span().start, Vec::<Token<'t>>::new());
    for (parent, leaf) in statement.leaves() {
        let mut gap = Gap::read(&text[end..leaf.span().start]);
        // OFlux programs begin lines with their commas. Each goes back to its item, ahead of that item's comment.
        let is_movable =
            |comma: &&mut Token<'_>| comma.rule == Rule::comma && !comma.gap.comments.iter().any(Comment::is_doc);
        if let Some(comma) = tokens.last_mut().filter(is_movable) {
            let Gap { mut comments, breaks } = std::mem::take(&mut comma.gap);
            let first = gap.comments.first_mut().map_or(&mut gap.breaks, |comment| &mut comment.breaks_before);
            *first = breaks.max(*first);
            comments.append(&mut gap.comments);
            gap.comments = comments;
        }
        let text = tidy(&leaf).unwrap_or_else(|| leaf.text().to_owned());
        tokens.push(Token { text, rule: leaf.rule(), parent, gap });
        end = leaf.span().end;
    }
    tokens
}

/// A piece of Rust as rustfmt would write it, if that changes only spaces.
fn tidy(leaf: &Tree<'_>) -> Option<String> {
    let is_simple =
        |text: &&str| text.len() <= limits::RUST_BYTES && !["\n", "//", "/*"].iter().any(|mark| text.contains(mark));
    let text = Some(leaf.text()).filter(is_simple).filter(|text| !text.chars().all(char::is_alphanumeric))?;
    let tidied = match leaf.rule() {
        Rule::rust_type | Rule::argument => rust::type_text(&syn::parse_str(text).ok().filter(is_printable)?),
        Rule::expression | Rule::clause | Rule::size | Rule::initial | Rule::partitions => {
            rust::expression_text(&syn::parse_str(text).ok().filter(is_printable)?)?
        }
        _ => return None,
    };
    parse::tokens(&Source::new("", text)).eq(parse::tokens(&Source::new("", &tidied))).then_some(tidied)
}

/// The printer panics on what syn takes without understanding it, and can split the operators in a macro.
fn is_printable(syntax: &impl ToTokens) -> bool {
    let mut is_plain = !syntax.to_token_stream().to_string().contains(['{', '#']);
    let harmless = ["as", "crate", "dyn", "false", "mut", "static", "super", "true"];
    let mut note = |word: String| is_plain &= !rust::is_keyword(&word) || harmless.contains(&&*word);
    rust::each_word(syntax.to_token_stream(), &mut note);
    is_plain
        && !["! (", "! [", "builtin", "dyn *"].iter().any(|mark| syntax.to_token_stream().to_string().contains(mark))
}
