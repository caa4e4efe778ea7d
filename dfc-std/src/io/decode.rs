//! Turns a file as it was saved into UTF-8 or plain bytes.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;

use super::BadRow;

pub type Reader = Box<dyn Read + Send>;

/// It looks at the first bytes only when it is first read, since that may block.
pub struct Decoded {
    reader: Reader,
    is_decided: bool,
}

impl Decoded {
    pub fn new(reader: Reader) -> Self {
        Self { reader, is_decided: false }
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_decided, true) {
            self.reader = decode(std::mem::replace(&mut self.reader, Box::new(io::empty())), true)?;
        }
        self.reader.read(buffer)
    }
}

/// Plain text is known by what the first read gives, so that a short line on a pipe does not wait for more.
fn decode(reader: Reader, may_be_compressed: bool) -> io::Result<Reader> {
    let mut reader = BufReader::new(reader);
    let start = loop {
        match reader.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => break other.map(|bytes| (bytes.first().copied(), bytes.get(1).copied()))?,
        }
    };
    Ok(match start {
        (None, _) => Box::new(io::empty()),
        (Some(0x1f), Some(0x8b) | None) if may_be_compressed => decode(Box::new(MultiGzDecoder::new(reader)), false)?,
        (Some(0xfe | 0xff), _) => Box::new(DecodeReaderBytes::new(reader)),
        (Some(0), Some(1..)) | (Some(1..), Some(0)) => {
            return Err(
                BadRow::new(1, "a NUL byte shows that this is not text, or is UTF-16 with no byte order mark").into()
            );
        }
        _ => Box::new(reader),
    })
}

/// Whether text that starts with these bytes is certainly read as it is.
pub fn is_plain([first, second]: [u8; 2]) -> bool {
    !matches!(first, 0 | 0x1f | 0xfe | 0xff) && second != 0
}
