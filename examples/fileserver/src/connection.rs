use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::SetOnce;
use tokio::time::{sleep, timeout};

use crate::response::Body;
use crate::{ReadError, Request, Response};

/// The longest head of a request, and how much is read at a time.
const HEAD_BYTES: usize = 16 << 10;
const READ_BYTES: usize = 512;
/// How much of a large file is in memory at a time.
const PIECE_BYTES: u64 = 64 << 10;

/// How long a client has to take any more of an answer, as a rule and once the server is stopping.
const PATIENCE: Duration = Duration::from_secs(30);
const LAST_PATIENCE: Duration = Duration::from_millis(200);

/// It is set when the server stops, so that no connection goes on waiting for its client.
pub type Closing = Arc<SetOnce<()>>;

/// One client.
pub struct Connection {
    stream: TcpStream,
    /// What has been received and not yet parsed.
    received: Vec<u8>,
    closing: Closing,
}

impl Connection {
    /// Waits for the next client.
    ///
    /// # Errors
    ///
    /// If none can be accepted. It waits a little first, since that mostly means that too many files are open.
    pub async fn accept(listener: &TcpListener, closing: &Closing) -> io::Result<Self> {
        let accepted = listener.accept().await;
        if accepted.is_err() {
            sleep(LAST_PATIENCE).await;
        }
        let (stream, _) = accepted?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, received: Vec::new(), closing: closing.clone() })
    }

    /// Waits for the next request.
    ///
    /// # Errors
    ///
    /// If it is not one that this server answers, or does not come.
    pub async fn read_request(&mut self) -> Result<Request, ReadError> {
        loop {
            if let Some((request, length)) = Request::parse(&self.received)? {
                self.received.drain(..length);
                return Ok(request);
            }
            if self.received.len() >= HEAD_BYTES {
                return Err(ReadError::Malformed);
            }
            self.received.reserve(READ_BYTES);
            tokio::select! {
                biased;
                count = self.stream.read_buf(&mut self.received) => if !matches!(count, Ok(1..)) { break },
                &() = self.closing.wait() => break,
            }
        }
        Err(ReadError::Closed)
    }

    /// Sends `response`, and says whether another request may follow.
    pub async fn respond(&mut self, response: Response) -> bool {
        let keeps_alive = response.keeps_alive;
        let is_open = self.send(response).await.is_ok() && keeps_alive;
        if !is_open && !self.received.is_empty() {
            Box::pin(self.linger()).await;
        }
        is_open
    }

    /// Closing with unread input would reset the connection, and the client could lose the answer.
    async fn linger(&mut self) {
        if self.stream.shutdown().await.is_ok() {
            _ = timeout(LAST_PATIENCE, tokio::io::copy(&mut self.stream, &mut tokio::io::sink())).await;
        }
    }

    async fn send(&mut self, response: Response) -> io::Result<()> {
        self.write(&response.beginning()).await?;
        match response.body {
            Body::Stream { file, length, .. } if !response.is_head => Box::pin(self.send_file(file, length)).await,
            _ => Ok(()),
        }
    }

    async fn send_file(&mut self, file: std::fs::File, mut left: u64) -> io::Result<()> {
        let (mut file, mut piece) = (tokio::fs::File::from_std(file), Vec::new());
        while left > 0 {
            piece.resize(usize::try_from(left.min(PIECE_BYTES)).map_err(io::Error::other)?, 0);
            left -= file.read_exact(&mut piece).await? as u64;
            self.write(&piece).await?;
        }
        Ok(())
    }

    async fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.stream.try_write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => Box::pin(self.wait_for_client()).await?,
                written => bytes = &bytes[written?..],
            }
        }
        Ok(())
    }

    async fn wait_for_client(&self) -> io::Result<()> {
        let given_up = async {
            _ = timeout(PATIENCE, self.closing.wait()).await;
            sleep(LAST_PATIENCE).await;
        };
        tokio::select! {
            writable = self.stream.writable() => writable,
            () = given_up => Err(ErrorKind::TimedOut.into()),
        }
    }
}
