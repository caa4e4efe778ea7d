use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use dfc_runtime::Stop;

use crate::{ReadError, Request, Response};

/// The longest head of a request.
const HEAD_BYTES: usize = 16 << 10;

/// How long a client has to send a whole request, or to take any more of an answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// How often a wait for a client looks for a stop.
const LOOK_AROUND: Duration = Duration::from_millis(200);

/// One client.
pub struct Connection {
    socket: BufWriter<Socket>,
    buffer: Box<[u8]>,
    /// How much of the buffer has been received and not yet parsed.
    filled: usize,
}

struct Socket {
    stream: TcpStream,
    stop: Stop,
}

impl Connection {
    /// Waits for the next client.
    ///
    /// # Errors
    ///
    /// If none can be accepted. It waits a little first, since that mostly means that too many files are open.
    pub fn accept(listener: &TcpListener, stop: &Stop) -> io::Result<Self> {
        let (stream, _) = listener.accept().inspect_err(|_| std::thread::sleep(LOOK_AROUND))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(LOOK_AROUND))?;
        stream.set_write_timeout(Some(LOOK_AROUND))?;
        Ok(Self {
            socket: BufWriter::new(Socket { stream, stop: stop.clone() }),
            buffer: vec![0; HEAD_BYTES].into(),
            filled: 0,
        })
    }

    /// Waits for the next request.
    ///
    /// # Errors
    ///
    /// If it is malformed, or does not come.
    pub fn read_request(&mut self) -> Result<Request, ReadError> {
        let (socket, started) = (self.socket.get_ref(), Instant::now());
        while !socket.stop.is_stopped() && started.elapsed() < PATIENCE {
            if let Some((request, length)) = Request::parse(&self.buffer[..self.filled])? {
                self.buffer.copy_within(length..self.filled, 0);
                self.filled -= length;
                return Ok(request);
            }
            if self.filled == HEAD_BYTES {
                return Err(ReadError::Malformed);
            }
            match socket.patiently(started, |mut stream| stream.read(&mut self.buffer[self.filled..])) {
                Ok(count @ 1..) => self.filled += count,
                _ => break,
            }
        }
        Err(ReadError::Closed)
    }

    /// Sends `response`, and says whether another request may follow.
    pub fn respond(&mut self, response: Response) -> bool {
        let keeps_alive = response.keeps_alive;
        let is_open = response.write_to(&mut self.socket).is_ok() && keeps_alive;
        if !is_open {
            // Closing with unread input would reset the connection, and the client could lose the answer.
            let mut stream = &self.socket.get_ref().stream;
            if stream.shutdown(Shutdown::Write).is_ok() && self.filled > 0 {
                for _ in 0..4 {
                    if !matches!(stream.read(&mut self.buffer), Ok(1..)) {
                        break;
                    }
                }
            }
        }
        is_open
    }
}

impl Socket {
    fn patiently(&self, started: Instant, mut call: impl FnMut(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            let result = call(&self.stream);
            let is_early = |error: &io::Error| {
                matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
            };
            if !result.as_ref().is_err_and(is_early) {
                return result;
            }
            if self.stop.is_stopped() || started.elapsed() > PATIENCE {
                return Err(ErrorKind::TimedOut.into());
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(Instant::now(), |mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
