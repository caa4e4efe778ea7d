use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use cap_std::fs::Dir;

use crate::response::Body;
use crate::{Page, Request, Response};

/// The largest file that is cached, and the size of the cache.
const LARGEST_PAGE: u64 = 64 << 10;
const CACHE_BYTES: usize = 64 << 20;

/// The folder that is served. No path that is opened through it can lead outside, by `..` or by a link.
pub struct Site {
    folder: Dir,
    cache_room: AtomicUsize,
}

impl Site {
    /// Opens `folder`.
    ///
    /// # Errors
    ///
    /// If it is not a folder that can be read.
    pub fn open(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            folder: Dir::open_ambient_dir(folder, cap_std::ambient_authority())?,
            cache_room: CACHE_BYTES.into(),
        })
    }

    /// The file that `request` names, or the `index.html` of that folder.
    ///
    /// # Errors
    ///
    /// If there is no such plain file inside the site, or it cannot be read.
    pub async fn load(self: &Arc<Self>, request: &Request) -> io::Result<Response> {
        let (site, request) = (self.clone(), request.clone());
        tokio::task::spawn_blocking(move || site.read(&request)).await?
    }

    fn read(&self, request: &Request) -> io::Result<Response> {
        let mut path = Path::new(".").join(&request.path);
        if self.folder.is_dir(&path) {
            if !(request.path.is_empty() || request.path.ends_with('/')) {
                return Ok(Response::redirect(request));
            }
            path.push("index.html");
        }
        // Opening a pipe would wait for ever.
        if !self.folder.metadata(&path)?.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (file, kind) = (self.folder.open(&path)?.into_std(), content_type(&path));
        let length = file.metadata()?.len();
        if length > LARGEST_PAGE {
            return Ok(Response::found(request, Body::Stream { file, length, kind }));
        }
        let mut bytes = Vec::new();
        file.take(length).read_to_end(&mut bytes)?;
        Ok(Response::found(request, Body::Page(Page { bytes: bytes.into(), kind, loaded: Instant::now() })))
    }

    /// Puts the page of `response` in place of `cached`, if the cache has room.
    pub fn keep(&self, request: &Request, response: &Response, cached: &mut Option<Page>) {
        let size = |page: &Page| page.bytes.len() + request.path.len() + 2 * size_of::<Page>();
        self.cache_room.fetch_add(cached.take().as_ref().map_or(0, size), Relaxed);
        if let Body::Page(page) = &response.body
            && self.cache_room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(size(page))).is_ok()
        {
            *cached = Some(page.clone());
        }
    }
}

fn content_type(path: &Path) -> &'static str {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("txt" | "md") => "text/plain; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("json") => "application/json",
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
