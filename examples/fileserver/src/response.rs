use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use httpdate::HttpDate;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{ReadError, Request};

/// How long a file is served from the cache before it is read again.
const FRESH: Duration = Duration::from_secs(1);

/// What is escaped in one part of a path.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A small file in memory.
#[derive(Clone)]
pub struct Page {
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) kind: &'static str,
    pub(crate) loaded: Instant,
}

/// An answer that has not been sent.
pub struct Response {
    status: &'static str,
    /// A whole header line that this status needs, or nothing.
    header: String,
    pub(crate) body: Body,
    pub(crate) is_head: bool,
    pub(crate) keeps_alive: bool,
}

pub enum Body {
    Text(&'static str),
    Page(Page),
    Stream { file: File, length: u64, kind: &'static str },
}

impl Response {
    pub(crate) fn found(request: &Request, body: Body) -> Self {
        Self {
            status: "200 OK",
            header: String::new(),
            body,
            is_head: request.is_head,
            keeps_alive: request.keeps_alive,
        }
    }

    /// The answer from the cache, if that has a fresh page.
    #[must_use]
    pub fn from_cache(request: &Request, page: Option<&Page>) -> Option<Self> {
        page.filter(|page| page.loaded.elapsed() < FRESH).map(|page| Self::found(request, Body::Page(page.clone())))
    }

    /// It does not say why, since that would show what is outside the folder.
    #[must_use]
    pub fn not_found(request: &Request) -> Self {
        Self { status: "404 Not Found", ..Self::found(request, Body::Text("not found\n")) }
    }

    /// Sends the client from the name of a folder to that name with a slash, so that relative links work. The new place is
    /// relative too, so it cannot name another host.
    pub(crate) fn redirect(request: &Request) -> Self {
        let name = utf8_percent_encode(request.path.rsplit('/').next().unwrap_or_default(), RESERVED);
        let header = format!("Location: ./{name}/{}\r\n", request.query);
        Self { status: "301 Moved Permanently", header, ..Self::found(request, Body::Text("")) }
    }

    /// It closes the connection, since nobody knows where the next request would start.
    #[must_use]
    pub fn refusal(error: ReadError) -> Self {
        let (status, header, text) = match error {
            ReadError::NotAllowed => ("405 Method Not Allowed", "Allow: GET, HEAD\r\n", "not allowed\n"),
            ReadError::UnknownMethod => ("501 Not Implemented", "", "unknown method\n"),
            ReadError::Malformed | ReadError::Closed => ("400 Bad Request", "", "bad request\n"),
        };
        Self { status, header: header.to_owned(), body: Body::Text(text), is_head: false, keeps_alive: false }
    }

    /// Whether its body can go into the cache.
    #[must_use]
    pub fn is_small(&self) -> bool {
        matches!(self.body, Body::Page(_))
    }

    /// Its head and, if that is in memory, its body.
    pub(crate) fn beginning(&self) -> Vec<u8> {
        let (bytes, length, kind): (&[u8], _, _) = match &self.body {
            Body::Text(text) => (text.as_bytes(), text.len() as u64, "text/plain"),
            Body::Page(page) => (&page.bytes, page.bytes.len() as u64, page.kind),
            Body::Stream { length, kind, .. } => (&[], *length, *kind),
        };
        let (status, close) = (self.status, if self.keeps_alive { "" } else { "Connection: close\r\n" });
        let (date, header) = (HttpDate::from(SystemTime::now()), &self.header);
        let head = format!(
            "HTTP/1.1 {status}\r\nDate: {date}\r\n{header}Content-Type: {kind}\r\nContent-Length: {length}\r\n{close}\r\n"
        );
        [head.as_bytes(), if self.is_head { &[] } else { bytes }].concat()
    }
}
