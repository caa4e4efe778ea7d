//! The file of one shuffle: blocks of events, each of one partition.
//!
//! A block is `dfcb`, the format's version in 2 bytes, the length of its events in 4, and then those as one LZ4 block.
//! Numbers have their least significant byte first. Its place and its XXH3 checksum are in the manifest.

use crate::state::job::folder::BlockFile;
use std::format;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::vec::Vec;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::Shard;
use crate::core::fault::Fault;
use crate::state::job::folder::cannot;
use crate::state::job::seal::header;
use crate::state::wire::{Decoder, Encoder, Trouble};

/// A block is the same in every format of the manifest so far.
const HEADER: [u8; 6] = header(*b"dfcb", 1);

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
    file: Option<BlockFile>,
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
        if encoder.bytes.len() >= self.block_bytes || encoder.trouble.is_some() {
            self.write_block(partition);
        }
    }

    /// The fault that ends the run, if a write has failed.
    #[inline]
    #[must_use]
    pub fn fault(&self) -> Option<Fault> {
        self.trouble.as_deref().map(Fault::broken_off)
    }

    /// One that adds to the blocks at `entries`. Whatever follows them in the file was never committed, and is cut off.
    pub(super) fn open((path, mut file): BlockFile, entries: &[Entry], partitions: usize) -> Result<Self, Trouble> {
        let end = end_of(entries);
        file.set_len(end)
            .and_then(|()| file.seek(SeekFrom::Start(end)))
            .map_err(|error| cannot("write", &path, &error))?;
        Ok(Self {
            file: Some((path, file)),
            pending: (0..partitions).map(|_| Default::default()).collect(),
            block_bytes: (BUFFERED_BYTES / partitions).clamp(BLOCK_BYTES[0], BLOCK_BYTES[1]),
            entries: entries.into(),
            trouble: None,
        })
    }

    /// Writes what is pending, and gives all blocks so far. With `syncs`, it also waits until they are on the disk.
    pub(super) fn flush(&mut self, syncs: bool) -> Result<Vec<Entry>, Trouble> {
        (0..self.pending.len()).for_each(|partition| self.write_block(partition));
        if let Some((path, file)) = self.file.as_ref().filter(|_| syncs) {
            file.sync_all().map_err(|error| cannot("write", path, &error))?;
        }
        self.trouble.clone().map_or_else(|| Ok(self.entries.clone()), Err)
    }

    /// The partition, the number of events and the checksum of each block so far, partition by partition.
    pub(super) fn checksums(&mut self) -> Result<Vec<(usize, usize, u64)>, Trouble> {
        let mut entries = self.flush(false)?;
        entries.sort_by_key(|entry| entry.partition);
        Ok(entries.iter().map(|entry| (entry.partition, entry.events, entry.checksum)).collect())
    }

    /// Gives up the file, and takes no more events.
    pub(super) fn take_file(&mut self) -> Option<BlockFile> {
        core::mem::replace(self, Self::new()).file
    }

    #[cold]
    fn write_block(&mut self, partition: usize) {
        let (Some((path, file)), Some((encoder, events @ 1..))) = (&mut self.file, self.pending.get_mut(partition))
        else {
            return;
        };
        let written = encoder.take().and_then(|bytes| {
            let length = u32::try_from(bytes.len()).map_err(|_| "an event is larger than the limit of 4 GiB")?;
            let block = [&HEADER[..], &length.to_le_bytes(), &lz4_flex::block::compress(&bytes)].concat();
            file.write_all(&block).map(|()| block).map_err(|error| cannot("write", path, &error))
        });
        match written {
            Ok(block) => {
                let offset = end_of(&self.entries);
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

fn end_of(entries: &[Entry]) -> u64 {
    entries.last().map_or(0, |last| last.offset.saturating_add(last.length as u64))
}

/// Gives the events back, one partition after another.
pub struct Reader {
    file: Option<BlockFile>,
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
    pub(super) fn open(file: Option<BlockFile>, entries: &[Entry], Shard { index, count }: Shard) -> Self {
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| {
            core::cmp::Reverse((
                entry.partition / count,
                (entry.partition % count + count - index) % count,
                entry.offset,
            ))
        });
        Self { file, entries, ..Self::new() }
    }

    /// Whether every block is as it was written.
    pub(super) fn verify(mut self) -> bool {
        core::mem::take(&mut self.entries).iter().all(|entry| self.read(entry).is_ok())
    }

    #[cold]
    fn load(&mut self) -> Option<()> {
        let entry = self.entries.pop()?;
        let events = self.read(&entry).and_then(|block| {
            lz4_flex::block::decompress_size_prepended(&block[HEADER.len()..])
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
                let is_whole = entry.events > 0 && xxh3_64(&block) == entry.checksum && block.starts_with(&HEADER);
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
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || (file.path().into(), file.reopen().unwrap());
        let mut writer = Writer::open(open(), &[], 1).unwrap();
        writer.add(0, |event| event.put("text"));
        let entry = writer.flush(false).unwrap()[0];
        let is_whole = |entry| Reader::open(Some(open()), &[entry; 2], Shard { index: 0, count: 2 }).verify();
        assert!(is_whole(entry));
        assert!(!is_whole(Entry { events: 0, ..entry }));
        assert!(!is_whole(Entry { offset: 1, length: usize::MAX, partition: usize::MAX, ..entry }));
    }
}
