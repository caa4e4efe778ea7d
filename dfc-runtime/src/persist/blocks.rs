//! The file of one shuffle: blocks of events, each of one partition.
//!
//! A block is `dfcb`, the format's version in 2 bytes, the length of its events in 4, and then those as one LZ4 block.
//! Numbers have their least significant byte first. Its place and its XXH3 checksum are in the manifest.

use std::format;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::vec::Vec;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::folder::cannot;
use super::header;
use crate::Shard;
use crate::wire::{Decoder, Encoder, Trouble};

const MAGIC: [u8; 4] = *b"dfcb";

/// What the unwritten events of all partitions may take, and the least and the most in one block.
const BUFFERED_BYTES: usize = 8 << 20;
const BLOCK_BYTES: [usize; 2] = [16 << 10, 256 << 10];

/// Where a block is, and what it holds.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Entry {
    partition: usize,
    offset: u64,
    length: usize,
    events: usize,
    checksum: u64,
}

/// Takes the events that reach a persisted shuffle.
pub struct Writer {
    /// `None` if its blocks were committed by an earlier run, or after a fault. Events are then dropped.
    file: Option<(PathBuf, File)>,
    /// For each partition, what has not been written, and how many events that is.
    pending: Vec<(Encoder, usize)>,
    block_bytes: usize,
    entries: Vec<Entry>,
    trouble: Option<Trouble>,
}

impl Writer {
    /// One that has no file yet.
    #[must_use]
    pub const fn new() -> Self {
        Self { file: None, pending: Vec::new(), block_bytes: 0, entries: Vec::new(), trouble: None }
    }

    /// Adds an event.
    #[inline]
    pub fn add(&mut self, partition: usize, event: impl FnOnce(&mut Encoder)) {
        let Some((encoder, events)) = self.pending.get_mut(partition) else { return };
        event(encoder);
        *events += 1;
        if encoder.bytes.len() >= self.block_bytes {
            self.write_block(partition);
        }
    }

    pub(super) fn open(&mut self, path: PathBuf, partitions: usize) -> Result<(), Trouble> {
        let file = File::create(&path).map_err(|error| cannot("write", &path, &error))?;
        self.file = Some((path, file));
        self.pending.resize_with(partitions, Default::default);
        self.block_bytes = (BUFFERED_BYTES / partitions).clamp(BLOCK_BYTES[0], BLOCK_BYTES[1]);
        Ok(())
    }

    /// Writes what is left. With `syncs`, it also waits until all is on the disk.
    pub(super) fn finish(&mut self, syncs: bool) -> Result<Vec<Entry>, Trouble> {
        (0..self.pending.len()).for_each(|partition| self.write_block(partition));
        let Self { file, entries, trouble, .. } = core::mem::replace(self, Self::new());
        let sync = |(path, file): (PathBuf, File)| file.sync_all().err().map(|error| cannot("write", &path, &error));
        trouble.or_else(|| file.filter(|_| syncs).and_then(sync)).map_or(Ok(entries), Err)
    }

    #[cold]
    fn write_block(&mut self, partition: usize) {
        let (Some((path, file)), Some((encoder, events @ 1..))) = (&mut self.file, self.pending.get_mut(partition))
        else {
            return;
        };
        let written = encoder.take().and_then(|bytes| {
            let length = u32::try_from(bytes.len()).map_err(|_| "an event is larger than the limit of 4 GiB")?;
            let block = [&header(MAGIC)[..], &length.to_le_bytes(), &lz4_flex::block::compress(&bytes)].concat();
            file.write_all(&block).map(|()| block).map_err(|error| cannot("write", path, &error))
        });
        match written {
            Ok(block) => {
                let offset = self.entries.last().map_or(0, |last| last.offset + last.length as u64);
                self.entries.push(Entry {
                    partition,
                    offset,
                    length: block.len(),
                    events: core::mem::take(events),
                    checksum: xxh3_64(&block),
                });
            }
            Err(trouble) => *self = Self { trouble: Some(trouble), ..Self::new() },
        }
    }
}

