use std::fs::File;
use std::io;
use std::path::PathBuf;

use dfc_runtime::Shard;
use example_support::Lines;
use indicatif::ProgressBar;

/// The lines of some files, one after another. A very long line comes in pieces, so memory does not grow with it.
pub struct Files {
    paths: Vec<PathBuf>,
    /// How many have been opened or left to other shards.
    passed: usize,
    open: Option<Lines>,
    progress: ProgressBar,
}

impl Files {
    pub fn new(paths: Vec<PathBuf>, progress: ProgressBar) -> Self {
        Self { paths, passed: 0, open: None, progress }
    }

    pub fn next_line(&mut self, shard: Shard) -> io::Result<Option<&[u8]>> {
        while !self.open.as_mut().map_or(Ok(false), Lines::has_more).map_err(|error| self.named(&error))? {
            let Some(path) = self.paths.get(self.passed) else { return Ok(None) };
            let open = || Lines::decoded(self.progress.wrap_read(File::open(path)?)).map(Lines::wrapped);
            let opened = shard.owns(self.passed).then(open).transpose();
            self.passed += 1;
            self.open = opened.map_err(|error| self.named(&error))?;
        }
        match self.open.as_mut().map_or(Ok(None), Lines::read)? {
            Some((number, line)) if line.contains(&0) => {
                let path = self.paths[self.passed - 1].display();
                let why = "so it is not text, or is UTF-16 with no byte order mark";
                Err(io::Error::new(io::ErrorKind::InvalidData, format!("{path}: line {number} has a NUL byte, {why}")))
            }
            line => Ok(line.map(|(_, line)| line)),
        }
    }

    /// Adds the name of the current file to `error`.
    fn named(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.paths[self.passed - 1].display()))
    }
}

/// The bytes that a shard has to read. A file that is missing is reported when its turn comes.
pub fn size(paths: &[PathBuf], shard: Shard) -> u64 {
    let own = paths.iter().enumerate().filter(|&(number, _)| shard.owns(number));
    own.filter_map(|(_, path)| path.metadata().ok()).map(|file| file.len()).sum()
}
