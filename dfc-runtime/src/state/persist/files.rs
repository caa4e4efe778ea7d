//! Finds the files that the strings in a source's state name, and tells whether they have changed.

use core::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::string::String;
use std::vec::Vec;

use crate::state::wire::Encoder;

/// The files and folders that have been named.
#[derive(Default)]
pub struct NamedFiles {
    found: BTreeSet<PathBuf>,
    /// The names in the working folder and in the root. They rule out ordinary text with no system call for each string.
    first_names: [OnceCell<Option<HashSet<OsString>>>; 2],
}

impl NamedFiles {
    /// Keeps `path` if it exists.
    pub fn note(&mut self, path: &Path) {
        if self.may_exist(path) && !self.found.contains(path) && path.exists() {
            self.found.insert(path.into());
        }
    }

    /// The same for each string in the output of `Debug`.
    pub fn note_quoted(&mut self, text: &str) {
        let text = text.replace("'\"'", "");
        let mut rest = text.chars();
        while rest.any(|character| character == '"') {
            let name: String = core::iter::from_fn(|| next_unescaped(&mut rest)).collect();
            self.note(Path::new(&name));
        }
    }

    /// Names are compared in lower case, because some file systems ignore case.
    fn may_exist(&self, path: &Path) -> bool {
        let Some(Component::Normal(first)) = path.components().find(|part| *part != Component::RootDir) else {
            return true;
        };
        let (names, folder) = if path.has_root() { (&self.first_names[0], "/") } else { (&self.first_names[1], ".") };
        let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_ascii_lowercase())).collect();
        let names = names.get_or_init(|| io::Result::ok(list()));
        names.as_ref().is_none_or(|names| names.contains(&first.to_ascii_lowercase()))
    }

    /// Writes the identity of each, and says whether all have one. A folder stands for the files that are directly in it.
    pub fn write(&self, out: &mut Encoder) -> bool {
        let mut write = |path: &PathBuf| {
            let files = if path.is_dir() { files_in(path)? } else { [path.clone()].into() };
            files.iter().try_for_each(|file| {
                out.put(file.as_os_str().as_encoded_bytes());
                write_identity(&file.metadata()?, out)
            })
        };
        self.found.iter().filter(|path| write(path).is_err()).count() == 0
    }
}

/// The next character of a string that `Debug` has quoted, or `None` at its end.
fn next_unescaped(rest: &mut core::str::Chars<'_>) -> Option<char> {
    match rest.next()? {
        '"' => None,
        '\\' => Some(match rest.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => {
                let digits: String = rest.skip(1).take_while(|&digit| digit != '}').collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32).unwrap_or_default()
            }
            other => other,
        }),
        other => Some(other),
    }
}

/// Writes which file this is, and when it last changed. Fails for a pipe or a device, which gives other data each time.
pub fn write_identity(metadata: &Metadata, out: &mut Encoder) -> io::Result<()> {
    if !metadata.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    #[cfg(unix)]
    out.put(&std::os::unix::fs::MetadataExt::ino(metadata));
    out.put(&(metadata.len(), metadata.modified()?));
    Ok(())
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}