/// Gives the events back, one partition after another.
pub struct Reader {
    file: Option<(PathBuf, File)>,
    /// The blocks that are left, last first.
    entries: Vec<Entry>,
    block: Vec<u8>,
    /// How many events of the block are left.
    events: usize,
    /// How many bytes of the block are left.
    unread: usize,
    pub(super) trouble: Option<Trouble>,
}

impl Reader {
    /// One that has no file yet.
    #[must_use]
    pub const fn new() -> Self {
        Self { file: None, entries: Vec::new(), block: Vec::new(), events: 0, unread: 0, trouble: None }
    }

    /// The next event. `None` at the end, or after a fault that the run then reports.
    #[inline]
    pub fn next<'r, T>(&'r mut self, event: impl FnOnce(&mut Decoder<'r>) -> Result<T, Trouble>) -> Option<T> {
        if self.events == 0 {
            self.load()?;
        }
        let mut decoder = Decoder(&self.block[self.block.len() - self.unread..]);
        let event = event(&mut decoder).map_err(|trouble| self.trouble = Some(trouble));
        (self.events, self.unread) = (self.events - 1, decoder.0.len());
        event.ok()
    }

    /// Each process starts at its own partitions, so that not all send to one at once.
    pub(super) fn open(path: PathBuf, entries: &[Entry], Shard { index, count }: Shard) -> Result<Self, Trouble> {
        let (file, mut entries) = (File::open(&path).map_err(|error| cannot("read", &path, &error))?, entries.to_vec());
        entries.sort_by_key(|entry| {
            core::cmp::Reverse((
                entry.partition / count,
                (entry.partition % count + count - index) % count,
                entry.offset,
            ))
        });
        Ok(Self { file: Some((path, file)), entries, ..Self::new() })
    }

    /// Whether every block is as it was written.
    pub(super) fn verify(mut self) -> bool {
        core::mem::take(&mut self.entries).iter().all(|entry| self.read(entry).is_ok())
    }

    #[cold]
    fn load(&mut self) -> Option<()> {
        let entry = self.entries.pop()?;
        let events = self.read(&entry).and_then(|block| {
            lz4_flex::block::decompress_size_prepended(&block[header(MAGIC).len()..])
                .map_err(|error| format!("a block is damaged: {error}"))
        });
        self.block = events.map_err(|trouble| self.trouble = Some(trouble)).ok()?;
        (self.events, self.unread) = (entry.events, self.block.len());
        Some(())
    }

    fn read(&mut self, entry: &Entry) -> Result<Vec<u8>, Trouble> {
        let (path, file) = self.file.as_mut().ok_or("no blocks are open")?;
        // It grows only as far as the file goes.
        let mut block = Vec::with_capacity(entry.length.min(2 * BLOCK_BYTES[1]));
        let read = file
            .seek(SeekFrom::Start(entry.offset))
            .and_then(|_| file.take(entry.length as u64).read_to_end(&mut block))
            .and_then(|_| {
                let is_whole =
                    entry.events > 0 && xxh3_64(&block) == entry.checksum && block.starts_with(&header(MAGIC));
                if is_whole { Ok(()) } else { Err(io::Error::other("a block has been altered")) }
            });
        read.map(|()| block).map_err(|error| cannot("read", path, &error))
    }
}

#[cfg(test)]
mod tests {
    use super::{Entry, Reader, Writer};
    use crate::Shard;

    #[test]
    fn an_entry_that_no_writer_makes_is_refused() {
        let (file, mut writer) = (tempfile::NamedTempFile::new().unwrap(), Writer::new());
        writer.open(file.path().into(), 1).unwrap();
        writer.add(0, |event| event.put("text"));
        let entry = writer.finish(false).unwrap()[0];
        let is_whole =
            |entry| Reader::open(file.path().into(), &[entry; 2], Shard { index: 0, count: 2 }).unwrap().verify();
        assert!(is_whole(entry));
        assert!(!is_whole(Entry { events: 0, ..entry }));
        assert!(!is_whole(Entry { offset: 1, length: usize::MAX, partition: usize::MAX, ..entry }));
    }
}
