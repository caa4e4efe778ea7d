//! Writes the firing order of one period, as in `2(Read) Pair`.

use super::{Action, Domain, Replay, Schedule};
use crate::ir::{EntryKind, Graph};
use crate::prelude::*;

/// A period with more firings is shown as each node's total.
const LONGEST_TRACE: u64 = 50_000;
/// The most items in a run that is looked for again.
const LONGEST_RUN: usize = 48;

/// Nodes outside the steady part of a period, or whose firings depend on the data, are named once.
pub fn describe_order(graph: &Graph, schedule: &Schedule) -> String {
    let is_steady = |domain: &&Domain| {
        !domain.channels.is_empty() && schedule.repetitions[domain.tasks[domain.roots].vertex.index()] > Some(0)
    };
    let mut domain_of: HashMap<VertexId, usize> = HashMap::new();
    for (number, domain) in schedule.domains.iter().enumerate().filter(|(_, domain)| is_steady(domain)) {
        domain_of.extend(totals(domain).map(|(vertex, _)| (vertex, number)));
    }
    let (mut parts, mut shown) = (Vec::new(), HashSet::new());
    let mut nodes = graph.live().to_vec();
    nodes.retain(|&vertex| graph.is_declared_node(vertex));
    let is_fed_earlier =
        graph.reached_from(graph.entries.iter().filter(|entry| entry.0 != EntryKind::Final).map(|entry| entry.1), None);
    for vertex in nodes.into_iter().sorted_by_key(|vertex| !is_fed_earlier[vertex.index()]) {
        match domain_of.get(&vertex) {
            Some(&number) if shown.insert(number) => {
                let domain = &schedule.domains[number];
                let first = &domain.tasks[domain.roots];
                let times = schedule.repetitions[first.vertex.index()].unwrap_or(0) / u64::from(first.repetitions);
                parts.push(repeated(times, &describe_domain(graph, domain)));
            }
            Some(_) => {}
            None => parts.push(repeated(schedule.repetitions[vertex.index()].unwrap_or(1), &graph[vertex].name.text)),
        }
    }
    parts.join(" ")
}

fn totals(domain: &Domain) -> impl Iterator<Item = (VertexId, u64)> {
    domain.tasks.iter().flat_map(|task| {
        task.actions.iter().filter_map(|action| match *action {
            Action::Fire(vertex, times) => Some((vertex, times.saturating_mul(task.repetitions.into()))),
            Action::Push(_) => None,
        })
    })
}

fn describe_domain(graph: &Graph, domain: &Domain) -> String {
    let mut replay = Replay::new(domain, domain.mode);
    replay.trace = Some(Vec::new());
    let is_short = totals(domain).fold(0, |sum: u64, (_, firings)| sum.saturating_add(firings)) <= LONGEST_TRACE;
    let trace = is_short.then(|| replay.run()?.trace).flatten().unwrap_or_else(|| totals(domain).collect());

    // Items are numbered texts, so that comparing two is cheap.
    let (mut texts, mut numbers): (Vec<String>, HashMap<String, usize>) = Default::default();
    let mut number = |text: String, texts: &mut Vec<String>| {
        *numbers.entry(text).or_insert_with_key(|text| {
            texts.push(text.clone());
            texts.len() - 1
        })
    };
    let mut items: Vec<usize> =
        trace.iter().map(|&(vertex, times)| number(repeated(times, &graph[vertex].name.text), &mut texts)).collect();
    let join = |items: &[usize], texts: &[String]| items.iter().map(|&item| texts[item].as_str()).join(" ");
    let mut length = 1;
    while length <= LONGEST_RUN {
        let (mut folded, mut rest) = (Vec::new(), items.as_slice());
        while let [first, others @ ..] = rest {
            let run = &rest[..length.min(rest.len())];
            let times = rest.chunks(length).take_while(|chunk| *chunk == run).count();
            let item;
            (item, rest) = if times > 1 {
                (number(repeated(times as u64, &join(run, &texts)), &mut texts), &rest[times * length..])
            } else {
                (*first, others)
            };
            folded.push(item);
        }
        length = if folded.len() < items.len() { 1 } else { length + 1 };
        items = folded;
    }
    join(&items, &texts)
}

fn repeated(times: u64, text: &str) -> String {
    if times > 1 { format!("{times}({text})") } else { text.to_owned() }
}
