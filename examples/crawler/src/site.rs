use std::error::Error;
use std::fmt;

use dfc_runtime::TimedOut;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, StatusCode, Url, redirect};

const LARGEST_PAGE: usize = 2 << 20;

/// One scheme, host and port.
pub struct Site {
    /// The first page.
    pub start: Url,
    client: Client,
}

/// A page or a redirection.
pub struct Page {
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) body: Vec<u8>,
    is_html: bool,
    location: Option<String>,
}

/// Why there is no page.
#[derive(Debug)]
pub enum FetchError {
    /// The connection has failed.
    Network(reqwest::Error),
    /// The server has refused.
    Status(StatusCode),
    /// The page is larger than 2 MiB.
    TooLarge,
    /// The server is too slow.
    TimedOut,
}

impl Site {
    /// The site of `start`.
    ///
    /// # Errors
    ///
    /// If that is not the address of a web page.
    pub fn new(start: &str) -> Result<Self, Box<dyn Error>> {
        let url = Url::parse(start).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut start = url.ok_or_else(|| format!("{start:?} is not a URL that starts with http:// or https://"))?;
        start.set_fragment(None);
        // A redirection counts as a link, so that it cannot lead out of the site or past the rate.
        let client = Client::builder().redirect(redirect::Policy::none()).user_agent("dfc-crawler").build()?;
        Ok(Self { start, client })
    }

    /// Makes one request.
    ///
    /// # Errors
    ///
    /// If that gives no page.
    pub async fn fetch(&self, url: &Url) -> Result<Page, FetchError> {
        let mut response = self.client.get(url.clone()).send().await.map_err(FetchError::Network)?;
        let (status, mut body) = (response.status(), Vec::new());
        if status.is_client_error() || status.is_server_error() {
            return Err(FetchError::Status(status));
        }
        while let Some(piece) = response.chunk().await.map_err(FetchError::Network)? {
            if body.len() + piece.len() > LARGEST_PAGE {
                return Err(FetchError::TooLarge);
            }
            body.extend(piece);
        }
        let header = |name| response.headers().get(name).map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let is_html = header(CONTENT_TYPE).is_some_and(|kind| kind.to_ascii_lowercase().contains("html"));
        Ok(Page {
            url: url.clone(),
            status,
            body,
            is_html,
            location: header(LOCATION).filter(|_| status.is_redirection()),
        })
    }

    /// Where `page` leads within the site.
    #[must_use]
    pub fn links(&self, page: &Page) -> Vec<Url> {
        let (mut emitter, mut base) = (DefaultEmitter::default(), None);
        emitter.naively_switch_states(true);
        let mut links = Vec::from_iter(page.location.as_ref().and_then(|target| page.url.join(target).ok()));
        for token in Tokenizer::new_with_emitter(if page.is_html { &page.body[..] } else { &[] }, emitter).flatten() {
            let Token::StartTag(tag) = token else { continue };
            let Some(target) = tag.attributes.get(b"href".as_slice()) else { continue };
            let url = base.as_ref().unwrap_or(&page.url).join(&String::from_utf8_lossy(target)).ok();
            match tag.name.as_slice() {
                b"a" | b"area" => links.extend(url),
                b"base" => base = base.or(url),
                _ => {}
            }
        }
        links.retain(|url| url.scheme() == self.start.scheme() && url.origin() == self.start.origin());
        links.iter_mut().for_each(|url| url.set_fragment(None));
        links
    }
}

impl FetchError {
    /// Whether another attempt could succeed.
    #[must_use]
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Network(_) | Self::TimedOut => true,
            Self::Status(status) => status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS,
            Self::TooLarge => false,
        }
    }
}

impl From<TimedOut> for FetchError {
    fn from(_: TimedOut) -> Self {
        Self::TimedOut
    }
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network(error) => {
                let causes = std::iter::successors(error.source(), |&cause| cause.source());
                write!(f, "{}", causes.last().unwrap_or(error))
            }
            Self::Status(status) => write!(f, "{status}"),
            Self::TooLarge => f.write_str("larger than 2 MiB"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}
