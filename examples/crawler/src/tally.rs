use std::cell::Cell;
use std::error::Error;
use std::fmt;
use std::io::{self, Write};

use crate::{FetchError, Url};

/// How far a crawl has come. Its notes go to standard error, and the crawl goes on if nobody reads them.
#[derive(Default)]
pub struct Tally {
    pub(crate) stored: Cell<usize>,
    failed: Cell<usize>,
}

impl Tally {
    /// Notes a page that has been given up.
    pub fn fail(&self, url: &Url, error: &FetchError) {
        self.failed.update(|failed| failed + 1);
        _ = writeln!(io::stderr(), "{url}: {error}");
    }

    /// Shows the counts so far.
    pub fn show(&self) {
        _ = writeln!(io::stderr(), "so far {self}");
    }

    /// Prints the counts.
    ///
    /// # Errors
    ///
    /// If no page has been stored.
    pub fn conclude(self) -> Result<(), Box<dyn Error>> {
        writeln!(io::stdout(), "{self}")?;
        if self.stored.get() == 0 { Err("no page could be fetched".into()) } else { Ok(()) }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} stored, {} failed", self.stored.get(), self.failed.get())
    }
}
