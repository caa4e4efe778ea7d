//! The flow files of dfc-std, which are built in so that they are found outside any crate too.

use std::path::{Path, PathBuf};

use crate::diagnostic::Error;
use crate::syntax::Loader;

/// Where the files seem to be. One is written there only when an editor is about to open it.
fn folder() -> PathBuf {
    let home = || std::env::home_dir().map(|home| home.join(".cache"));
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home).unwrap_or_default();
    cache.join(concat!("dfc/dfc-std-", env!("CARGO_PKG_VERSION")))
}

/// A loader that has those files.
#[must_use]
pub fn loader() -> Loader {
    let (mut loader, folder) = (Loader::new(), folder());
    dfc_std::FLOWS.iter().for_each(|(name, text)| _ = loader.unsaved(folder.join(name), text));
    loader.library("dfc_std", folder);
    loader
}

/// Makes sure that `path` is on the disk, if it is one of those files.
pub fn write_out(path: &Path) -> Result<(), Error> {
    let Some((_, text)) = dfc_std::FLOWS.iter().find(|(name, _)| folder().join(name) == path) else { return Ok(()) };
    let written = std::fs::create_dir_all(folder()).and_then(|()| std::fs::write(path, text));
    written.map_err(|error| Error::call(format!("cannot write {}: {error}", path.display())))
}
