use std::fmt;

use crate::flow::State;

const TOP_SEGMENTS: usize = 10;

/// Displays what a run has counted.
pub struct Summary<'a>(pub &'a State);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let State { totals, segments, bad, .. } = self.0;
        let segments = segments.ranked();
        writeln!(f, "good lines: {}", totals.statuses.values().sum::<u64>())?;
        writeln!(f, "bad lines: {}", bad.count)?;
        writeln!(f, "bytes sent: {}", totals.bytes)?;
        writeln!(f, "distinct clients: {}", totals.clients.ranked().len())?;
        writeln!(f, "path segments: {}", segments.iter().map(|&(_, count)| count).sum::<u64>())?;
        writeln!(f, "distinct segments: {}", segments.len())?;
        writeln!(f, "status counts:")?;
        for (status, count) in &totals.statuses {
            writeln!(f, "  {status}: {count}")?;
        }
        writeln!(f, "top segments:")?;
        // Clients choose these words, so control characters must not reach the terminal.
        segments
            .iter()
            .take(TOP_SEGMENTS)
            .try_for_each(|(segment, count)| writeln!(f, "  {}: {count}", segment.escape_debug()))
    }
}
