//! Lays a flow out in one style. Only the space between its tokens changes.

mod align;
mod layout;
mod rewrite;
mod tokens;

use std::path::Path;

use dfc_grammar::Rule;

use self::align::{Line, align};
use self::tokens::{Comment, Gap};
use crate::diagnostic::{Error, file_too_large};
use crate::driver::on_large_stack;
use crate::prelude::*;
use crate::syntax::{parse, read_text};

const WIDTH: usize = 120;
const INDENT: usize = 4;

/// `text` in the one style, with its own byte order mark and kind of line ending. `name` is for messages.
///
/// # Errors
///
/// If a statement does not parse.
pub fn format(name: &str, text: &str) -> Result<String, Error> {
    let source = Source::new(name, text);
    let formatted = on_large_stack(|| {
        let mut problems = Problems::default();
        let formatted =
            if text.len() > limits::FILE_BYTES { Err(file_too_large()) } else { Ok(lay_out(&source, &mut problems)) };
        let formatted = problems.ok(formatted).unwrap_or_default();
        if !problems.has_errors() && !parse::tokens(&source).eq(parse::tokens(&Source::new(name, &formatted))) {
            problems.push(error!("dfc would change this flow's meaning by formatting it, which is a fault of dfc"));
        }
        if problems.has_errors() { Err(problems.finish(&source).into()) } else { Ok(formatted) }
    })?;
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    Ok(format!("{mark}{}", if has_crlf { formatted.replace('\n', "\r\n") } else { formatted }))
}

/// Says whether the file was in the style already. If it was not, and `rewrites`, it is rewritten in place.
///
/// # Errors
///
/// As [`format()`], or if the file cannot be read or written.
pub fn format_file(path: &Path, rewrites: bool) -> Result<bool, Error> {
    let text = read_text(path)?;
    let formatted = format(&path.display().to_string(), &text)?;
    if rewrites && formatted != text {
        rewrite::rewrite(path, &text, &formatted)
            .map_err(|error| Error::call(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(formatted == text)
}

fn lay_out(source: &Source, problems: &mut Problems) -> String {
    let (text, mut lines) = (&source.text()[source.span(0).range()], Vec::new());
    let (mut end, mut depth, mut is_first_in_block) = (0, 0, true);
    let statements = parse::statements(source, 0, problems);
    if problems.has_errors() {
        return String::new();
    }
    for statement in statements.iter().map(Some).chain([None]) {
        let start = statement.map_or(text.len(), |statement| statement.span().start);
        let (gap, rule) = (Gap::read(&text[end..start]), statement.map(parse::Tree::rule));
        for Comment { text, breaks_before } in gap.comments {
            match lines.last_mut() {
                Some(Line { comment, .. }) if breaks_before == 0 => comment.extend([" ", text]),
                _ => {
                    lines.extend((breaks_before > 1 && !is_first_in_block).then(Line::default));
                    lines.push(Line { is_comment: true, ..Line::new(format!("{:depth$}{text}", "")) });
                    is_first_in_block = false;
                }
            }
        }
        let Some(statement) = statement else { break };
        if rule == Some(Rule::block_end) {
            depth = depth.saturating_sub(INDENT);
        } else if gap.breaks > 1 && !is_first_in_block {
            lines.push(Line::default());
        }
        lines.push(layout::statement(&tokens::of(statement, text), depth, rule == Some(Rule::node)));
        is_first_in_block = matches!(rule, Some(Rule::module | Rule::plugin));
        (end, depth) =
            (statement.span().end, (depth + if is_first_in_block { INDENT } else { 0 }).min(limits::NESTING * INDENT));
    }
    align(&mut lines);
    lines.iter().flat_map(|line| [&*line.text, &line.comment, "\n"]).collect()
}
