//! Carries doc comments over, with every code block made text so that rustdoc runs none of them.

use proc_macro2::TokenStream;
use quote::quote;

/// `written`, or `otherwise` if the flow has no comment there.
pub fn attributes(written: &[String], otherwise: &str) -> TokenStream {
    let has_text = written.iter().any(|line| !line.trim().is_empty());
    let lines = if has_text { as_text(written) } else { vec![otherwise.to_owned()] };
    let lines = lines.iter().map(|line| format!(" {line}").trim_end().to_owned());
    quote!(#(#[doc = #lines])*)
}

pub fn line(text: &str) -> TokenStream {
    attributes(&[], text)
}

/// Every block is written again at the margin, where no list or quote around it can change where it ends.
fn as_text(written: &[String]) -> Vec<String> {
    let cleaned: Vec<String> =
        written.iter().map(|line| line.replace('\t', "    ").replace(is_invisible_control, "")).collect();
    let margin = cleaned.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min().unwrap_or(0);
    let mut lines = cleaned.iter().map(|line| line.get(margin..).unwrap_or("")).peekable();
    let mut text: Vec<String> = Vec::new();
    while let Some(line) = lines.next() {
        let (prefix, rest) = split_prefix(line);
        if let Some(opening) = fence(rest) {
            let closes = |line: &&str| split_prefix(line).1.starts_with(opening);
            push_block(&mut text, &lines.by_ref().take_while(|line| !closes(line)).collect::<Vec<_>>());
        } else if indent(line) >= 4 && !rest.is_empty() && text.last().is_none_or(String::is_empty) {
            let more = std::iter::from_fn(|| lines.next_if(|line| indent(line) >= 4));
            push_block(&mut text, &std::iter::once(line).chain(more).map(|line| &line[4..]).collect::<Vec<_>>());
        } else {
            let mut prefix = prefix.to_owned();
            while prefix.contains("    ") {
                prefix = prefix.replace("    ", "   ");
            }
            text.push(format!("{prefix}{rest}").trim_end().to_owned());
        }
    }
    text
}

fn push_block(text: &mut Vec<String>, block: &[&str]) {
    let longest_run = block.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    text.push(format!("{fence}text"));
    text.extend(block.iter().map(|&line| line.to_owned()));
    text.push(fence);
}

/// Splits off what could be the marks of a quote, a list or a footnote.
fn split_prefix(line: &str) -> (&str, &str) {
    let mut rest = line;
    loop {
        let trimmed = rest.trim_start_matches(|c: char| " >-*+.)".contains(c) || c.is_ascii_digit());
        rest = trimmed.strip_prefix("[^").and_then(|note| note.split_once("]:")).map_or(trimmed, |(_, after)| after);
        if rest.len() == trimmed.len() {
            return line.split_at(line.len() - rest.len());
        }
    }
}

fn fence(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (run, after) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    Some(run).filter(|run| run.len() >= 3 && !(mark == '`' && after.contains('`')))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// rustc refuses the marks that change the direction of text in a comment.
fn is_invisible_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
