//! Says what is missing from a statement that does not parse, and finds where the next one starts.

use dfc_grammar::{FlowParser, Rule};
use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};

use super::tree;
use crate::diagnostic::list;
use crate::prelude::*;

#[rustfmt::skip]
pub const KEYWORDS: [&str; 28] = [
    "node", "source", "initial", "final", "door", "handle", "condition", "const", "struct", "type", "use", "terminate",
    "aggregate", "shuffle", "exclusive", "readwrite", "precedence", "include", "module", "instance", "plugin",
    "external", "depends", "import", "exit", "flow", "every", "checkpoint",
];

/// The diagnostic for the statement at `start`, and the offset at which to go on.
pub fn explain(text: &str, start: usize, error: &Error<Rule>, problems: &Problems) -> (Diagnostic, usize) {
    let (InputLocation::Pos(position) | InputLocation::Span((position, _))) = error.location;
    let at = tree::leading(text, start + position).1;
    let rules = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let found = token_at(text, at);
    let found_text = describe(&text[found.range()]);
    let first = token_at(text, start);
    let first_text = &text[first.range()];

    if at == start {
        let diagnostic = error!(found, "expected a statement, found {found_text}");
        return (diagnostic, if first_text == ";" { found.end } else { end_of_statement(text, found.end) });
    }
    let previous_end = tree::scan(Rule::up_to_last_token, &text[..at], start).span().end;
    let is_keyword = KEYWORDS.contains(&first_text) || ["Node", "pool", "free", "static"].contains(&first_text);
    let is_one_word = previous_end == first.end && !is_keyword;
    if is_one_word && let Some(keyword) = problems.closest(first_text, KEYWORDS) {
        let diagnostic = error!(first, "no statement begins with `{first_text}`");
        return (diagnostic.did_you_mean(Some(keyword)), end_of_statement(text, at));
    }

    let mut expected = rules.iter().flat_map(|&rule| descriptions(rule)).copied().unique().collect_vec();
    if previous_end == first.end && !is_keyword {
        expected = vec!["`->`", "`=`", "`:`", "`&=`"];
    } else if previous_end == first.end {
        expected.retain(|description| !["`=`", "`:`", "`&=`"].contains(description));
    }
    if rules == [Rule::slash] {
        expected = vec!["a unit of time, as in `100/s`"];
    }
    // Few nodes are joins with a time.
    if first_text != "aggregate" && expected.len() > 1 {
        expected.retain(|description| *description != "`at`");
    }
    // A first value is rare, and only some fields can have one.
    if expected.contains(&"`,`") {
        expected.retain(|description| *description != "`=`");
    }
    let on_later_line = at == text.len() || text[previous_end..at].contains('\n');
    let next_parses = at == text.len() || FlowParser::parse(Rule::statement, &text[at..]).is_ok();
    if expected.contains(&"`;`") && (on_later_line || next_parses) && !text[at..].starts_with([')', ']', ',']) {
        let diagnostic = error!("expected `;`, found {found_text}");
        return (diagnostic.label((previous_end..previous_end).into(), "add `;` here"), at);
    }

    let expected = list(expected, "or");
    let diagnostic = error!("expected {expected}, found {found_text}");
    let diagnostic = if on_later_line {
        diagnostic.label((previous_end..previous_end).into(), format!("expected {expected}"))
    } else {
        diagnostic.at(found)
    };
    let diagnostic = match &text[found.range()] {
        "where" if first_text == "node" => {
            diagnostic.help("write each bound with its parameter, as in `node Name<T: Copy>`")
        }
        "by" | "at" | "last" | "every" | "idle" | "until" | "top" if first_text == "aggregate" => diagnostic.help(
            "the clauses come in the order `by`, `at`, `last`, `every`, `idle`, `until`, and `top` follows the values",
        ),
        "node" if first_text == "async" => diagnostic.help("write `node async ...`"),
        "<" => diagnostic.help("this `<` has no matching `>`"),
        "::" if !["import", "use"].contains(&first_text) && !text[start..at].contains('(') => {
            diagnostic.help("to wire a library's node, give it a name first, as in `node Read = io::Lines;`")
        }
        "->" if expected.contains("`=>`") => diagnostic.help("a declaration uses `=>`; `->` wires nodes"),
        "=>" if expected.contains("`->`") => diagnostic.help("nodes are wired with `->`"),
        _ => diagnostic,
    };
    (diagnostic, if on_later_line && next_parses { at } else { end_of_statement(text, at) })
}

