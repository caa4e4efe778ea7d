//! Reads and writes the protocol's messages: a header with the length, and then JSON.
//!
//! The crate `lsp-server` does this too, but it ends the session at the first message that `serde_json` refuses.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use gen_lsp_types::ErrorCodes;
use gen_lsp_types::json_rpc::RequestObject;
use serde::Serialize;

use super::Refusal;

/// Reads the bodies of messages on another thread, so that the server can tell whether more are waiting.
pub fn listen() -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| read_body(&mut input).transpose()).try_for_each(|body| {
            let has_failed = body.is_err();
            sender.send(body).ok().filter(|()| !has_failed)
        })
    });
    receiver
}

fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for line in input.by_ref().lines() {
        let line = line?;
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => {
                let length = length.ok_or_else(|| io::Error::other("a message has no Content-Length"))?;
                let mut body = Vec::new();
                return input.take(length).read_to_end(&mut body).map(|_| Some(body));
            }
        }
    }
    Ok(None)
}

pub fn parse(body: &[u8]) -> Result<RequestObject, Refusal> {
    serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(body))).map_err(|error| {
        Refusal(if error.is_data() { ErrorCodes::InvalidRequest } else { ErrorCodes::ParseError }, error.to_string())
    })
}

/// An editor's text is UTF-16, and may hold half of a surrogate pair, which no Rust string can. Each becomes U+FFFD, which
/// takes as many columns.
fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ => (if escape.starts_with(r"\\") { 2 } else { 1 }, false),
        };
        mended.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    mended + json
}

pub fn send(message: &impl Serialize) -> io::Result<()> {
    let (body, mut output) = (serde_json::to_string(message)?, io::stdout().lock());
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}
