//! Where one process of a job keeps its files.

use std::format;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::string::{String, ToString};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use xxhash_rust::xxh3::xxh3_128;

use super::Job;

use crate::state::wire::Trouble;

/// Upper-case letters stay, so two names that differ only in case may share files. The manifest tells them apart.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The longest name of a file on common file systems, and how much of a job's name is kept if it would pass that.
const LONGEST_NAME: usize = 255;
const SHORTENED_NAME: usize = 64;

/// The names of the two kinds of commit.
pub const MANIFEST: &str = "manifest";
pub const CHECKPOINT: &str = "checkpoint";
pub const EXTENSION: &str = "dfc-job";

/// A file that is open for reading and writing, and the path by which messages name it.
pub type BlockFile = (PathBuf, File);

/// A folder that only this process uses.
pub struct Folder {
    path: PathBuf,
    lock: File,
    /// The name of its commits.
    commit: &'static str,
}

impl Drop for Folder {
    /// Closing the file is not enough: a child process that another thread is starting has a copy of it for a moment.
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

impl Folder {
    pub fn open(job: &Job, process: usize, commit: &'static str) -> Result<Self, Trouble> {
        let path = job.folder.join(folder_name(&job.name, process));
        let made = std::path::absolute(&path).and_then(|path| create_folder(&path, true));
        let lock = made.and_then(|()| File::create(path.join("lock"))).map_err(|error| cannot("use", &path, &error))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(format!("another run is using {}", path.display())),
            Err(TryLockError::Error(error)) => Err(cannot("lock", &path, &error)),
            Ok(()) => Ok(Self { path, lock, commit }),
        }
    }

    fn blocks(&self, shuffle: usize) -> PathBuf {
        self.path.join(format!("{shuffle}.blocks"))
    }

    fn draft(&self, shuffle: usize) -> PathBuf {
        self.blocks(shuffle).with_extension("draft")
    }

    /// The blocks of a shuffle, as an earlier run left them.
    pub fn open_blocks(&self, shuffle: usize) -> Result<BlockFile, Trouble> {
        let path = self.blocks(shuffle);
        let file = File::options().read(true).write(true).open(&path).map_err(|error| cannot("use", &path, &error))?;
        Ok((path, file))
    }

    /// A new file for a shuffle. It replaces no blocks until it is adopted, since the job may yet resume from those.
    pub fn create_draft(&self, shuffle: usize) -> Result<BlockFile, Trouble> {
        let path = self.draft(shuffle);
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path);
        Ok((self.blocks(shuffle), file.map_err(|error| cannot("write", &path, &error))?))
    }

    pub fn adopt_draft(&self, shuffle: usize) -> Result<(), Trouble> {
        let path = self.blocks(shuffle);
        fs::rename(self.draft(shuffle), &path).map_err(|error| cannot("write", &path, &error))
    }

    pub fn latest(&self) -> PathBuf {
        self.path.join(self.commit)
    }

    /// The one before, which is needed if the latest is damaged, or another process has not got as far.
    pub fn earlier(&self) -> PathBuf {
        self.latest().with_extension("earlier")
    }

    /// Takes the last commit back.
    pub fn go_back(&self) -> Result<(), Trouble> {
        fs::rename(self.earlier(), self.latest())
            .and_then(|()| sync_folder(&self.path))
            .map_err(|error| cannot("write", &self.latest(), &error))
    }

    /// Adds a commit in one step, which outlasts a loss of power once this has returned.
    pub fn commit(&self, bytes: &[u8]) -> Result<(), Trouble> {
        let draft = self.latest().with_extension("draft");
        let commit = || {
            let mut file = File::create(&draft)?;
            io::Write::write_all(&mut file, bytes)?;
            file.sync_all()?;
            if self.latest().exists() {
                fs::rename(self.latest(), self.earlier())?;
            }
            fs::rename(&draft, self.latest())?;
            sync_folder(&self.path)
        };
        // On a full disk, the draft has what room there was.
        commit().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(|error| cannot("write", &self.latest(), &error))
    }

    /// Removes the commits, and then the files with one of `extensions`. Any other file is left alone.
    fn remove_files(&self, extensions: &[&str]) -> Result<(), Trouble> {
        let files = fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path());
        let own = files.filter(|file| extensions.iter().any(|&own| file.extension().is_some_and(|it| it == own)));
        [self.earlier(), self.latest()].into_iter().chain(own).try_for_each(|file| match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("remove", &file, &error)),
            _ => Ok(()),
        })
    }

    /// Removes what earlier runs have committed.
    pub fn clear(&self) -> Result<(), Trouble> {
        self.remove_files(&["blocks"])
    }

    pub fn remove(self) -> Result<(), Trouble> {
        self.remove_files(&["blocks", "draft"])?;
        // What is left holds no data.
        drop((fs::remove_file(self.path.join("lock")), fs::remove_dir(&self.path)));
        Ok(())
    }
}

/// The file for a shuffle of a run that has no job. It has no name, so the system removes it however the process ends.
pub fn temporary_blocks() -> Result<BlockFile, Trouble> {
    let folder = std::env::temp_dir();
    let file = tempfile::tempfile_in(&folder).map_err(|error| cannot("make a file in", &folder, &error))?;
    Ok((folder, file))
}

fn folder_name(job: &str, process: usize) -> String {
    let (escaped, suffix) = (utf8_percent_encode(job, ESCAPED).to_string(), format!(".{process}.{EXTENSION}"));
    if escaped.len() + suffix.len() <= LONGEST_NAME {
        return escaped + &suffix;
    }
    format!("{}~{:032x}{suffix}", &escaped[..SHORTENED_NAME], xxh3_128(job.as_bytes()))
}

/// Makes a folder and its missing parents, so that they outlast a loss of power. `path` is absolute.
fn create_folder(path: &Path, is_private: bool) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_folder(parent, false)?;
    let mut builder = fs::DirBuilder::new();
    if is_private {
        // The blocks are the user's data.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    }
    // Being recursive, it accepts a folder that another process has just made.
    builder.recursive(true).create(path)?;
    sync_folder(parent)
}

/// Only Unix can open a folder, and needs to.
fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Trouble {
    format!("cannot {verb} {}: {error}", path.display())
}

#[cfg(test)]
mod tests {
    use super::{Folder, Job, MANIFEST};

    #[test]
    fn a_copy_of_the_lock_file_does_not_keep_the_folder_locked() {
        let parent = tempfile::tempdir().unwrap();
        let job = Job::new(parent.path(), "test");
        let folder = Folder::open(&job, 0, MANIFEST).unwrap();
        let _inherited = folder.lock.try_clone().unwrap();
        assert!(Folder::open(&job, 0, MANIFEST).is_err());
        drop(folder);
        assert!(Folder::open(&job, 0, MANIFEST).is_ok());
    }
}