pub fn end_of_statement(text: &str, from: usize) -> usize {
    tree::scan(Rule::rest_of_statement, text, from).span().end
}

fn token_at(text: &str, at: usize) -> Span {
    let rest = &text[at..];
    let word = FlowParser::parse(Rule::name, rest).map_or(0, |pairs| pairs.as_str().len());
    let number = rest.bytes().take_while(u8::is_ascii_digit).count();
    let operator = ["->", "=>", "&=", "::", "...", ".."].iter().find(|operator| rest.starts_with(**operator));
    let other = operator.map_or_else(|| rest.chars().next().map_or(0, char::len_utf8), |operator| operator.len());
    Span::from(at..at + word.max(number).max(other))
}

fn describe(token: &str) -> String {
    match token.chars().next() {
        None => "the end of the file".to_owned(),
        // It may be invisible, or look like a token that would be right.
        Some(first) if !first.is_alphanumeric() && !first.is_ascii_graphic() => {
            format!("`{}` (U+{:04X})", first.escape_debug(), u32::from(first))
        }
        Some(_) => format!("`{token}`"),
    }
}

fn descriptions(rule: Rule) -> &'static [&'static str] {
    match rule {
        Rule::ampersand => &["`&`"],
        Rule::and_equals => &["`&=`"],
        Rule::arrow => &["`->`"],
        Rule::bang | Rule::failure => &["`!`"],
        Rule::begin_keyword => &["`begin`"],
        Rule::module_keyword => &["`module`"],
        Rule::where_keyword => &["`where`"],
        Rule::less => &["`<`"],
        Rule::greater => &["`>`"],
        Rule::colons => &["`::`"],
        Rule::argument => &["a type or a number"],
        Rule::include_path => &["a file's name in quotes"],
        Rule::node | Rule::node_keyword => &["a declaration"],
        Rule::bool_keyword => &["`bool`"],
        Rule::by | Rule::by_keyword => &["`by`"],
        Rule::into_keyword => &["`into`"],
        Rule::persist_keyword => &["`persist`"],
        Rule::last | Rule::last_keyword => &["`last`"],
        Rule::until | Rule::until_keyword => &["`until`"],
        Rule::at | Rule::at_keyword => &["`at`"],
        Rule::in_keyword => &["`in` and a unit"],
        Rule::every | Rule::every_keyword => &["`every`"],
        Rule::idle | Rule::idle_keyword => &["`idle`"],
        Rule::late | Rule::late_keyword => &["`late`"],
        Rule::count => &["a number"],
        Rule::retry | Rule::retry_keyword => &["`retry`"],
        Rule::after | Rule::after_keyword => &["`after`"],
        Rule::unit => &["a unit such as `ms`"],
        Rule::duration => &["a duration such as `5s`"],
        Rule::close_brace => &["`}`"],
        Rule::close_bracket => &["`]`"],
        Rule::close_paren => &["`)`"],
        Rule::colon => &["`:`"],
        Rule::comma => &["`,`"],
        Rule::equals => &["`=`"],
        Rule::error_keyword => &["`error`"],
        Rule::fat_arrow | Rule::yields => &["`=>`"],
        Rule::open_brace => &["`{`"],
        Rule::open_bracket | Rule::tests => &["`[`"],
        Rule::open_paren | Rule::inputs | Rule::values | Rule::arguments => &["`(`"],
        Rule::semicolon => &["`;`"],
        Rule::struct_keyword => &["`struct`"],
        Rule::outputs => &["`(`", "`splay`"],
        Rule::name
        | Rule::path
        | Rule::item
        | Rule::imported
        | Rule::binding
        | Rule::key
        | Rule::value
        | Rule::stage
        | Rule::chain => &["a name"],
        Rule::named_field | Rule::c_field | Rule::c_type => &["a field"],
        Rule::rust_type => &["a type"],
        Rule::expression | Rule::initial | Rule::clause => &["an expression"],
        Rule::size | Rule::partitions => &["a size"],
        Rule::wildcard => &["`*`"],
        Rule::import_tree => &["a path"],
        _ => &[],
    }
}
