//! The sockets that timely gets. It panics when one fails, so failures are kept from it and told to the worker.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;
use std::boxed::Box;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::string::{String, ToString};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::vec::Vec;

use timely::communication::allocator::zero_copy::stream::Stream;

use crate::Stop;

/// How long last words may take to be sent.
pub const FAREWELL: Duration = Duration::from_secs(1);

/// What timely's threads and the worker know of the connections.
pub struct Health {
    pub has_closed: AtomicBool,
    status: Mutex<Status>,
    changed: Condvar,
    worker: Thread,
}

#[derive(Default)]
pub struct Status {
    /// Each process from which nothing more will come, and why. All that it sent has reached timely.
    pub closed: Vec<(usize, String)>,
    /// Set while sources fire, one of which may be blocked.
    pub stop: Option<Stop>,
    flushed: usize,
    is_over: bool,
}

pub struct Socket {
    pub stream: TcpStream,
    pub process: usize,
    pub health: Arc<Health>,
}

impl Health {
    pub fn new() -> Self {
        Self {
            has_closed: AtomicBool::new(false),
            status: Mutex::default(),
            changed: Condvar::new(),
            worker: thread::current(),
        }
    }

    pub fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Once the worker is gone: waits until `sockets` have sent all, and lets the threads that read them end.
    pub fn conclude(&self, sockets: usize) {
        let waited = self.changed.wait_timeout_while(self.status(), FAREWELL, |status| status.flushed < sockets);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_over = true;
        self.changed.notify_all();
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let cause = match self.stream.read(buffer) {
            Ok(0) => "it closed the connection".to_string(),
            Ok(count) => return Ok(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return self.read(buffer),
            Err(error) => error.to_string(),
        };
        let mut status = self.health.status();
        status.closed.push((self.process, cause));
        let stop = status.stop.take();
        drop(status);
        self.health.has_closed.store(true, Relaxed);
        self.health.worker.unpark();
        stop.iter().for_each(Stop::stop);
        drop(self.health.changed.wait_while(self.health.status(), |status| !status.is_over));
        // This ends timely's thread without a message.
        std::panic::resume_unwind(Box::new(()))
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
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { stream: self.stream.try_clone()?, process: self.process, health: self.health.clone() })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        drop(self.stream.shutdown(how));
        self.health.status().flushed += 1;
        self.health.changed.notify_all();
        Ok(())
    }
}
