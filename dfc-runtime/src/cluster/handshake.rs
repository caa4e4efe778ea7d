//! Two processes prove that they know the secret, and confirm that they run one flow.
//!
//! Each sends a hello with a fresh random number. The caller then sends an HMAC-SHA256 of both hellos, and the listener
//! answers with its own only if that was right. So a stranger learns nothing by calling, and no proof can be used again.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::vec::Vec;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MAGIC: &[u8; 8] = b"dfc-job1";

/// The magic, the flow's fingerprint, the number of processes, the sender's and the receiver's number, and the nonce.
type Hello = [u8; 8 + 16 + 3 * 2 + 32];

/// What one side brings to the handshake.
#[derive(Clone)]
pub struct Claim {
    pub secret: Vec<u8>,
    pub fingerprint: u128,
    pub count: u16,
    pub index: u16,
}

/// A process that has proved itself.
pub struct Peer {
    pub index: usize,
    /// What it thinks is different.
    pub disagreement: Option<&'static str>,
}

impl Claim {
    /// As the side that has called process number `callee`.
    pub fn call(&self, mut stream: &TcpStream, callee: u16) -> io::Result<Peer> {
        let own = self.hello(callee)?;
        stream.write_all(&own)?;
        let other = receive_hello(stream)?;
        stream.write_all(&self.mac(b"caller", &own, &other).finalize().into_bytes())?;
        receive_proof(stream, self.mac(b"listener", &own, &other))?;
        Ok(self.peer(&other))
    }

    pub fn answer(&self, mut stream: &TcpStream) -> io::Result<Peer> {
        let other = receive_hello(stream)?;
        let own = self.hello(number(&other, 1))?;
        stream.write_all(&own)?;
        receive_proof(stream, self.mac(b"caller", &other, &own))?;
        stream.write_all(&self.mac(b"listener", &other, &own).finalize().into_bytes())?;
        Ok(self.peer(&other))
    }

    fn hello(&self, to: u16) -> io::Result<Hello> {
        let (mut hello, numbers) =
            ([0; size_of::<Hello>()], [self.count, self.index, to].map(u16::to_le_bytes).concat());
        let (start, nonce) = hello.split_at_mut(size_of::<Hello>() - 32);
        start.copy_from_slice(&[&MAGIC[..], &self.fingerprint.to_le_bytes(), &numbers].concat());
        getrandom::fill(nonce).map_err(|error| io::Error::other(std::format!("no random numbers: {error}")))?;
        Ok(hello)
    }

    fn mac(&self, role: &[u8], caller: &Hello, listener: &Hello) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(&self.secret).unwrap_or_else(|_| unreachable!("HMAC takes a key of any length"));
        [role, caller, listener].into_iter().fold(mac, Mac::chain_update)
    }

    fn peer(&self, hello: &Hello) -> Peer {
        let disagreement = if hello[8..24] == self.fingerprint.to_le_bytes() {
            ((number(hello, 0), number(hello, 2)) != (self.count, self.index)).then_some("has another list of hosts")
        } else {
            Some("runs another flow, or one built with other options or another version of dfc")
        };
        Peer { index: number(hello, 1).into(), disagreement }
    }
}

fn number(hello: &Hello, which: usize) -> u16 {
    u16::from_le_bytes([hello[24 + 2 * which], hello[25 + 2 * which]])
}

fn receive_hello(mut stream: &TcpStream) -> io::Result<Hello> {
    let mut hello = [0; size_of::<Hello>()];
    stream.read_exact(&mut hello)?;
    if hello.starts_with(MAGIC) { Ok(hello) } else { Err(io::Error::other("it is not a process of dfc")) }
}

fn receive_proof(mut stream: &TcpStream, expected: Hmac<Sha256>) -> io::Result<()> {
    let mut proof = [0; 32];
    let is_right = match stream.read_exact(&mut proof) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
        read => read.is_ok() && expected.verify_slice(&proof).is_ok(),
    };
    if is_right { Ok(()) } else { Err(io::Error::new(io::ErrorKind::PermissionDenied, "it has another secret")) }
}
