//! The parts of the protocol's messages that dfc uses.

use std::path::{Path, PathBuf};

use lsp_server::ErrorCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Location, Position};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Why a request has no answer.
pub struct Refusal(pub ErrorCode, pub String);

impl Refusal {
    pub fn new(message: impl Into<String>) -> Self {
        Self(ErrorCode::RequestFailed, message.into())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub root_uri: Option<String>,
    pub workspace_folders: Option<Vec<Document>>,
    pub initialization_options: Option<Options>,
}

/// As on the command line. Paths start at the first folder of the workspace.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub include: Vec<PathBuf>,
    pub threads: bool,
    pub cluster: bool,
}

#[derive(Deserialize)]
pub struct Document {
    pub uri: String,
    pub text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    pub text_document: Document,
    #[serde(default)]
    pub content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub struct Change {
    pub text: String,
}

/// A request about one place.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct At {
    pub text_document: Document,
    pub position: Cursor,
    #[serde(default)]
    pub new_name: String,
    #[serde(default)]
    pub context: Context,
}

#[derive(Deserialize)]
pub struct Cursor {
    pub line: usize,
    pub character: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Context {
    pub include_declaration: bool,
}

pub fn parameters<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| Refusal(ErrorCode::InvalidParams, error.to_string()))
}

pub fn range(location: &Location) -> Value {
    let position = |at: Position| json!({ "line": at.line - 1, "character": at.utf16_column - 1 });
    json!({ "start": position(location.start), "end": position(location.end) })
}

/// A text that has no file gets its URI as its path, which no file has.
pub fn path_of(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_decode_str(path.trim_start_matches("localhost")).decode_utf8_lossy();
    crate::load::real_path(Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

pub fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path =
        if cfg!(windows) { format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/")) } else { path.into() };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}
