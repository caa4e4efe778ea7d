//! The text that every span refers to.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Diagnostic, Span};
use crate::limits;

/// The source text of a flow, together with the text of its included files and plugins.
///
/// Create a source from a string with [`Source::new`], or from a file with [`Source::read`] or a
/// [`Loader`](crate::Loader).
///
/// ```
/// let source = dfc::Source::new("hello.df", "node Hello () => (); initial Hello;");
/// assert!(dfc::Compiler::new().check(&source).is_ok());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Each file's text, and a line break after it.
    pub(crate) text: String,
    pub(crate) line_starts: Vec<usize>,
    /// The flow's own file is the first.
    pub(crate) files: Vec<SourceFile>,
    /// The files that nothing has to include: the flow's own, and the plugins.
    pub(crate) roots: Vec<usize>,
    /// By where its name is written: the file of each `include` and each import, or why there is none.
    pub(crate) includes: HashMap<usize, Result<usize, Diagnostic>>,
    /// Where an included file or a plugin was looked for in vain.
    pub(crate) missing: BTreeSet<PathBuf>,
    /// The files of Cargo's that say where the imported libraries are.
    pub(crate) manifests: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub(crate) name: String,
    pub(crate) path: Option<PathBuf>,
    pub(crate) span: Span,
    /// Set if it is a library, or is included by one.
    pub(crate) library: Option<Library>,
}

/// Where an imported file belongs.
#[derive(Clone, Debug)]
pub(crate) struct Library {
    /// The folder of its crate's sources.
    pub(crate) folder: PathBuf,
    /// The path by which the flow's Rust reaches that crate, such as `::dfc_std`.
    pub(crate) root: String,
    /// The path of the file within the crate, such as `io`.
    pub(crate) module: String,
}

impl Source {
    /// Creates a source from a string. Diagnostics use `name` as its file name.
    ///
    /// Such a flow cannot include or import files. A byte order mark is ignored, and all line endings are treated
    /// alike.
    #[must_use]
    pub fn new(name: &str, text: &str) -> Self {
        let mut source = Self { roots: vec![0], ..Self::default() };
        source.add(name, None, text);
        source
    }

    /// Returns an iterator over the paths of all the files that were read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|file| file.path.as_deref())
    }

    /// The files that were read and are no part of a library.
    pub(crate) fn own_paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|file| file.library.is_none()).filter_map(|file| file.path.as_deref())
    }

    /// The paths at which a new file would change the flow.
    pub(crate) fn missing_paths(&self) -> impl Iterator<Item = &Path> {
        self.missing.iter().map(PathBuf::as_path)
    }

    pub(crate) fn add(&mut self, name: &str, path: Option<&Path>, text: &str) -> usize {
        let start = self.text.len();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        self.line_starts.extend(std::iter::once(start).chain(text.match_indices('\n').map(|(at, _)| start + at + 1)));
        let span = (start..start + text.len()).into();
        self.files.push(SourceFile { name: name.to_owned(), path: path.map(Path::to_owned), span, library: None });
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

    /// `flow.df:7`, without the file's folders, since generated code may not depend on those.
    pub(crate) fn file_and_line(&self, offset: usize) -> String {
        let name = self.name(self.file_at(offset));
        let name = Path::new(name).file_name().and_then(|name| name.to_str()).unwrap_or(name);
        format!("{}:{}", name.escape_debug(), self.line(offset))
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn span(&self, file: usize) -> Span {
        self.files[file].span
    }

    pub(crate) fn file_count(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn roots(&self) -> &[usize] {
        &self.roots
    }

    /// The file of the `include` whose path is at `path`.
    pub(crate) fn included(&self, path: Span) -> Result<usize, Diagnostic> {
        let from_text =
            || Err(Diagnostic::error("a flow that is given as text cannot include or import a file").at(path));
        self.includes.get(&path.start).cloned().unwrap_or_else(from_text)
    }

    pub(crate) fn file_at(&self, offset: usize) -> usize {
        self.files.partition_point(|file| file.span.start <= offset) - 1
    }

    /// The line of a byte in its file, counted from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_index(offset) + 1 - self.line_index(self.span(self.file_at(offset)).start)
    }

    pub(crate) fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of the whole lines that `span` touches.
    pub(crate) fn whole_lines(&self, span: Span) -> Range<usize> {
        let next = self.line_starts.get(self.line_index(span.end) + 1).copied().unwrap_or(usize::MAX);
        self.line_starts[self.line_index(span.start)]..next.min(self.span(self.file_at(span.start)).end)
    }
}

pub fn file_too_large() -> Diagnostic {
    Diagnostic::error(format!("this file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20))
}
