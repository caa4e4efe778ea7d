use core::time::Duration;
use std::path::{Path, PathBuf};
use std::string::String;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::state::wire::JobIdentity;

/// Options for `Flow::set_job`: the name and folder under which a flow saves its progress, so that it can resume.
///
/// A flow built with checkpoints resumes from its last checkpoint, even in a different build of the program. A flow
/// with a `persist` shuffle resumes only if the program and the input are the same, and otherwise starts over.
///
/// ```
/// use dfc_runtime::Job;
/// use std::time::Duration;
///
/// // Saves a checkpoint in the folder `jobs` every second.
/// let monitor = Job::new("jobs", "monitor").checkpoint(Duration::from_secs(1));
///
/// // Resumes a persisted shuffle only if the version and the input's description are unchanged.
/// let sort = Job::new("jobs", "sort").version("3").input("orders of 2026-12");
/// # assert!(format!("{monitor:?}").contains("Some(1s)") && format!("{sort:?}").contains("sort"));
/// ```
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) folder: PathBuf,
    pub(crate) name: String,
    pub(crate) version: Option<u128>,
    pub(crate) input: Option<u128>,
    pub(crate) period: Option<Duration>,
}

impl Job {
    /// Describes a job called `name` that saves its progress in `folder`.
    ///
    /// The run creates the folder if it does not exist. Several jobs and processes can share a folder.
    pub fn new(folder: impl AsRef<Path>, name: &str) -> Self {
        Self { folder: folder.as_ref().into(), name: name.into(), version: None, input: None, period: None }
    }

    /// Sets the interval between checkpoints. The default is 5 seconds.
    #[must_use]
    pub fn checkpoint(self, period: Duration) -> Self {
        Self { period: Some(period), ..self }
    }

    /// Sets a version that lets a different build of the program resume a job with a `persist` shuffle.
    ///
    /// The other build must have the same flow and the same version. Without a version, only the identical executable
    /// can resume the job. Change the version whenever you change a stored type, or a node that fires before the last
    /// phase.
    #[must_use]
    pub fn version(self, version: impl AsRef<[u8]>) -> Self {
        Self { version: Some(xxh3_128(version.as_ref())), ..self }
    }

    /// Adds a description of the job's input, such as a query, a date or a setting.
    ///
    /// Use this for input that the initial state of the sources does not show. A job with a `persist` shuffle starts
    /// over if its description has changed. If dfc cannot read the state of one of the sources, the job resumes only if
    /// it has a description.
    ///
    /// Each call adds to the description, and each process of a cluster can give its own.
    #[must_use]
    pub fn input(self, input: impl AsRef<[u8]>) -> Self {
        Self { input: Some(chain(self.input, input.as_ref())), ..self }
    }

    pub(crate) fn identity(&self) -> JobIdentity {
        JobIdentity { name: xxh3_128(self.name.as_bytes()), version: self.version }
    }
}

/// The hash of `bytes` after those that gave `earlier`.
#[expect(clippy::cast_possible_truncation, reason = "a seed has 64 bits")]
fn chain(earlier: Option<u128>, bytes: &[u8]) -> u128 {
    xxh3_128_with_seed(bytes, earlier.unwrap_or(0) as u64)
}
