//! Converts between dfc's paths, places and errors and those of the protocol.

use std::path::{Path, PathBuf};

use gen_lsp_types::{ErrorCodes, LspErrorCodes, Position, Range, Uri, json_rpc};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::diagnostic::{Error, Location};

/// Why a request has no answer.
pub struct Refusal(pub ErrorCodes, pub String);

impl Refusal {
    /// The refusal of a valid request that cannot be carried out.
    pub fn new(message: impl Into<String>) -> Self {
        Self(ErrorCodes::Custom(LspErrorCodes::RequestFailed.into()), message.into())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<Refusal> for json_rpc::Error {
    fn from(Refusal(code, message): Refusal) -> Self {
        Self { code, message, data: None }
    }
}

pub fn parameters<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| Refusal(ErrorCodes::InvalidParams, error.to_string()))
}

/// `line` and `column` count from 0, and `column` counts UTF-16 units.
pub fn position(line: usize, column: usize) -> Position {
    let [line, character] = [line, column].map(|number| number.try_into().unwrap_or(u32::MAX));
    Position { line, character }
}

pub fn range(location: &Location) -> Range {
    let [start, end] = [location.start, location.end].map(|at| position(at.line - 1, at.utf16_column - 1));
    Range { start, end }
}

/// The path as the editor spells it. A text that has no file, such as `untitled:1`, gets its URI as its path.
pub fn path_of(Uri(uri): &Uri) -> PathBuf {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.into())
}

pub fn uri_of(path: &Path) -> Uri {
    Uri(Url::from_file_path(path).map_or_else(|()| path.display().to_string(), String::from))
}
