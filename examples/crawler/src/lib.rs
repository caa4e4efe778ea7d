//! The parts of a crawler that know nothing of order, limits or retries. `crawler.df` has those.

mod site;
mod store;
mod tally;

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;

pub use reqwest::Url;
pub use site::{FetchError, Page, Site};
pub use store::Store;
pub use tally::Tally;

/// What the command line asks for.
pub struct Job {
    /// What to fetch.
    pub site: Site,
    /// Where to keep it.
    pub store: Store,
    /// The most requests in a second.
    pub rate: f64,
}

impl Job {
    /// Reads the arguments, and opens the database.
    ///
    /// # Errors
    ///
    /// If they make no sense, or it cannot be opened.
    pub fn from_arguments(arguments: impl Iterator<Item = OsString>) -> Result<Self, Box<dyn Error>> {
        let arguments: Vec<_> = arguments.collect();
        let rate = arguments.get(2).map_or(Some(20.0), |rate| rate.to_str()?.parse().ok()).filter(|&rate| rate > 0.0);
        let (Some(rate), [url, file] | [url, file, _]) = (rate, arguments.as_slice()) else {
            return Err("usage: crawler URL DATABASE [REQUESTS_PER_SECOND]".into());
        };
        let site = Site::new(&url.to_string_lossy())?;
        let store = Store::open(Path::new(file)).map_err(|error| format!("cannot use {}: {error}", file.display()))?;
        Ok(Self { site, store, rate })
    }
}
