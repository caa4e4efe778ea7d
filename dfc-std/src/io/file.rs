//! Reads a regular file: to its end, or on and on until it is rotated.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use same_file::Handle;

use super::tail::Tail;

/// How often a followed file is looked at for more.
pub const POLL: Duration = Duration::from_millis(20);

/// A file of up to this length is only read from start to end. Some that the kernel makes up allow nothing else.
const SMALL_BYTES: u64 = 1 << 16;

/// A file that must not end before the length that it had when it was opened.
#[derive(Clone)]
pub struct Whole {
    file: Arc<File>,
    position: u64,
    length: u64,
}

/// Some bytes of a file, which any thread can read.
pub struct Stretch {
    /// The file from their start on.
    pub rest: Whole,
    pub length: usize,
}

impl Whole {
    /// `file` is at `position`.
    pub fn new(file: File, position: u64, length: u64) -> Self {
        Self { file: file.into(), position, length }
    }

    /// What comes before its position. [`Self::peek`] must have succeeded.
    pub fn tail(&self) -> io::Result<Tail> {
        let mut tail = Tail::blank(self.position);
        Self { position: tail.start(), ..self.clone() }.read_exact(&mut tail.bytes).map(|()| tail)
    }

    /// Its first two bytes, if it can be read in stretches.
    pub fn peek(&self) -> Option<[u8; 2]> {
        (self.length > SMALL_BYTES).then(|| first_bytes(&self.file)).flatten()
    }

    /// Leaves the next `length` bytes for another thread to read, if there are so many. [`Self::peek`] must have succeeded.
    pub fn skip(&mut self, length: usize) -> Option<Stretch> {
        let end = Some(self.position + length as u64).filter(|&end| end <= self.length)?;
        let position = std::mem::replace(&mut self.position, end);
        Some(Stretch { rest: Self { file: self.file.clone(), position, ..*self }, length })
    }
}

impl Read for Whole {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_small = self.length <= SMALL_BYTES;
        let count = if is_small { self.file.read(buffer) } else { read_at(&self.file, buffer, self.position) }?;
        self.position += count as u64;
        // The files of /sys claim a length that they do not have, but that claim never changes.
        if count == 0 && !buffer.is_empty() && self.position < self.length && self.file.metadata()?.len() != self.length
        {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file became shorter while it was read"));
        }
        Ok(count)
    }
}

/// The start of `file`, or nothing if it is compressed.
pub fn head(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Tail::blank(u64::MAX).bytes;
    let count = read_at(file, &mut bytes, 0)?;
    bytes.truncate(if bytes.starts_with(&[0x1f, 0x8b]) { 0 } else { count });
    Ok(bytes)
}

pub fn first_bytes(file: &File) -> Option<[u8; 2]> {
    let mut start = [0; 2];
    read_at(file, &mut start, 0).is_ok_and(|count| count == 2).then_some(start)
}

fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, position);
    #[cfg(not(windows))]
    std::os::unix::fs::FileExt::read_at(file, buffer, position)
}

/// A file that ends only once another has taken its path, or it has been cut short.
pub struct Followed {
    file: Handle,
    path: PathBuf,
    /// It shows that the file still has the same text.
    tail: Tail,
    /// It is gone once nobody wants what is read, which is how a thread that waits here learns to end.
    owner: Weak<()>,
}

impl Followed {
    pub fn new(file: File, path: PathBuf, owner: Weak<()>) -> io::Result<Self> {
        Ok(Self { file: Handle::from_file(file)?, path, tail: Tail::default(), owner })
    }

    /// A program goes on writing to the old file until it has opened the new one, so that counts once it has something in it.
    fn is_replaced(&self) -> bool {
        Handle::from_path(&self.path)
            .is_ok_and(|new| new != self.file && new.as_file().metadata().is_ok_and(|it| it.len() > 0))
    }

    /// Its length does not show that, since it may have grown again.
    fn was_cut(&self) -> io::Result<bool> {
        let (mut file, mut now) = (self.file.as_file(), Vec::new());
        file.seek(SeekFrom::Current(-i64::try_from(self.tail.bytes.len()).map_err(io::Error::other)?))?;
        file.take(self.tail.bytes.len() as u64).read_to_end(&mut now)?;
        Ok(now != self.tail.bytes)
    }
}

impl Read for Followed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut has_ended = buffer.is_empty();
        loop {
            if self.was_cut()? {
                return Ok(0);
            }
            // After a rotation, one more read takes what was written just before it.
            let count = self.file.as_file_mut().read(buffer)?;
            if count > 0 || has_ended {
                self.tail.add(&buffer[..count]);
                return Ok(count);
            }
            has_ended = self.is_replaced() || self.owner.strong_count() == 0;
            if !has_ended {
                std::thread::sleep(POLL);
            }
        }
    }
}
