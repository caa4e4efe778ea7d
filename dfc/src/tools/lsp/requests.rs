//! The answers about one file, or one name in it.

use crate::tools::standard;
use std::path::{Path, PathBuf};

use dfc_grammar::{FlowParser, Rule};
use gen_lsp_types::{
    self as lsp, DiagnosticSeverity, PrepareRenameResult, Range, TextDocumentPositionParams, TextEdit, Uri,
};
use pest::Parser;

use super::{Flow, Refusal, Workspace, path_of, position, range};
use crate::diagnostic::{Diagnostics, Error, Location, Message};
use crate::prelude::*;
use crate::syntax::real_path;
use crate::tools::index::written;

pub fn diagnostics(workspace: &mut Workspace, uri: &Uri) -> Vec<lsp::Diagnostic> {
    let path = real_path(&path_of(uri));
    let entry = |range, is_error, text: String, related| lsp::Diagnostic {
        range,
        severity: Some(if is_error { DiagnosticSeverity::Error } else { DiagnosticSeverity::Warning }),
        source: Some("dfc".to_owned()),
        message: text.into(),
        related_information: Some(related),
        ..lsp::Diagnostic::default()
    };
    if workspace.document(uri).is_none() {
        return Vec::new();
    }
    let messages: Vec<Message> =
        match workspace.flow_of(&path).and_then(|it| Ok(it.diagnostics()?.messages().collect())) {
            Ok(messages) => messages,
            Err(Error::Flow(diagnostics)) => diagnostics.messages().collect(),
            Err(error) => return vec![entry(Range::default(), true, error.to_string(), Vec::new())],
        };
    let is_root = workspace.roots(&path) == [path.clone()];
    let convert = |Message { is_error, text, labels, notes, helps, .. }: Message| {
        let here = labels.iter().find(|label| real_path(Path::new(&label.location.file)) == path);
        // An error in an included file would otherwise go unseen until that is opened.
        let at_start = || (is_root && (is_error || labels.is_empty())).then(Range::default);
        let place = here.map(|label| range(&label.location)).or_else(at_start)?;
        let related = labels.iter().filter(|label| here.is_none_or(|here| here.location != label.location));
        let related = related.map(|label| lsp::DiagnosticRelatedInformation {
            location: location(workspace, &label.location),
            message: if label.text.is_empty() { "here".to_owned() } else { label.text.clone() },
        });
        let more = here.map(|label| label.text.clone()).filter(|text| !text.is_empty()).into_iter();
        let more = more.chain(notes.iter().map(|note| format!("note: {note}")));
        let more = more.chain(helps.iter().map(|help| format!("help: {help}")));
        Some(entry(place, is_error, [text].into_iter().chain(more).join("\n"), related.collect()))
    };
    messages.into_iter().filter_map(convert).collect()
}

fn location(workspace: &Workspace, place: &Location) -> lsp::Location {
    lsp::Location { uri: workspace.uri(&place.file), range: range(place) }
}

/// `None` if there is nothing to say.
type Answer<T> = Result<Option<T>, Refusal>;

/// The name under the cursor, and the place of its declaration.
type Found = (Rc<Flow>, Span, Span);

fn find(workspace: &mut Workspace, at: &TextDocumentPositionParams) -> Answer<Found> {
    let (flow, offset) = workspace.place(at)?;
    Ok(offset.and_then(|offset| flow.index().at(offset)).map(|(place, symbol)| (flow, place, symbol)))
}

pub fn definition(workspace: &mut Workspace, params: &lsp::DefinitionParams) -> Answer<lsp::DefinitionResponse> {
    let (flow, offset) = workspace.place(&params.text_document_position_params)?;
    let declared = offset
        .and_then(|offset| flow.index().at(offset).map(|found| found.1).or_else(|| flow.source.included_at(offset)));
    let place = declared.map(|span| flow.source.locate(span));
    place.iter().try_for_each(|place| standard::write_out(Path::new(&place.file)))?;
    Ok(place.map(|place| lsp::Definition::Location(location(workspace, &place)).into()))
}

pub fn hover(workspace: &mut Workspace, params: &lsp::HoverParams) -> Answer<lsp::Hover> {
    Ok(find(workspace, &params.text_document_position_params)?.and_then(|(flow, place, symbol)| {
        let text =
            lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value: flow.index().hovers.get(&symbol)?.clone() };
        Some(lsp::Hover { contents: text.into(), range: Some(range(&flow.source.locate(place))) })
    }))
}

/// A flow's own file, the flow, and the places in it that name a symbol.
type Places = (PathBuf, Rc<Flow>, Vec<Span>);

/// For every flow that has the file of the declaration.
fn all_places(workspace: &mut Workspace, declared: &Location) -> Result<Vec<Places>, Refusal> {
    let (path, mut all) = (real_path(Path::new(&declared.file)), Vec::new());
    // A change that is not saved may have added an include.
    workspace.forget_files();
    for root in workspace.roots(&path) {
        let flow = workspace.flow(&root)?;
        let offset = flow.offset(&path, declared.start.line - 1, declared.start.utf16_column - 1);
        let places = offset.and_then(|offset| flow.index().at(offset)).into_iter();
        let places = places.flat_map(|(_, symbol)| flow.index().places_of(symbol)).collect();
        all.push((root, flow, places));
    }
    Ok(all)
}

fn located(flow: &Flow, span: Span) -> Location {
    let place = flow.source.locate(span);
    Location { file: real_path(Path::new(&place.file)).display().to_string(), ..place }
}

