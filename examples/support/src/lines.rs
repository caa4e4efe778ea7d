use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// The longest line, in bytes, that [`Lines`] holds whole.
pub const LONGEST_LINE: usize = 1 << 20;

const READ_SIZE: usize = 1 << 16;
const GZIP_START: [u8; 2] = [0x1f, 0x8b];

/// Lends out lines from the buffer that they were read into. A line ends with LF, CRLF or CR.
pub struct Lines {
    input: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The number of the line that `unread` starts in.
    number: u64,
    /// A line that `has_more` has found, with its number.
    next: Option<(u64, Range<usize>)>,
    follows_cr: bool,
    wraps: bool,
}

impl Lines {
    /// The lines of `input`, byte for byte.
    pub fn new(input: impl Read + Send + 'static) -> Self {
        let buffer = vec![0; LONGEST_LINE + 1 + READ_SIZE];
        Self { input: Box::new(input), buffer, unread: 0..0, number: 1, next: None, follows_cr: false, wraps: false }
    }

    /// The lines of a file as it was saved: it may be compressed with gzip, and UTF-16 with a byte order mark becomes UTF-8.
    ///
    /// # Errors
    ///
    /// If the start of `input` cannot be read.
    pub fn decoded(mut input: impl Read + Send + 'static) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(GZIP_START.len() as u64).read_to_end(&mut start)?;
        let (is_gzip, input) = (start == GZIP_START, Cursor::new(start).chain(input));
        let input: Box<dyn Read + Send> = if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
        Ok(Self::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input)))
    }

    /// Gives a line that is longer than [`LONGEST_LINE`] in pieces, each of which ends before a space or a tab.
    #[must_use]
    pub fn wrapped(self) -> Self {
        Self { wraps: true, ..self }
    }

    /// Whether [`read`](Self::read) would give a line. Unlike that, it leaves nothing borrowed.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn has_more(&mut self) -> io::Result<bool> {
        if self.next.is_none() {
            self.next = self.find_line()?;
        }
        Ok(self.next.is_some())
    }

    /// The next line that is not blank, and its number. Of a line that is too long, only enough to show that is kept.
    ///
    /// # Errors
    ///
    /// If the input cannot be read, or a line that has to be [wrapped](Self::wrapped) has no space to wrap at.
    pub fn read(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        let line = if self.next.is_some() { self.next.take() } else { self.find_line()? };
        Ok(line.map(|(number, line)| (number, content(&self.buffer[line]))))
    }

    fn find_line(&mut self) -> io::Result<Option<(u64, Range<usize>)>> {
        loop {
            let number = self.number;
            match self.next_line()? {
                Some(line) if content(&self.buffer[line.clone()]).is_empty() => {}
                line => return Ok(line.map(|line| (number, line))),
            }
        }
    }

    fn next_line(&mut self) -> io::Result<Option<Range<usize>>> {
        let mut searched = self.unread.start;
        loop {
            let Range { start, end } = self.unread;
            let ending = memchr::memchr2(b'\n', b'\r', &self.buffer[searched..end]).map(|length| searched + length);
            if self.wraps && ending.unwrap_or(end) - start > LONGEST_LINE {
                return self.next_piece().map(Some);
            }
            if let Some(ending) = ending {
                let is_cr = self.buffer[ending] == b'\r';
                let completes_crlf = self.follows_cr && !is_cr && ending == start;
                self.number += u64::from(!completes_crlf);
                (self.unread.start, self.follows_cr) = (ending + 1, is_cr);
                return Ok(Some(start..ending));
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

    /// The first piece of the unread line, which is too long.
    #[cold]
    fn next_piece(&mut self) -> io::Result<Range<usize>> {
        let start = self.unread.start;
        let Some(length) = memchr::memrchr2(b' ', b'\t', &self.buffer[start..=start + LONGEST_LINE]) else {
            let message = format!("line {} has more than {LONGEST_LINE} bytes without a space", self.number);
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        };
        (self.unread.start, self.follows_cr) = (start + length + 1, false);
        Ok(start..start + length)
    }
}

/// Files that were joined with `cat` can have a byte order mark before any line.
fn content(line: &[u8]) -> &[u8] {
    if line.len() > LONGEST_LINE { line } else { line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii() }
}
