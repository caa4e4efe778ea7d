//! What could be written at the cursor. The statement there rarely parses, so its tokens decide.

use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse, TextEdit};

use super::{Refusal, Workspace, range};
use crate::prelude::*;
use crate::syntax::parse;
use crate::tools::index::Kind;

const DECLARATIONS: [&str; 10] =
    ["exit", "node", "Node", "aggregate", "condition", "struct", "exclusive", "readwrite", "pool", "free"];

/// The kinds of symbol, whether fields, and the keywords.
type Wanted = (&'static [Kind], bool, &'static [&'static str]);

pub fn complete(workspace: &mut Workspace, params: &CompletionParams) -> Result<Option<CompletionResponse>, Refusal> {
    let (flow, Some(offset)) = workspace.place(&params.text_document_position_params)? else { return Ok(None) };
    let start = flow.source.span(flow.source.file_at(offset)).start;
    let is_typed = |c: char| c.is_alphanumeric() || ['_', '.'].contains(&c) || !c.is_ascii() && !c.is_whitespace();
    let before = flow.source.text()[start..offset].trim_end_matches(is_typed);
    let before = before.strip_suffix("::").map_or(before, |library| library.trim_end_matches(is_typed));
    let typed = Span { start: start + before.len(), end: offset };
    // If the cursor is in a comment, a mark that is put there does not come out as a token.
    let marked = Source::new("", &format!("{before}§ */"));
    let tokens: Vec<&str> = parse::tokens(&marked).collect();
    let Some(tokens) = tokens.strip_suffix(&["§", "*", "/"]) else { return Ok(Some(Vec::new().into())) };

    let (kinds, has_fields, keywords) = wanted(statement(tokens));
    let takes_exports = kinds.contains(&Kind::Module) || kinds.contains(&Kind::Constant);
    let exported = flow.index().exported.iter().filter(|_| takes_exports).cloned();
    let symbols = flow.index().visible(&flow.source, offset).chain(exported).filter(|(_, kind)| kinds.contains(kind));
    let symbols = symbols.map(|(name, kind)| (name, item_kind(kind)));
    let fields =
        flow.index().fields.iter().filter(|_| has_fields).map(|field| (field.clone(), CompletionItemKind::Field));
    let words = keywords.iter().map(|&word| (word.to_owned(), CompletionItemKind::Keyword));
    let items: BTreeMap<String, CompletionItemKind> = words.chain(fields).chain(symbols).collect();
    let range = range(&flow.source.locate(typed));
    let item = |(label, kind): (String, CompletionItemKind)| CompletionItem {
        text_edit: Some(TextEdit { range, new_text: label.clone() }.into()),
        label,
        kind: Some(kind),
        ..CompletionItem::default()
    };
    Ok(Some(items.into_iter().map(item).collect_vec().into()))
}

/// The tokens since the last statement ended.
fn statement<'t, 's>(tokens: &'t [&'s str]) -> &'t [&'s str] {
    let (mut start, mut brackets) = (0, 0_usize);
    for (index, token) in tokens.iter().enumerate() {
        let is_statement_end = match *token {
            "[" | "{" => {
                brackets += 1;
                false
            }
            "]" | "}" => {
                brackets = brackets.saturating_sub(1);
                *token == "}" && brackets == 0 && tokens[start..index].iter().any(|it| ["struct", ">"].contains(it))
            }
            ";" => brackets == 0,

            "begin" => matches!(tokens[start], "module" | "plugin" | "static"),
            "end" => index == start,
            "df" | "flux" => tokens[start] == "include",
            _ => false,
        };
        start = if is_statement_end { index + 1 } else { start };
    }
    &tokens[start..]
}

