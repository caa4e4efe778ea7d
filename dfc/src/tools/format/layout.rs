//! Writes one statement, on one line if it fits and its author has not broken it.

use std::cmp::Reverse;
use std::ops::Range;

use dfc_grammar::Rule;
use unicode_width::UnicodeWidthStr;

use super::tokens::Token;
use super::{INDENT, Line, WIDTH};

/// A list of fields or values, from the token that opens it to the one that closes it.
struct List {
    tokens: Range<usize>,
    /// Whether each item has a line of its own.
    is_open: bool,
}

pub fn statement(tokens: &[Token<'_>], indent: usize, is_node: bool) -> Line {
    let mut lists = lists(tokens);
    // A body is written as it is, so its length is no reason to break a list.
    let head = &tokens[..tokens.iter().position(|token| token.rule == Rule::body).unwrap_or(tokens.len())];
    loop {
        let text = write(head, &lists, indent).0;
        let length = |list: &List| tokens[list.tokens.clone()].iter().map(|token| token.text.width()).sum::<usize>();
        let closed = lists.iter_mut().filter(|list| !list.is_open && list.tokens.len() > 1);
        match closed.min_by_key(|list| Reverse(length(list))) {
            Some(longest) if text.lines().any(|line| line.width() > WIDTH) => longest.is_open = true,
            _ => {
                let (whole, columns) = write(tokens, &lists, indent);
                return Line {
                    columns: Some(columns).filter(|_| is_node && !whole.contains('\n')),
                    ..Line::new(whole)
                };
            }
        }
    }
}

fn is_in_list(token: &Token<'_>, rules: &[Rule]) -> bool {
    matches!(token.parent, Rule::inputs | Rule::outputs | Rule::values | Rule::record) && rules.contains(&token.rule)
}

fn lists(tokens: &[Token<'_>]) -> Vec<List> {
    let with = |rules: [Rule; 2]| (0..tokens.len()).filter(move |&index| is_in_list(&tokens[index], &rules));
    let ranges = with([Rule::open_paren, Rule::open_brace]).zip(with([Rule::close_paren, Rule::close_brace]));
    let list = |(first, last): (usize, usize)| {
        let inside = &tokens[first + 1..=last];
        let has_content = inside.len() > 1 || !inside[0].gap.comments.is_empty();
        List {
            tokens: first..last,
            is_open: has_content && inside.iter().any(|token| token.gap.has_break() || token.rule == Rule::attribute),
        }
    };
    ranges.map(list).collect()
}

fn has_space(previous: &Token<'_>, token: &Token<'_>) -> bool {
    let clings = match token.rule {
        Rule::comma
        | Rule::semicolon
        | Rule::close_paren
        | Rule::close_bracket
        | Rule::length
        | Rule::slash
        | Rule::colons
        | Rule::greater
        | Rule::generics => true,
        Rule::less => token.parent == Rule::generic_arguments,
        Rule::colon => token.parent != Rule::line,
        Rule::open_paren => matches!(token.parent, Rule::arguments | Rule::keyed),
        Rule::close_brace => previous.rule == Rule::open_brace || token.parent == Rule::library,
        _ => false,
    };
    let opens = matches!(
        (previous.rule, previous.parent),
        (Rule::less, Rule::generic_arguments) | (Rule::open_brace, Rule::library)
    );
    !clings && !opens && !matches!(previous.rule, Rule::open_paren | Rule::open_bracket | Rule::slash | Rule::colons)
}

/// Whether a line that is too long can end before token number `index`.
fn can_break(tokens: &[Token<'_>], index: usize) -> bool {
    let is_after_name = tokens[index - 1].rule == Rule::comma
        && matches!(tokens[index].parent, Rule::handle | Rule::terminate | Rule::binding);
    let rule = tokens[index].rule;
    let is_short_body = rule == Rule::body && !tokens[index].text.contains('\n');
    let starts_clause = is_short_body
        || matches!(
            rule,
            Rule::last_keyword | Rule::until_keyword | Rule::every_keyword | Rule::idle_keyword | Rule::top_keyword
        )
        || matches!(
            (rule, tokens[index].parent),
            (Rule::by_keyword, Rule::by | Rule::shuffle) | (Rule::at_keyword, Rule::at)
        );
    is_after_name || starts_clause || matches!(rule, Rule::arrow | Rule::ampersand | Rule::fat_arrow)
}

/// The text of a statement, and the offsets of a node's inputs and of its `=>` in that text.
fn write(tokens: &[Token<'_>], lists: &[List], indent: usize) -> (String, [usize; 2]) {
    let open_list =
        |index: usize| lists.iter().find(|list| list.is_open && list.tokens.start < index && index <= list.tokens.end);
    let must_break = |index: usize| {
        let is_item = is_in_list(&tokens[index - 1], &[Rule::open_paren, Rule::open_brace, Rule::comma]);
        tokens[index - 1].rule == Rule::attribute
            || open_list(index).is_some_and(|list| is_item || index == list.tokens.end)
    };
    let (mut page, mut columns, mut list_indent) = (Page { text: " ".repeat(indent), line_start: 0 }, [0; 2], indent);
    page.text += &tokens[0].text;
    for (index, token) in tokens.iter().enumerate().skip(1) {
        let (list, follows_attribute) = (open_list(index), tokens[index - 1].rule == Rule::attribute);
        if list.is_some_and(|list| list.tokens.start == index - 1) {
            list_indent = page.indent();
        }
        let is_in_list = list.is_some();
        let inner = if is_in_list {
            list_indent + INDENT
        } else if follows_attribute {
            indent
        } else {
            indent + INDENT
        };
        let own = if list.is_some_and(|list| index == list.tokens.end) { list_indent } else { inner };
        let is_too_long = || {
            let rest = (index + 1..tokens.len()).take_while(|&next| !can_break(tokens, next) && !must_break(next));
            let widths =
                rest.map(|next| usize::from(has_space(&tokens[next - 1], &tokens[next])) + tokens[next].width());
            page.text[page.line_start..].width() + 1 + token.text.width() + widths.sum::<usize>() > WIDTH
        };
        let mut breaks = must_break(index) || can_break(tokens, index) && (token.gap.has_break() || is_too_long());
        let mut has_space = has_space(&tokens[index - 1], token);
        for (number, comment) in token.gap.comments.iter().enumerate() {
            let later = &token.gap.comments[number + 1..];
            let is_on_line_of_token = token.gap.breaks == 0 && later.iter().all(|comment| comment.breaks_before == 0);
            if comment.breaks_before > 0 || breaks && is_on_line_of_token {
                page.new_line(if is_on_line_of_token { own } else { inner });
                breaks &= !is_on_line_of_token;
            } else {
                page.text.push(' ');
            }
            page.text += comment.text;
            has_space = true;
        }
        if breaks || !token.gap.comments.is_empty() && token.gap.breaks > 0 {
            page.new_line(own);
        } else if has_space {
            page.text.push(' ');
        }
        match (token.rule, token.parent) {
            (Rule::open_paren, Rule::inputs) => columns[0] = page.text.len(),
            (Rule::fat_arrow, _) => columns[1] = page.text.len(),
            _ => {}
        }
        page.text += &token.text;
    }
    (page.text, columns)
}

struct Page {
    text: String,
    line_start: usize,
}

impl Page {
    fn new_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.line_start = self.text.len();
        self.text.extend(std::iter::repeat_n(' ', indent));
    }

    fn indent(&self) -> usize {
        self.text[self.line_start..].bytes().take_while(|&byte| byte == b' ').count()
    }
}
