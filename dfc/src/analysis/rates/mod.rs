//! [`Checked`] to [`Schedule`]: solves the rates, proves that no cycle starves, and sizes every queue.

mod balance;
mod capacity;
mod clocks;
mod deadlock;
mod domain;
mod latency;
mod order;
mod replay;
mod schedule;
mod sharing;
mod solve;
mod tasks;
mod waiting;

pub use latency::inputs_before_output;
pub use order::describe_order;
pub use schedule::{Period, Schedule, Strategy, Wake};

use self::clocks::{Cause, Clock, Clocks, Ticks, merged_feedback};
use self::domain::{Action, Channel, Domain, Mode, Patience, Task, TaskWake, gcd};
use self::replay::{Replay, too_long};
use super::fields::Checked;
use crate::ir::{EntryKind, postorder};
use crate::prelude::*;

/// `None` if the proof fails. In a flow that `is_cut` no node can wait for room, since its successor may run later.
pub fn schedule(checked: &Checked, strategy: Strategy, is_cut: bool, problems: &mut Problems) -> Option<Schedule> {
    let clocks = Clocks::new(checked, problems);
    let (repetitions, mut domains) = solve::solve(checked, &clocks, problems)?;
    let mut schedule =
        Schedule { repetitions, capacities: index_vec![0; checked.queues.all.len()], ..Schedule::default() };
    let ready = ready_at_start(checked);
    let may_wait = !is_cut && !checked.queues.all.is_empty();
    let observers =
        may_wait.then(|| (sharing::sharers(checked, &domains), waiting::Effects::new(&checked.graph, &domains)));
    for domain in &mut domains {
        domain.first = ready.iter().flatten().filter_map(|vertex| domain.task_of.get(vertex).copied()).collect();
        if let Some((sharers, effects)) = &observers {
            waiting::choose(domain, strategy, sharers, effects);
        }
        let proof = deadlock::check(checked, domain).and_then(|()| capacity::size(checked, domain, strategy));
        problems.ok(proof);
    }
    if problems.has_errors() {
        return None;
    }

    let first_wakes: HashMap<_, _> = domains.iter().flat_map(|domain| schedule.add(checked, domain)).collect();
    schedule.first_wakes = ready.map(|vertices| vertices.iter().map(|vertex| first_wakes[vertex]).collect());
    let turn: HashMap<VertexId, usize> = checked.graph.entries_of(EntryKind::Source).zip(0..).collect();
    schedule.periods.sort_by_key(|period| turn[&period.sources[0].0]);
    Some(Schedule { domains, ..schedule })
}

/// The nodes whose delays fill their windows, each after its successors so that those have room.
fn ready_at_start(checked: &Checked) -> [Vec<VertexId>; 2] {
    let Checked { graph, queues, .. } = checked;
    let is_full = |id: QueueId| queues[id].stream.delay >= queues[id].stream.window;
    let is_ready = |&vertex: &VertexId| graph[vertex].is_queued && queues.of(vertex).all(is_full);
    let mut seen = graph.per_vertex(false);
    [true, false].map(|initial| {
        let entries =
            graph.entries.iter().filter(|entry| (entry.0 == EntryKind::Initial) == initial).map(|entry| entry.1);
        postorder(graph, entries, &mut seen, |vertex| graph.outgoing(vertex)).into_iter().filter(is_ready).collect()
    })
}
