use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_std::fs::File;

use crate::Request;

/// How long a file is served from the cache before it is read again.
const FRESH: Duration = Duration::from_secs(1);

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
    pub(crate) body: Body,
    is_head: bool,
    pub(crate) keeps_alive: bool,
}

pub enum Body {
    Text(&'static str),
    Page(Page),
    Stream { file: File, length: u64, kind: &'static str },
}

impl Response {
    pub(crate) fn found(request: &Request, body: Body) -> Self {
        Self { status: "200 OK", body, is_head: request.is_head, keeps_alive: request.keeps_alive }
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

    /// It closes the connection, since nobody knows where the next request would start.
    #[must_use]
    pub fn bad_request() -> Self {
        Self { status: "400 Bad Request", body: Body::Text("bad request\n"), is_head: false, keeps_alive: false }
    }

    /// Whether its body can go into the cache.
    #[must_use]
    pub fn is_small(&self) -> bool {
        matches!(self.body, Body::Page(_))
    }

    pub(crate) fn write_to(self, out: &mut impl Write) -> io::Result<()> {
        let (bytes, length, kind): (&[u8], _, _) = match &self.body {
            Body::Text(text) => (text.as_bytes(), text.len() as u64, "text/plain"),
            Body::Page(page) => (&page.bytes, page.bytes.len() as u64, page.kind),
            Body::Stream { length, kind, .. } => (&[], *length, *kind),
        };
        let (status, close) = (self.status, if self.keeps_alive { "" } else { "Connection: close\r\n" });
        write!(out, "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n{close}\r\n")?;
        match &self.body {
            _ if self.is_head => {}
            Body::Stream { file, .. } if io::copy(&mut file.take(length), out)? < length => {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            _ => out.write_all(bytes)?,
        }
        out.flush()
    }
}
