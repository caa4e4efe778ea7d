use std::io::{self, BufRead, BufReader, Read};

/// The longest line that is parsed. Servers cut a request off long before this.
pub const LONGEST_LINE: usize = 1 << 20;

/// Reads lines as bytes into one buffer.
pub struct Lines {
    input: BufReader<Box<dyn Read + Send>>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// The lines of `input`.
    pub fn new(input: impl Read + Send + 'static) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, Box::new(input)), line: Vec::new(), number: 0 }
    }

    /// The next line that is not blank, and its number. Of a line that is too long, only enough to show that is kept.
    ///
    /// # Errors
    ///
    /// If the input cannot be read.
    pub fn read(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        loop {
            self.line.clear();
            if (&mut self.input).take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            self.number += 1;
            if self.line.len() > LONGEST_LINE && !self.line.ends_with(b"\n") {
                self.input.skip_until(b'\n')?;
                return Ok(Some((self.number, &self.line)));
            }
            if !content(&self.line).is_empty() {
                return Ok(Some((self.number, content(&self.line))));
            }
        }
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}
