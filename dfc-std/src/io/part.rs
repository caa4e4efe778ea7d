//! One file or stream of an input.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dfc_runtime::StopFlag;
use indicatif::ProgressBar;

use super::bad_row::named;
use super::decode::{Decoded, Reader, is_plain};
use super::file::{Followed, Stretch, Whole};
use super::pump::{Pump, read_once};

/// A part whose turn has not come.
pub enum Part {
    /// A file. It is open already, with its length then, if the caller had to hear at once that it cannot be opened.
    File {
        path: PathBuf,
        file: Option<(File, u64)>,
        is_followed: bool,
    },
    Stream {
        reader: Reader,
        may_wait: bool,
    },
}

/// A part that is being read.
pub enum Open {
    /// A large file that is read as it is.
    Plain(Whole, Option<ProgressBar>),
    Decoded {
        reader: Reader,
        /// Whether a read can wait for ever, so that a `Stop` has to be able to end it.
        may_wait: bool,
        /// A followed file waits only for as long as this lives.
        _owner: Arc<()>,
        pump: Option<Pump>,
    },
}

pub fn open_file(path: &Path) -> io::Result<(File, u64)> {
    let file = File::open(path).and_then(|file| match file.metadata()? {
        it if it.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        it => Ok((file, it.len())),
    });
    file.map_err(|error| named(&format!("cannot open {}", path.display()), error))
}

impl Part {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }

    /// What errors call it. That of a stream is empty.
    pub fn name(&self) -> String {
        self.path().map(|path| path.display().to_string()).unwrap_or_default()
    }

    /// Its length, if it has one.
    pub fn length(&self) -> Option<u64> {
        let Self::File { path, is_followed: false, .. } = self else { return None };
        path.metadata().ok().filter(std::fs::Metadata::is_file).map(|it| it.len())
    }

    /// The file that takes its path when it is rotated, if it is followed.
    pub fn successor(&self) -> Option<Self> {
        let Self::File { path, is_followed: true, .. } = self else { return None };
        Some(Self::File { path: path.clone(), file: None, is_followed: true })
    }

    pub fn open(self, progress: Option<&ProgressBar>, is_text: bool) -> io::Result<Open> {
        let (owner, is_gzip) = (Arc::new(()), self.path().and_then(Path::extension).is_some_and(|it| it == "gz"));
        let (reader, may_wait): (Reader, _) = match self {
            Self::Stream { reader, may_wait } => (reader, may_wait),
            Self::File { path, file, is_followed } => {
                let (file, length) = file.map_or_else(|| open_file(&path), Ok)?;
                match file.metadata()? {
                    it if !it.is_file() => (Box::new(file), true),
                    _ if is_followed => (Box::new(Followed::new(file, path, Arc::downgrade(&owner))?), true),
                    _ => match Whole::new(file, length) {
                        file if file.peek().is_some_and(is_plain) => return Ok(Open::Plain(file, progress.cloned())),
                        file => (Box::new(file), false),
                    },
                }
            }
        };
        let reader = if let Some(bar) = progress { Box::new(bar.wrap_read(reader)) } else { reader };
        let reader: Reader = match (is_text, is_gzip) {
            (true, _) => Box::new(Decoded::new(reader)),
            (false, true) => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            (false, false) => reader,
        };
        Ok(Open::Decoded { reader, may_wait, pump: None, _owner: owner })
    }
}

impl Open {
    /// As [`io::Read::read`], but `None` if `stop` has ended a wait, or the source has to give way.
    pub fn read(&mut self, buffer: &mut [u8], stop: StopFlag<'_>) -> io::Result<Option<usize>> {
        if let (Self::Plain(file, progress), true) = (&*self, stop.is_on_task()) {
            let file: Reader = Box::new(file.clone());
            let reader = if let Some(bar) = progress { Box::new(bar.wrap_read(file)) } else { file };
            *self = Self::Decoded { reader, may_wait: false, _owner: Arc::new(()), pump: None };
        }
        let (reader, pump) = match self {
            Self::Plain(file, progress) => {
                let count = read_once(file, buffer)?;
                progress.iter().for_each(|bar| bar.inc(count as u64));
                return Ok(Some(count));
            }
            Self::Decoded { reader, may_wait, pump: pump @ None, .. }
                if stop.is_on_task() || *may_wait && (stop.exists() || stop.must_give_way()) =>
            {
                *pump = Some(Pump::start(std::mem::replace(reader, Box::new(io::empty())))?);
                (reader, pump)
            }
            Self::Decoded { reader, pump, .. } => (reader, pump),
        };
        match pump {
            Some(pump) => pump.read(buffer, stop),
            None => read_once(reader, buffer).map(Some),
        }
    }

    /// As [`Whole::skip`], if the part allows that.
    pub fn skip(&mut self, length: usize) -> Option<Stretch> {
        let Self::Plain(file, progress) = self else { return None };
        file.skip(length).inspect(|_| progress.iter().for_each(|bar| bar.inc(length as u64)))
    }
}
