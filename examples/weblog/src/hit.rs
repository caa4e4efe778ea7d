use std::fmt;

use crate::lines::LONGEST_LINE;

/// One request, borrowed from its line.
#[derive(Debug)]
pub struct Hit<'a> {
    /// The client's address.
    pub client: &'a str,
    /// The path, with its query. Empty if the request had none.
    pub target: &'a str,
    /// The status of the answer.
    pub status: u16,
    /// The size of the answer's body.
    pub bytes: u64,
}

/// Why a line is not a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// It is longer than any server writes.
    TooLong,
    /// It has bytes that are not UTF-8.
    NotUtf8,
    /// It ends inside quotes.
    CutOff,
    /// This part is missing or malformed.
    Bad(&'static str),
}

impl<'a> Hit<'a> {
    /// Parses `client ident user [time] "request" status bytes`, and checks that any later quotes are closed.
    ///
    /// # Errors
    ///
    /// If the line has another form.
    pub fn parse(line: &'a [u8]) -> Result<Self, ParseError> {
        if line.len() > LONGEST_LINE {
            return Err(ParseError::TooLong);
        }
        let line = str::from_utf8(line).map_err(|_| ParseError::NotUtf8)?;
        let (client, rest) = word(line);
        let (_, rest) =
            rest.split_once('[').and_then(|(_, rest)| rest.split_once(']')).ok_or(ParseError::Bad("time"))?;
        let (request, rest) = quoted(rest.trim_ascii_start().strip_prefix('"').ok_or(ParseError::Bad("request"))?)?;
        let (status, rest) = word(rest);
        let status =
            status.parse().ok().filter(|status| (100..1000).contains(status)).ok_or(ParseError::Bad("status"))?;
        let (bytes, mut rest) = word(rest);
        let bytes = if bytes == "-" { 0 } else { bytes.parse().map_err(|_| ParseError::Bad("size"))? };
        while let Some((_, opened)) = rest.split_once('"') {
            rest = quoted(opened)?.1;
        }
        Ok(Self { client, target: word(word(request).1).0, status, bytes })
    }

    /// The target without its query.
    #[must_use]
    pub fn path(&self) -> &'a str {
        self.target.split_once('?').map_or(self.target, |(path, _)| path)
    }

    /// The parts of the path between slashes that are not empty.
    pub fn segments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.path().split('/').filter(|segment| !segment.is_empty())
    }
}

/// The first word, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_at(memchr::memchr2(b' ', b'\t', text.as_bytes()).unwrap_or(text.len()))
}

/// What stands before the closing quote, and what follows it. A backslash escapes the next byte.
fn quoted(text: &str) -> Result<(&str, &str), ParseError> {
    let (bytes, mut from) = (text.as_bytes(), 0);
    loop {
        let at =
            from + bytes.get(from..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)).ok_or(ParseError::CutOff)?;
        if bytes[at] == b'"' {
            return Ok((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(f, "longer than {LONGEST_LINE} bytes"),
            Self::NotUtf8 => f.write_str("not UTF-8"),
            Self::CutOff => f.write_str("cut off inside a quoted field"),
            Self::Bad(part) => write!(f, "the {part} is missing or malformed"),
        }
    }
}

impl std::error::Error for ParseError {}
