//! The sockets that timely gets. It panics when one fails, so a failure is noted in the hub and timely sees a clean end.

use std::collections::VecDeque;
use std::format;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::string::ToString;
use std::sync::Arc;

use timely::communication::allocator::zero_copy::stream::Stream;

use super::cipher::Encrypted;
use super::hub::Hub;

/// A message of timely has a header of six big-endian `u64`s, the fifth of which is its length. Length 0 ends the stream.
const HEADER_BYTES: usize = 48;
const LENGTH_AT: usize = 32;

pub struct Socket {
    stream: Encrypted,
    process: usize,
    hub: Arc<Hub>,
    /// What timely has not yet read of the current message.
    header: VecDeque<u8>,
    body_left: u64,
    has_heard: bool,
    /// Once the connection has ended: the zeros that complete the current message and then end the stream.
    padding: Option<io::Take<io::Repeat>>,
}

impl Socket {
    pub fn new(stream: Encrypted, process: usize, hub: Arc<Hub>) -> io::Result<Self> {
        // The peer sends no heartbeats until it is connected to all the others.
        stream.stream.set_read_timeout(Some(hub.cluster.start_timeout().max(hub.cluster.silence_timeout())))?;
        Ok(Self { stream, process, hub, header: VecDeque::new(), body_left: 0, has_heard: false, padding: None })
    }

    /// Reads no further than the end of the current message. It gives 0 at the peer's mark for the end of the stream.
    fn read_message(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.header.is_empty() && self.body_left == 0 {
            let mut header = [0; HEADER_BYTES];
            self.stream.read_exact(&mut header)?;
            if !core::mem::replace(&mut self.has_heard, true) {
                self.stream.stream.set_read_timeout(Some(self.hub.cluster.silence_timeout()))?;
            }
            self.body_left = u64::from_be_bytes(core::array::from_fn(|byte| header[LENGTH_AT + byte]));
            if self.body_left == 0 {
                return Ok(0);
            }
            self.header.extend(header);
        }
        if !self.header.is_empty() {
            return self.header.read(buffer);
        }
        let count = Read::by_ref(&mut self.stream).take(self.body_left).read(buffer)?;
        self.body_left -= count as u64;
        if count == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(count) }
    }

    fn end(&mut self, error: Option<io::Error>) {
        if error.is_some() {
            // This frees timely's other thread, which may be blocked in a write to a peer that no longer reads.
            drop(self.stream.stream.shutdown(Shutdown::Both));
        }
        let cause = match error.filter(|error| error.kind() != ErrorKind::UnexpectedEof) {
            None => "it closed the connection".into(),
            Some(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                format!("timed out after {:?} without a sign of life", self.hub.cluster.silence_timeout())
            }
            Some(error) => error.to_string(),
        };
        self.hub.update(|status| status.closed.push((self.process, cause)));
        self.hub.wake_network();
        // A message that is completed with zeros must never reach the worker.
        drop(self.hub.wait_regardless(|status| status.is_worker_gone));
        self.padding = Some(io::repeat(0).take(self.body_left + HEADER_BYTES as u64));
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(padding) = &mut self.padding {
                return padding.read(buffer);
            }
            match self.read_message(buffer) {
                Ok(count @ 1..) => return Ok(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                ended => self.end(ended.err()),
            }
        }
    }
}

/// A write fails only if the connection has, and reading finds that out.
impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        drop(self.stream.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Socket {
    /// Timely clones a socket only before it uses it, and then reads from one and writes to the other.
    fn try_clone(&self) -> io::Result<Self> {
        let (stream, hub) = (self.stream.try_clone()?, self.hub.clone());
        Ok(Self { stream, hub, header: VecDeque::new(), padding: None, ..*self })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.stream.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        drop(self.stream.stream.shutdown(how));
        Ok(())
    }
}
