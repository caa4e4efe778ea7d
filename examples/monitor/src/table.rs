use std::cmp::Reverse;

use crate::flow::PathsValues;

/// A heading, the `rows` busiest paths, and the totals.
pub fn lines(mut paths: Vec<(String, PathsValues)>, rows: usize) -> Vec<String> {
    paths.sort_by_key(|(_, values)| Reverse(values.requests));
    let requests: u64 = paths.iter().map(|(_, values)| values.requests).sum();
    let busiest = paths.iter().take(rows).map(|(path, PathsValues { requests, average, p99, steady })| {
        // A request can hold anything, and a terminal would obey a control character.
        let (path, steady) = (path.escape_debug(), if *steady { "yes" } else { "no" });
        format!("{requests:>9} {average:>11.0} {p99:>11.0}  {steady:<6}  {path}")
    });
    let heading = format!("{:>9} {:>11} {:>11}  steady  path", "requests", "mean bytes", "p99 bytes");
    [heading].into_iter().chain(busiest).chain([format!("requests: {requests}, paths: {}", paths.len())]).collect()
}
