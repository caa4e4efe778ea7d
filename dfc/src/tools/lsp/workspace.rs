//! The open files, and the flows that each is part of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::protocol::{At, Initialize, Options, path_of, uri_of};
use crate::load::real_path;
use crate::tools::flows_in;
use crate::tools::index::Index;
use crate::{Compiler, Diagnostics, Error, Loader, Source};

/// No more files of a workspace are read to find out what includes an open one.
const MOST_FILES: usize = 2000;

pub struct Workspace {
    folders: Vec<PathBuf>,
    compiler: Compiler,
    /// With no text of the editor's.
    loader: Loader,
    /// By real path: the URI and the text.
    open: BTreeMap<PathBuf, (String, String)>,
    /// For each flow file, the others that it reads. It is made again after a file is opened, closed or saved.
    includes: Option<BTreeMap<PathBuf, BTreeSet<PathBuf>>>,
    /// By its own file. It is emptied by every change.
    flows: BTreeMap<PathBuf, Rc<Flow>>,
}

pub struct Flow {
    pub source: Source,
    pub index: Index,
    pub diagnostics: Diagnostics,
}

impl Workspace {
    pub fn new(start: &Initialize) -> Self {
        let uris = start.workspace_folders.iter().flatten().map(|folder| &folder.uri).chain(&start.root_uri);
        let mut folders: Vec<PathBuf> = uris.map(|uri| path_of(uri)).collect();
        folders.dedup();
        let (mut compiler, mut loader, none) = (Compiler::new(), Loader::new(), Options::default());
        let Options { include, threads, cluster } = start.initialization_options.as_ref().unwrap_or(&none);
        include
            .iter()
            .for_each(|folder| _ = loader.include(folders.first().map_or(folder.clone(), |root| root.join(folder))));
        threads.then(|| compiler.threads());
        cluster.then(|| compiler.cluster());
        Self { folders, compiler, loader, open: BTreeMap::new(), includes: None, flows: BTreeMap::new() }
    }

    /// `None` closes the file.
    pub fn set(&mut self, uri: &str, text: Option<String>) {
        // The compiler skips a byte order mark, but an editor that sends one counts it as a column.
        let text = text.map(|text| text.strip_prefix('\u{feff}').map_or(text.clone(), |rest| format!(" {rest}")));
        let is_same_set = match text {
            Some(text) => self.open.insert(path_of(uri), (uri.to_owned(), text)).is_some(),
            None => self.open.remove(&path_of(uri)).is_none(),
        };
        self.flows.clear();
        self.includes.take_if(|_| !is_same_set);
    }

    pub fn forget_files(&mut self) {
        (self.includes, self.flows) = Default::default();
    }

    /// A file that is not open can change on disk with no word from the editor.
    pub fn forget_flows_on_disk(&mut self) {
        self.flows.retain(|_, flow| flow.source.paths().all(|path| self.open.contains_key(&real_path(path))));
    }

    pub fn open_uris(&self) -> impl Iterator<Item = String> {
        self.open.values().map(|(uri, _)| uri.clone())
    }

    pub fn text(&self, uri: &str) -> Option<&str> {
        self.open.get(&path_of(uri)).map(|(_, text)| &**text)
    }

    /// An open file keeps the spelling that the editor has for it.
    pub fn uri(&self, file: &str) -> String {
        let path = real_path(Path::new(file));
        self.open.get(&path).map_or_else(|| uri_of(&path), |(uri, _)| uri.clone())
    }

    fn loader(&self) -> Loader {
        let mut loader = self.loader.clone();
        self.open.iter().for_each(|(path, (_, text))| _ = loader.unsaved(path, text));
        loader
    }

    /// The files that include the one at `path` and that nothing includes, or else that file itself.
    pub fn roots(&mut self, path: &Path) -> Vec<PathBuf> {
        let loader = self.loader();
        let includes = self.includes.get_or_insert_with(|| {
            let beside = self
                .open
                .keys()
                .filter_map(|path| path.parent()?.read_dir().ok())
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            let beside =
                beside.filter(|path| path.extension().is_some_and(|it| it == "df" || it == "flux") && path.is_file());
            let files =
                beside.chain(self.folders.iter().flat_map(|folder| flows_in(folder, &["df", "flux"]))).take(MOST_FILES);
            let files: BTreeSet<PathBuf> =
                files.map(|path| real_path(&path)).chain(self.open.keys().cloned()).collect();
            files
                .into_iter()
                .filter_map(|file| {
                    Some((file.clone(), loader.read(file).ok()?.paths().skip(1).map(real_path).collect()))
                })
                .collect()
        });
        let includers: Vec<_> = includes.iter().filter(|(_, included)| included.contains(path)).collect();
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

    /// With `edited` in place of those files.
    pub fn analyse(&self, root: &Path, edited: &[(PathBuf, String)]) -> Result<Flow, Error> {
        let mut loader = self.loader();
        edited.iter().for_each(|(path, text)| _ = loader.unsaved(path, text));
        let source = loader.read(root)?;
        let (index, diagnostics) = Index::new(&self.compiler, &source)?;
        Ok(Flow { source, index, diagnostics })
    }

    /// The first flow that the file at `path` is part of. An unsaved change may have taken it out of the others.
    pub fn flow_of(&mut self, path: &Path) -> Result<Rc<Flow>, Error> {
        let root = self.roots(path).swap_remove(0);
        self.flow(&root).ok().filter(|flow| flow.name_of(path).is_some()).map_or_else(|| self.flow(path), Ok)
    }

    /// The flow and the offset that a request is about.
    pub fn place(&mut self, at: &At) -> Result<(Rc<Flow>, Option<usize>), Error> {
        let path = path_of(&at.text_document.uri);
        let flow = self.flow_of(&path)?;
        let offset =
            flow.name_of(&path).and_then(|name| flow.source.offset(&name, at.position.line, at.position.character));
        Ok((flow, offset))
    }
}

impl Flow {
    /// What its source calls the file at the real path `path`.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        self.source.paths().find(|own| real_path(own) == path).map(|own| own.display().to_string())
    }
}
