//! Finds and reads the files of a flow.

use super::crates::{Dependency, dependency, package_of};
use crate::diagnostic::Library;
use pest::iterators::Pair;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use dfc_grammar::{FlowParser, Rule};
use pest::Parser;

use crate::diagnostic::{Diagnostics, Error, file_too_large, list};
use crate::prelude::*;

/// A builder that reads a flow file, the files that it includes or imports, and any plugins into a [`Source`].
///
/// ```
/// let source = dfc::Loader::new()
///     .include("modules")
///     .unsaved("hello.df", "node Hello () => (); initial Hello;")
///     .read("hello.df")?;
/// assert!(source.paths().eq([std::path::Path::new("hello.df")]));
/// # Ok::<(), dfc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loader {
    folders: Vec<PathBuf>,
    plugins: Vec<PathBuf>,
    /// The text that an editor has in place of a file's, by the file's real path.
    unsaved: HashMap<PathBuf, String>,
    /// The folders of the crates that Cargo is not asked about, by their names.
    libraries: HashMap<String, PathBuf>,
    /// The folder of the package that the flow is built in, if that need not be the one that its file is in.
    pub(crate) package: Option<PathBuf>,
}

struct Loading<'l> {
    loader: &'l Loader,
    source: Source,
    by_real_path: HashMap<PathBuf, usize>,
    /// The files whose includes are being read, outermost first.
    open: Vec<usize>,
}

