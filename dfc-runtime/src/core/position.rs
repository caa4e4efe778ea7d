//! How a checkpoint saves a state that is a place in some files, and not a value.

use std::fs::File;
use std::io;
use std::string::String;
use std::vec::Vec;

use crate::Shard;

/// A place in one file.
#[derive(Clone, Default)]
#[cfg_attr(feature = "persist", derive(serde::Deserialize, serde::Serialize))]
pub struct Position {
    /// The file's path.
    pub name: String,
    /// How many of its bytes are behind. `None` if it has been read to its end.
    pub offset: Option<u64>,
    /// What else its owner needs to go on there.
    pub numbers: Vec<u64>,
    /// The same for bytes.
    pub bytes: Vec<Vec<u8>>,
}

/// The inputs and outputs of dfc-std.
#[expect(clippy::missing_errors_doc, reason = "each fails if a file does, or is not as it was left")]
pub trait Resumable {
    /// Comes when the flow gets a job. Until `begin`, no file may change, since a checkpoint may count on it.
    fn hold(&mut self) {}

    /// Comes first in a job. `saved` has the positions of all processes, and is empty if the job is new. It changes no file.
    fn resume(&mut self, saved: &[&Position], shard: Shard) -> io::Result<()>;

    /// Comes once a run is sure to start.
    fn begin(&mut self) {}

    /// Where it is now. It adds to `unsynced` each file that has to be on the disk before the checkpoint is.
    fn save(&mut self, unsynced: &mut Vec<File>) -> io::Result<Vec<Position>>;
}
