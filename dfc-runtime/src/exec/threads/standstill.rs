//! Tells the user once when a source has long been waiting for the other sources of a table.

use core::time::Duration;
use std::io::Write;
use std::time::Instant;

const PATIENCE: Duration = Duration::from_secs(10);

/// The name of a node, and the periods of a feeder that waits there.
type Waiting = (&'static str, u64);

#[derive(Default)]
pub(super) struct Standstill {
    since: Option<(Waiting, Instant)>,
    has_told: bool,
}

impl Standstill {
    pub fn look(&mut self, waiting: Option<Waiting>) {
        self.since = waiting.map(|it| self.since.filter(|known| known.0 == it).unwrap_or_else(|| (it, Instant::now())));
        if let Some(((node, _), _)) = self.since.filter(|it| !self.has_told && it.1.elapsed() >= PATIENCE) {
            self.has_told = true;
            let notice = std::format!(
                "dfc: a source of `{node}` is far ahead of the others, and waits for them (if operands of a join are meant to \
                 stay unmatched, let them expire with `within`)\n"
            );
            _ = std::io::stderr().write_all(notice.as_bytes());
        }
    }
}
