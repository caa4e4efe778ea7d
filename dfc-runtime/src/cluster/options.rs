use core::fmt;
use core::time::Duration;
use std::format;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::string::{String, ToString};
use std::vec::Vec;

use crate::Shard;
use crate::wire::Trouble;

/// Each process has two threads and a socket for each other one.
const MOST_PROCESSES: usize = 256;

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
    pub(super) timeout: Duration,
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
            timeout: Duration::from_secs(60),
        }
    }

    /// Processes prove to one another that they know `secret`. Any host but loopback needs one. It encrypts nothing.
    #[must_use]
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Self {
        Self { secret: secret.as_ref().to_vec(), ..self }
    }

    /// How long to wait for the other processes to start. The default is a minute.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// This process among all. It [owns](Shard::owns) the partitions whose state is here.
    #[must_use]
    pub fn shard(&self) -> Shard {
        Shard { index: self.index, count: self.hosts.len() }
    }

    /// For each host, its addresses.
    pub(super) fn addresses(&self) -> Result<Vec<Vec<SocketAddr>>, Trouble> {
        let Shard { index, count } = self.shard();
        if index >= count || count > MOST_PROCESSES {
            return Err(format!(
                "process {index} of {count} makes no sense: they count from 0, and the limit is {MOST_PROCESSES}"
            ));
        }
        let resolve = |(number, host): (usize, &String)| {
            let addresses: Vec<SocketAddr> = match host.parse() {
                Ok(port) => [(Ipv4Addr::LOCALHOST, port).into()].into(),
                Err(_) => host
                    .to_socket_addrs()
                    .map_err(|error| format!("cannot use the host `{host}`, which should be `name:port`: {error}"))?
                    .collect(),
            };
            if self.hosts[..number].contains(host) {
                return Err(format!("the host `{host}` is listed twice"));
            }
            if self.secret.is_empty() && addresses.iter().any(|address| !address.ip().is_loopback()) {
                return Err(format!("`{host}` is not a loopback address, so the cluster needs a secret"));
            }
            Ok(addresses)
        };
        self.hosts.iter().enumerate().map(resolve).collect()
    }

    pub(super) fn describe(&self, process: usize) -> String {
        format!("process {process} ({})", self.hosts[process])
    }
}

/// It leaves the secret out.
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("hosts", &self.hosts).field("index", &self.index).finish_non_exhaustive()
    }
}
