//! The frames of an encrypted connection. Each is its length in two bytes, the complement of those, and a Noise message.
//!
//! The length cannot be authenticated before its message has come. With the complement, an altered one is noticed at once.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::vec;
use std::vec::Vec;

use snow::StatelessTransportState;

const HEADER_BYTES: usize = 4;
/// Noise sets both.
const MESSAGE_BYTES: usize = 65_535;
const TAG_BYTES: usize = 16;

/// A stream whose bytes are encrypted and authenticated. Of its clones, one may read and one may write.
pub struct Encrypted {
    pub stream: TcpStream,
    keys: Arc<StatelessTransportState>,
    /// The numbers of the next messages, which are their nonces. So none can be left out, repeated or moved.
    sent: u64,
    received: u64,
    frame: Vec<u8>,
    /// The last message that has come, and how much of it has been read.
    plain: Vec<u8>,
    taken: usize,
}

fn altered() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "what it sent has been altered on the way")
}

/// Sends the message of up to `most` bytes that `write` makes.
pub fn send_frame(
    mut stream: &TcpStream,
    frame: &mut Vec<u8>,
    most: usize,
    write: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<()> {
    frame.resize(frame.len().max(HEADER_BYTES + most), 0);
    let length = write(&mut frame[HEADER_BYTES..]).map_err(io::Error::other)?;
    let [low, high] = u16::try_from(length).map_err(io::Error::other)?.to_le_bytes();
    frame[..HEADER_BYTES].copy_from_slice(&[low, high, !low, !high]);
    stream.write_all(&frame[..HEADER_BYTES + length])
}

/// The next message, for which `frame` is the room.
pub fn receive_frame<'f>(mut stream: &TcpStream, frame: &'f mut Vec<u8>) -> io::Result<&'f [u8]> {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header)?;
    let [low, high, complement @ ..] = header;
    let length = (complement == [!low, !high]).then(|| u16::from_le_bytes([low, high]).into()).ok_or_else(altered)?;
    frame.resize(frame.len().max(length), 0);
    stream.read_exact(&mut frame[..length]).map(|()| &frame[..length])
}

impl Encrypted {
    pub fn new(stream: TcpStream, keys: StatelessTransportState) -> Self {
        Self { stream, keys: keys.into(), sent: 0, received: 0, frame: vec![], plain: vec![], taken: 0 }
    }

    /// No message may be half read.
    pub fn try_clone(&self) -> io::Result<Self> {
        let (stream, keys) = (self.stream.try_clone()?, self.keys.clone());
        Ok(Self { stream, keys, frame: vec![], plain: vec![], taken: 0, ..*self })
    }
}

impl Read for Encrypted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.plain.len() {
            let message = receive_frame(&self.stream, &mut self.frame)?;
            self.plain.resize(message.len().saturating_sub(TAG_BYTES), 0);
            self.taken = self.plain.len();
            self.keys.read_message(self.received, message, &mut self.plain).map_err(|_| altered())?;
            (self.received, self.taken) = (self.received + 1, 0);
        }
        (&self.plain[self.taken..]).read(buffer).inspect(|count| self.taken += count)
    }
}

impl Write for Encrypted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (plain, nonce) = (&bytes[..bytes.len().min(MESSAGE_BYTES - TAG_BYTES)], self.sent);
        self.sent += 1;
        let seal = |message: &mut [u8]| self.keys.write_message(nonce, plain, message);
        send_frame(&self.stream, &mut self.frame, plain.len() + TAG_BYTES, seal).map(|()| plain.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
