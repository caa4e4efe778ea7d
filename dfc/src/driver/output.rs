//! Writes generated code to a file, safely.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::diagnostic::Error;
use crate::emit::HEADER;

/// Writes generated code to `path` atomically, and leaves the file untouched if it already has that content.
///
/// # Errors
///
/// Fails if `path` cannot be written, or if it already holds something that dfc did not generate.
pub fn write_generated(path: impl AsRef<Path>, rust: &str) -> Result<(), Error> {
    write_own(path.as_ref(), rust, |old| old.starts_with(HEADER.as_bytes()))
}

/// The same for any text. `is_own` says whether dfc wrote what is there now.
///
/// # Errors
///
/// As [`write_generated`].
pub fn write_own(path: &Path, text: &str, is_own: impl Fn(&[u8]) -> bool) -> Result<(), Error> {
    let failed = |error: io::Error| Error::call(format!("cannot write {}: {error}", path.display()));
    let target = match fs::canonicalize(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => match fs::read_link(path) {
            // A link whose target does not exist yet stays a link.
            Ok(target) => return write_own(&path.with_file_name(target), text, is_own),
            Err(_) => path.to_owned(),
        },
        found => {
            let target = found.map_err(failed)?;
            let old = target.is_file().then(|| fs::read(&target)).transpose().map_err(failed)?;
            match old {
                Some(old) if old == text.as_bytes() => return Ok(()),
                Some(old) if old.is_empty() || is_own(&old) => target,
                _ => {
                    let message = format!("{} was not written by dfc, so it is not replaced", path.display());
                    return Err(Error::call(message));
                }
            }
        }
    };
    let temporary = target.with_file_name(format!(".dfc-{}-{:?}.tmp", std::process::id(), std::thread::current().id()));
    fs::write(&temporary, text).and_then(|()| fs::rename(&temporary, &target)).map_err(|error| {
        // The first error is the one to report.
        let _ = fs::remove_file(&temporary);
        failed(error)
    })
}
