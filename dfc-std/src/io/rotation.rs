//! Finds what has become of a followed file while its job was down, and the files that were written after it.

use std::cmp::Reverse;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The endings of compressed files. Only the first can be read.
const PACKED: [&str; 5] = [".gz", ".xz", ".zst", ".bz2", ".zip"];
/// A number with this many digits is a date. A shorter one before an extension is more likely to name another log.
const DATE_DIGITS: usize = 8;
const SECOND: u64 = 1_000_000_000;

/// What a checkpoint knows of a file, besides its text.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// Its inode and the time of its birth, since an inode is used again. A rename changes neither.
    pub identity: [u64; 2],
    /// In nanoseconds since 1970.
    pub modified: u64,
    pub length: u64,
}

/// A file that may be the followed one, or a later one.
pub struct Generation {
    pub path: PathBuf,
    /// Whether it is the very file that was followed.
    pub is_same: bool,
    /// Whether it has been written to since.
    pub is_newer: bool,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(file);
        #[cfg(not(unix))]
        let inode = 0;
        Self {
            identity: [inode, nanoseconds(file.created())],
            modified: nanoseconds(file.modified()),
            length: file.len(),
        }
    }
}

fn nanoseconds(time: io::Result<SystemTime>) -> u64 {
    time.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos().try_into().ok()).unwrap_or(0)
}

/// The files of the log at `path` that are no older than `stamp`, in the order of their writing. The last is `path`.
pub fn generations(path: &Path, stamp: Stamp) -> io::Result<Vec<Generation>> {
    let (own, now) = (path.file_name().unwrap_or_default().to_string_lossy(), Stamp::of(&path.metadata()?));
    let mut found = Vec::new();
    for entry in fs::read_dir(path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref()))?.flatten()
    {
        let Some(file) = entry.metadata().ok().filter(Metadata::is_file) else { continue };
        let (name, other) = (entry.file_name().to_string_lossy().into_owned(), Stamp::of(&file));
        let is_same = other.identity == stamp.identity;
        // Some compressors keep only whole seconds.
        let is_recent = other.modified / SECOND >= stamp.modified / SECOND;
        if other.identity != now.identity && (is_same || is_recent && is_rotated(&name, &own)) {
            // Files of one age are told apart by their numbers, which grow with age.
            let order = (other.modified, Reverse((name.len(), name)));
            found.push((
                order,
                Generation {
                    path: path.with_file_name(entry.file_name()),
                    is_same,
                    is_newer: other.modified > stamp.modified,
                },
            ));
        }
    }
    found.sort_by(|one, other| one.0.cmp(&other.0));
    let last = Generation { path: path.to_owned(), is_same: now.identity == stamp.identity, is_newer: true };
    Ok(found.into_iter().map(|(_, generation)| generation).chain([last]).collect())
}

/// Whether it is compressed in a way that no input reads.
pub fn is_unreadable(path: &Path) -> bool {
    PACKED[1..].iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

/// Whether `name` is one that rotation gives to the log `own`.
fn is_rotated(name: &str, own: &str) -> bool {
    let name = PACKED.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let is_number = |text: &str, digits: usize| {
        text.starts_with(['.', '-', '_'])
            && text.chars().all(|it| it.is_ascii_digit() || ".-_T".contains(it))
            && text.chars().filter(char::is_ascii_digit).count() >= digits
    };
    let (stem, extension) = own.split_at(own.rfind('.').unwrap_or(own.len()));
    name.strip_prefix(own).is_some_and(|rest| is_number(rest, 1))
        || name
            .strip_prefix(stem)
            .and_then(|it| it.strip_suffix(extension))
            .is_some_and(|it| is_number(it, DATE_DIGITS))
}

#[cfg(test)]
mod tests {
    use super::is_rotated;

    #[test]
    fn tells_rotated_files_from_other_logs() {
        for name in ["a.log.1", "a.log.12.gz", "a.log-20270104", "a.log.2027-01-04_10.xz", "a-2027-01-04T10-00-00.log"]
        {
            assert!(is_rotated(name, "a.log"), "{name}");
        }
        for name in ["a.log", "a.log1", "a.log.out", "a-2.log", "ab.log.1", "a.log.", "a.log.gz"] {
            assert!(!is_rotated(name, "a.log"), "{name}");
        }
    }
}
