use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use dfc_runtime::Shard;
use indicatif::{ProgressBar, ProgressBarIter};

/// The lines of some files, one after another.
pub struct Files {
    paths: Vec<PathBuf>,
    /// How many have been opened or left to other shards.
    passed: usize,
    open: Option<BufReader<ProgressBarIter<File>>>,
    line: Vec<u8>,
    progress: ProgressBar,
}

impl Files {
    pub fn new(paths: Vec<PathBuf>, progress: ProgressBar) -> Self {
        Self { paths, passed: 0, open: None, line: Vec::new(), progress }
    }

    pub fn next_line(&mut self, shard: Shard) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        loop {
            let read = self.open.as_mut().map_or(Ok(0), |file| file.read_until(b'\n', &mut self.line));
            if read.map_err(|error| named(&self.paths[self.passed - 1], &error))? > 0 {
                return Ok(Some(&self.line));
            }
            let Some(path) = self.paths.get(self.passed) else { return Ok(None) };
            let file =
                shard.owns(self.passed).then(|| File::open(path)).transpose().map_err(|error| named(path, &error))?;
            self.open = file.map(|file| BufReader::with_capacity(1 << 16, self.progress.wrap_read(file)));
            self.passed += 1;
        }
    }
}

/// The bytes that a shard has to read. A file that is missing is reported when its turn comes.
pub fn size(paths: &[PathBuf], shard: Shard) -> u64 {
    let own = paths.iter().enumerate().filter(|&(number, _)| shard.owns(number));
    own.filter_map(|(_, path)| path.metadata().ok()).map(|file| file.len()).sum()
}

fn named(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
