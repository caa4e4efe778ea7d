//! Connects every process to every other: each calls those before it, and answers those after it.

use core::time::Duration;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::time::Instant;
use std::vec::Vec;
use std::{format, thread};

use socket2::{SockRef, TcpKeepalive};

use super::Cluster;
use super::handshake::{Claim, Peer};
use crate::Stop;
use crate::wire::Trouble;

const RETRY: Duration = Duration::from_millis(5);

/// How long one step of a handshake may take.
const PATIENCE: Duration = Duration::from_secs(5);

/// How many callers can be proving themselves. One more takes the place of the oldest, so strangers cannot shut others out.
const MOST_CALLERS: usize = 512;

/// How long a connection is quiet before it is probed. A host that has vanished is noticed within six times this.
const SILENCE: Duration = Duration::from_secs(5);

type Outcome = (Option<usize>, io::Result<(Peer, TcpStream)>);

/// One socket for each other process.
pub fn connect(cluster: &Cluster, fingerprint: u128, stop: Option<&Stop>) -> Result<Vec<Option<TcpStream>>, Trouble> {
    let (addresses, own, started) = (cluster.addresses()?, cluster.index, Instant::now());
    let [count, index] = [addresses.len(), own].map(|number| u16::try_from(number).unwrap_or(u16::MAX));
    let claim = Claim { secret: cluster.secret.clone(), fingerprint, count, index };
    let listener = (own + 1 < addresses.len()).then(|| listen(&addresses[own])).transpose();
    let listener = listener.map_err(|error| format!("cannot listen at {}: {error}", cluster.hosts[own]))?;
    let ((sender, outcomes), mut callers) = (mpsc::channel::<Outcome>(), Callers::default());
    let call = |callee: usize| call(callee, addresses[callee].clone(), claim.clone(), sender.clone());
    (0..own).for_each(call);

    let mut sockets: Vec<Option<TcpStream>> = addresses.iter().map(|_| None).collect();
    let mut last_errors: Vec<Option<io::Error>> = addresses.iter().map(|_| None).collect();
    while let Some(missing) = (0..sockets.len()).find(|&process| process != own && sockets[process].is_none()) {
        if stop.is_some_and(Stop::is_stopped) || started.elapsed() > cluster.timeout {
            let why = last_errors[missing].as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            let what = if started.elapsed() > cluster.timeout { "timed out" } else { "stopped" };
            return Err(format!(
                "{what} after {:.1?} of waiting for {}{why}",
                started.elapsed(),
                cluster.describe(missing)
            ));
        }
        for (stream, _) in
            listener.iter().flat_map(|listener| core::iter::from_fn(|| listener.accept().ok())).take(MOST_CALLERS / 8)
        {
            // If it cannot be answered, it calls again.
            drop(callers.answer(stream, claim.clone(), sender.clone()));
        }
        match outcomes.recv_timeout(RETRY) {
            Ok((_, Ok((Peer { index, disagreement: Some(how) }, _)))) => return Err(format!("process {index} {how}")),
            Ok((callee, Ok((Peer { index, .. }, stream)))) => {
                if callee.map_or(index <= own || index >= sockets.len(), |callee| callee != index) {
                    return Err(format!(
                        "process {index} has another list of hosts, or two processes have that number"
                    ));
                }
                callers.keep(&stream);
                prepare(&stream)
                    .map_err(|error| format!("cannot use the connection to {}: {error}", cluster.describe(index)))?;
                sockets[index] = Some(stream);
            }
            Ok((Some(callee), Err(error))) if error.kind() == ErrorKind::PermissionDenied => {
                return Err(format!("{} turned this one away: {error}", cluster.describe(callee)));
            }
            Ok((Some(callee), Err(error))) => {
                last_errors[callee] = Some(error);
                call(callee);
            }
            // A stranger, or nothing yet.
            Ok((None, Err(_))) | Err(_) => {}
        }
    }
    Ok(sockets)
}

fn listen(addresses: &[SocketAddr]) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(addresses)?;
    listener.set_nonblocking(true).map(|()| listener)
}

fn call(callee: usize, addresses: Vec<SocketAddr>, claim: Claim, outcomes: Sender<Outcome>) {
    thread::spawn(move || {
        let attempt = |address| {
            let stream = TcpStream::connect_timeout(address, PATIENCE)?;
            // With nobody listening, a call from the very port that it goes to reaches itself.
            if stream.local_addr()? == *address {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            stream.set_read_timeout(Some(PATIENCE))?;
            Ok((claim.call(&stream, callee.try_into().unwrap_or(u16::MAX))?, stream))
        };
        let mut outcome: io::Result<_> = Err(ErrorKind::AddrNotAvailable.into());
        for address in &addresses {
            if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::PermissionDenied) {
                outcome = attempt(address);
            }
        }
        if outcome.is_err() {
            thread::sleep(4 * RETRY);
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
            let peer = claim.answer(&stream).inspect_err(|_| drop(stream.shutdown(Shutdown::Both)));
            drop(outcomes.send((None, peer.map(|peer| (peer, stream)))));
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

fn prepare(stream: &TcpStream) -> io::Result<()> {
    stream.set_read_timeout(None)?;
    stream.set_nodelay(true)?;
    let socket = SockRef::from(stream);
    // Keep-alive probes are sent only while nothing else is under way.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(6 * SILENCE))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(SILENCE).with_interval(SILENCE / 5).with_retries(5))
}
