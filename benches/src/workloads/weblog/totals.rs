//! What the peers count with.

use std::collections::BTreeMap;

use foldhash::HashMap;

use weblog::Hit;

/// Sums over the good lines.
#[derive(Default)]
pub struct Totals {
    /// The number of hits with each status.
    pub statuses: BTreeMap<u16, u64>,
    /// The bytes sent.
    pub bytes: u128,
    /// The hits of each client.
    pub clients: Counter,
}

impl Totals {
    /// Counts one hit.
    pub fn add(&mut self, hit: &Hit<'_>) {
        *self.statuses.entry(hit.status).or_default() += 1;
        self.bytes += u128::from(hit.bytes);
        self.clients.add(hit.client);
    }
}

/// Counts words, and copies each only the first time.
#[derive(Default)]
pub struct Counter(HashMap<Box<str>, u64>);

impl Counter {
    /// Counts one word.
    pub fn add(&mut self, word: &str) {
        match self.0.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(self.0.insert(word.into(), 1)),
        }
    }

    /// Each word with its count.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(word, &count)| (&**word, count))
    }
}
