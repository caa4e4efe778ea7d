use std::io;

/// The params of a reader or a writer.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// What stands between two cells.
    pub separator: char,
    /// Whether the first row has the names of the columns.
    pub has_header: bool,
    /// Whether an apostrophe stands before each text that a spreadsheet would run as a formula.
    pub escapes_formulas: bool,
}

impl Dialect {
    #[inline]
    pub(super) fn separator(self) -> io::Result<u8> {
        let byte = u8::try_from(self.separator).ok().filter(|it| it.is_ascii() && !b"\"\r\n".contains(it));
        byte.ok_or_else(|| {
            let message = format!(
                "{:?} cannot be a separator: use an ASCII character other than a quote or a line break",
                self.separator
            );
            io::Error::new(io::ErrorKind::InvalidInput, message)
        })
    }
}

/// Whether `cell` gets an apostrophe before it. One that begins with apostrophes gets one more, so that it reads back whole.
pub(super) fn needs_escape(cell: &str) -> bool {
    let text = cell.trim_start_matches('\'');
    text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}

/// Whether a row has nothing in it, as the empty rows of a spreadsheet do.
#[inline]
pub(super) fn is_blank(row: &[u8], separator: u8) -> bool {
    row.iter().all(|&byte| byte == separator || byte.is_ascii_whitespace())
}
