//! Turns a file into the text that every span refers to.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::{Error, limits};

/// The text of a flow, and the name that diagnostics call it by.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Source {
    /// A flow from text. A byte order mark and the kind of line ending make no difference.
    #[must_use]
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: name.to_owned(), text, line_starts }
    }

    /// Reads a flow file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is too large, or is not UTF-8.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::call(format!("cannot read {name}: {error}")))?;
        if bytes.len() > limits::FILE_BYTES {
            return Err(Diagnostics::new(Self::new(&name, ""), vec![too_large()]).into());
        }
        match std::str::from_utf8(&bytes) {
            Ok(text) => Ok(Self::new(&name, text)),
            Err(error) => {
                let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                let source = Self::new(&name, &format!("{valid}{}", char::REPLACEMENT_CHARACTER));
                let span = Span::from(source.text.len() - char::REPLACEMENT_CHARACTER.len_utf8()..source.text.len());
                let diagnostic = Diagnostic::error("this file is not UTF-8")
                    .label(span, format!("byte 0x{:02X} is not valid here", bytes[error.valid_up_to()]))
                    .help("save the file as UTF-8");
                Err(Diagnostics::new(source, vec![diagnostic]).into())
            }
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The name without its folders, which is all that generated code may depend on.
    pub(crate) fn file_name(&self) -> &str {
        Path::new(&self.name).file_name().and_then(|name| name.to_str()).unwrap_or(&self.name)
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The line of a byte, counted from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The bytes of the whole lines that `span` touches.
    pub(crate) fn whole_lines(&self, span: Span) -> Range<usize> {
        let end = self.line_starts.get(self.line(span.end)).map_or(self.text.len(), |&next| next);
        self.line_starts[self.line(span.start) - 1]..end
    }
}

pub fn too_large() -> Diagnostic {
    Diagnostic::error(format!("this file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20))
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end }
    }
}
