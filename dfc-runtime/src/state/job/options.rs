use core::time::Duration;
use std::path::{Path, PathBuf};
use std::string::String;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::state::wire::JobIdentity;

/// The name under which a flow can be resumed, and the folder for what it saves.
///
/// A flow that is built with checkpoints goes on from its last one, in any build. A flow with a `persist` shuffle resumes
/// only if it is the same program on the same input, and otherwise starts over.
///
/// ```
/// use dfc_runtime::Job;
///
/// let endless = Job::new("jobs", "monitor").checkpoint(std::time::Duration::from_secs(1));
/// let persisted = Job::new("jobs", "sort").version("3").input("orders of 2026-12");
/// # let _ = (endless, persisted);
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
    /// `folder` is made if it does not exist. Several jobs and processes can share it.
    pub fn new(folder: impl AsRef<Path>, name: &str) -> Self {
        Self { folder: folder.as_ref().into(), name: name.into(), version: None, input: None, period: None }
    }

    /// Sets the time from one checkpoint to the next. The default is 5 seconds.
    #[must_use]
    pub fn checkpoint(self, period: Duration) -> Self {
        Self { period: Some(period), ..self }
    }

    /// Lets another build resume a job with a `persist` shuffle, if it has the same flow and gives the same `version`.
    ///
    /// Without a version, only the very same executable resumes. Change the version whenever a node that fires before
    /// the last phase changes, or a type that is stored.
    #[must_use]
    pub fn version(self, version: impl AsRef<[u8]>) -> Self {
        Self { version: Some(xxh3_128(version.as_ref())), ..self }
    }

    /// Describes input that the first state of the sources does not show, such as a query, a date or a setting.
    ///
    /// A job with a `persist` shuffle starts over if it has another description. Each call adds to the description, and each process of a cluster
    /// can give its own. A job with a source whose state dfc cannot read resumes only if it has one.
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
