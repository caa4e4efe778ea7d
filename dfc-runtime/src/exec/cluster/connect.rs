//! Connects every process to every other: each calls those before it, and answers those after it.

use core::time::Duration;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::string::{String, ToString};
use std::sync::mpsc::{self, Sender};
use std::time::Instant;
use std::vec::Vec;
use std::{format, thread, vec};

use super::Cluster;
use super::handshake::{Claim, Disagreement, Identity, Peer};
use super::hosts::{Hosts, Resolve};
use super::secret::default_secret;
use crate::Stop;
use crate::state::wire::Trouble;

/// How often the listener is polled, and how soon a failed call is first repeated.
const RETRY: Duration = Duration::from_millis(10);

/// Calls to a process that is late, and lookups of its name, slow down to this interval.
const SLOWEST_RETRY: Duration = Duration::from_millis(250);

/// How long one step of a handshake may take.
const PATIENCE: Duration = Duration::from_secs(5);

/// How many callers can be proving themselves. One more takes the place of the oldest, so strangers cannot shut others out.
const MOST_CALLERS: usize = 512;

type Outcome = (Option<usize>, io::Result<Peer>);

/// Each other process.
pub fn connect(
    cluster: &Cluster,
    identity: Identity,
    stop: &Stop,
    resolve: Resolve,
) -> Result<Vec<Option<Peer>>, Trouble> {
    let (hosts, own, count) = (Hosts::new(cluster, resolve)?, cluster.index, cluster.hosts.len());
    let secret = if cluster.secret.is_empty() && count > 1 { default_secret()? } else { cluster.secret.clone() };
    let [index, threads] = [own, cluster.thread_count()].map(wire_number);
    let claim = Claim { secret, identity, count: wire_number(count), index, threads };
    let ((sender, outcomes), mut callers, started) = (mpsc::channel::<Outcome>(), Callers::default(), Instant::now());
    let pause = || (started.elapsed() / 8).clamp(RETRY, SLOWEST_RETRY);
    let call = |callee: usize| call(callee, hosts.clone(), claim.clone(), pause(), sender.clone());
    (0..own).for_each(call);

    let mut peers: Vec<Option<Peer>> = (0..count).map(|_| None).collect();
    let (mut listener, mut last_errors) = (None, vec![String::new(); count]);
    while let Some(missing) = (0..count).find(|&process| process != own && peers[process].is_none()) {
        let is_late = started.elapsed() > cluster.start_timeout();
        if is_late || stop.is_stopped() {
            let (what, waited) = (if is_late { "timed out" } else { "stopped" }, started.elapsed());
            let why = [&*last_errors[missing], &*last_errors[own]].concat();
            return Err(format!("{what} after {waited:.1?} of waiting for {}{why}", cluster.describe(missing)));
        }
        if listener.is_none() && own + 1 < count {
            let cannot = |error| format!("cannot listen at {}: {error}", cluster.hosts[own]);
            last_errors[own].clear();
            match hosts.listen(own) {
                Ok(bound) => listener = Some(bound),
                // The name or the address of a host that has only just started can appear late.
                Err(error) if error.kind() == ErrorKind::AddrNotAvailable => {
                    last_errors[own] = format!("; {}", cannot(error));
                    thread::sleep(pause());
                }
                Err(error) => return Err(cannot(error)),
            }
        }
        let accepted = listener.iter().flat_map(|it: &TcpListener| core::iter::from_fn(|| it.accept().ok()));
        for (stream, _) in accepted.take(MOST_CALLERS / 8) {
            // If it cannot be answered, it calls again.
            drop(callers.answer(stream, claim.clone(), sender.clone()));
        }
        match outcomes.recv_timeout(RETRY) {
            // The caller gives up, and this job's own process of that number can still come.
            Ok((None, Ok(Peer { index, disagreement: Some(how @ Disagreement::Job), .. }))) => {
                if let Some(error) = last_errors.get_mut(index) {
                    *error = format!(": the one that called {}", how.text());
                }
            }
            Ok((_, Ok(Peer { index, disagreement: Some(how), .. }))) => {
                return Err(format!("process {index} {}", how.text()));
            }
            Ok((callee, Ok(peer @ Peer { index, .. }))) => {
                if callee.map_or(index <= own || index >= count, |callee| callee != index) {
                    return Err(format!(
                        "process {index} has another list of hosts, or two processes have that number"
                    ));
                }
                callers.keep(&peer.stream.stream);
                peers[index] = Some(peer);
            }
            Ok((Some(callee), Err(error))) => match error.kind() {
                ErrorKind::PermissionDenied => {
                    return Err(format!("{} turned this one away: {error}", cluster.describe(callee)));
                }
                ErrorKind::Unsupported => return Err(error.to_string()),
                _ => {
                    last_errors[callee] = format!(": {error}");
                    call(callee);
                }
            },
            // A stranger, or nothing yet.
            Ok((None, Err(_))) | Err(_) => {}
        }
    }
    Ok(peers)
}

