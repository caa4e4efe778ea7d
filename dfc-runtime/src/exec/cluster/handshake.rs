//! Two processes agree on keys from their secret, by the Noise protocol, and then confirm that they belong to one job.
//!
//! The keys are fresh for each connection, so a secret that leaks later does not open what was recorded.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::vec::Vec;

use sha2::{Digest, Sha256};
use snow::{Builder, HandshakeState};

use super::cipher::{Encrypted, receive_frame, send_frame};

const MAGIC: &[u8; 8] = b"dfc-job3";
const PROTOCOL: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
/// Each of its two messages has a public key and a tag.
const STEP_BYTES: usize = 48;

/// The identity, the number of processes, the sender's and the receiver's number, and the sender's threads.
type Hello = [u8; NUMBERS_AT + 4 * 2];
const NUMBERS_AT: usize = size_of::<Identity>();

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
    pub threads: u16,
}

/// A process that has proved itself.
pub struct Peer {
    pub index: usize,
    pub threads: usize,
    pub disagreement: Option<Disagreement>,
    pub stream: Encrypted,
}

impl Claim {
    /// As the side that has called process number `callee`.
    pub fn call(&self, stream: TcpStream, callee: u16) -> io::Result<Peer> {
        let mut noise = self.noise(true).map_err(io::Error::other)?;
        send_step(&stream, |message| noise.write_message(&[], message))?;
        receive_step(&stream, &mut noise)?;
        let mut stream = encrypted(stream, noise)?;
        stream.write_all(&self.hello(callee))?;
        Ok(self.peer(&receive_hello(&mut stream)?, stream))
    }

    /// The caller's first message could be a recording. Only its hello proves that it has the keys.
    pub fn answer(&self, stream: TcpStream) -> io::Result<Peer> {
        let mut noise = self.noise(false).map_err(io::Error::other)?;
        // An empty message tells a caller with another secret that calling again is no use.
        receive_step(&stream, &mut noise).inspect_err(|error| {
            _ = (error.kind() == ErrorKind::PermissionDenied).then(|| send_step(&stream, |_| Ok(0)));
        })?;
        send_step(&stream, |message| noise.write_message(&[], message))?;
        let mut stream = encrypted(stream, noise)?;
        let other = receive_hello(&mut stream)?;
        stream.write_all(&self.hello(number(&other, 1)))?;
        Ok(self.peer(&other, stream))
    }

    fn noise(&self, is_caller: bool) -> Result<HandshakeState, snow::Error> {
        let key = Sha256::digest(&self.secret).into();
        let builder = Builder::new(PROTOCOL.parse()?).prologue(MAGIC)?.psk(0, &key)?;
        if is_caller { builder.build_initiator() } else { builder.build_responder() }
    }

    fn hello(&self, to: u16) -> Vec<u8> {
        let identity = self.identity.parts().map(|(part, _)| part.to_le_bytes()).concat();
        [identity, [self.count, self.index, to, self.threads].map(u16::to_le_bytes).concat()].concat()
    }

    fn peer(&self, hello: &Hello, stream: Encrypted) -> Peer {
        let mut parts = self.identity.parts().into_iter().zip(hello.chunks(size_of::<u128>()));
        let has_other_hosts = (number(hello, 0), number(hello, 2)) != (self.count, self.index);
        let disagreement = parts
            .find_map(|((own, disagreement), other)| (own.to_le_bytes() != other).then_some(disagreement))
            .or(has_other_hosts.then_some(Disagreement::Hosts));
        Peer { index: number(hello, 1).into(), threads: number(hello, 3).into(), disagreement, stream }
    }
}

fn number(hello: &Hello, which: usize) -> u16 {
    u16::from_le_bytes([hello[NUMBERS_AT + 2 * which], hello[NUMBERS_AT + 2 * which + 1]])
}

fn send_step(mut stream: &TcpStream, write: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.write_all(MAGIC)?;
    send_frame(stream, &mut Vec::new(), STEP_BYTES, write)
}

fn receive_step(mut stream: &TcpStream, noise: &mut HandshakeState) -> io::Result<()> {
    let mut magic = [0; MAGIC.len()];
    stream.read_exact(&mut magic)?;
    if magic != *MAGIC {
        return Err(io::Error::other("it is not a process of this version of dfc"));
    }
    let read = noise.read_message(receive_frame(stream, &mut Vec::new())?, &mut []);
    read.map(drop).map_err(|_| io::Error::new(ErrorKind::PermissionDenied, "it has another secret"))
}

fn encrypted(stream: TcpStream, noise: HandshakeState) -> io::Result<Encrypted> {
    Ok(Encrypted::new(stream, noise.into_stateless_transport_mode().map_err(io::Error::other)?))
}

fn receive_hello(stream: &mut Encrypted) -> io::Result<Hello> {
    let mut hello = [0; size_of::<Hello>()];
    stream.read_exact(&mut hello).map(|()| hello)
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
            Claim { secret: b"secret".into(), identity, count: 2, index, threads: 1 }
        };
        let caller = std::thread::spawn(move || claim(1, 32).call(stream, 0).unwrap());
        let peers = [claim(0, 64).answer(listener.accept().unwrap().0).unwrap(), caller.join().unwrap()];
        assert_eq!(peers.map(|peer| peer.disagreement), [Some(Disagreement::Hashing); 2]);
    }
}
