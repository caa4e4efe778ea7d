//! Turns files into the text that every span refers to.

mod loader;
mod location;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use loader::Loader;
#[cfg(feature = "cli")]
pub use loader::{read_text, real_path};
pub use location::{Location, Position};

use crate::diagnostic::Diagnostic;
use crate::{Error, limits};

/// The text of a flow, with that of the files that it includes and of its plugins.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Each file's text, and a line break after it.
    text: String,
    line_starts: Vec<usize>,
    /// The flow's own file is the first.
    files: Vec<File>,
    /// The files that nothing has to include: the flow's own, and the plugins.
    roots: Vec<usize>,
    /// By where its path is written: the file of each `include`, or why there is none.
    includes: HashMap<usize, Result<usize, Diagnostic>>,
    /// Where an included file or a plugin was looked for in vain.
    missing: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    path: Option<PathBuf>,
    span: Span,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Source {
    /// A flow from text, which can include nothing. A byte order mark and the kind of line ending make no difference.
    #[must_use]
    pub fn new(name: &str, text: &str) -> Self {
        let mut source = Self { roots: vec![0], ..Self::default() };
        source.add(name, None, text);
        source
    }

    /// Reads a flow file and what it includes. A [`Loader`] has more options.
    ///
    /// # Errors
    ///
    /// As [`Loader::read`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().read(path)
    }

    /// Every file that was read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|file| file.path.as_deref())
    }

    /// The paths at which a new file would change the flow.
    pub(crate) fn missing_paths(&self) -> impl Iterator<Item = &Path> {
        self.missing.iter().map(PathBuf::as_path)
    }

    fn add(&mut self, name: &str, path: Option<&Path>, text: &str) -> usize {
        let (start, text) =
            (self.text.len(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"));
        self.line_starts.extend(std::iter::once(start).chain(text.match_indices('\n').map(|(at, _)| start + at + 1)));
        self.files.push(File {
            name: name.to_owned(),
            path: path.map(Path::to_owned),
            span: (start..start + text.len()).into(),
        });
        self.text.extend([&text, "\n"]);
        self.files.len() - 1
    }

    /// What diagnostics call a file.
    pub(crate) fn name(&self, file: usize) -> &str {
        &self.files[file].name
    }

    /// The flow's name without its folders, which is all that generated code may depend on.
    pub(crate) fn file_name(&self) -> &str {
        Path::new(self.name(0)).file_name().and_then(|name| name.to_str()).unwrap_or(self.name(0))
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn span(&self, file: usize) -> Span {
        self.files[file].span
    }

    #[cfg(feature = "cli")]
    pub(crate) fn file_count(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn roots(&self) -> &[usize] {
        &self.roots
    }

    /// The file of the `include` whose path is at `path`.
    pub(crate) fn included(&self, path: Span) -> Result<usize, Diagnostic> {
        let from_text = || Err(Diagnostic::error("a flow that is given as text cannot include a file").at(path));
        self.includes.get(&path.start).cloned().unwrap_or_else(from_text)
    }

    pub(crate) fn file_at(&self, offset: usize) -> usize {
        self.files.partition_point(|file| file.span.start <= offset) - 1
    }

    /// The line of a byte in its file, counted from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_index(offset) + 1 - self.line_index(self.span(self.file_at(offset)).start)
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of the whole lines that `span` touches.
    pub(crate) fn whole_lines(&self, span: Span) -> Range<usize> {
        let next = self.line_starts.get(self.line_index(span.end) + 1).copied().unwrap_or(usize::MAX);
        self.line_starts[self.line_index(span.start)]..next.min(self.span(self.file_at(span.start)).end)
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