fn wire_number(number: usize) -> u16 {
    number.try_into().unwrap_or(u16::MAX)
}

/// Looks the callee up and calls it, on a thread. A failure is reported only after `pause`.
fn call(callee: usize, hosts: Hosts, claim: Claim, pause: Duration, outcomes: Sender<Outcome>) {
    thread::spawn(move || {
        let attempt = |address| {
            let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
            // With nobody listening, a call from the very port that it goes to reaches itself.
            if stream.local_addr()? == address {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            stream.set_read_timeout(Some(PATIENCE))?;
            claim.call(stream, wire_number(callee))
        };
        let outcome = hosts.addresses(callee).and_then(|addresses| {
            let mut outcome: io::Result<_> = Err(ErrorKind::AddrNotAvailable.into());
            for address in addresses {
                if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::PermissionDenied) {
                    outcome = attempt(address);
                }
            }
            outcome
        });
        if outcome.is_err() {
            thread::sleep(pause);
        }
        drop(outcomes.send((Some(callee), outcome)));
    });
}

/// Those that have called and not yet proved themselves. They are hung up on when this is dropped.
#[derive(Default)]
struct Callers(VecDeque<(TcpStream, thread::JoinHandle<()>)>);

impl Callers {
    fn answer(&mut self, stream: TcpStream, claim: Claim, outcomes: Sender<Outcome>) -> io::Result<()> {
        self.0.retain(|(_, thread)| !thread.is_finished());
        if self.0.len() == MOST_CALLERS {
            self.0.pop_front().into_iter().for_each(|(oldest, _)| drop(oldest.shutdown(Shutdown::Both)));
        }
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let handle = stream.try_clone()?;
        let answer = move || {
            let peer = stream.try_clone().and_then(|own| claim.answer(own));
            drop(outcomes.send((None, peer.inspect_err(|_| drop(stream.shutdown(Shutdown::Both))))));
        };
        self.0.push_back((handle, thread::Builder::new().spawn(answer)?));
        Ok(())
    }

    fn keep(&mut self, proved: &TcpStream) {
        self.0.retain(|(stream, _)| stream.peer_addr().ok() != proved.peer_addr().ok());
    }
}

impl Drop for Callers {
    fn drop(&mut self) {
        self.0.iter().for_each(|(stream, _)| drop(stream.shutdown(Shutdown::Both)));
    }
}

#[cfg(test)]
mod tests {
    use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use core::time::Duration;
    use std::net::{SocketAddr, TcpListener};
    use std::vec::Vec;
    use std::{format, io, thread, vec};

    use super::{Identity, Resolve, connect};
    use crate::{Cluster, Stop};

    fn at(address: [u8; 4], host: &str) -> Vec<SocketAddr> {
        vec![(address, host.rsplit_once(':').unwrap().1.parse().unwrap()).into()]
    }

    /// Connects two processes, each with its own name service, and sends a byte from one to the other.
    fn connect_pair(resolvers: [Resolve; 2]) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let processes = [0, 1].map(|index| {
            let cluster = Cluster::new([format!("alpha:{port}"), format!("beta:{port}")], index);
            let cluster = cluster.secret("secret").timeout(Duration::from_secs(20));
            thread::spawn(move || connect(&cluster, Identity::default(), &Stop::new(), resolvers[index]).unwrap())
        });
        let [mut alpha, mut beta] = processes.map(|it| it.join().unwrap().into_iter().flatten().next().unwrap().stream);
        let mut byte = [0];
        io::Write::write_all(&mut beta, &[7]).unwrap();
        io::Read::read_exact(&mut alpha, &mut byte).unwrap();
        assert_eq!(byte, [7]);
    }

    #[test]
    fn a_host_whose_own_name_resolves_to_loopback_is_reached_at_another_address() {
        connect_pair([|host| Ok(at([127, 0, 1, 1], host)), |host| Ok(at([127, 0, 0, 1], host))]);
    }

    #[test]
    fn names_that_appear_late_are_looked_up_again() {
        static LOOKUPS: AtomicU32 = AtomicU32::new(0);
        let late: Resolve = |host| match LOOKUPS.fetch_add(1, Relaxed) {
            ..12 => Err(io::Error::other("no such name")),
            _ => Ok(at([127, 0, 0, 1], host)),
        };
        connect_pair([late; 2]);
    }
}
