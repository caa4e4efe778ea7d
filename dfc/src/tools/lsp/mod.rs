//! The language server: follows the protocol's life cycle, and keeps each open file's diagnostics up to date.

mod completion;
mod convert;
mod dispatch;
mod requests;
mod transport;
mod workspace;

use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use gen_lsp_types::json_rpc::{Id, RequestObject, ResponseObject};
use gen_lsp_types::{
    ErrorCodes, InitializeRequest, PublishDiagnosticsNotification, PublishDiagnosticsParams, ShutdownRequest, Uri,
};
use serde_json::Value;

use self::convert::{Refusal, parameters, path_of, position, range, uri_of};
use self::workspace::{Flow, Options, Workspace};
use crate::diagnostic::Error;
use crate::prelude::*;

/// Diagnostics wait until the editor has been quiet for this long, since the next change would outdate them.
const QUIET: Duration = Duration::from_millis(25);

#[derive(Default)]
enum Phase {
    #[default]
    Starting,
    Running(Box<Workspace>),
    ShutDown,
}

#[derive(Default)]
struct Server {
    phase: Phase,
    /// The URIs of the files whose diagnostics may have changed.
    stale: BTreeSet<String>,
}

/// Serves an editor on standard input and output, until that says to end or goes away. Says whether it asked the server
/// to shut down first, which by the protocol decides the exit status.
///
/// # Errors
///
/// If a message has no length, or cannot be read or written.
pub fn serve() -> Result<bool, Error> {
    let mut server = Server::default();
    match server.run() {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::call(format!("the language server has stopped: {error}")))
        }
        _ => Ok(matches!(server.phase, Phase::ShutDown)),
    }
}

impl Server {
    fn run(&mut self) -> io::Result<()> {
        let bodies = transport::listen();
        loop {
            let body = match bodies.recv_timeout(if self.stale.is_empty() { Duration::MAX } else { QUIET }) {
                Ok(body) => body?,
                Err(RecvTimeoutError::Timeout) => {
                    self.publish()?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => return self.publish(),
            };
            match transport::parse(&body).map(RequestObject::into_parts) {
                Err(refusal) => transport::send(&ResponseObject::from_error(Id::Null, refusal.into()))?,
                // A message with no method is a response, and the server asks nothing.
                Ok((method, ..)) if method.is_empty() => {}
                Ok((method, None, _)) if method == "exit" => return Ok(()),
                Ok((method, None, params)) => self.note(&method, params.unwrap_or_default()),
                Ok((method, Some(id), params)) => {
                    (method == "shutdown").then(|| self.publish()).transpose()?;
                    let response = self.answer(id.clone(), &method, params.unwrap_or_default());
                    let response = response.unwrap_or_else(|refusal| ResponseObject::from_error(id, refusal.into()));
                    // An editor that has the answer then has the diagnostics of the same text.
                    self.publish()?;
                    transport::send(&response)?;
                }
            }
        }
    }

    fn answer(&mut self, id: Id, method: &str, params: Value) -> Result<ResponseObject, Refusal> {
        let refuse = |code, message: &str| Err(Refusal(code, message.to_owned()));
        match (&mut self.phase, method) {
            (Phase::Starting, "initialize") => {
                let (workspace, result) = dispatch::initialize(params)?;
                self.phase = Phase::Running(workspace.into());
                Ok(ResponseObject::from_success::<InitializeRequest>(id, result))
            }
            (Phase::Starting, _) => refuse(ErrorCodes::ServerNotInitialized, "the first request must be `initialize`"),
            (Phase::Running(_), "initialize") => {
                refuse(ErrorCodes::InvalidRequest, "the server is initialized already")
            }
            (Phase::Running(_), "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(ResponseObject::from_success::<ShutdownRequest>(id, ()))
            }
            (Phase::Running(workspace), _) => {
                catch_unwind(AssertUnwindSafe(|| dispatch::request(workspace, id, method, params)))
                    .unwrap_or_else(|_| refuse(ErrorCodes::InternalError, "dfc has a fault; its log says where"))
            }
            (Phase::ShutDown, _) => refuse(ErrorCodes::InvalidRequest, "the server has shut down"),
        }
    }

    fn note(&mut self, method: &str, params: Value) {
        let Phase::Running(workspace) = &mut self.phase else { return };
        match dispatch::notification(workspace, method, params) {
            Ok(stale) => self.stale.extend(stale.into_iter().map(|Uri(uri)| uri)),
            // A notification has no response, and editors show standard error as the server's log.
            Err(Refusal(_, message)) => _ = writeln!(io::stderr(), "dfc ignores this {method}: {message}"),
        }
    }

    fn publish(&mut self) -> io::Result<()> {
        let Phase::Running(workspace) = &mut self.phase else { return Ok(()) };
        std::mem::take(&mut self.stale).into_iter().map(Uri).try_for_each(|uri| {
            let diagnostics =
                catch_unwind(AssertUnwindSafe(|| requests::diagnostics(workspace, &uri))).unwrap_or_default();
            let version = workspace.document(&uri).map(|document| document.version);
            let params = PublishDiagnosticsParams { uri, version, diagnostics };
            transport::send(&RequestObject::from_notification::<PublishDiagnosticsNotification>(params))
        })
    }
}
