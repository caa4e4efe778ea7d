//! The language server: reads the protocol's messages, and keeps each open file's diagnostics up to date.

mod completion;
mod protocol;
mod requests;
mod workspace;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::protocol::{Changed, Initialize, parameters};
use self::workspace::Workspace;
use crate::Error;

/// Serves an editor on standard input and output, until that says to end.
///
/// # Errors
///
/// If the editor does not follow the protocol, or goes away without a word.
pub fn serve() -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    let served = run(&connection).map_err(|error| Error::call(format!("the language server has stopped: {error}")));
    drop(connection);
    served.and_then(|()| threads.join().map_err(|error| Error::call(error.to_string())))
}

fn run(connection: &Connection) -> Result<(), Box<dyn std::error::Error>> {
    let (id, start) = connection.initialize_start()?;
    let mut workspace = Workspace::new(&parameters::<Initialize>(start).map_err(|refusal| refusal.1)?);
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "renameProvider": { "prepareProvider": true },
        "completionProvider": { "triggerCharacters": ["."] },
        "documentFormattingProvider": true,
    });
    connection.initialize_finish(
        id,
        json!({ "capabilities": capabilities, "serverInfo": { "name": "dfc", "version": env!("CARGO_PKG_VERSION") } }),
    )?;
    let mut stale = BTreeSet::new();
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => connection.sender.send(answer(&mut workspace, request).into())?,
            Message::Notification(Notification { method, .. }) if method == "exit" => break,
            Message::Notification(notification) => stale.extend(note(&mut workspace, notification)),
            Message::Response(_) => {}
        }
        // While more changes are waiting, diagnostics would be out of date at once.
        while let Some(uri) = connection.receiver.is_empty().then(|| stale.pop_first()).flatten() {
            let diagnostics =
                catch_unwind(AssertUnwindSafe(|| requests::diagnostics(&mut workspace, &uri))).unwrap_or_default();
            let published = json!({ "uri": uri, "diagnostics": diagnostics });
            connection
                .sender
                .send(Notification::new("textDocument/publishDiagnostics".to_owned(), published).into())?;
        }
    }
    Err("the editor did not ask it to shut down".into())
}

fn answer(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    workspace.forget_flows_on_disk();
    let work = || -> Result<Value, protocol::Refusal> {
        match method.as_str() {
            "textDocument/definition" => requests::definition(workspace, &parameters(params)?),
            "textDocument/references" => requests::references(workspace, &parameters(params)?),
            "textDocument/hover" => requests::hover(workspace, &parameters(params)?),
            "textDocument/prepareRename" => requests::prepare_rename(workspace, &parameters(params)?),
            "textDocument/rename" => requests::rename(workspace, &parameters(params)?),
            "textDocument/completion" => completion::complete(workspace, &parameters(params)?),
            "textDocument/formatting" => Ok(requests::formatting(workspace, &parameters(params)?)),
            _ => Err(protocol::Refusal(ErrorCode::MethodNotFound, format!("dfc does not answer {method}"))),
        }
    };
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(result)) => Response::new_ok(id, result),
        Ok(Err(protocol::Refusal(code, message))) => Response::new_err(id, code as i32, message),
        Err(_) => {
            Response::new_err(id, ErrorCode::InternalError as i32, "dfc has a fault; its log says where".to_owned())
        }
    }
}

/// Gives the files whose diagnostics may have changed.
fn note(workspace: &mut Workspace, Notification { method, params }: Notification) -> Vec<String> {
    if method == "workspace/didChangeWatchedFiles" {
        workspace.forget_files();
        return workspace.open_uris().collect();
    }
    let Ok(Changed { text_document, mut content_changes }) = parameters(params) else { return Vec::new() };
    let uri = text_document.uri;
    match method.as_str() {
        "textDocument/didOpen" => workspace.set(&uri, text_document.text),
        "textDocument/didChange" if !content_changes.is_empty() => {
            workspace.set(&uri, content_changes.pop().map(|change| change.text));
        }
        "textDocument/didClose" => workspace.set(&uri, None),
        "textDocument/didSave" => workspace.forget_files(),
        _ => return Vec::new(),
    }
    workspace.open_uris().chain([uri]).collect()
}
