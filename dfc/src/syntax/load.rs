//! Finds and reads the files of a flow.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use dfc_grammar::{FlowParser, Rule};
use pest::Parser;

use crate::diagnostic::{Diagnostics, Error, file_too_large, list};
use crate::prelude::*;

/// Reads a flow with the files that it includes, and with plugins.
///
/// ```no_run
/// let source = dfc::Loader::new().include("modules").plugin("audit.df").read("server.df")?;
/// # Ok::<(), dfc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loader {
    folders: Vec<PathBuf>,
    plugins: Vec<PathBuf>,
    /// The text that an editor has in place of a file's, by the file's real path.
    unsaved: HashMap<PathBuf, String>,
}

struct Loading<'l> {
    loader: &'l Loader,
    source: Source,
    by_real_path: HashMap<PathBuf, usize>,
    /// The files whose includes are being read, outermost first.
    open: Vec<usize>,
}

impl Loader {
    /// With no folders to search and no plugins.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks in `folder` for an included file that is not beside the file that includes it.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.folders.push(folder.as_ref().to_owned());
        self
    }

    /// Adds a plugin's file. One that is not at this path is looked for as an included file is, also with `.df` or
    /// `.flux` after it.
    pub fn plugin(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.plugins.push(file.as_ref().to_owned());
        self
    }

    /// Reads `text` in place of the file at `path`, which need not exist.
    pub fn unsaved(&mut self, path: impl AsRef<Path>, text: &str) -> &mut Self {
        self.unsaved.insert(real_path(path.as_ref()), text.to_owned());
        self
    }

    /// Reads the flow at `path`. An `include` that cannot be followed is reported when the flow is compiled.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, is too large, or is not UTF-8.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Source, Error> {
        let path = path.as_ref();
        let mut loading =
            Loading { loader: self, source: Source::default(), by_real_path: HashMap::new(), open: Vec::new() };
        let mut roots = vec![loading.file(path)?];
        for plugin in &self.plugins {
            let names = ["", ".df", ".flux"].map(|extension| PathBuf::from(format!("{}{extension}", plugin.display())));
            let searched = names.iter().flat_map(|name| self.places(path, name));
            let found = loading.first_file(std::iter::once(plugin.clone()).chain(searched));
            let missing = || Error::call(format!("cannot find the plugin {}", plugin.display()));
            roots.push(loading.file(&found.ok_or_else(missing)?)?);
        }
        Ok(Source { roots, ..loading.source })
    }

    fn places<'a>(&'a self, includer: &'a Path, name: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let folders = self.folders.iter().map(PathBuf::as_path);
        includer.parent().into_iter().chain(folders).map(move |folder| folder.join(name))
    }
}

impl Loading<'_> {
    /// Reads a file and all that it includes, unless that has been done.
    fn file(&mut self, path: &Path) -> Result<usize, Error> {
        let real = real_path(path);
        if let Some(&known) = self.by_real_path.get(&real) {
            return Ok(known);
        }
        let text = self.loader.unsaved.get(&real).map_or_else(|| read_text(path), |text| Ok(text.clone()))?;
        let file = self.source.add(&path.display().to_string(), Some(path), &text);
        self.by_real_path.insert(real, file);
        self.open.push(file);
        let Span { start, end } = self.source.span(file);
        let scan = FlowParser::parse(Rule::includes, &self.source.text[start..end]).into_iter().flatten();
        let written =
            scan.flat_map(pest::iterators::Pair::into_inner).filter(|pair| pair.as_rule() == Rule::include_path);
        let spans = written.map(|pair| Span::from(start + pair.as_span().start()..start + pair.as_span().end()));
        for span in spans.collect_vec() {
            let included = match self.find(path, span) {
                Ok(found) => {
                    let included = self.file(&found)?;
                    self.refuse_cycle(included, span).map(|()| included)
                }
                Err(diagnostic) => Err(diagnostic),
            };
            self.source.includes.insert(span.start, included);
        }
        self.open.pop();
        Ok(file)
    }

    fn find(&mut self, includer: &Path, span: Span) -> Fallible<PathBuf> {
        let name = self.source.text[span.range()].trim_matches('"').to_owned();
        let (loader, error) = (self.loader, |message| Diagnostic::error(message).at(span));
        if self.open.len() > limits::NESTING {
            return Err(error(format!("files include one another deeper than the limit of {}", limits::NESTING)));
        }
        if self.source.files.len() >= limits::FILES || self.source.text.len() > limits::FILE_BYTES {
            bail!(span, "a flow has at most {} files, with {} MiB in all", limits::FILES, limits::FILE_BYTES >> 20);
        }
        let places = || loader.places(includer, Path::new(&name));
        self.first_file(places()).ok_or_else(|| {
            error(format!("cannot find `{name}`"))
                .note(format!("there is no file {}", list(places().map(|place| place.display().to_string()), "or")))
                .help("name another folder to look in with `-I`, or with `Build::include`")
        })
    }

    /// The first of `places` that is a file. Those before it are remembered, since a new file there would be read instead.
    fn first_file(&mut self, places: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
        for place in places {
            if place.is_file() {
                return Some(place);
            }
            self.source.missing.insert(place);
        }
        None
    }

    fn refuse_cycle(&self, included: usize, span: Span) -> Fallible<()> {
        let Some(first) = self.open.iter().position(|&open| open == included) else { return Ok(()) };
        let names = self.open[first..].iter().chain([&included]).map(|&file| self.source.name(file)).collect_vec();
        Err(error!(span, "this file includes itself: {}", names.join(" -> ")))
    }
}

pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::call(format!("cannot read {name}: {error}")))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(Diagnostics::new(Source::new(&name, ""), vec![file_too_large()]).into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let source = Source::new(&name, &format!("{}{}", String::from_utf8_lossy(valid), char::REPLACEMENT_CHARACTER));
        let end = source.span(0).end;
        let place = (end - char::REPLACEMENT_CHARACTER.len_utf8()..end).into();
        let label = format!("byte 0x{:02X} is not valid here", rest[0]);
        let diagnostic = error!("this file is not UTF-8").label(place, label).help("save the file as UTF-8");
        Diagnostics::new(source, vec![diagnostic]).into()
    })
}

impl Source {
    /// Reads a flow file and what it includes. A [`Loader`] has more options.
    ///
    /// # Errors
    ///
    /// As [`Loader::read`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().read(path)
    }
}
