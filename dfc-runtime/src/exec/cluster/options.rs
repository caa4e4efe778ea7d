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

/// The processes of a job, and which of them this is. Every process gets the same list.
///
/// ```
/// use dfc_runtime::Cluster;
///
/// let on_this_machine = Cluster::new(["2101", "2102"], 0);
/// let on_two = Cluster::new(["alpha.example:2101", "beta.example:2101"], 1).secret("from a file, not from the source");
/// # let _ = (on_this_machine, on_two);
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
    /// Each host is `name:port`, or a port of 127.0.0.1. This process listens at number `index`.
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

    /// Sets the secret from which all traffic is encrypted and authenticated. Any host but loopback needs one.
    ///
    /// Whoever records the traffic can try guesses of it, so make it long and random.
    ///
    /// The default is a random secret in `~/.dfc-cluster-secret`, which only this user can read.
    #[must_use]
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Self {
        Self { secret: secret.as_ref().to_vec(), ..self }
    }

    /// Names this job, so that a process of another job with the same program and ports is turned away.
    #[must_use]
    pub fn job(self, name: impl AsRef<[u8]>) -> Self {
        Self { job: name.as_ref().to_vec(), ..self }
    }

    /// How long to wait for a process that has not started, or that has stopped answering.
    ///
    /// The defaults are a minute for the start, and 20 seconds of silence. A silent process always gets 2 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets how many threads of this process fire nodes, up to 256.
    ///
    /// The default, which 0 also gives, shares the machine's cores among the processes that have this one's host name.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// This process among all. It [owns](Shard::owns) the partitions whose state is here.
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
