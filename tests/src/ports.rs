use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

/// Ports of 127.0.0.1 that nothing listens at. They lie below those that the system gives to callers.
#[must_use]
pub fn free_ports(count: usize) -> Vec<u16> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next =
        || (std::process::id().wrapping_mul(997).wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed)) % 12_000) + 20_000;
    let ports = std::iter::repeat_with(next).filter_map(|port| u16::try_from(port).ok());
    ports.filter(|&port| TcpListener::bind(("127.0.0.1", port)).map(stop_listening).is_ok()).take(count).collect()
}

/// Closing it is not enough, since a process that another test is starting has a copy of it for a moment.
fn stop_listening(listener: TcpListener) {
    #[cfg(unix)]
    drop(std::net::TcpStream::from(std::os::fd::OwnedFd::from(listener)).shutdown(std::net::Shutdown::Both));
}
