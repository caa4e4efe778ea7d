//! How much input a flow needs before its first output.

use super::{Action, Domain, Schedule};
use crate::ir::Graph;
use crate::prelude::*;

/// For each sink that fires at a fixed rate: the firings of each source, door or merge that its first firing needs.
pub fn inputs_before_output(graph: &Graph, schedule: &Schedule) -> Vec<(VertexId, Vec<(VertexId, u64)>)> {
    let mut sinks = Vec::new();
    for domain in &schedule.domains {
        let roots = &domain.tasks[..domain.roots];
        let mut own = roots.iter();
        if !own.all(|root| !graph[root.vertex].is_queued && schedule.repetitions[root.vertex.index()] > Some(0)) {
            continue;
        }
        for (task, found) in domain.tasks.iter().enumerate() {
            for action in &found.actions {
                let Action::Fire(vertex, _) = *action else { continue };
                if graph.outgoing(vertex).next().is_none() && schedule.repetitions[vertex.index()].is_some() {
                    let entries = roots.iter().map(|root| root.vertex);
                    sinks.push((vertex, entries.zip(firings_needed(domain, task)).collect()));
                }
            }
        }
    }
    sinks.sort_by_key(|&(sink, _)| graph.position(sink));
    sinks
}

/// How often each task must fire before `last` can. No cycle starves, so the demand dies out round each.
fn firings_needed(domain: &Domain, last: usize) -> Vec<u64> {
    let mut needed = vec![0; domain.tasks.len()];
    needed[last] = 1;
    let mut pending = BTreeSet::from([last]);
    while let Some(task) = pending.pop_last() {
        for channel in domain.tasks[task].inputs.iter().map(|&input| &domain.channels[input]) {
            let elements = channel.step.saturating_mul(needed[task] - 1).saturating_add(channel.window);
            let firings = elements.saturating_sub(channel.delay).div_ceil(channel.produce);
            if firings > needed[channel.from] {
                needed[channel.from] = firings;
                pending.insert(channel.from);
            }
        }
    }
    needed
}
