//! The open files, and the flows that each is part of.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gen_lsp_types::{TextDocumentPositionParams, Uri};
use serde::Deserialize;

use super::{path_of, uri_of};
use crate::diagnostic::{Diagnostics, Error};
use crate::driver::Compiler;
use crate::prelude::*;
use crate::syntax::{Loader, real_path};
use crate::tools::index::Index;
use crate::tools::search::linked_flows_in;

/// No more files of a workspace are read to find out what includes an open one.
const MOST_FILES: usize = 2000;

/// The initialization options, which are as on the command line. Paths start at the first folder of the workspace.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    include: Vec<PathBuf>,
    threads: bool,
    cluster: bool,
}

/// A file can have several paths through symbolic links. Its real path identifies it, but the editor has to get back the
/// spelling that it knows.
pub struct Workspace {
    /// As the editor spells them.
    folders: Vec<PathBuf>,
    compiler: Compiler,
    /// A loader that has none of the editor's unsaved texts.
    loader: Loader,
    /// The last one was changed last. If a file is open under two paths, that is the text that counts.
    open: Vec<Document>,
    /// The flow files by their real paths. They are found again after a file is opened, closed or saved.
    files: Option<BTreeMap<PathBuf, FlowFile>>,
    /// The flows that have been analysed, by their main files. Every change empties this.
    flows: BTreeMap<PathBuf, Rc<Flow>>,
}

pub struct Document {
    uri: Uri,
    /// As the editor spells it. The real path is not kept, since it changes when a new file is first saved.
    path: PathBuf,
    pub version: i32,
    pub text: String,
}

struct FlowFile {
    /// The path by which it was found.
    spelling: PathBuf,
    /// The real paths of the other files that it reads.
    includes: BTreeSet<PathBuf>,
}