pub fn references(workspace: &mut Workspace, params: &lsp::ReferenceParams) -> Answer<Vec<lsp::Location>> {
    let Some((flow, _, symbol)) = find(workspace, &params.text_document_position_params)? else { return Ok(None) };
    let declared = located(&flow, symbol);
    let flows = all_places(workspace, &declared)?;
    let places: BTreeSet<Location> =
        flows.iter().flat_map(|(_, flow, places)| places.iter().map(|&span| located(flow, span))).collect();
    let wanted = places.iter().filter(|&place| params.context.include_declaration || *place != declared);
    Ok(Some(wanted.map(|place| location(workspace, place)).collect()))
}

const NOT_RENAMED: &str =
    "dfc renames nodes, states, guards, conditions, constants, types, modules, plugins and instances";

pub fn prepare_rename(workspace: &mut Workspace, params: &lsp::PrepareRenameParams) -> Answer<PrepareRenameResult> {
    let (flow, place, _) = find_renamed(workspace, &params.text_document_position_params)?;
    Ok(Some(range(&flow.source.locate(place)).into()))
}

fn find_renamed(workspace: &mut Workspace, at: &TextDocumentPositionParams) -> Result<Found, Refusal> {
    let found = find(workspace, at)?.ok_or_else(|| Refusal::new(NOT_RENAMED))?;
    if found.0.source.files[found.0.source.file_at(found.2.start)].library.is_some() {
        return Err(Refusal::new("a library declares this name"));
    }
    Ok(found)
}

pub fn rename(workspace: &mut Workspace, params: &lsp::RenameParams) -> Answer<lsp::WorkspaceEdit> {
    let (flow, _, symbol) = find_renamed(workspace, &params.text_document_position_params)?;
    let name = params.new_name.trim();
    if !FlowParser::parse(Rule::name, name).is_ok_and(|pairs| pairs.as_str() == name) {
        return Err(Refusal::new(format!("`{name}` is not a name")));
    }
    let (mut edits, old) = (BTreeSet::new(), written(&flow.source, symbol));
    for (root, flow, places) in all_places(workspace, &located(&flow, symbol))? {
        check_uses_are_known(&flow, old)?;
        check_rename(&flow, &workspace.analyse(&root, &renamed(&flow, &places, name))?, name)?;
        edits.extend(places.iter().map(|&span| located(&flow, span)));
    }
    let edit = |place| TextEdit { range: range(place), new_text: name.to_owned() };
    let changes = edits.iter().map(|place| (workspace.uri(&place.file), edit(place))).into_group_map();
    Ok(Some(lsp::WorkspaceEdit { changes: Some(changes), ..lsp::WorkspaceEdit::default() }))
}

/// The text of each file of `flow`, with `name` at `places`.
fn renamed(flow: &Flow, places: &[Span], name: &str) -> Vec<(PathBuf, String)> {
    let files = flow.source.paths().enumerate().map(|(file, path)| {
        let whole = flow.source.span(file);
        let mut text = flow.source.text()[whole.range()].to_owned();
        for place in places.iter().rev().filter(|place| whole.range().contains(&place.start)) {
            text.replace_range(place.start - whole.start..place.end - whole.start, name);
        }
        (path.to_owned(), text)
    });
    files.collect()
}

fn check_uses_are_known(flow: &Flow, old: &str) -> Result<(), Refusal> {
    let (source, index) = (&flow.source, flow.index());
    let place = if index.damaged.contains(old) {
        "a statement with a syntax error"
    } else if ["}", ":"].iter().any(|end| source.text().contains(&format!("{{{old}{end}"))) {
        "what looks like a format string"
    } else {
        return Ok(());
    };
    Err(Refusal::new(format!("`{old}` is in {place}, in the flow {}", source.file_name())))
}

/// The flow must mean the same afterwards: it has no new error, and each name still stands for what it did.
fn check_rename(before: &Flow, after: &Flow, name: &str) -> Result<(), Refusal> {
    let errors = |diagnostics: &Diagnostics| {
        diagnostics.messages().filter(|message| message.is_error).map(|message| message.text).collect_vec()
    };
    let (old, new) = (errors(before.diagnostics()?), errors(after.diagnostics()?));
    // An error that mentions the new name is the cause, and the other new errors follow from it.
    let cause = new.iter().filter(|error| !old.contains(error)).min_by_key(|error| !error.contains(name));
    if let Some(error) = cause.filter(|_| new.len() > old.len()) {
        return Err(Refusal::new(format!("with that name, {error}")));
    }
    let shape = |flow: &Flow| {
        let numbers: BTreeMap<Span, usize> = flow.index().symbols.keys().copied().zip(0..).collect();
        flow.index().uses.values().map(|symbol| numbers.get(symbol).copied()).collect_vec()
    };
    if old.is_empty() && shape(before) != shape(after) {
        return Err(Refusal::new(format!("`{name}` has a meaning in this flow already")));
    }
    Ok(())
}

/// A file that does not parse is left as it is.
pub fn formatting(workspace: &Workspace, params: &lsp::DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    let text = &workspace.document(&params.text_document.uri)?.text;
    let new_text = crate::tools::format("", text).ok()?;
    let last_line = text.rsplit(['\n', '\r']).next()?;
    let end = position(text.replace("\r\n", "\n").matches(['\n', '\r']).count(), last_line.encode_utf16().count());
    let range = Range { start: position(0, 0), end };
    Some((new_text != *text).then_some(TextEdit { range, new_text }).into_iter().collect())
}
