use std::fmt;

use crate::flow::Flow;

const TOP_SEGMENTS: usize = 10;

/// Displays what a run has counted.
pub struct Summary<'a>(pub &'a Flow<()>);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (flow, statuses, mut segments) = (self.0, self.0.read_statuses().to_vec(), self.0.read_segments().to_vec());
        segments.sort_by_key(|(_, it)| std::cmp::Reverse(it.n));
        writeln!(f, "good lines: {}", statuses.iter().map(|(_, it)| it.n).sum::<u64>())?;
        writeln!(f, "bad lines: {}", flow.state().bad.count)?;
        writeln!(f, "bytes sent: {}", flow.bytes())?;
        writeln!(f, "distinct clients: {}", flow.read_clients().len())?;
        writeln!(f, "path segments: {}", segments.iter().map(|(_, it)| it.n).sum::<u64>())?;
        writeln!(f, "distinct segments: {}", segments.len())?;
        writeln!(f, "status counts:")?;
        for (status, it) in &statuses {
            writeln!(f, "  {status}: {}", it.n)?;
        }
        writeln!(f, "top segments:")?;
        // Clients choose these words, so control characters must not reach the terminal.
        segments
            .iter()
            .take(TOP_SEGMENTS)
            .try_for_each(|(segment, it)| writeln!(f, "  {}: {}", segment.escape_debug(), it.n))
    }
}