impl Loader {
    /// Creates a loader with no search folders and no plugins.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder to search for included files that are not next to the file that includes them.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.folders.push(folder.as_ref().to_owned());
        self
    }

    /// Adds a plugin file to the flow.
    ///
    /// If `file` does not exist, the loader searches for it as for an included file, and also tries the extensions
    /// `.df` and `.flux`.
    pub fn plugin(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.plugins.push(file.as_ref().to_owned());
        self
    }

    /// Sets the folder that holds the flow files of the crate `name`.
    ///
    /// By default, an `import` asks Cargo where the crate is.
    pub fn library(&mut self, name: &str, folder: impl AsRef<Path>) -> &mut Self {
        self.libraries.insert(name.to_owned(), folder.as_ref().to_owned());
        self
    }

    /// Uses `text` as the content of the file at `path`, as for an editor's unsaved buffer.
    ///
    /// The flow's own file or an imported file need not exist on disk. An included file or a plugin must.
    pub fn unsaved(&mut self, path: impl AsRef<Path>, text: &str) -> &mut Self {
        self.unsaved.insert(real_path(path.as_ref()), text.to_owned());
        self
    }

    /// Reads the flow at `path`, with its included files, imports and plugins.
    ///
    /// An `include` or an `import` that cannot be resolved is not reported until the flow is compiled.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read, is too large, or is not UTF-8.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Source, Error> {
        let path = path.as_ref();
        let mut loading =
            Loading { loader: self, source: Source::default(), by_real_path: HashMap::new(), open: Vec::new() };
        let mut roots = vec![loading.file(path, None)?];
        for plugin in &self.plugins {
            let names = ["", ".df", ".flux"].map(|extension| PathBuf::from(format!("{}{extension}", plugin.display())));
            let searched = names.iter().flat_map(|name| self.places(path, name));
            let found = loading.first_file(std::iter::once(plugin.clone()).chain(searched));
            let missing = || Error::call(format!("cannot find the plugin {}", plugin.display()));
            roots.push(loading.file(&found.ok_or_else(missing)?, None)?);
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
    fn file(&mut self, path: &Path, library: Option<&Library>) -> Result<usize, Error> {
        let real = real_path(path);
        if let Some(&known) = self.by_real_path.get(&real) {
            return Ok(known);
        }
        let text = self.loader.unsaved.get(&real).map_or_else(|| read_text(path), |text| Ok(text.clone()))?;
        let file = self.source.add(&path.display().to_string(), Some(path), &text);
        self.source.files[file].library = library.cloned();
        self.by_real_path.insert(real, file);
        self.open.push(file);
        let Span { start, end } = self.source.span(file);
        let text = self.source.text[start..end].to_owned();
        // The scan is a noticeable part of a build, and most large files have neither word.
        let scanned = if ["include", "import"].iter().any(|word| text.contains(word)) { &*text } else { "" };
        let scan = FlowParser::parse(Rule::includes, scanned).into_iter().flatten().flat_map(Pair::into_inner);
        let span_of = |pair: &Pair<'_, Rule>| Span::from(start + pair.as_span().start()..start + pair.as_span().end());
        for pair in scan {
            if pair.as_rule() == Rule::include_path {
                let found = self.find(path, span_of(&pair)).map(|found| (found, library.cloned()));
                self.follow(found, span_of(&pair), "includes")?;
            }
            let word = |name: Pair<'_, Rule>| name.as_str().replace("r#", "");
            let parts = |rule| pair.clone().into_inner().filter(move |part| part.as_rule() == rule);
            for imported in parts(Rule::imported) {
                let words = parts(Rule::name).chain(imported.clone().into_inner().next()).map(word).collect_vec();
                let place = span_of(&imported.clone().into_inner().next().unwrap_or(imported));
                let whole = parts(Rule::name).next().map_or(place, |first| span_of(&first).to(place));
                let found = self.find_library(&words, library, whole).map(|(path, it)| (path, Some(it)));
                self.follow(found, place, "imports")?;
            }
        }
        self.open.pop();
        Ok(file)
    }

    /// Reads the file that is named at `span`, and notes it or why there is none. `verb` is what the statement does.
    fn follow(&mut self, found: Fallible<(PathBuf, Option<Library>)>, span: Span, verb: &str) -> Result<(), Error> {
        let outcome = match self.check_room(span).and(found) {
            Ok((path, library)) => {
                let file = self.file(&path, library.as_ref())?;
                self.refuse_cycle(file, span, verb).and_then(|()| self.refuse_two_uses(file, span, verb)).map(|()| file)
            }
            Err(diagnostic) => Err(diagnostic),
        };
        self.source.includes.insert(span.start, outcome);
        Ok(())
    }

    fn check_room(&self, span: Span) -> Fallible<()> {
        if self.open.len() > limits::NESTING {
            bail!(span, "files include one another deeper than the limit of {}", limits::NESTING);
        }
        if self.source.files.len() >= limits::FILES || self.source.text.len() > limits::FILE_BYTES {
            bail!(span, "a flow has at most {} files, with {} MiB in all", limits::FILES, limits::FILE_BYTES >> 20);
        }
        Ok(())
    }

    fn refuse_two_uses(&self, file: usize, span: Span, verb: &str) -> Fallible<()> {
        if verb == "imports" && self.source.files[file].library.is_none() {
            bail!(span, "this file is included in the flow, so it cannot be imported too");
        }
        Ok(())
    }

    /// The file that `words` name: a crate, and then a path in it. `importer` is the library that names it, if it is one.
    fn find_library(
        &mut self,
        words: &[String],
        importer: Option<&Library>,
        span: Span,
    ) -> Fallible<(PathBuf, Library)> {
        let (name, module) = (&words[0], &words[1..]);
        let (folder, root) = self.find_crate(name, importer).map_err(|it| it.at(span))?;
        let path = folder.join(module.join("/") + ".df");
        if path.is_file() || self.loader.unsaved.contains_key(&real_path(&path)) {
            return Ok((path, Library { folder, root, module: module.join("::") }));
        }
        let on_disk =
            path.parent().and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten().map(|it| it.path());
        let beside = on_disk.chain(self.loader.unsaved.keys().filter(|it| it.parent() == path.parent()).cloned());
        let names = beside.filter_map(|it| Some(it.file_name()?.to_str()?.strip_suffix(".df")?.to_owned()));
        let names = list(names.sorted().dedup().map(|name| format!("`{name}`")), "and");
        let note =
            if names.is_empty() { format!("there is no file {}", path.display()) } else { format!("it has {names}") };
        Err(error!(span, "the crate `{name}` has no library `{}`", module.join("::")).note(note))
    }

    /// The folder of a crate's sources, and the path by which the flow's Rust reaches the crate.
    fn find_crate(&mut self, name: &str, importer: Option<&Library>) -> Fallible<(PathBuf, String)> {
        let own_package = self.loader.package.clone().or_else(|| package_of(self.source.paths().next()?));
        let direct =
            format!("::{}", if rust::is_usable(name) { identifier(name).to_string() } else { name.to_owned() });
        match (name, importer, self.loader.libraries.get(name), own_package) {
            ("crate", Some(library), ..) => Ok((library.folder.clone(), library.root.clone())),
            (_, _, Some(folder), _) => Ok((folder.clone(), direct)),
            ("crate", .., Some(package)) => Ok((package.join("src"), name.to_owned())),
            (.., None) => {
                Err(error!("cannot find the crate `{name}`").note("this flow is not in a folder of a Cargo package"))
            }
            (.., Some(package)) => {
                let user = importer.and_then(|it| package_of(&it.folder)).unwrap_or(package.clone());
                let Dependency { folder, is_direct, manifests } = dependency(&package, &user, name)?;
                self.source.manifests.extend(manifests);
                // The flow's crate can reach a crate that it does not depend on only through the library that does.
                Ok((
                    folder,
                    importer.filter(|_| !is_direct).map_or(direct.clone(), |it| format!("{}{direct}", it.root)),
                ))
            }
        }
    }

    fn find(&mut self, includer: &Path, span: Span) -> Fallible<PathBuf> {
        let name = self.source.text[span.range()].trim_matches('"').to_owned();
        let (loader, error) = (self.loader, |message| Diagnostic::error(message).at(span));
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

    fn refuse_cycle(&self, included: usize, span: Span, verb: &str) -> Fallible<()> {
        let Some(first) = self.open.iter().position(|&open| open == included) else { return Ok(()) };
        let names = self.open[first..].iter().chain([&included]).map(|&file| self.source.name(file)).collect_vec();
        Err(error!(span, "this file {verb} itself: {}", names.join(" -> ")))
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
    /// Reads the flow at `path`, with the files that it includes or imports. Use a [`Loader`] for more options.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`Loader::read`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().read(path)
    }
}
