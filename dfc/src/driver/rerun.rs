//! Tells Cargo when to run a build script again.

use std::path::Path;

use crate::diagnostic::Error;

/// Has Cargo run the script again when `path` changes, and gives that as text.
pub fn watch(path: &Path) -> Result<&str, Error> {
    let shown = path.to_str().filter(|path| !path.contains(['\n', '\r']));
    let shown =
        shown.ok_or_else(|| Error::call(format!("Cargo cannot watch the path {:?}", path.to_string_lossy())))?;
    println!("cargo::rerun-if-changed={shown}");
    Ok(shown)
}

/// Has Cargo run the script again when a file appears at one of `paths`.
///
/// Cargo runs a script on every build if it watches a missing path, or a folder that contains the target folder. But in
/// a watched folder it ignores a symbolic link until the link's target exists. So this watches a folder of such links.
#[cfg(unix)]
pub fn watch_missing<'p>(paths: impl Iterator<Item = &'p Path>) -> Result<(), Error> {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::{fs, io, os, path, time};

    /// One script can compile several flows, and each gets a folder.
    static FOLDERS: AtomicUsize = AtomicUsize::new(0);

    // A folder of that name is never read as a flow, and Cargo would take a link to it for a change.
    let paths: Vec<&Path> = paths.filter(|path| !path.exists()).collect();
    let Some(out_dir) = std::env::var_os("OUT_DIR").filter(|_| !paths.is_empty()) else { return Ok(()) };
    let folder = Path::new(&out_dir).join(format!("dfc-missing-{}", FOLDERS.fetch_add(1, Ordering::Relaxed)));
    let link_all = || -> io::Result<()> {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        for (number, missing) in paths.iter().enumerate() {
            os::unix::fs::symlink(path::absolute(missing)?, folder.join(number.to_string()))?;
        }
        // Otherwise the folder itself would count as changed since the script began.
        fs::File::open(&folder)?.set_modified(time::UNIX_EPOCH)
    };
    link_all().map_err(|error| Error::call(format!("cannot write {}: {error}", folder.display())))?;
    watch(&folder).map(drop)
}

/// Has Cargo run the script again when anything changes in the nearest folder above each of `paths`.
///
/// That is coarser than on Unix, because making a symbolic link takes a privilege on Windows.
#[cfg(not(unix))]
pub fn watch_missing<'p>(mut paths: impl Iterator<Item = &'p Path>) -> Result<(), Error> {
    paths.try_for_each(|path| {
        watch(path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new("."))).map(drop)
    })
}
