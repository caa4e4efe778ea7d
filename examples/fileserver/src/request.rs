/// What a client asks for.
#[derive(Clone)]
pub struct Request {
    /// Decoded, without its query or its first slash.
    pub path: String,
    /// As it was sent, with its `?`. It may be empty.
    pub query: String,
    /// Whether the answer has no body.
    pub is_head: bool,
    /// Whether another request may follow on the connection.
    pub keeps_alive: bool,
}

/// Why there is no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// It breaks the rules of HTTP/1.1, is too long, or has a body.
    Malformed,
    /// Its method is a standard one other than `GET` and `HEAD`.
    NotAllowed,
    /// Its method is not a standard one.
    UnknownMethod,
    /// The client has gone or is too slow, or the server is stopping.
    Closed,
}

impl From<dfc_runtime::TimedOut> for ReadError {
    fn from(_: dfc_runtime::TimedOut) -> Self {
        Self::Closed
    }
}

impl Request {
    /// The request at the start of `bytes` and its length, once all of it is there.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, ReadError> {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = head.parse(bytes).map_err(|_| ReadError::Malformed)? else {
            return Ok(None);
        };
        let values = |name: &'static str| {
            head.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
        };
        // A body would be read as the next request.
        let has_body =
            values("transfer-encoding").next().is_some() || values("content-length").any(|length| length != b"0");
        let closes = values("connection")
            .flat_map(|list| list.split(|&byte| byte == b','))
            .any(|word| word.trim_ascii().eq_ignore_ascii_case(b"close"));
        // RFC 9112, section 3.2: only HTTP/1.0 may leave the host out.
        let (is_current, mut hosts) = (head.version == Some(1), values("host"));
        if !hosts.next().map_or(!is_current, is_host) || hosts.next().is_some() {
            return Err(ReadError::Malformed);
        }
        let is_head = match head.method {
            Some("GET") => false,
            Some("HEAD") => true,
            Some("CONNECT" | "DELETE" | "OPTIONS" | "PATCH" | "POST" | "PUT" | "TRACE") => {
                return Err(ReadError::NotAllowed);
            }
            _ => return Err(ReadError::UnknownMethod),
        };
        let target = head.path.and_then(below_root).filter(|_| !has_body).ok_or(ReadError::Malformed)?;
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let path = percent_encoding::percent_decode_str(path).decode_utf8().map_err(|_| ReadError::Malformed)?;
        let keeps_alive = is_current && !closes;
        Ok(Some((Self { path: path.into_owned(), query: query.to_owned(), is_head, keeps_alive }, length)))
    }
}

/// Whether `text` has only the characters of a host and a port in RFC 3986.
fn is_host(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=%:[]".contains(byte))
}

/// What follows the first slash of the path in `target`, which may be a whole URL.
fn below_root(target: &str) -> Option<&str> {
    target.strip_prefix('/').or_else(|| {
        let (scheme, rest) = target.split_once("://")?;
        let (host, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let is_web = ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
        (is_web && !host.is_empty() && is_host(host.as_bytes())).then(|| rest.strip_prefix('/').unwrap_or(rest))
    })
}
