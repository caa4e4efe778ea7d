//! Reads a regular file: to its end, or on and on until it is rotated.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Weak;
use std::time::Duration;

use same_file::Handle;

/// How often a followed file is looked at for more.
pub const POLL: Duration = Duration::from_millis(20);

/// A file that must not end before the length that it had when it was opened.
pub struct Whole {
    file: File,
    left: u64,
    read: u64,
}

impl Whole {
    pub fn new(file: File, length: u64) -> Self {
        Self { file, left: length, read: 0 }
    }
}

impl Read for Whole {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        (self.left, self.read) = (self.left.saturating_sub(count as u64), self.read + count as u64);
        // The files of /sys claim a length that they do not have, but that claim never changes.
        if count == 0 && !buffer.is_empty() && self.left > 0 && self.file.metadata()?.len() != self.read + self.left {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file became shorter while it was read"));
        }
        Ok(count)
    }
}

/// A file that ends only once another has taken its path, or it has been cut short.
pub struct Followed {
    file: Handle,
    path: PathBuf,
    read: u64,
    /// It is gone once nobody wants what is read, which is how a thread that waits here learns to end.
    owner: Weak<()>,
}

impl Followed {
    pub fn new(file: File, path: PathBuf, owner: Weak<()>) -> io::Result<Self> {
        Ok(Self { file: Handle::from_file(file)?, path, read: 0, owner })
    }

    /// A program goes on writing to the old file until it has opened the new one, so that counts once it has something in it.
    fn is_rotated(&self) -> io::Result<bool> {
        let is_successor = |new: Handle| new != self.file && new.as_file().metadata().is_ok_and(|it| it.len() > 0);
        Ok(self.file.as_file().metadata()?.len() < self.read || Handle::from_path(&self.path).is_ok_and(is_successor))
    }
}

impl Read for Followed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut has_ended = buffer.is_empty();
        loop {
            // After a rotation, one more read takes what was written just before it.
            let count = self.file.as_file_mut().read(buffer)?;
            if count > 0 || has_ended {
                self.read += count as u64;
                return Ok(count);
            }
            has_ended = self.is_rotated()? || self.owner.strong_count() == 0;
            if !has_ended {
                std::thread::sleep(POLL);
            }
        }
    }
}