fn wanted(tokens: &[&str]) -> Wanted {
    const TYPES: Wanted = (
        &[Kind::Record, Kind::Constant],
        false,
        &["String", "VArray", "Region", "Vec", "bool", "f32", "f64", "i32", "i64", "str", "u8", "u32", "u64", "usize"],
    );
    const VALUES: &[Kind] = &[Kind::Condition, Kind::Constant];
    let tokens = tokens.strip_prefix(&["external"]).unwrap_or(tokens);
    let depth = |pair: [&str; 2]| pair.map(|bracket| tokens.iter().filter(|&&token| token == bracket).count());
    let is_inside = |pair| depth(pair)[0] > depth(pair)[1];
    let item = tokens.rsplit(|token| [",", "(", "{"].contains(token)).next().unwrap_or_default();
    match tokens {
        [] => (&[Kind::Node], false, &parse::KEYWORDS),
        ["instance"] => (&[Kind::Module], false, &[]),
        ["depends", ..] => (&[Kind::Plugin], false, &[]),
        ["instance" | "precedence", ..] => (&[Kind::Guard], false, &["where"]),
        ["handle"] => (&[], false, &["error"]),
        ["type", ..] | ["const", _, ":"] => TYPES,
        ["const", ..] | ["every"] => (&[Kind::Constant], false, &[]),
        ["use" | "import" | "include" | "module" | "plugin" | "flow", ..] => (&[], false, &[]),
        ["shuffle", _, ..] if is_inside(["(", ")"]) => (VALUES, true, &[]),
        ["shuffle", .., last] if *last != "." && tokens.len() > 1 => {
            (&[Kind::Constant], false, &["by", "hash", "into", "persist", "range"])
        }
        ["node", _, "="] | ["node", _, _, "="] | ["node", _, "[", _, "]", "="] => {
            (&[Kind::Node, Kind::Module], false, &[])
        }
        ["node", ..] if is_inside(["{", "}"]) => (VALUES, true, &[]),
        ["node", ..] if tokens.contains(&"where") => {
            (&[Kind::State, Kind::Guard, Kind::Constant], true, &["in", "out"])
        }
        ["node", ..] if !tokens.contains(&"(") && is_inside(["<", ">"]) => TYPES,
        ["node" | "Node"] => {
            (&[], false, &["abstract", "async", "block", "detached", "divisible", "join", "sharded", "source"])
        }
        [first, ..] if DECLARATIONS.contains(first) => match item {
            [.., "in"] => (&[], false, &["d", "h", "min", "ms", "ns", "s", "us"]),
            ["batch", _, ":", .., ">" | "]"] => (&[], false, &["upto", "within"]),
            ["state"] => (&[Kind::State], false, &["transient"]),
            ["param"] | ["state", "transient"] => (&[Kind::State], false, &[]),
            ["guard"] => (&[Kind::Guard], false, &[]),
            _ if *first == "aggregate" && item.ends_with(&["="]) => {
                (VALUES, true, &["converged", "count", "ewma", "max", "mean", "min", "quantile", "sum", "variance"])
            }
            _ if item.contains(&"if") => (VALUES, true, &[]),
            _ if item.contains(&":") && !item.contains(&")") || item.contains(&"!") => TYPES,
            _ if is_inside(["(", ")"]) => {
                (&[], true, &["batch", "gather", "guard", "index", "keep", "param", "state", "stream"])
            }
            _ if *first == "aggregate" && tokens.contains(&"=>") => (&[Kind::Constant], true, &["by", "top", "until"]),
            _ if *first == "aggregate" => (
                &[Kind::Constant],
                true,
                &["ahead", "at", "by", "every", "idle", "in", "last", "late", "quiet", "until"],
            ),
            _ if tokens.get(1) == Some(&"join") && tokens.last() != Some(&"=>") => {
                (&[Kind::Constant], true, &["ahead", "at", "in", "late", "quiet", "within"])
            }
            _ if tokens.contains(&"=>") && tokens.last() != Some(&"=>") => {
                (&[Kind::Constant], true, &["limit", "rate", "timeout"])
            }
            _ => (&[], false, &["eager", "splay"]),
        },
        ["handle", "error", _] => (&[Kind::Node], false, &["retry"]),
        _ if is_inside(["[", "]"]) => (VALUES, true, &[]),
        _ => (&[Kind::Node], false, &["drop", "stop"]),
    }
}

fn item_kind(kind: Kind) -> CompletionItemKind {
    match kind {
        Kind::Node | Kind::Condition => CompletionItemKind::Function,
        Kind::Guard | Kind::State => CompletionItemKind::Variable,
        Kind::Module | Kind::Plugin | Kind::Instance => CompletionItemKind::Module,
        Kind::Constant => CompletionItemKind::Constant,
        Kind::Record => CompletionItemKind::Struct,
    }
}
