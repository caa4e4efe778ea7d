use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;

use memchr::{memchr, memchr2};

/// No server writes a longer line.
const LONGEST_LINE: usize = 1 << 20;

/// One request, borrowed from its line.
#[derive(Debug)]
pub struct Hit<'a> {
    /// The client's address.
    pub client: &'a str,
    /// The path, with its query. Empty if the request had none. It is a copy only if it was Latin-1.
    pub target: Cow<'a, str>,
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
    /// It has zero bytes, which no text in UTF-8 or Latin-1 has.
    Binary,
    /// Its client has bytes that are not UTF-8.
    NotUtf8,
    /// It ends inside quotes.
    CutOff,
    /// This part is missing or malformed.
    Bad(&'static str),
}

/// The error for an input that has only bad lines. It holds the fault of the first.
#[derive(Debug)]
pub struct NotALog(pub ParseError);

impl<'a> Hit<'a> {
    /// Parses `client ident user [time] "request" status bytes`, and checks that any later quotes are closed. A virtual host
    /// may come first.
    ///
    /// # Errors
    ///
    /// If the line has another form.
    pub fn parse(line: &'a [u8]) -> Result<Self, ParseError> {
        Self::parse_text(line).map_err(|error| if line.contains(&0) { ParseError::Binary } else { error })
    }

    fn parse_text(line: &'a [u8]) -> Result<Self, ParseError> {
        if line.len() > LONGEST_LINE {
            return Err(ParseError::TooLong);
        }
        let (names, rest) = split_at_byte(line, b'[').unwrap_or((line, b""));
        let client = client(names).map(str::from_utf8).transpose().map_err(|_| ParseError::NotUtf8)?;
        let (_, rest) = split_at_byte(rest, b']').ok_or(ParseError::Bad("time"))?;
        let (request, rest) = quoted(rest.trim_ascii_start().strip_prefix(b"\"").ok_or(ParseError::Bad("request"))?)?;
        let (status, rest) = word(rest);
        let status = number(status).and_then(|status| u16::try_from(status).ok());
        let status = status.filter(|status| (100..1000).contains(status)).ok_or(ParseError::Bad("status"))?;
        let (bytes, mut rest) = word(rest);
        let bytes = if bytes == b"-" { 0 } else { number(bytes).ok_or(ParseError::Bad("size"))? };
        while let Some(quote) = rest.iter().position(|&byte| byte == b'"') {
            rest = quoted(&rest[quote + 1..])?.1;
        }
        let target = utf8_or_latin1(word(word(request).1).0);
        Ok(Self { client: client.ok_or(ParseError::Bad("client"))?, target, status, bytes })
    }

    /// The target without its query, and without the scheme and host that a request to a proxy has.
    #[must_use]
    pub fn path(&self) -> &str {
        let path = self.target.split_once('?').map_or(&*self.target, |(path, _)| path);
        if path.starts_with('/') {
            return path;
        }
        path.split_once("://").map_or(path, |(_, rest)| rest.find('/').map_or("/", |slash| &rest[slash..]))
    }

    /// The parts of the path between slashes that are not empty. `OPTIONS *` and `CONNECT host:443` have none.
    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.path().strip_prefix('/').unwrap_or_default().split('/').filter(|segment| !segment.is_empty())
    }
}

/// Finds the client among the words before the time.
fn client(names: &[u8]) -> Option<&[u8]> {
    let (first, rest) = word(names);
    if rest.starts_with(b" - ") { Some(first) } else { client_of_other_layout(names) }
}

/// The client stands before the ident, which is `-` on nearly every server. A virtual host may come before the client,
/// a user's name may have spaces, and a request that was forwarded has `client, proxy, proxy`.
fn client_of_other_layout(names: &[u8]) -> Option<&[u8]> {
    let words: Vec<&[u8]> = names.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let is_address = |word: &[u8]| str::from_utf8(word).is_ok_and(|word| word.parse::<IpAddr>().is_ok());
    let before_ident = words.windows(3).position(|words| words[1] == b"-");
    let last = before_ident.or_else(|| words.iter().position(|word| is_address(word)));
    let last = last.or((words.len() <= 3).then_some(0))?;
    let listed = words[..last].iter().rev().take_while(|word| word.ends_with(b",")).count();
    words.get(last - listed)?.split(|&byte| byte == b',').next()
}

/// Browsers send a path as UTF-8, but HTTP's own character set is Latin-1.
fn utf8_or_latin1(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Cow::Borrowed)
}

fn number(digits: &[u8]) -> Option<u64> {
    let value = |sum: u64, &digit: &u8| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into());
    digits.iter().try_fold(0, value).filter(|_| !digits.is_empty())
}

/// What stands before the first `byte`, and what follows it.
fn split_at_byte(text: &[u8], byte: u8) -> Option<(&[u8], &[u8])> {
    memchr(byte, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// The first word, and what follows it.
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(memchr2(b' ', b'\t', text).unwrap_or(text.len()))
}

/// What stands before the closing quote, and what follows it. A backslash escapes the next byte.
fn quoted(text: &[u8]) -> Result<(&[u8], &[u8]), ParseError> {
    let mut from = 0;
    loop {
        let at = from + text.get(from..).and_then(|rest| memchr2(b'"', b'\\', rest)).ok_or(ParseError::CutOff)?;
        if text[at] == b'"' {
            return Ok((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(f, "longer than {LONGEST_LINE} bytes"),
            Self::Binary => {
                f.write_str("binary data, such as UTF-16 with no byte order mark, or compression other than gzip")
            }
            Self::NotUtf8 => f.write_str("not UTF-8"),
            Self::CutOff => f.write_str("cut off inside a quoted field"),
            Self::Bad(part) => write!(f, "the {part} is missing or malformed"),
        }
    }
}

impl std::error::Error for ParseError {}

impl fmt::Display for NotALog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no line is in the common or combined log format; the first: {}", self.0)
    }
}

impl std::error::Error for NotALog {}
