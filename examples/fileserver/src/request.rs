/// What a client asks for.
pub struct Request {
    /// Decoded, without its query or its first slash.
    pub path: String,
    /// Whether the answer has no body.
    pub is_head: bool,
    /// Whether another request may follow on the connection.
    pub keeps_alive: bool,
}

/// Why there is no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// It is not a `GET` or a `HEAD` that makes sense.
    Malformed,
    /// The client has gone or is too slow, or the server is stopping.
    Closed,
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
        let path = head.path.and_then(|target| target.split('?').next()?.strip_prefix('/'));
        let path = path.and_then(|path| percent_encoding::percent_decode_str(path).decode_utf8().ok());
        match (head.method, path) {
            (Some(method @ ("GET" | "HEAD")), Some(path)) if !has_body => {
                let keeps_alive = head.version == Some(1) && !closes;
                Ok(Some((Self { path: path.into_owned(), is_head: method == "HEAD", keeps_alive }, length)))
            }
            _ => Err(ReadError::Malformed),
        }
    }
}
