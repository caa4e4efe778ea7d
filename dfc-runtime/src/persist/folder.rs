//! Where one process of a job keeps its files.

use std::format;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::string::String;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::wire::Trouble;

/// Upper-case letters stay, so two names that differ only in case may share files. The manifest tells them apart.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The name under which a flow with a `persist` shuffle can be resumed, and the folder for its blocks.
///
/// A rerun under the same name must have the same input.
#[derive(Clone, Debug)]
pub struct Job {
    folder: PathBuf,
    pub(super) name: String,
}

impl Job {
    /// `folder` is made if it does not exist. Several jobs and processes can share it.
    pub fn new(folder: impl AsRef<Path>, name: &str) -> Self {
        Self { folder: folder.as_ref().into(), name: name.into() }
    }
}

/// A folder that only this process uses.
pub struct Folder {
    path: PathBuf,
    _lock: File,
    /// Set if the run has no job, so that nothing could resume it.
    _temporary: Option<tempfile::TempDir>,
}

impl Folder {
    pub fn open(job: Option<&Job>, process: usize) -> Result<Self, Trouble> {
        let temporary = job.is_none().then(|| tempfile::Builder::new().prefix("dfc-blocks-").tempdir()).transpose();
        let temporary = temporary.map_err(|error| cannot("make a folder in", &std::env::temp_dir(), &error))?;
        let named =
            |job: &Job| job.folder.join(format!("{}.{process}.dfc-job", utf8_percent_encode(&job.name, ESCAPED)));
        let path = job.map(named).or(temporary.as_ref().map(|folder| folder.path().into())).unwrap_or_default();
        let mut builder = fs::DirBuilder::new();
        // The blocks are the user's data.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| builder.recursive(true).create(&path));
        let lock = made.and_then(|()| File::create(path.join("lock"))).map_err(|error| cannot("use", &path, &error))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(format!("another run is using {}", path.display())),
            Err(TryLockError::Error(error)) => Err(cannot("lock", &path, &error)),
            Ok(()) => Ok(Self { path, _lock: lock, _temporary: temporary }),
        }
    }

    pub fn blocks(&self, shuffle: usize) -> PathBuf {
        self.path.join(format!("{shuffle}.blocks"))
    }

    pub fn manifest(&self) -> PathBuf {
        self.path.join("manifest")
    }

    /// The one before, which is needed if another process has not got as far.
    pub fn earlier_manifest(&self) -> PathBuf {
        self.manifest().with_extension("earlier")
    }

    /// Takes the last commit back.
    pub fn go_back(&self) -> Result<(), Trouble> {
        fs::rename(self.earlier_manifest(), self.manifest())
            .and_then(|()| self.sync())
            .map_err(|error| cannot("write", &self.manifest(), &error))
    }

    fn sync(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(&self.path)?.sync_all() } else { Ok(()) }
    }

    /// Adds a manifest in one step, which outlasts a loss of power once this has returned.
    pub fn commit(&self, manifest: &[u8]) -> Result<(), Trouble> {
        let draft = self.manifest().with_extension("draft");
        let commit = || {
            let mut file = File::create(&draft)?;
            io::Write::write_all(&mut file, manifest)?;
            file.sync_all()?;
            if self.manifest().exists() {
                fs::rename(self.manifest(), self.earlier_manifest())?;
            }
            fs::rename(&draft, self.manifest())?;
            self.sync()
        };
        commit().map_err(|error| cannot("write", &self.manifest(), &error))
    }

    /// Removes the manifests, and then the blocks. Any other file is left alone.
    pub fn clear(&self) -> Result<(), Trouble> {
        let files = fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path());
        let own = files
            .filter(|file| file.extension().is_some_and(|extension| extension == "blocks" || extension == "draft"));
        [self.earlier_manifest(), self.manifest()].into_iter().chain(own).try_for_each(|file| {
            match fs::remove_file(&file) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("remove", &file, &error)),
                _ => Ok(()),
            }
        })
    }

    pub fn remove(self) -> Result<(), Trouble> {
        self.clear()?;
        // What is left holds no data.
        drop((fs::remove_file(self.path.join("lock")), fs::remove_dir(&self.path)));
        Ok(())
    }
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Trouble {
    format!("cannot {verb} {}: {error}", path.display())
}
