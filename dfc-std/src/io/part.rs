//! One file or stream of an input.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dfc_runtime::StopFlag;
use indicatif::ProgressBar;

use super::bad_row::named;
use super::decode::{Decoded, Reader, is_plain};
use super::file::{Followed, Stretch, Whole, first_bytes};
use super::pump::{Pump, read_once};
use super::tail::Tail;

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
pub struct Open {
    bytes: Bytes,
    /// What has been read, after decoding. A `Plain` file does not keep it up, since its stretches go by unseen.
    tail: Tail,
    /// Another handle of the file, if it is a regular one.
    pub file: Option<File>,
}

enum Bytes {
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

/// If `stream` is a pipe, lets it hold a whole piece. With less, workers spend their time waiting for one another's reads.
#[cfg(target_os = "linux")]
pub fn widened<S: std::os::fd::AsFd>(stream: S) -> S {
    use super::piece::PIECE_BYTES;
    if rustix::pipe::fcntl_getpipe_size(&stream).is_ok_and(|bytes| bytes < PIECE_BYTES) {
        // The system may refuse, which only costs speed.
        _ = rustix::pipe::fcntl_setpipe_size(&stream, PIECE_BYTES);
    }
    stream
}

#[cfg(not(target_os = "linux"))]
pub use std::convert::identity as widened;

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

    /// Opens it after so many decoded bytes. If that `start` is not 0, it has to be a regular file.
    pub fn open(self, progress: Option<&ProgressBar>, is_text: bool, start: u64) -> io::Result<Open> {
        let (owner, is_gzip) = (Arc::new(()), self.path().and_then(Path::extension).is_some_and(|it| it == "gz"));
        let (tail, mut handle, mut position) = (Tail { end: start, bytes: Vec::new() }, None, 0);
        let (reader, may_wait): (Reader, _) = match self {
            Self::Stream { reader, may_wait } => (reader, may_wait),
            Self::File { path, file, is_followed } => {
                let (mut file, length) = file.map_or_else(|| open_file(&path), Ok)?;
                if start > 0 {
                    let is_as_stored = if is_text { first_bytes(&file).is_some_and(is_plain) } else { !is_gzip };
                    position = file.seek(SeekFrom::Start(if is_as_stored { start } else { 0 }))?;
                    progress.inspect(|bar| bar.inc(position));
                }
                handle = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
                match handle {
                    None => (Box::new(widened(file)), true),
                    _ if is_followed => (Box::new(Followed::new(file, path, Arc::downgrade(&owner))?), true),
                    _ => match Whole::new(file, position, length) {
                        file if file.peek().is_some_and(is_plain) && position == start => {
                            return Ok(Open { bytes: Bytes::Plain(file, progress.cloned()), tail, file: handle });
                        }
                        file => (Box::new(file), false),
                    },
                }
            }
        };
        let reader = if let Some(bar) = progress { Box::new(bar.wrap_read(reader)) } else { reader };
        let mut reader: Reader = match (is_text, is_gzip) {
            (true, _) if position == 0 => Box::new(Decoded::new(reader)),
            (false, true) => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            _ => reader,
        };
        io::copy(&mut reader.by_ref().take(start - position), &mut io::sink())?;
        Ok(Open { bytes: Bytes::Decoded { reader, may_wait, pump: None, _owner: owner }, tail, file: handle })
    }

    /// Opens it after `tail`, if it has those bytes there. A followed file would wait for them.
    pub fn open_after(self, progress: Option<&ProgressBar>, is_text: bool, tail: &Tail) -> io::Result<Option<Open>> {
        let (mut open, mut found) = (self.open(progress, is_text, tail.start())?, vec![0; tail.bytes.len()]);
        let mut length = 0;
        while length < found.len() {
            match open.read(&mut found[length..], StopFlag::NONE)? {
                Some(count @ 1..) => length += count,
                _ => return Ok(None),
            }
        }
        Ok((found == tail.bytes).then_some(open))
    }
}

impl Open {
    /// What is left of a `file` that was cut short after `tail`.
    pub fn ended(tail: Tail, file: File) -> Self {
        let bytes = Bytes::Decoded { reader: Box::new(io::empty()), may_wait: false, _owner: Arc::new(()), pump: None };
        Self { bytes, tail, file: Some(file) }
    }

    /// As [`io::Read::read`], but `None` if `stop` has ended a wait, or the source has to give way.
    pub fn read(&mut self, buffer: &mut [u8], stop: StopFlag<'_>) -> io::Result<Option<usize>> {
        if let (Bytes::Plain(file, progress), true) = (&self.bytes, stop.is_on_task()) {
            self.tail = file.tail()?;
            let file: Reader = Box::new(file.clone());
            let reader = if let Some(bar) = progress { Box::new(bar.wrap_read(file)) } else { file };
            self.bytes = Bytes::Decoded { reader, may_wait: false, _owner: Arc::new(()), pump: None };
        }
        let (reader, pump) = match &mut self.bytes {
            Bytes::Plain(file, progress) => {
                let count = read_once(file, buffer)?;
                progress.iter().for_each(|bar| bar.inc(count as u64));
                return Ok(Some(count));
            }
            Bytes::Decoded { reader, may_wait, pump: pump @ None, .. }
                if stop.is_on_task() || *may_wait && (stop.exists() || stop.must_give_way()) =>
            {
                *pump = Some(Pump::start(std::mem::replace(reader, Box::new(io::empty())))?);
                (reader, pump)
            }
            Bytes::Decoded { reader, pump, .. } => (reader, pump),
        };
        let count = match pump {
            Some(pump) => pump.read(buffer, stop)?,
            None => Some(read_once(reader, buffer)?),
        };
        Ok(count.inspect(|&count| self.tail.add(&buffer[..count])))
    }

    /// As [`Whole::skip`], if the part allows that.
    pub fn skip(&mut self, length: usize) -> Option<Stretch> {
        let Bytes::Plain(file, progress) = &mut self.bytes else { return None };
        file.skip(length).inspect(|_| progress.iter().for_each(|bar| bar.inc(length as u64)))
    }

    /// What has been read or skipped.
    pub fn tail(&self) -> io::Result<Tail> {
        if let Bytes::Plain(file, _) = &self.bytes { file.tail() } else { Ok(self.tail.clone()) }
    }
}
