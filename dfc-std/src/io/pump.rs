//! Reads on a thread, so that the flow's own thread can leave a wait when the run is stopped.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use dfc_runtime::StopFlag;

use super::decode::Reader;
use super::piece::PIECE_BYTES;

const CHUNKS_AHEAD: usize = 2;

pub struct Pump {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Pump {
    /// The thread ends with the input, or at its next read once this is dropped.
    pub fn start(mut reader: Reader) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let mut buffer = vec![0; PIECE_BYTES];
        std::thread::Builder::new().name("dfc-input".to_owned()).spawn(move || {
            loop {
                let chunk = read_once(&mut reader, &mut buffer).map(|count| buffer[..count].to_vec());
                let goes_on = chunk.as_ref().is_ok_and(|bytes| !bytes.is_empty());
                if sender.send(chunk).is_err() || !goes_on {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, chunk: Cursor::default() })
    }

    /// As [`Read::read`], but `None` if `stop` is set or the source has to give way before anything comes.
    pub fn read(&mut self, buffer: &mut [u8], stop: StopFlag<'_>) -> io::Result<Option<usize>> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self.chunks.recv_timeout(stop.patience()) {
                Ok(Ok(bytes)) if bytes.is_empty() => return Ok(Some(0)),
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) if stop.is_set() || stop.must_give_way() => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("the thread that reads has panicked"));
                }
            }
        }
        self.chunk.read(buffer).map(Some)
    }
}

/// One read, which a signal does not interrupt.
pub fn read_once(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => return other,
        }
    }
}
