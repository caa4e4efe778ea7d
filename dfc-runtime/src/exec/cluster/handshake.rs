//! Two processes prove that they know the secret, and confirm that they belong to one job.
//!
//! Each sends a hello with a fresh random number. The caller then sends an HMAC-SHA256 of both hellos, and the listener
//! answers with its own only if that was right. So a stranger learns nothing by calling, and no proof can be used again.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::vec::Vec;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MAGIC: &[u8; 8] = b"dfc-job2";

/// The magic, the identity, the number of processes, the sender's and the receiver's number, and the nonce.
type Hello = [u8; NUMBERS_AT + 3 * 2 + 32];
const NUMBERS_AT: usize = MAGIC.len() + size_of::<Identity>();

/// Hashes of all that the processes of one job must have in common.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    pub flow: u128,
    pub hashing: u128,
    pub program: u128,
    pub job: u128,
}

/// Why two processes that know the secret cannot work together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disagreement {
    Flow,
    Hashing,
    Program,
    Job,
    Hosts,
}

impl Identity {
    fn parts(self) -> [(u128, Disagreement); 4] {
        [
            (self.flow, Disagreement::Flow),
            (self.hashing, Disagreement::Hashing),
            (self.program, Disagreement::Program),
            (self.job, Disagreement::Job),
        ]
    }
}

impl Disagreement {
    /// It follows the name of the other process in a message.
    pub fn text(self) -> &'static str {
        match self {
            Self::Flow => "runs another flow, or one built with other options or another version of dfc",
            Self::Hashing => {
                "would put keys in other partitions: it has another word size, byte order or standard library"
            }
            Self::Program => "is another program, or another build of this one",
            Self::Job => "belongs to another job",
            Self::Hosts => "has another list of hosts",
        }
    }
}

/// What one side brings to the handshake.
#[derive(Clone)]
pub struct Claim {
    pub secret: Vec<u8>,
    pub identity: Identity,
    pub count: u16,
    pub index: u16,
}

/// A process that has proved itself.
pub struct Peer {
    pub index: usize,
    pub disagreement: Option<Disagreement>,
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
        let identity = self.identity.parts().map(|(part, _)| part.to_le_bytes()).concat();
        start.copy_from_slice(&[&MAGIC[..], &identity, &numbers].concat());
        fill_randomly(nonce)?;
        Ok(hello)
    }

    fn mac(&self, role: &[u8], caller: &Hello, listener: &Hello) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(&self.secret).unwrap_or_else(|_| unreachable!("HMAC takes a key of any length"));
        [role, caller, listener].into_iter().fold(mac, Mac::chain_update)
    }

    fn peer(&self, hello: &Hello) -> Peer {
        let mut parts = self.identity.parts().into_iter().zip(hello[MAGIC.len()..].chunks(size_of::<u128>()));
        let has_other_hosts = (number(hello, 0), number(hello, 2)) != (self.count, self.index);
        let disagreement = parts
            .find_map(|((own, disagreement), other)| (own.to_le_bytes() != other).then_some(disagreement))
            .or(has_other_hosts.then_some(Disagreement::Hosts));
        Peer { index: number(hello, 1).into(), disagreement }
    }
}

pub fn fill_randomly(bytes: &mut [u8]) -> io::Result<()> {
    getrandom::fill(bytes).map_err(|error| io::Error::other(std::format!("no random numbers: {error}")))
}

fn number(hello: &Hello, which: usize) -> u16 {
    u16::from_le_bytes([hello[NUMBERS_AT + 2 * which], hello[NUMBERS_AT + 2 * which + 1]])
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

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::{Claim, Disagreement, Identity};

    #[test]
    fn processes_that_hash_keys_differently_refuse_each_other() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let claim = |index, hashing| {
            let identity = Identity { hashing, ..Identity::default() };
            Claim { secret: b"secret".into(), identity, count: 2, index }
        };
        let caller = std::thread::spawn(move || claim(1, 32).call(&stream, 0).unwrap());
        let peers = [claim(0, 64).answer(&listener.accept().unwrap().0).unwrap(), caller.join().unwrap()];
        assert_eq!(peers.map(|peer| peer.disagreement), [Some(Disagreement::Hashing); 2]);
    }
}
