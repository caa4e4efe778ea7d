use std::io::{self, ErrorKind, Read};
use std::ops::Range;

/// The longest line that is parsed. Servers cut a request off long before this.
pub const LONGEST_LINE: usize = 1 << 20;

const READ_SIZE: usize = 1 << 16;

/// Lends out lines from the buffer that they were read into.
pub struct Lines {
    input: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    number: u64,
}

impl Lines {
    /// The lines of `input`.
    pub fn new(input: impl Read + Send + 'static) -> Self {
        Self { input: Box::new(input), buffer: vec![0; LONGEST_LINE + 1 + READ_SIZE], unread: 0..0, number: 0 }
    }

    /// The next line that is not blank, and its number. Of a line that is too long, only enough to show that is kept.
    ///
    /// # Errors
    ///
    /// If the input cannot be read.
    pub fn read(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        while let Some(line) = self.next_line()? {
            self.number += 1;
            if !content(&self.buffer[line.clone()]).is_empty() {
                return Ok(Some((self.number, content(&self.buffer[line]))));
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> io::Result<Option<Range<usize>>> {
        let mut searched = self.unread.start;
        loop {
            let Range { start, end } = self.unread;
            if let Some(length) = memchr::memchr(b'\n', &self.buffer[searched..end]) {
                self.unread.start = searched + length + 1;
                return Ok(Some(start..searched + length));
            }
            searched = (end - start).min(LONGEST_LINE + 1);
            if start > 0 {
                self.buffer.copy_within(start..start + searched, 0);
            }
            self.unread = 0..searched;
            match self.input.read(&mut self.buffer[searched..searched + READ_SIZE]) {
                Ok(0) => return Ok(Some(std::mem::take(&mut self.unread)).filter(|rest| !rest.is_empty())),
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

fn content(line: &[u8]) -> &[u8] {
    if line.len() > LONGEST_LINE { line } else { line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii() }
}
