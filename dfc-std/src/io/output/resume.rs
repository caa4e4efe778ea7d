//! Saves how long an output's file is, and cuts it back to that after a restart.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use dfc_runtime::Shard;
use dfc_runtime::internal::{Position, Resumable};

use super::{Output, lock};
use crate::io::bad_row::named;
use crate::io::tail::Tail;

impl Resumable for Output {
    fn hold(&mut self) {
        lock(&self.shared).is_held = true;
    }

    fn resume(&mut self, saved: &[&Position], shard: Shard) -> io::Result<()> {
        let buffered = &mut *lock(&self.shared);
        if saved.len() > 1 && saved.len() != shard.count {
            return Err(io::Error::other(format!(
                "each process has its own, so the job needs {} of them",
                saved.len()
            )));
        }
        let Some(Position { name, offset: Some(end), bytes, .. }) = saved.get(shard.index) else { return Ok(()) };
        let [head, tail] = bytes.clone().try_into().map_err(|_| io::ErrorKind::InvalidData)?;
        let tail = Tail { end: *end, bytes: tail };
        match &mut buffered.file {
            Some(file) if has_tail(&file.path, &tail, head.len()).map_err(|error| named(&buffered.name, error))? => {
                (file.tail, file.is_cut) = (tail, false);
            }
            Some(_) => {
                let (now, earlier) = (&buffered.name, if name.is_empty() { "a stream" } else { name });
                return Err(io::Error::other(format!(
                    "{now} does not have the {end} bytes that the job has written to {earlier}. \
                     Put that file back, or give this state another name to start it empty"
                )));
            }
            None => {}
        }
        // What was written before the run was written before the first run too.
        (buffered.head, buffered.buffer) = (head, Vec::new());
        buffered.can_rewrite &= buffered.file.is_some();
        Ok(())
    }

    fn begin(&mut self) {
        let mut buffered = lock(&self.shared);
        let was_held = std::mem::take(&mut buffered.is_held);
        if was_held || buffered.file.as_ref().is_some_and(|file| !file.is_cut) {
            // A failure is kept, and the next write gives it.
            _ = buffered.write_out(true);
        }
    }

    fn save(&mut self, unsynced: &mut Vec<File>) -> io::Result<Vec<Position>> {
        let mut buffered = lock(&self.shared);
        buffered.write_out(true)?;
        let mut tail = Tail::default();
        if let Some((file, own)) = buffered.as_file() {
            unsynced.push(file.try_clone()?);
            tail.clone_from(&own.tail);
        }
        let bytes = vec![buffered.head.clone(), tail.bytes];
        Ok(vec![Position { name: buffered.name.clone(), offset: Some(tail.end), numbers: Vec::new(), bytes }])
    }
}

/// The first `head` bytes of the file do not count, since each flush writes them anew.
fn has_tail(path: &Path, tail: &Tail, head: usize) -> io::Result<bool> {
    let (mut file, mut found) = (File::open(path)?, Vec::new());
    let rewritten = head.saturating_sub(usize::try_from(tail.start()).unwrap_or(usize::MAX));
    file.seek(SeekFrom::Start(tail.start()))?;
    file.take(tail.bytes.len() as u64).read_to_end(&mut found)?;
    Ok(found.len() == tail.bytes.len() && found.get(rewritten..) == tail.bytes.get(rewritten..))
}