pub struct Flow {
    pub source: Source,
    compiler: Compiler,
    /// Each is worked out when it is first wanted. The index takes twice as long as the diagnostics alone, and brings them.
    index: OnceCell<Index>,
    diagnostics: OnceCell<Diagnostics>,
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>, Options { include, threads, cluster }: &Options) -> Self {
        let (mut compiler, mut loader) = (Compiler::new(), crate::tools::standard::loader());
        let searched = include.iter();
        searched
            .for_each(|folder| _ = loader.include(folders.first().map_or(folder.clone(), |root| root.join(folder))));
        threads.then(|| compiler.threads());
        cluster.then(|| compiler.cluster());
        Self { folders, compiler, loader, open: Vec::new(), files: None, flows: BTreeMap::new() }
    }

    /// Opens the file, or replaces its text.
    pub fn edit(&mut self, uri: Uri, version: i32, text: &str) {
        // The compiler skips a byte order mark, but an editor that sends one counts it as a column.
        let text = text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!(" {rest}"));
        if self.document(&uri).is_none() {
            self.files = None;
        }
        self.open.retain(|document| document.uri != uri);
        self.open.push(Document { path: path_of(&uri), uri, version, text });
        self.flows.clear();
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.retain(|document| document.uri != *uri);
        self.forget_files();
    }

    pub fn forget_files(&mut self) {
        (self.files, self.flows) = Default::default();
    }

    /// A file that is not open can change on disk with no word from the editor.
    pub fn forget_flows_on_disk(&mut self) {
        let open: BTreeSet<PathBuf> = self.open.iter().map(|document| real_path(&document.path)).collect();
        self.flows.retain(|_, flow| flow.source.own_paths().all(|path| open.contains(&real_path(path))));
    }

    pub fn open_uris(&self) -> impl Iterator<Item = Uri> {
        self.open.iter().map(|document| document.uri.clone())
    }

    pub fn document(&self, uri: &Uri) -> Option<&Document> {
        self.open.iter().find(|document| document.uri == *uri)
    }

    fn document_at(&self, real: &Path) -> Option<&Document> {
        self.open.iter().rfind(|document| real_path(&document.path) == real)
    }

    /// The URI by which the editor knows `file`, or would if it opened it.
    pub fn uri(&self, file: &str) -> Uri {
        let real = real_path(Path::new(file));
        self.document_at(&real).map_or_else(|| uri_of(&self.spelling(&real)), |document| document.uri.clone())
    }

    /// The path by which the editor reaches the file at `real`.
    fn spelling(&self, real: &Path) -> PathBuf {
        let in_folder = |folder: &PathBuf| Some(folder.join(real.strip_prefix(real_path(folder)).ok()?));
        let open = self.document_at(real).map(|document| document.path.clone());
        let on_disk = || Some(self.files.as_ref()?.get(real)?.spelling.clone());
        open.or_else(|| self.folders.iter().find_map(in_folder)).or_else(on_disk).unwrap_or_else(|| real.to_owned())
    }

    fn loader(&self) -> Loader {
        let mut loader = self.loader.clone();
        self.open.iter().for_each(|document| _ = loader.unsaved(&document.path, &document.text));
        loader
    }

    /// The open files, those beside them, and those in the workspace's folders.
    fn find_files(&self) -> BTreeMap<PathBuf, FlowFile> {
        const EXTENSIONS: &[&str] = &["df", "flux"];
        let open = self.open.iter().map(|document| document.path.clone());
        let parents: BTreeSet<&Path> = self.open.iter().filter_map(|document| document.path.parent()).collect();
        let beside = parents.into_iter().flat_map(|folder| linked_flows_in(folder, 1, EXTENSIONS));
        let below = self.folders.iter().flat_map(|folder| linked_flows_in(folder, usize::MAX, EXTENSIONS));
        let (loader, mut files) = (self.loader(), BTreeMap::new());
        for spelling in open.chain(beside.chain(below).take(MOST_FILES)) {
            files.entry(real_path(&spelling)).or_insert_with(|| {
                let includes = loader.read(&spelling).map(|source| source.own_paths().skip(1).map(real_path).collect());
                FlowFile { spelling, includes: includes.unwrap_or_default() }
            });
        }
        files
    }

    /// The files that include the one at `path` and that nothing includes, or else that file itself.
    pub fn roots(&mut self, path: &Path) -> Vec<PathBuf> {
        let files = self.files.take().unwrap_or_else(|| self.find_files());
        let includes = self.files.insert(files).iter().map(|(file, found)| (file, &found.includes));
        let includers: Vec<_> = includes.filter(|(_, included)| included.contains(path)).collect();
        let is_outermost = |file: &&PathBuf| includers.iter().all(|(_, included)| !included.contains(*file));
        let roots: Vec<PathBuf> = includers.iter().map(|(file, _)| *file).filter(is_outermost).cloned().collect();
        if roots.is_empty() { vec![path.to_owned()] } else { roots }
    }

    pub fn flow(&mut self, root: &Path) -> Result<Rc<Flow>, Error> {
        if !self.flows.contains_key(root) {
            self.flows.insert(root.to_owned(), self.analyse(root, &[])?.into());
        }
        Ok(self.flows[root].clone())
    }

    /// Analyses the flow in `root`, with the `edited` texts in place of those files.
    pub fn analyse(&self, root: &Path, edited: &[(PathBuf, String)]) -> Result<Flow, Error> {
        let mut loader = self.loader();
        edited.iter().for_each(|(path, text)| _ = loader.unsaved(path, text));
        let source = loader.read(self.spelling(root))?;
        Ok(Flow { source, compiler: self.compiler.clone(), index: OnceCell::new(), diagnostics: OnceCell::new() })
    }

    /// The first flow that the file at `path` is part of. An unsaved change may have taken it out of the others.
    pub fn flow_of(&mut self, path: &Path) -> Result<Rc<Flow>, Error> {
        let root = self.roots(path).swap_remove(0);
        self.flow(&root).ok().filter(|flow| flow.name_of(path).is_some()).map_or_else(|| self.flow(path), Ok)
    }

    /// The flow and the offset that a request is about.
    pub fn place(&mut self, at: &TextDocumentPositionParams) -> Result<(Rc<Flow>, Option<usize>), Error> {
        let path = real_path(&path_of(&at.text_document.uri));
        let flow = self.flow_of(&path)?;
        let offset = flow.offset(&path, at.position.line as usize, at.position.character as usize);
        Ok((flow, offset))
    }
}

impl Flow {
    /// It is empty if the options do not suit the flow, as the diagnostics then say.
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let Ok((index, diagnostics)) = Index::new(&self.compiler, &self.source) else { return Index::default() };
            self.diagnostics.get_or_init(|| diagnostics);
            index
        })
    }

    pub fn diagnostics(&self) -> Result<&Diagnostics, Error> {
        if let Some(diagnostics) = self.diagnostics.get() {
            return Ok(diagnostics);
        }
        let diagnostics = match self.compiler.check(&self.source) {
            Ok(output) => output.warnings,
            Err(Error::Flow(errors)) => errors,
            Err(other) => return Err(other),
        };
        Ok(self.diagnostics.get_or_init(|| diagnostics))
    }

    /// The offset of a line and a column, both from 0, in the file at the real path `path`.
    pub fn offset(&self, path: &Path, line: usize, column: usize) -> Option<usize> {
        self.source.offset(&self.name_of(path)?, line, column)
    }

    /// The name under which the flow's source has the file whose real path is `path`.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        self.source.paths().find(|own| real_path(own) == path).map(|own| own.display().to_string())
    }
}
