//! Turns a cluster's list of hosts into addresses. A name is looked up at each attempt, because it can appear late.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::string::{String, ToString};
use std::sync::Arc;
use std::vec::Vec;
use std::{format, vec};

use super::Cluster;
use crate::Shard;
use crate::state::wire::Trouble;

/// Each process has two threads and a socket for each other one.
const MOST_PROCESSES: usize = 256;

/// Looks up a `name:port`.
pub type Resolve = fn(&str) -> io::Result<Vec<SocketAddr>>;

pub const SYSTEM_RESOLVER: Resolve = |host| host.to_socket_addrs().map(Iterator::collect);

#[derive(Clone)]
pub struct Hosts {
    all: Arc<[String]>,
    has_secret: bool,
    resolve: Resolve,
}

impl Hosts {
    /// Refuses a list that no amount of waiting would make usable.
    pub fn new(cluster: &Cluster, resolve: Resolve) -> Result<Self, Trouble> {
        let Shard { index, count } = cluster.shard();
        if index >= count || count > MOST_PROCESSES {
            return Err(format!(
                "process {index} of {count} makes no sense: they count from 0, and the limit is {MOST_PROCESSES}"
            ));
        }
        let hosts = Self { all: cluster.hosts.as_slice().into(), has_secret: !cluster.secret.is_empty(), resolve };
        for (number, host) in hosts.all.iter().enumerate() {
            if host.rsplit(':').next().is_none_or(|port| port.parse::<u16>().is_err()) {
                return Err(format!("cannot use the host `{host}`, which should be `name:port`"));
            }
            if hosts.all[..number].contains(host) {
                return Err(format!("the host `{host}` is listed twice"));
            }
            let refusal = (!hosts.has_secret).then(|| hosts.addresses(number).err()).flatten();
            if let Some(refusal) = refusal.filter(|error| error.kind() == ErrorKind::Unsupported) {
                return Err(refusal.to_string());
            }
        }
        Ok(hosts)
    }

    /// The error's kind is `AddrNotAvailable` for a name that is not known yet, and `Unsupported` if a secret is needed.
    pub fn addresses(&self, process: usize) -> io::Result<Vec<SocketAddr>> {
        let host = &self.all[process];
        let addresses = match literal(host) {
            Some(address) => vec![address],
            None => (self.resolve)(host).map_err(|error| io::Error::new(ErrorKind::AddrNotAvailable, error))?,
        };
        if !self.has_secret && !addresses.iter().all(is_loopback) {
            let message = format!("`{host}` is not a loopback address, so the cluster needs a secret");
            return Err(io::Error::new(ErrorKind::Unsupported, message));
        }
        Ok(addresses)
    }

    /// A listener that does not block, for process number `own`.
    pub fn listen(&self, own: usize) -> io::Result<TcpListener> {
        let (host, mut addresses) = (&self.all[own], self.addresses(own)?);
        // Debian resolves a machine's own name to 127.0.1.1, while its peers know it by an address that it cannot look up.
        let is_machine_name = literal(host).is_none() && !host.to_ascii_lowercase().starts_with("localhost:");
        if self.has_secret && is_machine_name && addresses.iter().all(is_loopback) {
            let has_v4 = addresses.iter().any(SocketAddr::is_ipv4);
            let any: IpAddr = if has_v4 { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
            addresses.iter_mut().for_each(|address| address.set_ip(any));
        }
        let listener = TcpListener::bind(&*addresses)?;
        listener.set_nonblocking(true).map(|()| listener)
    }
}

/// The address of a host that needs no lookup.
fn literal(host: &str) -> Option<SocketAddr> {
    host.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| host.parse()).ok()
}

fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().is_loopback()
}
