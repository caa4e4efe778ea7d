use core::fmt;
use core::time::Duration;
use std::format;
use std::num::NonZero;
use std::string::{String, ToString};
use std::thread::available_parallelism;
use std::vec::Vec;

use crate::Shard;

const MOST_THREADS: usize = 256;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);

/// A shorter silence could be a heartbeat that a busy machine sent late.
const SHORTEST_SILENCE_TIMEOUT: Duration = Duration::from_secs(2);

/// Options for `Flow::run_cluster`: the addresses of a job's processes, and which of them is this process.
///
/// Every process must be given the same list of addresses.
///
/// ```
/// use dfc_runtime::{Cluster, Shard};
///
/// // The first of two processes on this machine.
/// let local = Cluster::new(["2101", "2102"], 0);
/// assert_eq!(local.shard(), Shard { index: 0, count: 2 });
///
/// // The second of two machines. Read the secret from a file: do not put it in the source.
/// # let secret = "";
/// let remote = Cluster::new(["alpha.example:2101", "beta.example:2101"], 1).secret(secret);
/// assert_eq!(remote.shard(), Shard { index: 1, count: 2 });
/// ```
#[derive(Clone)]
pub struct Cluster {
    pub(super) hosts: Vec<String>,
    pub(super) index: usize,
    pub(super) secret: Vec<u8>,
    pub(super) job: Vec<u8>,
    timeout: Option<Duration>,
    threads: usize,
}

impl Cluster {
    /// Describes a cluster of `hosts`, in which this process listens on the address at position `index`.
    ///
    /// Each host is either `name:port`, or just a port on 127.0.0.1.
    pub fn new(hosts: impl IntoIterator<Item = impl ToString>, index: usize) -> Self {
        let hosts = hosts
            .into_iter()
            .map(|host| host.to_string().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_string());
        Self {
            hosts: hosts.filter(|host| !host.is_empty()).collect(),
            index,
            secret: Vec::new(),
            job: Vec::new(),
            timeout: None,
            threads: 0,
        }
    }

    /// Sets the shared secret that encrypts and authenticates all traffic between the processes.
    ///
    /// A secret is required unless every host is a loopback address. Make it long and random, because anyone who
    /// records the traffic can test guesses against the recording.
    ///
    /// The default is a random secret stored in `~/.dfc-cluster-secret`, which only the current user can read.
    #[must_use]
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Self {
        Self { secret: secret.as_ref().to_vec(), ..self }
    }

    /// Sets the job's name, so that processes of another job with the same program and ports are rejected.
    #[must_use]
    pub fn job(self, name: impl AsRef<[u8]>) -> Self {
        Self { job: name.as_ref().to_vec(), ..self }
    }

    /// Sets how long to wait for a process that has not started yet, or that has stopped responding.
    ///
    /// The defaults are 60 seconds for a process to start, and 20 seconds for it to respond. A process always gets at
    /// least 2 seconds to respond.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets how many threads run nodes in this process, up to 256.
    ///
    /// By default, or if `threads` is 0, the machine's cores are divided among the processes that have the same host
    /// name as this process.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Returns this process's index and the number of processes, as a [`Shard`].
    ///
    /// The shard [owns](Shard::owns) the partitions whose state is kept in this process.
    #[must_use]
    pub fn shard(&self) -> Shard {
        Shard { index: self.index, count: self.hosts.len() }
    }

    pub(super) fn thread_count(&self) -> usize {
        let own = self.hosts.get(self.index).map(|host| machine(host));
        let neighbours = self.hosts.iter().filter(|host| Some(machine(host)) == own).count().max(1);
        let cores = || available_parallelism().map_or(1, NonZero::get);
        (if self.threads == 0 { cores() / neighbours } else { self.threads }).clamp(1, MOST_THREADS)
    }

    pub(super) fn start_timeout(&self) -> Duration {
        self.timeout.unwrap_or(START_TIMEOUT)
    }

    pub(super) fn silence_timeout(&self) -> Duration {
        self.timeout.unwrap_or(SILENCE_TIMEOUT).max(SHORTEST_SILENCE_TIMEOUT)
    }

    pub(super) fn describe(&self, process: usize) -> String {
        format!("process {process} ({})", self.hosts[process])
    }
}

/// The name of the machine in `host`, which is empty for loopback.
fn machine(host: &str) -> &str {
    let name = host.rsplit_once(':').map_or("", |(name, _)| name);
    if ["localhost", "[::1]"].contains(&name) || name.starts_with("127.") { "" } else { name }
}

/// It leaves the secret out.
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("hosts", &self.hosts).field("index", &self.index).finish_non_exhaustive()
    }
}
