use std::path::Path;

use rusqlite::{Connection, Result};

use crate::{Page, Tally};

/// A database with the table `pages (url, status, body)`.
pub struct Store(Connection);

impl Store {
    pub(crate) fn open(file: &Path) -> Result<Self> {
        let connection = Connection::open(file)?;
        connection
            .execute_batch("CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, status INTEGER, body BLOB)")?;
        Ok(Self(connection))
    }

    /// Stores `pages` in one transaction. Each takes the place of an earlier copy.
    ///
    /// # Errors
    ///
    /// If the database cannot be written.
    pub fn save(&mut self, pages: &[Page], tally: &Tally) -> Result<()> {
        let transaction = self.0.transaction()?;
        for page in pages {
            let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO pages VALUES (?, ?, ?)")?;
            insert.execute((page.url.as_str(), page.status.as_u16(), &page.body))?;
        }
        transaction.commit()?;
        tally.stored.update(|stored| stored + pages.len());
        Ok(())
    }
}
