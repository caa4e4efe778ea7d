//! A multirate graph as large as real ones get.

const SOURCES: usize = 12;
const NODES: usize = 700;

/// 700 nodes, over 3,000 queues and over 35,000 firings a period, with feedback and a dozen joined sources.
///
/// `stretch` makes the period longer without changing the graph. Without its delays, the graph deadlocks.
#[must_use]
pub fn large_graph(stretch: u64, has_delays: bool) -> String {
    multirate_graph(NODES, stretch, has_delays)
}

/// The same with any number of `nodes`.
#[must_use]
pub fn multirate_graph(nodes: usize, stretch: u64, has_delays: bool) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let rates = [1, 2, 3, 6, 12, 24 * stretch, 48 * stretch, 96 * stretch, 120 * stretch, 240 * stretch];
    let repetitions: Vec<u64> = (0..nodes).map(|_| rates[rng.usize(..rates.len())]).collect();
    let mut edges: Vec<(usize, usize)> = (0..SOURCES).map(|source| (source, SOURCES)).collect();
    for node in SOURCES + 1..nodes {
        edges.push((node - 1, node));
        edges.extend((0..4).map(|_| (rng.usize(node.saturating_sub(40)..node), node)));
        edges.extend((node % 20 == 0).then(|| (node, rng.usize(node.saturating_sub(100).max(SOURCES)..node))));
    }
    edges.sort_unstable();
    edges.dedup();

    let (mut inputs, mut outputs, mut successors) =
        (vec![Vec::new(); nodes], vec![Vec::new(); nodes], vec![Vec::new(); nodes]);
    for (from, to) in edges {
        let (given, taken) = (repetitions[from], repetitions[to]);
        let common =
            (1..=given).rev().find(|&factor| given.is_multiple_of(factor) && taken.is_multiple_of(factor)).unwrap_or(1);
        let delay = if to < from && has_delays { given * taken / common } else { 0 };
        outputs[from].push(format!("c{from}_{to}: [u8; {}]", taken / common));
        inputs[to].push(format!("stream c{from}_{to}: &[u8; {}] delay {delay}", given / common));
        successors[from].push(format!("N{to}"));
    }
    let statements = (0..nodes).map(|node| {
        let (keyword, join) = if node < SOURCES { ("source ", "") } else { ("", "join ") };
        let next = if successors[node].is_empty() { "drop".to_owned() } else { successors[node].join(" & ") };
        format!(
            "node {join}N{node} ({}) => ({});\n{keyword}N{node} -> {next};",
            inputs[node].join(", "),
            outputs[node].join(", ")
        )
    });
    statements.collect::<Vec<_>>().join("\n")
}
