//! What the server offers, and which function takes each request and notification.

use gen_lsp_types::json_rpc::{Id, ResponseObject};
use gen_lsp_types::{
    self as lsp, ErrorCodes, LspNotificationMethod as Notified, LspRequestMethod as Requested,
    TextDocumentContentChangeEvent as Change, Uri,
};
use serde_json::Value;

use super::{Options, Refusal, Workspace, completion, parameters, path_of, requests};

pub fn initialize(mut params: Value) -> Result<(Workspace, lsp::InitializeResult), Refusal> {
    // dfc uses none of the editor's capabilities, so one that it cannot read must not keep it from starting.
    if let Some(capabilities) = params.get_mut("capabilities") {
        *capabilities = Value::Object(serde_json::Map::new());
    }
    let start: lsp::InitializeParams = parameters(params)?;
    #[expect(deprecated, reason = "an editor that has no workspace folders sends only the root")]
    let folders = match start.workspace_folders_initialize_params.workspace_folders {
        Some(lsp::WorkspaceFolders::WorkspaceFolderList(folders)) if !folders.is_empty() => {
            folders.iter().map(|folder| path_of(&folder.uri)).collect()
        }
        _ => start.root_uri.iter().map(path_of).collect(),
    };
    let options: Options = start.initialization_options.map(parameters).transpose()?.unwrap_or_default();
    let server_info = lsp::ServerInfo { name: "dfc".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    let result = lsp::InitializeResult { capabilities: capabilities(), server_info: Some(server_info) };
    Ok((Workspace::new(folders, &options), result))
}

fn capabilities() -> lsp::ServerCapabilities {
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..Default::default()
    };
    let rename = lsp::RenameOptions { prepare_provider: Some(true), ..Default::default() };
    let completion = lsp::CompletionOptions { trigger_characters: Some(vec![".".to_owned()]), ..Default::default() };
    lsp::ServerCapabilities {
        text_document_sync: Some(sync.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        hover_provider: Some(true.into()),
        rename_provider: Some(rename.into()),
        completion_provider: Some(completion),
        document_formatting_provider: Some(true.into()),
        ..Default::default()
    }
}

pub fn request(workspace: &mut Workspace, id: Id, method: &str, params: Value) -> Result<ResponseObject, Refusal> {
    workspace.forget_flows_on_disk();
    let call = Call { workspace, id, params };
    match Requested::from(method) {
        Requested::TextDocumentDefinition => call.answer::<lsp::DefinitionRequest>(requests::definition),
        Requested::TextDocumentReferences => call.answer::<lsp::ReferencesRequest>(requests::references),
        Requested::TextDocumentHover => call.answer::<lsp::HoverRequest>(requests::hover),
        Requested::TextDocumentPrepareRename => call.answer::<lsp::PrepareRenameRequest>(requests::prepare_rename),
        Requested::TextDocumentRename => call.answer::<lsp::RenameRequest>(requests::rename),
        Requested::TextDocumentCompletion => call.answer::<lsp::CompletionRequest>(completion::complete),
        Requested::TextDocumentFormatting => call
            .answer::<lsp::DocumentFormattingRequest>(|workspace, params| Ok(requests::formatting(workspace, params))),
        _ => Err(Refusal(ErrorCodes::MethodNotFound, format!("dfc does not answer {method}"))),
    }
}

struct Call<'w> {
    workspace: &'w mut Workspace,
    id: Id,
    params: Value,
}

impl Call<'_> {
    fn answer<R: lsp::Request>(
        self,
        handler: impl FnOnce(&mut Workspace, &R::Params) -> Result<R::Result, Refusal>,
    ) -> Result<ResponseObject, Refusal> {
        Ok(ResponseObject::from_success::<R>(self.id, handler(self.workspace, &parameters(self.params)?)?))
    }
}

/// Gives the files whose diagnostics may have changed.
pub fn notification(workspace: &mut Workspace, method: &str, params: Value) -> Result<Vec<Uri>, Refusal> {
    let mut closed = None;
    match Notified::from(method) {
        Notified::TextDocumentDidOpen => {
            let document = parameters::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
            workspace.edit(document.uri, document.version, &document.text);
        }
        Notified::TextDocumentDidChange => {
            let lsp::DidChangeTextDocumentParams { text_document, content_changes } = parameters(params)?;
            let Some(Change::TextDocumentContentChangeWholeDocument(whole)) = content_changes.last() else {
                return Err(Refusal::new("the server has asked for the whole text with each change"));
            };
            workspace.edit(text_document.text_document_identifier.uri, text_document.version, &whole.text);
        }
        Notified::TextDocumentDidClose => {
            let uri = parameters::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri;
            workspace.close(&uri);
            closed = Some(uri);
        }
        Notified::TextDocumentDidSave | Notified::WorkspaceDidChangeWatchedFiles => workspace.forget_files(),
        _ => return Ok(Vec::new()),
    }
    Ok(workspace.open_uris().chain(closed).collect())
}
