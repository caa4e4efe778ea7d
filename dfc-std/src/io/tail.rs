//! The last bytes before a place in a file. They show whether a file that is opened later has the same text there.

const TAIL_BYTES: usize = 1 << 10;

/// How many bytes have gone by, and the last of them.
#[derive(Clone, Default)]
pub struct Tail {
    pub end: u64,
    pub bytes: Vec<u8>,
}

impl Tail {
    /// A tail at `end` whose bytes are yet to be filled in.
    pub fn blank(end: u64) -> Self {
        Self { end, bytes: vec![0; usize::try_from(end).map_or(TAIL_BYTES, |end| end.min(TAIL_BYTES))] }
    }

    pub fn start(&self) -> u64 {
        self.end.saturating_sub(self.bytes.len() as u64)
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.end += bytes.len() as u64;
        self.bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(TAIL_BYTES));
    }
}
